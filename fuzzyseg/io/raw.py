"""Volumes with no header, as micro-CT software writes them. The user gives the layout."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened


@dataclass(frozen=True)
class RawLayout:
    """The last axis of `shape` runs fastest. The values start `offset` bytes into the file.

    `dtype` is one of NumPy's names, such as "uint16", or ">u2" for big-endian values.
    """

    shape: tuple[int, ...]
    dtype: str
    offset: int = 0

    def __post_init__(self) -> None:
        if len(self.shape) not in (2, 3) or min(self.shape) < 1:
            raise InputError(f"the raw shape is {self.shape}; give the lengths Z,Y,X or Y,X")
        if self.offset < 0:
            raise InputError(f"the raw offset is {self.offset}; give the header's length in bytes")
        try:
            is_number = np.dtype(self.dtype).kind in "uif"
        except (TypeError, ValueError, SyntaxError):
            is_number = False
        if not is_number:
            raise InputError(
                f"the raw dtype is {self.dtype!r}; give one like uint8, uint16 or float32, "
                "or '>u2' for big-endian"
            )

    def header_of(self, path: Path) -> Header:
        """Return the layout as a header, if the file has just its size."""
        header, size = Header(self.shape, np.dtype(self.dtype)), path.stat().st_size
        if size != self.offset + header.nbytes:
            raise InputError(
                f"{path} has {size:,} bytes, but {' × '.join(map(str, self.shape))} {self.dtype} "
                f"from byte {self.offset} on needs {self.offset + header.nbytes:,}; "
                "check --raw-shape, --raw-dtype and --raw-offset"
            )
        return header


@contextmanager
def open_raw(path: Path, layout: RawLayout) -> Iterator[Opened]:
    header = layout.header_of(path)

    def load() -> Image:
        values = np.fromfile(path, header.dtype, math.prod(header.shape), offset=layout.offset)
        return Image(values.reshape(header.shape))

    yield Opened(header, load)
