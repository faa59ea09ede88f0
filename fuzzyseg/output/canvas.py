"""Drawing in palette indices, which is several times quicker to encode than RGB."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fuzzyseg.arrays import Array
from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.text import printable

_OPACITY = 0.62
# Pillow's own font is ASCII only. These come with Linux, macOS and Windows.
_WIDE_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf", "LiberationSans-Regular.ttf")


@cache
def colour_map(name: str) -> Array:
    """Return the 256 RGB rows of "viridis" or "magma"."""
    code = {"viridis": cv2.COLORMAP_VIRIDIS, "magma": cv2.COLORMAP_MAGMA}[name]
    return cv2.applyColorMap(np.arange(256, dtype=np.uint8), code).reshape(256, 3)[:, ::-1].copy()


@dataclass(frozen=True)
class Inks:
    """A palette, and tables from a 0..255 value to its index for each kind of panel."""

    colours: Array
    gray: Array
    uncertainty: Array
    membership: Array
    overlay: Array  # By label, then by the brightness under it.
    swatch: Array  # By label.


@cache
def inks_for(n_classes: int, compact: bool) -> Inks:
    """Return smooth ramps, or if `compact` coarser ones that share 256 colours."""
    parts: list[Array] = []
    dtype = np.uint8 if compact else np.uint32

    def add(ramp: Array, levels: int) -> Array:
        levels = levels if compact else len(ramp)
        start = sum(map(len, parts))
        parts.append(ramp[np.linspace(0, len(ramp) - 1, levels).round().astype(int)])
        return (start + np.linspace(0, levels - 1, len(ramp)).round()).astype(dtype)

    grays = np.arange(256)[:, None].repeat(3, axis=1)
    colours = class_colours(n_classes)
    gray, uncertainty = add(grays, 96), add(colour_map("magma"), 52)
    membership = uncertainty if compact else add(colour_map("viridis"), 256)
    swatch = add(colours, n_classes + 1)
    levels = (256 - sum(map(len, parts))) // n_classes
    tints = [add(_OPACITY * colour + (1 - _OPACITY) * grays, levels) for colour in colours[1:]]
    palette = np.concatenate(parts).round().astype(np.uint8)
    return Inks(palette, gray, uncertainty, membership, np.stack([gray, *tints]), swatch)


class Canvas:
    """A white sheet. Positions are (top, left) in pixels."""

    def __init__(self, height: int, width: int, inks: Inks) -> None:
        self.inks = inks
        self.indices = np.full((height, width), inks.gray[255])
        self._see_through = len(inks.colours)
        self._photos: list[tuple[Array, int, int]] = []

    def paste(self, block: Array, top: int, left: int) -> None:
        """Draw a block of indices, or of RGB values."""
        if block.ndim == 3:
            self._photos.append((block, top, left))
            block = np.full(block.shape[:2], self._see_through)
        target = self.indices[top : top + block.shape[0], left : left + block.shape[1]]
        target[...] = block[: target.shape[0], : target.shape[1]]

    def write(self, text: str, size: int, top: int, left: int, anchor: float = 0) -> None:
        """Draw black text with `left` at its start (`anchor` 0), middle (0.5) or end (1)."""
        shades = lettering(text, size)
        self.paste(self.inks.gray.take(shades), top, max(left - round(anchor * shades.shape[1]), 0))

    def mark(self, letter: str, size: int, top: int, left: int) -> None:
        """Draw a white letter on black, over a panel."""
        self.paste(self.inks.gray.take(255 - lettering(letter, size)), top, left)

    def picture(self) -> tuple[Array, Array | None]:
        """Return the drawing as indices and their palette if it can be that, else as RGB."""
        if self.indices.dtype == np.uint8:
            return self.indices, self.inks.colours
        rgb = self.inks.colours.take(self.indices, axis=0, mode="clip")
        for photo, top, left in self._photos:
            box = np.s_[top : top + photo.shape[0], left : left + photo.shape[1]]
            np.copyto(rgb[box], photo, where=(self.indices[box] == self._see_through)[..., None])
        return rgb, None


@lru_cache(maxsize=2048)
def lettering(text: str, size: int) -> Array:
    """Return a line of black text on white, as gray values."""
    text = printable(text)
    font = _font(size, text.removesuffix("…").isascii())
    if font is None:
        plain = unicodedata.normalize("NFKD", text.replace("µ", "u"))
        plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
        return lettering(plain.encode("ascii", "replace").decode(), size)

    line = Image.new("L", (int(font.getlength(text)) + 2, round(1.3 * size)), 255)
    ImageDraw.Draw(line).text((0, size), text, fill=0, font=font, anchor="ls")
    return np.asarray(line)


def shorten(text: str, size: int, width: int) -> str:
    """Cut `text` to fit in `width` pixels."""
    text = text[:80]
    while len(text) > 1 and lettering(text, size).shape[1] > width:
        text = text[:-2] + "…"
    return text


@cache
def _font(size: int, is_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont | None:
    if is_ascii:
        return ImageFont.load_default(size)
    for name in _WIDE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, round(0.92 * size))
    return None
