"""FCM-S1 and FCM-S2 (Chen and Zhang 2004) and EnFCM (Szilágyi et al. 2003).

Each is plain FCM on ξ = (x + a x̄) / (1 + a), a blend of the image with a filtered copy x̄.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.median import median_filter
from fuzzyseg.image.neighbours import blend
from fuzzyseg.methods.plain import fcm_s
from fuzzyseg.methods.problem import Problem, Task


def fcm_s1(task: Task) -> Problem:
    """D_ik = |x_i − v_k|² + a |x̄_i − v_k|², with x̄ the mean of the window."""
    return fcm_s(task, partial(blend, with_spread=False))


def fcm_s2(task: Task) -> Problem:
    """D_ik = |x_i − v_k|² + a |x̄_i − v_k|², with x̄ each channel's median over the window."""
    return fcm_s(task, _blend_with_median)


def enfcm(task: Task) -> Problem:
    """D_ik = |ξ_i − v_k|², with x̄ the mean of the neighbours."""
    return replace(fcm_s(task, lambda *given: (blend(*given)[0], None)), cost_scale=1.0)


def _blend_with_median(
    values: Array, mask: Array | None, reach: Sequence[int], alpha: float
) -> tuple[Array, Array]:
    """Return ξ and s = a |x − x̄|² / (1 + a)²."""
    gap = median_filter(values, mask, reach)
    gap -= values
    offsets = np.einsum("j...,j...->...", gap, gap)
    share = alpha / (1 + alpha)
    offsets *= share / (1 + alpha)
    gap *= share
    gap += values
    return gap, offsets
