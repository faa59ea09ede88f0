"""A palette as a picture."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fuzzyseg.output.canvas import lettering

if TYPE_CHECKING:
    from fuzzyseg.palette import Palette

# Lengths in pixels.
_CELL, _BAR, _GAP, _TEXT, _LINE = 140, 60, 8, 20, 28
_ACROSS = 8


def write_swatch(path: Path, palette: Palette) -> None:
    """Draw a bar that the colours divide by share, over a labelled square of each."""
    across = min(len(palette.colours), _ACROSS)
    down, height = -(-len(palette.colours) // across), _CELL + 2 * _LINE + _GAP
    sheet = np.full((_BAR + _GAP + down * height, across * _CELL, 3), 255, np.uint8)
    along = (np.arange(sheet.shape[1]) + 0.5) / sheet.shape[1]
    sheet[:_BAR] = palette.colours[np.searchsorted(np.cumsum(palette.shares), along)]
    for index, (code, share) in enumerate(zip(palette.hex(), palette.shares, strict=True)):
        cell = sheet[_BAR + _GAP + index // across * height :, index % across * _CELL :]
        cell[:_CELL, :_CELL] = palette.colours[index]
        for line, text in enumerate((code, f"{share:.1%}")):
            shades = lettering(text, _TEXT)
            top, left = _CELL + _GAP // 2 + line * _LINE, (_CELL - shades.shape[1]) // 2
            cell[top : top + len(shades), left : left + shades.shape[1]] = shades[..., None]
    Image.fromarray(sheet).save(path, "PNG")
