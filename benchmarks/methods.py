"""The named methods: the published accuracy table, and speed against scikit-fuzzy's plain FCM."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skfuzzy
from PIL import Image
from skimage.util import img_as_ubyte, random_noise

import fuzzyseg
from benchmarks.harness import best_time, photo, print_table
from benchmarks.labelled import percent_right, read_volume
from fuzzyseg.arrays import Array

METHODS = ("fcm", "fcm_s", "fcm_s1", "fcm_s2", "enfcm", "flicm", "frfcm", "rfcm")
NOISES: dict[str, dict[str, Any]] = {
    **{f"variance {v}": {"mode": "gaussian", "var": v} for v in (0.03, 0.05, 0.10, 0.15)},
    "30 % salt and pepper": {"mode": "s&p", "amount": 0.3},
}
# Table III of Lei et al. 2018, in the order of NOISES.
PUBLISHED = {
    "fcm": (73.70, 67.18, 59.67, 56.47, 77.05),
    "fcm_s1": (98.47, 94.53, 80.53, 76.39, 78.42),
    "fcm_s2": (98.23, 94.20, 80.31, 75.25, 98.89),
    "enfcm": (98.86, 97.22, 88.17, 80.94, 83.00),
    "flicm": (99.10, 98.17, 90.85, 79.36, 71.51),
    "frfcm": (99.78, 99.64, 99.04, 86.61, 99.78),
}
DRAWS = 10


def accuracy(data: Path) -> None:
    """Print the mean accuracy over noise draws, with the paper's figure in brackets."""
    clean = np.array(Image.open(data / "synthetic/sy1.bmp"))
    draws = [
        [img_as_ubyte(random_noise(clean, rng=seed, **noise)) for seed in range(DRAWS)]
        for noise in NOISES.values()
    ]

    def row(title: str, method: str, **options: Any) -> list[str]:
        cells = [title]
        for column, images in enumerate(draws):
            results = (fuzzyseg.segment(image, 3, method=method, **options) for image in images)
            scores = [percent_right(clean // 85 + 1, result.labels) for result in results]
            spread = f", {min(scores):.1f} to {max(scores):.1f}" if np.ptp(scores) > 4 else ""
            paper = f" ({PUBLISHED[method][column]:.2f})" if method in PUBLISHED else ""
            cells.append(f"{np.mean(scores):.2f}{spread}{paper}")
        return cells

    rows = [row(name, name, alpha="auto" if name == "rfcm" else 3.8) for name in METHODS]
    # These account for the cells that differ from the paper; see docs/methods.md.
    rows.append(row("fcm, from the true centres", "fcm", init=[0, 85, 170]))
    rows.append(row("fcm_s2, alpha 5", "fcm_s2", alpha=5))
    rows.append(row("frfcm, 5 steps from the true centres", "frfcm", init=[0, 85, 170], max_iter=5))
    print_table(["sy1, % right (published)", *NOISES], rows)


def _images(data: Path) -> Iterator[tuple[str, Array, int, Array | None]]:
    gray = photo(1_000_000, gray=True)
    yield "gray photo, 1 Mpx", gray, 3, None
    yield "noisy gray photo, 1 Mpx", img_as_ubyte(random_noise(gray, var=0.01, rng=0)), 3, None
    yield "RGB photo, 0.25 Mpx, c = 5", photo(250_000), 5, None
    clean = np.array(Image.open(data / "synthetic/sy1.bmp"))
    yield "sy1, variance 0.05", img_as_ubyte(random_noise(clean, var=0.05, rng=0)), 3, None
    brain, _ = read_volume(data / "brainweb/t1_noise7.nii.gz")
    yield "BrainWeb, 7 % noise", brain, 3, read_volume(data / "brainweb/labels.nii.gz")[0] > 0


def _whole_fit(image: Array, n_classes: int, mask: Array | None, method: str) -> Array:
    return fuzzyseg.segment(image, n_classes, method=method, mask=mask).memberships


def speed(data: Path) -> None:
    """Time whole fits with labels and memberships. The peer gets the masked pixels alone."""

    def row(title: str, image: Array, n_classes: int, mask: Array | None) -> list[str]:
        pixels = image[mask][None] if mask is not None else np.atleast_3d(image).T
        pixels = pixels.reshape(len(pixels), -1).astype(float)
        peer = best_time(lambda: skfuzzy.cmeans(pixels, n_classes, 2, 0.005, 1000, seed=0), 1)
        times = (best_time(partial(_whole_fit, image, n_classes, mask, m), 2) for m in METHODS)
        return [title, f"{peer:.2f} s", *(f"{1000 * t:.0f} ms, {peer / t:.0f}×" for t in times)]

    print_table(["image", "scikit-fuzzy", *METHODS], (row(*case) for case in _images(data)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=("accuracy", "speed"))
    arguments = parser.parse_args()
    for part in (accuracy, speed):
        if arguments.only in (None, part.__name__):
            part(arguments.data)
