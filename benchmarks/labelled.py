"""The labelled public data, as cases that know how they are scored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from PIL import Image
from skimage.util import random_noise

from fuzzyseg.arrays import Array

BRAINWEB_SIGMA_PER_PERCENT = 7.02
# Percent of noise, and the amplitude of the shading.
DEGRADATIONS = ((1, 0.0), (1, 0.4), (3, 0.2), (3, 0.4), (5, 0.0), (5, 0.3), (9, 0.0), (9, 0.4))


@dataclass(frozen=True)
class Case:
    """One image. `score` takes labels that run from 1, dark to bright."""

    row: str
    name: str
    image: Array
    n_classes: int
    score: Callable[[Array], float]
    mask: Array | None = None
    spacing: tuple[float, ...] | None = None

    @property
    def is_colour(self) -> bool:
        return self.mask is None and self.image.ndim == 3


def mean_dice(truth: Array, mask: Array | None, classes: tuple[int, ...], labels: Array) -> float:
    if mask is not None:
        truth, labels = truth[mask], labels[mask]
    pairs = [(truth == k, labels == k) for k in classes]
    return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]))


def percent_right(truth: Array, labels: Array) -> float:
    return float(100 * (truth == labels).mean())


def read_volume(path: Path) -> tuple[Array, tuple[float, ...]]:
    volume = nibabel.load(path)
    spacing = tuple(float(step) for step in volume.header.get_zooms()[:3])
    return np.ascontiguousarray(np.asarray(volume.dataobj).squeeze()), spacing


def shading(mask: Array, amplitude: float, rng: np.random.Generator) -> Array:
    """Return 1 ± amplitude over the mask: a ramp and a coil's bump, which no polynomial matches."""
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in mask.shape), indexing="ij", sparse=True)
    ramp = sum(0.3 * rng.normal() * axis for axis in axes)
    bump = np.exp(-sum((axis - rng.uniform(-0.7, 0.7)) ** 2 for axis in axes))
    field = ramp + bump
    low, high = field[mask].min(), field[mask].max()
    return 1 + amplitude * (2 * (field - low) / (high - low) - 1)


def brainweb(data: Path) -> Iterator[Case]:
    truth, spacing = read_volume(data / "brainweb/labels.nii.gz")
    score = partial(mean_dice, truth, truth > 0, (1, 2, 3))
    for percent in (3, 7):
        image, _ = read_volume(data / f"brainweb/t1_noise{percent}.nii.gz")
        row = f"BrainWeb {percent} % noise"
        yield Case(row, f"brainweb{percent}", image, 3, score, truth > 0, spacing)


def degraded(data: Path) -> Iterator[Case]:
    truth, spacing = read_volume(data / "brainweb/labels.nii.gz")
    clean, _ = read_volume(data / "brainweb/t1_noise0.nii.gz")
    mask = truth > 0
    score = partial(mean_dice, truth, mask, (1, 2, 3))
    for seed, (percent, amplitude) in enumerate(DEGRADATIONS):
        rng = np.random.default_rng(seed)
        signal = (clean * shading(mask, amplitude, rng))[mask]
        noise = rng.normal(0, percent * BRAINWEB_SIGMA_PER_PERCENT, (2, len(signal)))
        image = np.zeros(mask.shape, np.float32)
        image[mask] = np.hypot(signal + noise[0], noise[1])
        row = f"BrainWeb, {percent} % noise and ±{amplitude:.0%} shading added"
        yield Case(row, f"degraded{seed}", image, 3, score, mask, spacing)


def ibsr(data: Path) -> Iterator[Case]:
    for path in sorted((data / "ibsr").glob("*_seg.nii.gz")):
        name = path.name.removesuffix("_seg.nii.gz")
        image, spacing = read_volume(path.with_name(f"{name}.nii.gz"))
        truth, _ = read_volume(path)
        mask = (truth > 0) & (image > 0)
        score = partial(mean_dice, truth, mask, (2, 3))
        yield Case("IBSR, grey and white matter", name, image, 3, score, mask, spacing)


def synthetic(data: Path) -> Iterator[Case]:
    clean = np.array(Image.open(data / "synthetic/sy1.bmp"))
    score = partial(percent_right, clean // 85 + 1)
    for seed in range(5):
        for variance in (0.03, 0.05, 0.10, 0.15):
            image = random_noise(clean, "gaussian", rng=seed, var=variance)
            yield Case(f"sy1, variance {variance}", f"sy1_{variance}_{seed}", image, 3, score)
        image = random_noise(clean, "s&p", rng=seed, amount=0.3)
        yield Case("sy1, 30 % salt and pepper", f"sy1_impulses_{seed}", image, 3, score)


def _pictures(folder: Path) -> Iterator[tuple[str, Array, Array]]:
    for path in sorted(folder.glob("*_mask.png")):
        name = path.name.removesuffix("_mask.png")
        yield name, np.array(Image.open(folder / f"{name}.png")), np.array(Image.open(path))


def nuclei(data: Path) -> Iterator[Case]:
    for name, image, truth in _pictures(data / "nuclei"):
        score = partial(mean_dice, 2 * (truth > 0), None, (2,))
        yield Case("nuclei", f"nuclei_{name}", image, 2, score)


def wbc(data: Path) -> Iterator[Case]:
    for name, image, truth in _pictures(data / "wbc"):
        score = partial(mean_dice, np.rint(truth / 127.5) == 2, None, (1,))
        yield Case("white-cell nucleus", f"wbc_{name}", image, 3, score)


SETS = {make.__name__: make for make in (brainweb, degraded, ibsr, synthetic, nuclei, wbc)}
