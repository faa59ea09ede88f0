"""The size limit, checked before any pixel is decoded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from fuzzyseg.io.base import Header

MAX_PIXELS = 4_000_000_000
_ALWAYS_FITS = 2**30


def check_size(path: Path, header: Header, max_pixels: int) -> None:
    """Refuse an image that is empty, past `max_pixels`, or larger than the machine's memory."""
    size = " × ".join(map(str, header.shape))
    if min(header.shape, default=0) <= 0:
        raise InputError(f"{path} holds no image: its header gives the size as {size or 'none'}")
    if header.pixels > max_pixels:
        raise InputError(
            f"{path} is too large: {size} is {header.pixels:,} pixels and the limit is "
            f"{max_pixels:,}; if the size is right, raise --max-pixels"
        )
    if header.nbytes > _ALWAYS_FITS:
        import psutil

        if header.nbytes > (memory := psutil.virtual_memory().total):
            raise InputError(
                f"{path} is too large: {size} needs {header.nbytes / 1e9:.1f} GB and this machine "
                f"has {memory / 1e9:.1f} GB; crop it or reduce its resolution"
            )
