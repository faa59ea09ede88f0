"""Small pictures on disk, and ways to compare output folders."""

import csv

import imageio.v3 as iio
import numpy as np

from scenes import paint, three_regions

TRUTH = three_regions()


def picture(seed=0, means=(40, 120, 210), labels=TRUTH):
    return paint(labels, means, seed=seed).clip(0, 255).astype(np.uint8)


def put(path, image=None, **options):
    """Write `image`, or a new picture, making the folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    iio.imwrite(path, picture(**options) if image is None else image)
    return path


def fill(folder, count):
    return [put(folder / f"img{seed}.png", seed=seed) for seed in range(count)]


def contents(folder):
    """Return everything under `folder`, hidden or not: a file's bytes, or None for a folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def statuses(study):
    return {outcome.name: outcome.status for outcome in study.outcomes}


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
