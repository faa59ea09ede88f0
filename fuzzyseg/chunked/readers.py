"""Files as lazy images, with the values and geometry that `fuzzyseg.read` gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
from tifffile import TiffFile

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index
from fuzzyseg.chunked.store import from_boxes, map_file, pieces
from fuzzyseg.chunked.tasks import collect, each_block
from fuzzyseg.chunked.zarr_reader import read_zarr, unnamed_axes
from fuzzyseg.engine.threads import use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Origin
from fuzzyseg.io.failures import damaged, explained
from fuzzyseg.io.formats import format_of
from fuzzyseg.io.sources import Source
from fuzzyseg.io.tiff import TiffLayout
from fuzzyseg.io.tiff_photometric import has_palette


def read_lazily(source: Source, as_stored: bool = False) -> Image:
    """Open a raw volume, a stack of slices, or a Zarr, TIFF or NPY file, as a Dask array."""
    path, header = source.path, source.peek()
    if header.dtype.kind not in "buif":
        raise InputError(f"{path} holds {header.dtype.name} values; save their magnitude")
    with explained(path):
        if source.raw:
            data: Any = map_file(path, header.shape, header.dtype, source.raw.offset)
            image = Image(data)
        elif source.kind == "stack":
            image = _read_stack(source, as_stored)
        elif format_of(path).name == "TIFF":
            image = _read_tiff(path, as_stored)
        else:
            image = read_zarr(path) if path.is_dir() else _read_npy(path)
    return replace(image, paths=(path,))


def _read_npy(path: Path) -> Image:
    mapped = np.load(path, mmap_mode="r")
    if mapped.flags.c_contiguous:
        data = map_file(path, mapped.shape, mapped.dtype, mapped.offset)
    else:
        data = map_file(path, mapped.shape[::-1], mapped.dtype, mapped.offset).T
    return unnamed_axes(data, Origin("npy"))


def _read_tiff(path: Path, as_stored: bool) -> Image:
    with TiffFile(path) as tiff:
        layout = TiffLayout.of(path, tiff)
        if has_palette(layout.page) and not as_stored:
            raise InputError(f"{path} has a palette, so cannot be streamed; save it as gray or RGB")
        parts = [_lazy_series(path, tiff, number) for number in layout.series]
        stored = parts[0] if len(parts) == 1 else da.stack(parts)
        samples = layout.arranged(stored)
        # Where nothing moves, the file itself can be read from, with no copy.
        if samples.shape == stored.shape and _is_in_order(layout):
            samples = stored
        return Image(samples) if has_palette(layout.page) else layout.image(samples, as_stored)


def _is_in_order(layout: TiffLayout) -> bool:
    long = [axis for axis in layout.order if layout.stored_shape[axis] > 1]
    return long == sorted(long) and layout.orientation in (None, 1)


def _lazy_series(path: Path, tiff: TiffFile, number: int) -> da.Array:
    series = tiff.series[number]
    shape, dtype = series.shape, np.dtype(series.dtype)
    if series.dataoffset is not None and series.keyframe.is_final:
        if series.dataoffset + series.nbytes > tiff.filehandle.size:
            raise damaged(path, "it ends before its last page")
        return map_file(path, shape, dtype.newbyteorder(tiff.byteorder), series.dataoffset)
    with series.aszarr(level=0) as store:
        grid = pieces(shape, zarr.open_array(store, mode="r").chunks, dtype.itemsize)
    return from_boxes(partial(_read_tiff_box, path.absolute(), number), grid, dtype)


def _read_tiff_box(path: Path, number: int, box: Box) -> Array:
    # An open file cannot be sent to a cluster's workers.
    with explained(path), TiffFile(path) as tiff, tiff.series[number].aszarr(level=0) as store:
        return np.asarray(zarr.open_array(store, mode="r")[box])


def _read_stack(source: Source, as_stored: bool) -> Image:
    """Decode runs of slices with the reader of whole stacks, and so with its checks."""
    files, header = tuple(file.absolute() for file in source.files), source.peek()
    load = partial(_load_slices, replace(source, files=files), as_stored)
    first = load(slice(0, 1))
    runs = pieces((len(files),), (1,), header.nbytes // len(files))
    is_colour, has_mask = first.is_colour, first.mask is not None
    if header.channels > 1:  # Colour or transparency may first show in any slice.
        numbers = from_boxes(np.r_.__getitem__, runs, int)
        found = np.any(collect(each_block(partial(_survey, load, runs), numbers)), axis=0)
        is_colour, has_mask = map(bool, found)
    plane = first.data.shape[1:3]
    channels = (3,) if is_colour else first.data.shape[3:]

    def lazy(read: Any, rest: Sequence[int], dtype: Any) -> Any:
        return from_boxes(read, Grid((*runs.chunks, *((length,) for length in rest))), dtype)

    return replace(
        first,
        data=lazy(partial(_slice_values, load, channels), plane + channels, first.data.dtype),
        mask=lazy(partial(_slice_masks, load), plane, bool) if has_mask else None,
        channel_axis=3 if channels else None,
        is_colour=is_colour,
    )


def _load_slices(source: Source, as_stored: bool, run: slice) -> Image:
    """Return a run of slices. The first of the stack is read too, as the one to agree with."""
    files = source.files[:1] * (run.start > 0) + source.files[run]
    with use_workers(1):
        image = replace(source, files=files).read(as_stored=as_stored)
    own = slice(run.start - run.stop, None)
    return replace(
        image, data=image.data[own], mask=None if image.mask is None else image.mask[own]
    )


def _survey(load: Any, runs: Grid, index: Index, _: Array) -> tuple[bool, bool]:
    image = load(*runs.box(index))
    return image.is_colour, image.mask is not None


def _slice_values(load: Any, channels: tuple[int, ...], box: Box) -> Array:
    data = load(box[0]).data
    return np.repeat(data[..., None], 3, axis=-1) if channels and data.ndim == 3 else data


def _slice_masks(load: Any, box: Box) -> Array:
    image = load(box[0])
    return np.ones(image.data.shape[:3], bool) if image.mask is None else image.mask
