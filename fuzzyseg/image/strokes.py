"""Painted strokes as labels: from numbers, or from the colours on a layer."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.colour import LUMA
from fuzzyseg.settings import MAX_CLASSES

MAX_COLOURS = 32
# Colours nearer than this, out of 255, are one paint that a brush or an encoder has disturbed.
_SAME_PAINT = 16
# A blend at the edge of a stroke, or rounding under faint alpha, is rare beside the paints.
_BLEND_SHARE, _STRAY_SHARE = 0.25, 0.01
_SMALLEST_DAB = 4
# Translucent strokes that cross hold less than this much of both, or red and green make yellow.
_MOST_INK = 1.75


def as_seeds(given: Any, n_axes: int) -> Array:
    """Return labels from an array of them with `n_axes` axes, or from an RGB or RGBA layer."""
    seeds = np.asarray(given)
    if seeds.dtype.kind not in "biuf":
        hint = "; open a file with fuzzyseg.io.read_seeds" if seeds.ndim == 0 else ""
        raise InputError(f"seeds must be an array of labels or colours, not {seeds.dtype}{hint}")
    if seeds.ndim == n_axes + 1 and seeds.shape[-1] in (3, 4):
        opaque = seeds[..., 3] > 0 if seeds.shape[-1] == 4 else None
        return number_paints(seeds[..., :3], opaque, "the seeds")[0]
    if seeds.dtype.kind == "f":
        seeds = np.nan_to_num(seeds)
    is_whole = seeds.dtype.kind != "f" or (seeds == np.rint(seeds)).all()
    if not is_whole or seeds.min(initial=0) < 0 or (highest := seeds.max(initial=0)) > MAX_CLASSES:
        raise InputError(f"seeds must be whole numbers: 0 for unknown, or 1 to {MAX_CLASSES}")
    return seeds.astype(np.min_scalar_type(int(highest)))


def number_paints(layer: Array, opaque: Array | None, name: str) -> tuple[Array, Array]:
    """Number the paints of a (..., 3) layer from dark to bright; return labels and their colours.

    The paper is 0: what is not `opaque` or, if all is, the commonest colour. So are the blends
    that a smooth brush leaves where it meets the paper or another paint.
    """
    has_paper = opaque is None or bool(opaque.all())
    painted = np.ones(layer.shape[:-1], bool) if opaque is None else opaque
    red, green, blue = _eight_bits(layer[painted]).T
    keys = red.astype(np.uint32) << 16 | green.astype(np.uint32) << 8 | blue
    distinct, counts = np.unique(keys, return_counts=True)
    colours = (distinct[:, None] >> np.array([16, 8, 0]) & 255).astype(float)
    if has_paper:  # Only the ink needs sorting out.
        painted = (keys != distinct[counts.argmax()]).reshape(painted.shape)
        keys = keys[painted.ravel()]
    colour_of = np.searchsorted(distinct, keys)
    leaders = _leading_colours(painted, colour_of, len(colours))
    paints, paint_of = _find_paints(colours, counts, leaders, has_paper, name)
    inks = paints[int(has_paper) :]
    order = np.argsort(inks @ LUMA, kind="stable")
    numbers = np.concatenate([[0] * has_paper, np.argsort(order) + 1, [0]]).astype(np.uint8)
    labels = np.zeros(painted.shape, np.uint8)
    labels[painted] = numbers[paint_of][colour_of]
    return labels, inks[order].astype(np.uint8)


def _eight_bits(values: Array) -> Array:
    if values.dtype.kind == "f" and values.max(initial=0) <= 1:
        values = np.rint(values * 255)
    return (values >> 8 if values.dtype == np.uint16 else values).astype(np.uint8)


def _leading_colours(painted: Array, colour_of: Array, n_colours: int) -> Array:
    """Return the colours that fill most of some separate stroke or dab."""
    from scipy.ndimage import label

    stroke_of = label(painted, np.ones((3,) * painted.ndim))[0][painted].astype(np.int64)
    pairs, counts = np.unique(stroke_of * n_colours + colour_of, return_counts=True)
    stroke, colour = np.divmod(pairs, max(n_colours, 1))
    return np.asarray(
        colour[(2 * counts > np.bincount(stroke_of)[stroke]) & (counts >= _SMALLEST_DAB)]
    )


def _find_paints(
    colours: Array, counts: Array, leaders: Array, has_paper: bool, name: str
) -> tuple[Array, Array]:
    """Return the paints, commonest first, and the paint of each colour: −1 for none."""
    paints: list[Array] = []
    sizes: list[int] = []
    paint_of, left = np.full(len(colours), -1), counts.copy()
    while left.any():
        index = int(left.argmax())
        colour, size = colours[index], int(left[index])
        alike = (np.abs(colours - colour).max(axis=1) < _SAME_PAINT) & (left > 0)
        is_mixed = left[alike].sum() > 2 * size
        left[alike] = 0
        inks = sizes[int(has_paper) :]
        if inks and index not in leaders:
            common = [one for one, n in zip(paints, sizes, strict=True) if size < _BLEND_SHARE * n]
            is_stray = size < _STRAY_SHARE * inks[0] and (is_mixed or size < _SMALLEST_DAB)
            if is_stray or _is_blend(colour, common, has_paper):
                continue
        if len(inks) == MAX_COLOURS or (is_mixed and len(inks) > 1):
            raise InputError(
                f"{name} has too many colours for strokes; paint on an empty or transparent layer "
                f"with at most {MAX_COLOURS} colours, and save that layer alone as PNG"
            )
        paint_of[alike] = len(paints)
        paints.append(colour)
        sizes.append(size)
    return np.reshape(paints, (-1, 3)), paint_of


def _is_blend(colour: Array, paints: list[Array], has_paper: bool) -> bool:
    """Whether a colour is a mix of two paints, or of two laid over the paper, which is first."""
    mixes = [(first, [second]) for first, second in combinations(paints, 2)]
    if has_paper:
        mixes += [(paints[0], [*pair]) for pair in combinations(paints[1:], 2)]
    for base, tops in mixes:
        steps = (tops - base).T
        shares = np.linalg.lstsq(steps, colour - base)[0].clip(0, 1)
        if shares.sum() < _MOST_INK and np.abs(base + steps @ shares - colour).max() < _SAME_PAINT:
            return True
    return False
