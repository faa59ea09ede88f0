"""BMP, GIF, WebP and animated PNG, through imageio. An animation is a time series."""

from __future__ import annotations

import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin
from fuzzyseg.io.samples import (
    EXIF_ORIENTATION,
    from_picture,
    is_gray_palette,
    upright,
    upright_shape,
)

ORIGIN = Origin("picture")
_limit_lock = threading.RLock()


@contextmanager
def without_pillow_limit() -> Iterator[None]:
    """Lift Pillow's global size limit, which real pictures exceed. Ours is checked instead."""
    with _limit_lock:
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit


def orientation_in(exif: bytes | None) -> int | None:
    """Return the orientation in an EXIF block. Viewers ignore a block that they cannot parse."""
    if not exif:
        return None
    tags = PIL.Image.Exif()
    with suppress(SyntaxError, struct.error):
        tags.load(exif)
    return tags.get(EXIF_ORIENTATION)


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    import imageio.v3 as imageio

    with without_pillow_limit(), PIL.Image.open(path) as info:
        frames = getattr(info, "n_frames", 1)
        orientation = orientation_in(info.info.get("exif")) if frames == 1 else None
        is_gray = info.mode in ("1", "L") and frames == 1
        mode = "RGBA" if info.has_transparency_data else "L" if is_gray else "RGB"
        shape = (frames, info.height, info.width, len(mode))[frames == 1 : 3 + (mode != "L")]

        def decode() -> Array:
            if frames == 1 and "exif" in info.info:  # imageio would fail on a broken EXIF block.
                return np.array(info.convert(mode))
            with path.open("rb") as file:
                index: Any = 0 if frames == 1 else ...
                convert = None if mode == info.mode and frames == 1 else mode
                return imageio.imread(file, plugin="pillow", index=index, mode=convert)

        def load() -> Image:
            return from_picture(
                upright(decode(), orientation),
                has_samples=mode != "L",
                time_axis=0 if frames > 1 else None,
                origin=ORIGIN,
            )

        def load_stored() -> Image:
            return (palette_indices(info, orientation) if frames == 1 else None) or load()

        header = Header(upright_shape(shape, orientation), np.dtype(np.uint8), len(mode))
        yield Opened(header, load, load_stored)


def palette_indices(info: PIL.Image.Image, orientation: int | None) -> Image | None:
    """Return the indices of a label picture: a colour palette whose entry 0 is the background."""
    if info.mode != "P":
        return None
    indices = np.array(info)
    palette = np.asarray(info.getpalette("RGB")).reshape(-1, 3)
    used = palette[np.flatnonzero(np.bincount(indices.ravel())[: len(palette)])]
    # An optimiser that makes a palette for an RGB picture puts black anywhere.
    black_moved = palette[0].any() and not used.any(axis=1).all()
    transparent_moved = info.info.get("transparency", 0) != 0
    if is_gray_palette(used) or black_moved or transparent_moved:
        return None
    return Image(upright(indices, orientation), origin=ORIGIN)
