"""JPEG and MPO. Pillow reads the header; libjpeg-turbo decodes straight into the array."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from fuzzyseg.image.container import Image
from fuzzyseg.io import picture
from fuzzyseg.io.base import Header, Opened
from fuzzyseg.io.failures import damaged
from fuzzyseg.io.samples import from_picture, upright, upright_shape

_END_OF_IMAGE = b"\xff\xd9"


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with path.open("rb") as file:
        with picture.without_pillow_limit():
            info = JpegImageFile(file)
        scan_start = file.tell()
        orientation = picture.orientation_in(info.info.get("exif"))
        channels = 1 if info.mode == "L" else 3
        shape = (info.height, info.width, channels)[: 2 + (channels > 1)]

        def load() -> Image:
            file.seek(0)
            encoded = file.read()
            # libjpeg would paint the missing part gray.
            if encoded.find(_END_OF_IMAGE, scan_start) < 0:
                raise damaged(path, "the picture has no end marker")
            if info.mode == "CMYK":
                with picture.without_pillow_limit():
                    samples = np.array(info.convert("RGB"))
            else:
                samples = imagecodecs.jpeg8_decode(encoded)
            return from_picture(upright(samples, orientation), origin=picture.ORIGIN)

        yield Opened(Header(upright_shape(shape, orientation), np.dtype(np.uint8), channels), load)
