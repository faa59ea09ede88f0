"""PNG. Pillow reads the header, and libpng the pixels, because Pillow cuts 16-bit colour to 8."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io import picture
from fuzzyseg.io.base import Header, Opened
from fuzzyseg.io.samples import EXIF_ORIENTATION, from_picture, upright, upright_shape

_BIT_DEPTH_AT = 24


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with path.open("rb") as file, PngImageFile(file) as info:
        if info.n_frames > 1:
            with picture.open_file(path) as animation:
                yield animation
            return
        # Asked for EXIF data that it has not met yet, Pillow would decode the whole file.
        orientation = info.getexif().get(EXIF_ORIENTATION) if "exif" in info.info else None
        file.seek(_BIT_DEPTH_AT)
        dtype = np.dtype(np.uint16 if file.read(1) == b"\x10" else np.uint8)
        channels = 3 if info.mode == "P" else len(info.getbands())
        shape = (info.height, info.width, channels)[: 2 + (channels > 1)]

        def load() -> Image:
            file.seek(0)
            samples = imagecodecs.png_decode(file.read())
            return from_picture(upright(samples, orientation), origin=picture.ORIGIN)

        def load_stored() -> Image:
            return picture.palette_indices(info, orientation) or load()

        yield Opened(Header(upright_shape(shape, orientation), dtype, channels), load, load_stored)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    """Write gray integers. Most readers would expand a palette to RGB, so there is none."""
    codec = imagecodecs.PNG
    # Labels are long runs, which run-length matching alone packs well, and fastest.
    encoded = imagecodecs.png_encode(
        np.ascontiguousarray(array), level=1, strategy=codec.STRATEGY.RLE, filter=codec.FILTER.NONE
    )
    path.write_bytes(encoded)
