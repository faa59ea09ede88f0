"""Point out the images of a run that deserve a second look."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.batch.job import Outcome
from fuzzyseg.output.bundle import Record

_FEWEST_COMPARED = 3
# A centre stands apart when it is this many robust deviations from its class's median,
_DEVIATIONS = 4 * 1.4826
# and also this share of the way to the nearest other class.
_SHARE_OF_GAP = 0.4


@dataclass(frozen=True)
class Verdict:
    """Each image's reasons for doubt and its mean uncertainty, and what the run has in common.

    `classes` are those of an image with the most of them, and `channels` the most of any image.
    """

    doubts: list[tuple[str, ...]]
    uncertainty: list[float]
    classes: list[Record]
    channels: int
    is_shared: bool


def review(outcomes: Sequence[Outcome], is_shared: bool) -> Verdict:
    """Find empty classes, unfinished fits and, among separate fits, centres unlike the others'."""
    doubts, uncertainty, classes, centres = [], [], list[Record](), {}
    for index, outcome in enumerate(outcomes):
        record = outcome.read_record() or {"classes": [], "converged": True, "mean_uncertainty": 0}
        empty = [f"{one['name']} is empty" for one in record["classes"] if not one["count"]]
        doubts.append((*empty, *["the fit did not converge"] * (not record["converged"])))
        uncertainty.append(record["mean_uncertainty"])
        classes = max(classes, record["classes"], key=len)
        if record["classes"]:
            centres[index] = np.array(record["centers"], float)
    for index, doubt in () if is_shared else _unlike_the_rest(centres).items():
        doubts[index] += (doubt,)
    channels = max((own.shape[1] for own in centres.values()), default=1)
    return Verdict(doubts, uncertainty, classes, channels, is_shared)


def _unlike_the_rest(centres: dict[int, Array]) -> dict[int, str]:
    """Compare the images that have the same numbers of classes and channels."""
    doubts: dict[int, str] = {}
    shapes = Counter(own.shape for own in centres.values())
    for shape, count in shapes.items():
        members = [index for index, own in centres.items() if own.shape == shape]
        (usual, channels), most = shapes.most_common(1)[0]
        if shape[0] != usual and shape[1] == channels and most > count:
            doubts |= dict.fromkeys(members, f"{shape[0]} classes where most images have {usual}")
        elif count >= _FEWEST_COMPARED and shape[0] > 1:
            apart = _stand_apart(np.stack([centres[index] for index in members]))
            for index, flags in zip(members, apart, strict=True):
                if labels := ", ".join(map(str, np.flatnonzero(flags) + 1)):
                    doubts[index] = f"centres stand apart from the other images' (class {labels})"
    return doubts


def _stand_apart(centres: Array) -> Array:
    """Return (images, classes) flags for (images, classes, channels) centres."""
    typical = np.median(centres, axis=0)
    distances = np.linalg.norm(centres - typical, axis=2)
    gaps = np.sort(np.linalg.norm(typical[:, None] - typical, axis=2), axis=1)[:, 1]
    return distances > np.maximum(_DEVIATIONS * np.median(distances, axis=0), _SHARE_OF_GAP * gaps)
