"""The default method's kernels for the card, a thread per pixel, around the CPU's own rules.

Values are (channels, z, y, x) float32, NaN where excluded. Labels are (z, y, x).
"""

# Numba's annotations give `cuda.grid` an argument that callers do not pass.
# mypy: disable-error-code="call-arg"

import math

import numpy as np
from numba import cuda

from fuzzyseg.arrays import Array
from fuzzyseg.auto import edges
from fuzzyseg.cuda.images import place_of
from fuzzyseg.cuda.rules import on_card
from fuzzyseg.engine.rules import ZERO
from fuzzyseg.image import denoise

likeness, sharpness, median_of_9 = map(
    on_card, (denoise.likeness, denoise.sharpness, denoise.median_of_9)
)
side_of_rim, winner_of_vote = on_card(edges.side_of_rim), on_card(edges.winner_of_vote)
_NAN = np.float32(np.nan)


@cuda.jit(device=True)
def value_at(values: Array, j: int, z: int, y: int, x: int) -> np.float32:
    """The value at a place, and NaN beyond the grid."""
    _, depth, height, width = values.shape
    return values[j, z, y, x] if 0 <= z < depth and 0 <= y < height and 0 <= x < width else _NAN


@cuda.jit
def select(values: Array, channels: Array, inside: Array, is_masked: bool, out: Array) -> None:
    """out = those channels of the values, and NaN outside the mask."""
    _, depth, height, width = out.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        is_excluded = is_masked and not inside[z, y, x]
        for j in range(channels.size):
            out[j, z, y, x] = _NAN if is_excluded else np.float32(values[channels[j], z, y, x])


@cuda.jit
def repair(values: Array, ring: Array, tolerances: Array, needed: int, out: Array) -> None:
    """One pass of `denoise.repair_impulses`. `ring` has the steps to the 3 × 3 window's places."""
    channels, depth, height, width = values.shape
    v = cuda.local.array(9, np.float32)
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        for j in range(channels):
            own, alike = values[j, z, y, x], 0
            for n in range(9):
                dz, dy, dx = ring[n, 0], ring[n, 1], ring[n, 2]
                value = value_at(values, j, z + dz, y + dy, x + dx)
                value = value_at(values, j, z - dz, y - dy, x - dx) if math.isnan(value) else value
                v[n] = own if math.isnan(value) else value
                alike += 1 if abs(v[n] - own) <= tolerances[j] else 0
            if alike <= needed and not math.isnan(own):  # The pixel is like itself.
                own = median_of_9((v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]))
            out[j, z, y, x] = own


@cuda.jit
def guided_mean(
    values: Array, guide: Array, steps: Array, weights: Array, line: Array, out: Array
) -> None:
    """As `denoise.guided_mean`."""
    channels, depth, height, width = values.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        sharp = sharpness(guide[0, z, y, x], line)
        for j in range(channels):
            own, pull, total = values[j, z, y, x], ZERO, ZERO
            for n in range(0 if math.isnan(own) else weights.size):
                zz, yy, xx = z + steps[n, 0], y + steps[n, 1], x + steps[n, 2]
                distance = ZERO
                for k in range(channels):
                    gap = guide[k, z, y, x] - value_at(guide, k, zz, yy, xx)
                    distance += gap * gap
                weight = weights[n] * likeness(distance * sharp)
                if weight > ZERO:
                    pull += weight * (values[j, zz, yy, xx] - own)
                    total += weight
            out[j, z, y, x] = own + pull / total


@cuda.jit
def remove_field(values: Array, j: int, field: Array, is_gain: bool, black: np.float32) -> None:
    """As `bias.Field.remove`, on channel `j`."""
    _, depth, height, width = values.shape
    for at in range(cuda.grid(1), depth * height * width, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        value, shade = values[j, z, y, x], field[z, y, x]
        values[j, z, y, x] = (value - black) / shade + black if is_gain else value - shade


@cuda.jit
def write_nearest(values: Array, centres: Array, handicaps: Array, out: Array) -> None:
    """out[i] = 1 + the class of least squared distance plus handicap, and 0 for NaN."""
    for at in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        least, label = math.inf, 0
        for k in range(centres.shape[0]):
            cost = handicaps[k]
            for j in range(centres.shape[1]):
                gap = values[j, at] - centres[k, j]
                cost += gap * gap
            if cost < least:
                least, label = cost, k + 1
        out[at] = label


@cuda.jit
def mend_rims(values: Array, labels: Array, centres: Array, out: Array) -> None:
    _, height, width = labels.shape
    for at in range(cuda.grid(1), labels.size, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        out[z, y, x] = side_of_rim(values, labels, centres, z, y, x) if labels[z, y, x] else 0


@cuda.jit
def vote(
    values: Array,
    labels: Array,
    centres: Array,
    handicaps: Array,
    variances: Array,
    steps: Array,
    weights: Array,
    pull: float,
    ceiling: float,
    out: Array,
) -> None:
    _, height, width = labels.shape
    for at in range(cuda.grid(1), labels.size, cuda.gridsize(1)):
        z, y, x = place_of(at, height, width)
        out[z, y, x] = 0
        if labels[z, y, x]:
            out[z, y, x] = winner_of_vote(
                values,
                labels,
                centres,
                handicaps,
                variances,
                steps,
                weights,
                pull,
                ceiling,
                z,
                y,
                x,
            )
