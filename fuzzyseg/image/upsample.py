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
from fuzzyseg.image.resample import shrink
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
        fits, guide, inside, labels, memberships = (
            as_volume(np.require(grid, requirements="CAWE"), labels.ndim)
            for grid in (self.fits, self.guide, inside, labels, memberships)
        )
        depth, height, width = labels.shape
        axes = [_taps(*lengths) for lengths in zip(fits.shape[2:], labels.shape, strict=True)]
        cells, weights = (np.concatenate(part, axis=1) for part in zip(*axes, strict=True))

        def run(first: int, last: int) -> None:
            line_fit = np.empty(fits.shape[-1], np.float32)
            values = np.empty((len(fits) + 2, width), np.float32)
            _evaluate_lines(
                *(fits, guide, inside, cells, weights, first, last),
                *(line_fit, values, labels, memberships),
            )

        split_range(run, depth * height, _THREAD_PIXELS // width)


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
    cells: Array,
    weights: Array,
    first: int,
    last: int,
    line_fit: Array,
    values: Array,
    labels: Array,
    memberships: Array,
) -> None:
    """u_k ∝ max(0, a_k · guide + b_k). `cells` and `weights` hold the taps of z, y, then x."""
    n_classes, channels = fits.shape[0], guide.shape[0]
    depth, height, width = labels.shape
    left, right = cells[0, depth + height :], cells[1, depth + height :]
    share, total, best = weights[1, depth + height :], values[-2], values[-1]
    zero, tiny = np.float32(0), np.float32(1e-20)
    for line in range(first, last):
        z, y = divmod(line, height)
        for x in range(width):
            total[x] = best[x] = zero
        for k in range(n_classes):
            u = values[k]
            for x in range(width):
                u[x] = zero
            for j in range(channels + 1):
                for x in range(line_fit.size):
                    line_fit[x] = zero
                for corner in range(4):
                    weight = weights[corner // 2, z] * weights[corner % 2, depth + y]
                    source = fits[k, j, cells[corner // 2, z], cells[corner % 2, depth + y]]
                    for x in range(line_fit.size if weight else 0):
                        line_fit[x] += weight * source[x]
                for x in range(width):
                    term = line_fit[left[x]] + share[x] * (line_fit[right[x]] - line_fit[left[x]])
                    u[x] += term * guide[j, z, y, x] if j < channels else term
            for x in range(width):
                u[x] = u[x] if u[x] > tiny else tiny
                total[x] += u[x]
                labels[z, y, x] = k + 1 if u[x] > best[x] else labels[z, y, x]
                best[x] = max(best[x], u[x])
        for x in range(width if inside.size else 0):
            if not inside[z, y, x]:
                labels[z, y, x], total[x] = 0, np.inf
        for k in range(memberships.shape[0]):
            for x in range(width):
                memberships[k, z, y, x] = values[k, x] / total[x]
