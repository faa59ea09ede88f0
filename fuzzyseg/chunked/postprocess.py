"""The post-processing steps that look at each pixel on its own, on a lazy result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fuzzyseg import postprocess
from fuzzyseg.arrays import Array
from fuzzyseg.backends import check_chunkable
from fuzzyseg.postprocess.pipeline import Processed
from fuzzyseg.postprocess.steps import Steps
from fuzzyseg.result import Segmentation


def apply_lazily(result: Segmentation, steps: Steps) -> Processed:
    check_chunkable(result.settings, steps=steps)
    if not steps.uncertainty:
        return Processed(result)
    memberships: Any = result.memberships

    def lazy(function: Callable[[Array], Array], dtype: Any = np.float32) -> Any:
        meta = np.empty((0,) * result.labels.ndim, dtype)
        return memberships.map_blocks(function, drop_axis=0, meta=meta)

    maps = {"entropy": lazy(postprocess.entropy), "margin": lazy(postprocess.margin)}
    flag = partial(postprocess.uncertain, min_membership=steps.min_membership)
    return Processed(result, maps, lazy(flag, bool))
