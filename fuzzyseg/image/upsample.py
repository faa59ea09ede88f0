"""Bring memberships from a coarse grid to full size, along the edges of the image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.engine.jit import kernel
from fuzzyseg.engine.rows import label_type
from fuzzyseg.engine.threads import split_range
from fuzzyseg.image.guided import guided_fits
from fuzzyseg.image.neighbours import as_volume, window_reach
from fuzzyseg.image.resample import resize, shrink
from fuzzyseg.image.scene import Scene

_GUIDE_CHANNELS = 3
# Differences under the root of this share of the image's variance are not edges.
_FLAT_VARIANCE = 0.03
_THREAD_PIXELS = 1 << 16


@dataclass(frozen=True, eq=False)
class Upsampled:
    """Memberships at full size, as linear functions of a guide that vary smoothly.

    `fits` is (c, channels + 1, *coarse) and 0 outside the coarse mask, and `guide` is
    (channels, *full). With no channel this is linear interpolation.
    """

    fits: Array
    guide: Array
    mask: Array | None

    @classmethod
    def linear(cls, memberships: Array, full: Scene) -> Upsampled:
        """Interpolate, for classes whose borders are not edges."""
        return cls(memberships[:, None], np.empty((0, *full.shape), np.float32), full.mask)

    @classmethod
    def along_edges(cls, memberships: Array, coarse: Scene, full: Scene, radius: int) -> Upsampled:
        """Apply the guided filter. Both scenes hold the same features; `radius` is in cells."""
        if len(full.pixels) > _GUIDE_CHANNELS:
            full = _main_components(full)
            coarse = shrink(full, coarse.shape)
        inside = np.ones(coarse.shape, bool) if coarse.mask is None else coarse.mask
        epsilon = _FLAT_VARIANCE * coarse.sample().var(axis=1).sum() or 1.0
        radii = window_reach(radius, coarse.spacing)
        fits = np.array(list(guided_fits(memberships, coarse.pixels, radii, epsilon, inside)))
        return cls(fits, full.pixels, full.mask)

    def labels(self) -> Array:
        """Return the class of top membership, from 1, without storing the memberships."""
        labels = np.empty(self.guide.shape[1:], np.uint16)
        self._evaluate(labels, np.empty((0, *labels.shape), np.float32))
        return labels.astype(label_type(len(self.fits)), copy=False)

    def memberships(self) -> Array:
        """Return (c, *full) float32 that sum to 1 inside the mask."""
        labels = np.empty(self.guide.shape[1:], np.uint16)
        memberships = np.empty((len(self.fits), *labels.shape), np.float32)
        self._evaluate(labels, memberships)
        return memberships

    def _evaluate(self, labels: Array, memberships: Array) -> None:
        inside = np.empty((0,) * labels.ndim, bool) if self.mask is None else self.mask
        # With whole lines widened first, the kernel only blends lines, which vectorises.
        lines = self.fits.reshape(-1, self.fits.shape[-1])
        width = labels.shape[-1]
        wide = resize(lines, (len(lines), width)).reshape(*self.fits.shape[:-1], width)
        fits, guide, inside, labels, memberships = (
            as_volume(np.require(grid, requirements=["C", "A", "W"]), labels.ndim)
            for grid in (wide, self.guide, inside, labels, memberships)
        )
        taps = (*_taps(fits.shape[2], labels.shape[0]), *_taps(fits.shape[3], labels.shape[1]))

        def run(first: int, last: int) -> None:
            values = np.empty((len(fits) + 3, width), np.float32)
            _evaluate_lines(fits, guide, inside, *taps, first, last, values, labels, memberships)

        split_range(run, labels.size // width, _THREAD_PIXELS // width)


def _main_components(scene: Scene) -> Scene:
    axes = np.linalg.eigh(np.cov(scene.sample(), bias=True))[1][:, -_GUIDE_CHANNELS:]
    pixels = np.einsum("jk,j...->k...", axes.astype(np.float32), scene.pixels)
    return Scene(pixels, scene.mask, scene.spacing)


def _taps(coarse: int, full: int) -> tuple[Array, Array]:
    """Return the two cells that each pixel of an axis lies between, and their weights."""
    place = np.clip((np.arange(full) + 0.5) * coarse / full - 0.5, 0, coarse - 1)
    before = np.floor(place)
    cells = np.array([before, np.minimum(before + 1, coarse - 1)], np.uint32)
    return cells, np.array([1 + before - place, place - before], np.float32)


@kernel
def _evaluate_lines(
    fits: Array,
    guide: Array,
    inside: Array,
    slices: Array,
    slice_weights: Array,
    rows: Array,
    row_weights: Array,
    first: int,
    last: int,
    values: Array,
    labels: Array,
    memberships: Array,
) -> None:
    """u_k ∝ max(0, a_k · guide + b_k), with a and b interpolated between slices and rows."""
    n_classes, channels = fits.shape[0], guide.shape[0]
    height, width = labels.shape[1:]
    total, best, winner = values[-3], values[-2], values[-1]
    zero, tiny = np.float32(0), np.float32(1e-20)
    for line in range(first, last):
        z, y = divmod(line, height)
        near, far = row_weights[0, y], row_weights[1, y]
        for x in range(width):
            total[x] = best[x] = zero
        for k in range(n_classes):
            u, label = values[k], np.float32(k + 1)
            for x in range(width):
                u[x] = zero
            for side in range(2 if slice_weights[1, z] else 1):
                depth, weight = slices[side, z], slice_weights[side, z]
                for j in range(channels + 1):
                    above, below = fits[k, j, depth, rows[0, y]], fits[k, j, depth, rows[1, y]]
                    if j < channels:
                        along = guide[j, z, y]
                        for x in range(width):
                            u[x] += weight * (near * above[x] + far * below[x]) * along[x]
                    else:
                        for x in range(width):
                            u[x] += weight * (near * above[x] + far * below[x])
            for x in range(width):
                u[x] = u[x] if u[x] > tiny else tiny
                total[x] += u[x]
            for x in range(width):
                value, held, so_far = u[x], winner[x], best[x]
                winner[x] = label if value > so_far else held
                best[x] = value if value > so_far else so_far
        for x in range(width if inside.size else 0):
            if not inside[z, y, x]:
                winner[x], total[x] = zero, np.inf
        for x in range(width):
            labels[z, y, x] = np.int32(winner[x])
        for k in range(memberships.shape[0]):
            for x in range(width):
                memberships[k, z, y, x] = values[k, x] / total[x]
