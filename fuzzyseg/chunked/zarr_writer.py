"""Maps as OME-Zarr 0.4 images, with the input's scale and a pyramid.

ngff-zarr lays out each store. Its own writer would compute every map and level on its own, so the
blocks are written here: all maps, and the first levels of each, from one pass.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import ngff_zarr
import numpy as np
import zarr
from numcodecs import Blosc

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Box, Grid, Index, block_shape
from fuzzyseg.chunked.store import as_lazy, from_boxes
from fuzzyseg.chunked.tasks import add_up, each_block
from fuzzyseg.chunked.zarr_reader import Placement
from fuzzyseg.image.container import Image, frame_axis
from fuzzyseg.io.base import origin_of

Shape = tuple[int, ...]
# Given a block of the first array and of each watched one, returns what adds up over the blocks.
Observer = Callable[[Array, Sequence[Array]], Any]

SMALLEST_LEVEL = 256
_LEVELS_PER_PASS = 3
_CHUNK_VALUES = 1 << 21
_COMPRESSOR = Blosc("lz4", 1, Blosc.SHUFFLE)
_UNITS = {"Å": "angstrom", "inch": "inch", "m": "meter", "cm": "centimeter", "mm": "millimeter"}
_UNITS |= {"um": "micrometer", "nm": "nanometer", "pm": "picometer"}
_TYPES = {"t": "time", "c": "channel"}


@dataclass(frozen=True)
class _Level:
    """Every `steps`-th value of the image. `block` is the part of it that one task writes."""

    number: int
    steps: Shape
    shape: Shape
    block: Shape

    @property
    def chunk(self) -> Shape:
        sides = list(self.block)
        while math.prod(sides) > _CHUNK_VALUES and max(sides) % 2 == 0:
            sides[sides.index(max(sides))] //= 2
        return tuple(map(min, sides, self.shape))


def write_ome_zarr(
    arrays: Mapping[Path, Any],
    image: Image,
    colours: Mapping[Path, Array | None],
    observe: Observer | None = None,
    watched: Sequence[da.Array] = (),
) -> Any:
    """Write arrays of one shape, each to its path, and return the sum of what `observe` returns.

    They lie on the image's grid, with any channels last. `colours` are those of labels 1, 2, ...
    `watched` arrays are computed in the same pass, for `observe` alone.
    """
    order, dims = _axes(image, next(iter(arrays.values())).ndim)
    lazy = [as_lazy(array).transpose(order) for array in arrays.values()]
    placement, paths = _placement(image, dims), [path.absolute() for path in arrays]
    levels = _plan_levels(lazy[0], dims, placement)
    for path, given, array in zip(paths, arrays, lazy, strict=True):
        _lay_out(path, array.dtype, levels, dims, placement, colours.get(given))
    lazy += [array.transpose(order) for array in watched]
    observed = _write_levels(paths, lazy, levels[:_LEVELS_PER_PASS], observe)
    for first in range(_LEVELS_PER_PASS, len(levels), _LEVELS_PER_PASS):
        thinned = _every(levels[first].steps, levels[first - 1].steps)
        coarser = [_read_level(path, first - 1)[thinned] for path in paths]
        _write_levels(paths, coarser, levels[first : first + _LEVELS_PER_PASS], None)
    for path in paths:
        for leftover in path.rglob("*.partial"):  # Of a worker that died while it wrote.
            leftover.unlink()
    return observed


def read_back(path: Path, image: Image) -> Any:
    """Return lazily a map that `write_ome_zarr` wrote, with the axes that it was given in."""
    array = _read_level(path.absolute(), 0)
    return array.transpose(np.argsort(_axes(image, array.ndim)[0]).tolist())


def _read_level(path: Path, number: int) -> da.Array:
    array = zarr.open_array(path / str(number), mode="r")
    return from_boxes(array.__getitem__, Grid.regular(array.shape, array.chunks), array.dtype)


def _axes(image: Image, ndim: int) -> tuple[list[int], str]:
    """Return the order that sorts a map's axes as OME-Zarr wants them, and their names then."""
    on_grid, time = image.data.ndim - (image.channel_axis is not None), frame_axis(image)
    names = list("zyx"[3 - on_grid + (time is not None) :])
    if time is not None:
        names.insert(time, "t")
    names += "c" * (ndim - on_grid)
    order = sorted(range(ndim), key=lambda axis: "tczyx".index(names[axis]))
    return order, "".join(names[axis] for axis in order)


def _placement(image: Image, dims: str) -> Placement:
    inherited = origin_of(image).header
    own = inherited if isinstance(inherited, Placement) else Placement({}, {}, {})
    scale = {name: own.scale.get(name, 1.0) for name in dims}
    corner = {name: own.translation.get(name, 0.0) for name in dims}
    units = {name: own.units.get(name) for name in dims}
    space = [name for name in dims if name in "zyx"]
    for name, step in zip(space, image.spacing or (), strict=False):
        # The corner stays where it is in pixels, also if the unit or the spacing was changed.
        corner[name] *= step / (scale[name] or step)
        scale[name], units[name] = step, _UNITS.get(image.unit or "")
    return Placement(scale, corner, units)


