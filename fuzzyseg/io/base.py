"""What every format module hands back.

A format module has a context manager `open_file(path)`, which reads only the header and yields an
`Opened`. If the format is also an output, it has `write(path, array, image, colours)`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from fuzzyseg.image.container import Image
    from fuzzyseg.io.slices import Slices


class Header(NamedTuple):
    """The size of an image, known without decoding it.

    Channels, if there are several, are the last axis of `shape`. The decoded image can be smaller:
    alpha becomes a mask, and three equal colour channels become one.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    channels: int = 1

    @property
    def pixels(self) -> int:
        return math.prod(self.shape) // max(self.channels, 1)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Opened(NamedTuple):
    """A file whose header has been read.

    `load_stored` is for masks and labels, in formats whose stored numbers differ from what a viewer
    shows. It applies no palette and no inversion.
    """

    header: Header
    load: Callable[[], Image]
    load_stored: Callable[[], Image] | None = None


@dataclass(frozen=True, eq=False)
class Origin:
    """What `Image.origin` holds. Free text from a file never goes into `header`."""

    family: str
    header: Any = None
    channel_names: tuple[str, ...] = ()
    slices: Slices | None = None


def origin_of(image: Image) -> Origin:
    """Return the image's origin, also if it came from no file."""
    return image.origin or Origin("array")


def grid_axes(image: Image) -> list[int]:
    """Return the spatial axes of `image.data`."""
    others = (image.channel_axis, image.time_axis)
    skipped = {axis % image.data.ndim for axis in others if axis is not None}
    return [axis for axis in range(image.data.ndim) if axis not in skipped]


def grid_shape(image: Image) -> tuple[int, ...]:
    """Return the shape of one frame of one channel."""
    return tuple(image.data.shape[axis] for axis in grid_axes(image))
