"""Write a lazy result's maps in one pass, and learn from it what the run record needs."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.chunked.grid import Index
from fuzzyseg.chunked.tasks import collect, each_block
from fuzzyseg.chunked.zarr_writer import read_back, write_ome_zarr
from fuzzyseg.image.layout import count_codes
from fuzzyseg.output.bundle import check_replaceable, read_record
from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.names import record_path
from fuzzyseg.postprocess.pipeline import Processed
from fuzzyseg.result import LazyMaps

SUFFIX = ".ome.zarr"
_SAMPLED_PER_BLOCK = 512


@dataclass(frozen=True)
class _Tally:
    """The count of each label, and a sample of top memberships, one for every `stride` labelled."""

    counts: Array
    top: Array
    stride: int

    def __add__(self, other: _Tally) -> _Tally:
        stride = max(self.stride, other.stride)
        top = np.concatenate([part.top[:: stride // part.stride] for part in (self, other)])
        while len(top) > 64 * _SAMPLED_PER_BLOCK:
            top, stride = top[::2], 2 * stride
        return _Tally(self.counts + other.counts, top, stride)


def write_maps(
    done: Processed, maps: Mapping[str, Any], stage: Path, stem: str, overwrite: bool
) -> tuple[Processed, Array]:
    """Write `<stem>_<name>.ome.zarr` for each map; "labels" must be among them.

    Returns the result as it now lies on disk, and a sample of its top memberships.
    """
    result, image, classes = done.result, done.result.image, range(1, done.result.n_classes + 1)
    paths = {name: stage / f"{stem}_{name}{SUFFIX}" for name in maps}
    if not overwrite:  # The bundle checks this too, but only after what may be hours of work.
        names = dict.fromkeys(path.name for path in paths.values())
        check_replaceable(stage.parent, names, read_record(record_path(stage.parent, stem)))
    arrays = {paths[name]: maps[name] for name in ("labels", *maps) if name != "source"}
    colours = {paths["labels"]: class_colours(result.n_classes)[1:]}
    tally = write_ome_zarr(arrays, image, colours, _tally, list(result.memberships))
    if "source" in maps:
        axis = image.channel_axis
        source = image.data if axis is None else np.moveaxis(image.data, axis, -1)
        write_ome_zarr({paths["source"]: source}, image, {})
    written = replace(result, labels=read_back(paths["labels"], image))
    if "membership_1" in maps:
        stacked = da.stack([read_back(paths[f"membership_{k}"], image) for k in classes])
        written = replace(written, _soft=LazyMaps({"memberships": stacked}))
    vars(written)["counts"] = tally.counts[1 : result.n_classes + 1]
    flagged = read_back(paths["uncertain"], image) if "uncertain" in maps else None
    return replace(done, result=written, uncertain=flagged), tally.top


def digest_array(array: da.Array) -> str:
    """Return a hash of a lazy array's values, block by block."""
    return hashlib.sha256(b"".join(collect(each_block(_digest_block, array)))).hexdigest()


def _digest_block(_: Index, block: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(block).data).digest()


def _tally(labels: Array, memberships: Sequence[Array]) -> _Tally:
    stride = 1 << (labels.size // _SAMPLED_PER_BLOCK).bit_length() >> 1 or 1
    places = np.random.default_rng(0).integers(labels.size, size=labels.size // stride)
    points = np.unravel_index(places if stride > 1 else np.arange(labels.size), labels.shape)
    top = np.max([plane[points] for plane in memberships], axis=0)
    return _Tally(count_codes(labels, 256**labels.itemsize), top[top > 0], stride)