def _plan_levels(array: da.Array, dims: str, placement: Placement) -> list[_Level]:
    """Halve the finest axes until the image is small. A sample keeps labels whole numbers."""
    space = [axis for axis, name in enumerate(dims) if name in "zyx"]
    levels: list[_Level] = []
    steps = [1] * len(dims)
    while True:
        shape = tuple(-(-length // step) for length, step in zip(array.shape, steps, strict=True))
        if len(levels) % _LEVELS_PER_PASS:
            sides = zip(levels[-1].block, levels[-1].steps, steps, strict=True)
            block = tuple(side * before // now for side, before, now in sides)
        else:
            block = _first_block(shape, space, None if levels else array.chunks)
        levels.append(_Level(len(levels), tuple(steps), shape, block))
        if all(shape[axis] <= SMALLEST_LEVEL for axis in space):
            return levels
        sizes = {a: abs(placement.scale[dims[a]]) * steps[a] for a in space if shape[a] > 1}
        for axis, size in sizes.items():
            steps[axis] *= 2 if size <= 1.5 * min(sizes.values()) else 1


def _first_block(shape: Shape, space: list[int], chunks: Any) -> Shape:
    """Return the array's own blocks if they are equal and halve evenly, and otherwise ours."""
    multiple = 2 ** (_LEVELS_PER_PASS - 1)
    sides = block_shape([shape[axis] for axis in space])
    if chunks is not None:
        own = [-(-chunks[axis][0] // multiple) * multiple for axis in space]
        lengths = Grid.regular([shape[axis] for axis in space], own).chunks
        sides = tuple(own) if lengths == tuple(chunks[axis] for axis in space) else sides
    return (*(1,) * space[0], *(max(side, multiple) for side in sides))


def _lay_out(
    path: Path, dtype: Any, levels: list[_Level], dims: str, place: Placement, colours: Array | None
) -> None:
    images, datasets = [], []
    for level in levels:
        scale = {
            name: place.scale[name] * step for name, step in zip(dims, level.steps, strict=True)
        }
        empty = da.empty(level.shape, dtype=dtype, chunks=level.chunk)
        images.append(ngff_zarr.NgffImage(empty, list(dims), scale, place.translation))
        moves: list[ngff_zarr.Scale | ngff_zarr.Translation] = [
            ngff_zarr.Scale(list(scale.values())),
            ngff_zarr.Translation(list(place.translation.values())),
        ]
        datasets.append(ngff_zarr.Dataset(str(level.number), moves))
    described: list[Any] = [(name, _TYPES.get(name, "space"), place.units[name]) for name in dims]
    axes = [ngff_zarr.Axis(*axis) for axis in described]
    name = path.name.removesuffix(".ome.zarr")
    metadata = ngff_zarr.Metadata(axes, datasets, None, name=name)
    ngff_zarr.to_ome_zarr(
        path,
        ngff_zarr.NgffMultiscales(images, metadata),
        version="0.4",
        metadata_only=True,
        consolidate_metadata=False,
        compressor=_COMPRESSOR,
    )
    if colours is not None:
        table: list[Any] = [
            {"label-value": label, "rgba": [*colour, 255]}
            for label, colour in enumerate(np.asarray(colours).tolist(), start=1)
        ]
        zarr.open_group(path, mode="r+").attrs["image-label"] = {"version": "0.4", "colors": table}


def _write_levels(
    paths: list[Path], arrays: list[da.Array], levels: list[_Level], observe: Observer | None
) -> Any:
    grid = Grid.regular(levels[0].shape, levels[0].block)
    # Looking for an empty chunk costs more than compressing it.
    stores = [
        [
            zarr.open_array(path / str(level.number), mode="r+").with_config(
                {"write_empty_chunks": True}
            )
            for level in levels
        ]
        for path in paths
    ]
    write = partial(_write_block, levels, stores, observe)
    return add_up(each_block(write, *(array.rechunk(grid.chunks) for array in arrays)))


def _write_block(
    levels: list[_Level],
    stores: list[list[Any]],
    observe: Observer | None,
    index: Index,
    *blocks: Array,
) -> Any:
    for block, pyramid in zip(blocks, stores, strict=False):
        for level, store in zip(levels, pyramid, strict=True):
            box = Grid.regular(level.shape, level.block).box(index)
            store[box] = block[_every(level.steps, levels[0].steps)]
    return observe(blocks[0], blocks[len(stores) :]) if observe else None


def _every(steps: Shape, finer: Shape) -> Box:
    return tuple(slice(None, None, own // base) for own, base in zip(steps, finer, strict=True))
