"""PGM, PPM and PBM. OpenCV decodes them, because Pillow would stretch 12-bit values to 16."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL.PpmImagePlugin import PpmImageFile

from fuzzyseg.image.container import Image
from fuzzyseg.io import picture
from fuzzyseg.io.base import Header, Opened
from fuzzyseg.io.failures import damaged
from fuzzyseg.io.samples import from_picture


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with PpmImageFile(path) as info:
        channels = len(info.getbands())
        shape = (info.height, info.width, channels)[: 2 + (channels > 1)]
        dtype = np.dtype(np.uint16 if info.mode == "I" else np.uint8)

    def load() -> Image:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        finally:
            cv2.utils.logging.setLogLevel(level)
        if samples is None:
            raise damaged(path, "it holds fewer pixels than its header says")
        return from_picture(samples[..., ::-1] if channels > 1 else samples, origin=picture.ORIGIN)

    yield Opened(Header(shape, dtype, channels), load)
