"""The run record: what was segmented, how, and with which result.

Later releases must read every field written here. Add fields; never change or drop one.
It holds no time or machine name, so the same run gives the same bytes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyseg import __version__
from fuzzyseg.arrays import Array
from fuzzyseg.image.container import frame_axis
from fuzzyseg.io.measure import class_sizes
from fuzzyseg.output.bundle import Record
from fuzzyseg.output.colours import hex_colours
from fuzzyseg.output.identity import Identity
from fuzzyseg.output.planes import sample_index
from fuzzyseg.postprocess.steps import MIN_MEMBERSHIP

if TYPE_CHECKING:
    from fuzzyseg.postprocess import Processed
    from fuzzyseg.result import Segmentation

FORMAT, VERSION = "fuzzyseg-run", 1
_UNCERTAINTY_SAMPLE = 1 << 15


def describe(
    done: Processed, names: Sequence[str], identity: Identity, top: Array | None = None
) -> Record:
    """Return a result's record, less its files. `top` is a sample of top memberships, if known."""
    result, image = done.result, done.result.image
    settings = result.settings.as_dict()
    del settings["workers"]  # It changes no result.
    record = {
        "format": FORMAT,
        "version": VERSION,
        "fuzzyseg": __version__,
        "input": {
            "path": identity.path,
            "digest": identity.digest,
            "shape": image.data.shape,
            "dtype": image.data.dtype.name,
            "channel_axis": image.channel_axis,
            "time_axis": image.time_axis,
            "spacing": image.spacing,
            "unit": image.unit,
        },
        "settings": settings,
        "choices": result.choices,
        "n_iter": result.n_iter,
        "converged": result.converged,
        "objective": result.objective[-1] if result.n_iter else None,
        "centers": result.centers,
        **_classes(result, names),
        **_uncertainty(_sample_top(result) if top is None else top),
        "flagged_pixels": None if done.uncertain is None else int(np.count_nonzero(done.uncertain)),
        "n_objects": None if done.table is None else len(done.table["object"]),
        "notes": result.notes,
    }
    return _plain(record)


def _classes(result: Segmentation, names: Sequence[str]) -> Record:
    image, counts = result.image, result.counts
    time = frame_axis(image)
    frames = 1 if time is None else result.labels.shape[time]
    totals = class_sizes(image, result.labels, counts)
    sizes = [None] * len(counts) if totals is None else list(totals / frames)
    unit = f"{image.unit}^{len(image.spacing)}" if image.spacing and image.unit else None
    amounts = counts if totals is None else totals  # They differ where slices are uneven.
    fractions = amounts / (amounts.sum() or 1)
    columns = zip(names, hex_colours(len(counts)), counts, fractions, sizes, strict=True)
    keys = ("label", "name", "colour", "count", "fraction", "size")
    return {
        "classes": [dict(zip(keys, (k, *row), strict=True)) for k, row in enumerate(columns, 1)],
        "size_unit": unit,
        "excluded_pixels": result.labels.size - counts.sum(),
    }


def _sample_top(result: Segmentation) -> Array:
    """Return the top memberships of a regular sample of the labelled pixels."""
    sparseness = result.labels.size / max(result.counts.sum(), 1)
    grid = sample_index(result.labels.shape, int(_UNCERTAINTY_SAMPLE * sparseness))
    top = np.asarray(result.memberships[:, *grid].max(axis=0))
    return np.asarray(top[top > 0])


def _uncertainty(top: Array) -> Record:
    return {
        "mean_uncertainty": round(1 - float(top.mean()), 4) if top.size else 0.0,
        "uncertain_fraction": round(float((top < MIN_MEMBERSHIP).mean()), 4) if top.size else 0.0,
    }


def _plain(value: Any) -> Any:
    """Return `value` in JSON's own types."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
