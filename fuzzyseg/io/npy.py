"""NumPy's own array files. They name no axes, so `segment` treats them as it treats arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with path.open("rb") as file:
        is_first_version = npy_format.read_magic(file) == (1, 0)
        parse = (npy_format.read_array_header_2_0, npy_format.read_array_header_1_0)
        shape, _, dtype = parse[is_first_version](file)
    if dtype.kind not in "buif" or not 2 <= len(shape) <= 4:
        raise InputError(
            f"{path} holds a {len(shape)}-D array of {dtype.name}, which is not an image; "
            "save a 2-D or 3-D array of real numbers"
        )
    channels = shape[-1] if len(shape) > 2 and shape[-1] in (3, 4) else 1

    def load() -> Image:
        channel_axis = len(shape) - 1 if channels > 1 else None
        return Image(np.load(path), None, channel_axis, origin=Origin("npy"), has_named_axes=False)

    yield Opened(Header(shape, dtype, channels), load)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    with path.open("wb") as file:
        np.save(file, array)
