"""Previews and heatmaps as 8-bit PNGs."""

from __future__ import annotations

import zlib
from pathlib import Path

import PIL.Image
from PIL.PngImagePlugin import PngInfo

from fuzzyseg.arrays import Array


def write_png(
    path: Path, pixels: Array, palette: Array | None = None, text: dict[str, str] | None = None
) -> None:
    """Write uint8 RGB `pixels`, or indices into the RGB rows of `palette`, with ASCII `text`."""
    picture, info = PIL.Image.fromarray(pixels), PngInfo()
    if palette is not None:
        picture.putpalette(palette.tobytes())
    for key, value in (text or {}).items():
        info.add_text(key, value)
    # Run-length matching alone packs these about as well as a full search, in half the time.
    picture.save(path, "PNG", pnginfo=info, compress_level=1, compress_type=zlib.Z_RLE, bits=8)
