"""Zarr arrays and OME-Zarr images that fit in memory. `fuzzyseg.chunked` does the work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fuzzyseg.arrays import Array
from fuzzyseg.backends import needs_extra
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with needs_extra("dask", f"reading {path}"):
        from fuzzyseg.chunked.tasks import compute, locally
        from fuzzyseg.chunked.zarr_reader import read_zarr

    image = read_zarr(path)
    data = image.data
    header = Header(data.shape, data.dtype, 1 if image.channel_axis is None else data.shape[-1])

    def load() -> Image:
        with locally():
            return replace(image, data=compute(data)[0])

    yield Opened(header, load)


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    from fuzzyseg.chunked.tasks import locally
    from fuzzyseg.chunked.zarr_writer import write_ome_zarr

    with locally():
        write_ome_zarr({path: array}, image, {path: colours})
