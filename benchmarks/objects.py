"""Post-processing: object F1 on the nuclei against Otsu + watershed, and speed as images grow."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, measure, morphology, segmentation

import fuzzyseg
from benchmarks.harness import best_time, print_table
from fuzzyseg import metrics, postprocess
from fuzzyseg.arrays import Array

MIN_SIZE = 10


def plain_watershed(foreground: Array, min_distance: int) -> Array:
    """The recipe of scikit-image's gallery: markers at the peaks of the distance map."""
    depth = ndimage.distance_transform_edt(foreground)
    peaks = feature.peak_local_max(depth, min_distance, labels=foreground, exclude_border=False)
    markers = np.zeros(foreground.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=foreground)


def without_small(labels: Array, min_size: int) -> Array:
    return morphology.remove_small_objects(labels, max_size=min_size - 1) if min_size else labels


def otsu_watershed(image: Array, sigma: float, min_distance: int, min_size: int) -> Array:
    blurred = filters.gaussian(image, sigma)
    foreground = without_small(blurred > filters.threshold_otsu(blurred), min_size)
    return plain_watershed(foreground, min_distance)


def our_objects(image: Array, method: str, min_size: int) -> Array | None:
    steps = postprocess.Steps(objects=2, min_size=min_size)
    return postprocess.apply(fuzzyseg.segment(image, 2, method=method), steps).objects


def accuracy(data: Path) -> None:
    """The peer's blur and marker distance are the best of a grid, chosen with the truth."""
    pairs = [
        [np.array(Image.open(str(path).replace("_mask", end))) for end in ("", "_mask")]
        for path in sorted((data / "nuclei").glob("*_mask.png"))
    ]

    def f1(find: Callable[..., Any], *options: object) -> float:
        return float(np.mean([metrics.object_f1(find(im, *options), truth) for im, truth in pairs]))

    def row(min_size: int) -> list[str]:
        grid = {
            tried: f1(otsu_watershed, *tried, min_size) for tried in product((0, 1), (3, 5, 7, 10))
        }
        (sigma, distance), best = max(grid.items(), key=lambda item: item[1])
        return [
            f"{min_size} pixels" if min_size else "default",
            *(f"{f1(our_objects, method, min_size):.3f}" for method in ("auto", "fcm")),
            f"{best:.3f} (blur {sigma}, distance {distance})",
            f"{np.median(list(grid.values())):.3f}",
        ]

    peers = ["Otsu + watershed, best of 8 settings", "their median"]
    print_table(["least size", "fuzzyseg", "with method fcm", *peers], map(row, (0, MIN_SIZE)))


def _blobs(shape: tuple[int, ...]) -> Array:
    """Touching blobs on a noisy background."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 4)
    return (field > 0.7 * field.std()) + rng.standard_normal(shape, np.float32) * np.float32(0.18)


def _timings(shape: tuple[int, ...], with_peers: bool) -> Iterator[tuple[str, str]]:
    image = _blobs(shape)
    result = fuzzyseg.segment(image, 2, method="fcm")
    noisy, clean = result.memberships, postprocess.remove_islands(result.memberships, MIN_SIZE)
    foreground, objects = clean[1] > clean[0], postprocess.split_objects(clean)
    columns = ("area", "centroid", *(f"intensity_{x}" for x in ("mean", "std", "min", "max")))
    steps: dict[str, tuple[Callable[[], object], Callable[[], object] | None]] = {
        "smooth": (partial(postprocess.smooth, noisy, image), None),
        "remove_islands": (
            partial(postprocess.remove_islands, noisy, MIN_SIZE),
            lambda: without_small(~without_small(result.labels == 1, MIN_SIZE), MIN_SIZE),
        ),
        "fill_holes": (
            partial(postprocess.fill_holes, noisy, 2),
            lambda: ndimage.binary_fill_holes(result.labels == 2),
        ),
        "entropy": (partial(postprocess.entropy, noisy), None),
        "split_objects": (
            partial(postprocess.split_objects, clean, image=image),
            partial(plain_watershed, foreground, 5),
        ),
        "measure_objects": (
            partial(postprocess.measure_objects, objects, image),
            partial(measure.regionprops_table, objects, image, columns),
        ),
        "evaluate": (partial(metrics.evaluate, result.labels, foreground + np.uint8(1)), None),
    }
    for name, (ours, peer) in steps.items():
        seconds = best_time(ours, 2)
        ratio = f", {best_time(peer, 1) / seconds:.1f}×" if peer and with_peers else ""
        yield name, f"{seconds * 1e9 / image.size:.1f}{ratio}"


def speed() -> None:
    """Print nanoseconds per pixel, and the lead over scikit-image or SciPy on the hard labels."""
    sizes = {(1000, 1000): True, (4000, 4000): False, (100,) * 3: True, (250,) * 3: False}
    columns = [dict(_timings(*size)) for size in sizes.items()]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(["ns per pixel", *(" × ".join(map(str, shape)) for shape in sizes)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=("accuracy", "speed"))
    arguments = parser.parse_args()
    if arguments.only != "speed":
        accuracy(arguments.data)
    if arguments.only != "accuracy":
        speed()
