"""PNG, through libpng. Pillow would cut 16-bit colour to 8, and refuse large text chunks."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import PIL.Image

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.io import picture
from fuzzyseg.io.base import Header, Opened
from fuzzyseg.io.samples import from_picture, upright, upright_shape

_PALETTE = 3
_CHANNELS_OF_COLOUR_TYPE = {0: 1, 2: 3, _PALETTE: 3, 4: 2, 6: 4}


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with path.open("rb") as file:
        chunks = _leading_chunks(file)
    if int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1:
        with picture.open_file(path) as animation:
            yield animation
        return
    width, height, bits, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    channels = _CHANNELS_OF_COLOUR_TYPE[colour_type]
    orientation = picture.orientation_in(chunks.get(b"eXIf"))
    shape = upright_shape((height, width, channels)[: 2 + (channels > 1)], orientation)

    def load() -> Image:
        samples = imagecodecs.png_decode(path.read_bytes())
        return from_picture(upright(samples, orientation), origin=picture.ORIGIN)

    def load_indices() -> Image:
        with picture.without_pillow_limit(), PIL.Image.open(path) as info:
            return picture.palette_indices(info, orientation) or load()

    header = Header(shape, np.dtype(np.uint16 if bits == 16 else np.uint8), channels)
    yield Opened(header, load, load_indices if colour_type == _PALETTE else None)


def _leading_chunks(file: BinaryIO) -> dict[bytes, bytes]:
    """Return the size, animation and EXIF chunks that come before the pixels."""
    chunks: dict[bytes, bytes] = {}
    file.seek(8)
    while True:
        length, name = struct.unpack(">I4s", file.read(8))
        if name == b"IDAT":
            return chunks
        if name in (b"IHDR", b"acTL", b"eXIf"):
            chunks[name], length = file.read(length), 0
        file.seek(length + 4, os.SEEK_CUR)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    """Write gray integers. Most readers would expand a palette to RGB, so there is none."""
    codec = imagecodecs.PNG
    # Labels are long runs, which run-length matching alone packs well, and fastest.
    encoded = imagecodecs.png_encode(
        np.ascontiguousarray(array), level=1, strategy=codec.STRATEGY.RLE, filter=codec.FILTER.NONE
    )
    path.write_bytes(encoded)
