"""Superpixels, deep features, textures and strokes, beside scikit-image.

    python -m benchmarks.photos --data DATA [bsds] [deep] [texture] [seeds] [speed]

DATA holds `bsds` (BSDS500 photos with their .mat files; Arbeláez et al. 2011) and `wbc` (white
blood cells with masks; Zheng et al. 2018). Defaults were tuned on the 1st, 3rd, ... file of each
set and on mosaics of other seeds, so the rest are also shown alone, as the "second half". The
exception is superpixel merging, whose last choices were made on all the photos.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from skimage import color, data, feature, segmentation
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import fuzzyseg
from benchmarks.harness import best_time, photo, print_table
from benchmarks.labelled import mean_dice
from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, fit
from fuzzyseg.engine.rows import Rows

CLASS_COUNTS = range(2, 7)
# scikit-image's default solver and beta, then its direct solver with betas that suit these cells.
WALKERS = (("cg_j", 130), ("bf", 5000), ("bf", 20000))


def by_options(picture: Array, **options: str) -> Iterator[Array]:
    for count in CLASS_COUNTS:
        yield fuzzyseg.segment(picture, count, **options).labels


def felzenszwalb_fcm(picture: Array) -> Iterator[Array]:
    regions = segmentation.felzenszwalb(picture, scale=300, sigma=0.8, min_size=200)
    sizes = np.bincount(regions.ravel())
    lab = color.rgb2lab(picture).reshape(-1, 3).T
    rows = Rows(np.array([np.bincount(regions.ravel(), plane) for plane in lab]) / sizes, sizes)
    for count in CLASS_COUNTS:
        yield rows.labels(fit(rows, FitOptions(count)).centres)[regions]


def rand_table(folder: Path, methods: dict[str, Callable[[Array], Iterator[Array]]]) -> None:
    """Print the probabilistic Rand index. "Best c" picks each photo's count using the truth."""

    def scores(method: Callable[[Array], Iterator[Array]], path: Path) -> list[float]:
        people = loadmat(path.with_suffix(".mat"))["groundTruth"][0]
        truths = [person["Segmentation"][0, 0].ravel() for person in people]
        results = method(np.array(Image.open(path)))
        return [
            np.mean([fuzzyseg.metrics.rand(one, found.ravel()) for one in truths])
            for found in results
        ]

    def rows() -> Iterator[list[str]]:
        paths = sorted((folder / "bsds").glob("*.jpg"))
        for name, method in methods.items():
            table = np.array([scores(method, path) for path in paths])
            best, at_four = table.max(axis=1), table[:, CLASS_COUNTS.index(4)]
            yield [name, *(f"{part.mean():.3f}" for part in (best, best[1::2], at_four))]

    print_table(["BSDS photos", "PRI, best c in 2..6", "second half", "PRI, c = 4"], rows())


def bsds(folder: Path) -> None:
    methods = {name: partial(by_options, method=name) for name in ("fcm", "superpixel")}
    rand_table(folder, {**methods, "Felzenszwalb regions + FCM": felzenszwalb_fcm})


def deep(folder: Path) -> None:
    rand_table(folder, {"deep": partial(by_options, features="deep")})


def mosaic(names: tuple[str, ...], seed: int, side: int = 512) -> tuple[Array, Array]:
    """Return three textures of equal mean and contrast in curved regions, and labels from 0."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((side, side))
    made = {
        "fine noise": lambda noise: noise,
        "blobs": lambda noise: ndimage.gaussian_filter(noise, 2.5),
        "streaks": lambda noise: ndimage.gaussian_filter(noise, (0.7, 4)),
        "grating": lambda noise: np.sin(0.6 * (x + y)) + 0.7 * noise,
    }
    sites = side * (0.5 + 0.3 * np.exp(2j * np.pi * (rng.random() + np.arange(3) / 3)))
    sites += side * (0.5j + 0.08 * (rng.normal(size=3) + 1j * rng.normal(size=3)))
    places = x + 1j * y + side * 0.04 * (np.sin(9 * y / side) + 1j * np.cos(7 * x / side))
    truth = np.abs(places - sites[:, None, None]).argmin(axis=0)
    picture = np.empty((side, side))
    for k, name in enumerate(names):
        if name in made:
            texture = made[name](rng.normal(size=(side, side)))
        else:
            texture = np.rot90(getattr(data, name)(), rng.integers(4))[:side, :side]
        picture[truth == k] = 128 + 30 * scale(texture[truth == k].astype(float))
    return picture.round().clip(0, 255).astype(np.uint8), truth


def matched_accuracy(truth: Array, labels: Array) -> float:
    table = np.bincount((4 * truth + labels).ravel(), minlength=12).reshape(3, 4)
    return float(100 * table[linear_sum_assignment(-table)].sum() / truth.size)


def texture(_: Path) -> None:
    def multiscale_kmeans(picture: Array) -> Array:
        features = feature.multiscale_basic_features(picture).reshape(picture.size, -1)
        return (
            KMeans(3, random_state=0)
            .fit_predict(scale(features.astype(float)))
            .reshape(picture.shape)
        )

    def rows() -> Iterator[list[str]]:
        for names in (
            ("brick", "grass", "gravel"),
            ("fine noise", "blobs", "streaks"),
            ("grating", "grass", "brick"),
            ("streaks", "gravel", "blobs"),
        ):
            ours, theirs = [], []
            for picture, truth in (mosaic(names, seed) for seed in range(4)):
                labels = fuzzyseg.segment(picture, 3, features="texture").labels
                ours.append(matched_accuracy(truth, labels))
                theirs.append(matched_accuracy(truth, multiscale_kmeans(picture)))
            figures = (np.mean(ours), min(ours), np.mean(theirs))
            yield [", ".join(names), *(f"{figure:.1f}" for figure in figures)]

    header = ["4 mosaics of", "texture, % right", "worst", "k-means on multiscale_basic_features"]
    print_table(header, rows())


def draw_strokes(truth: Array, rng: np.random.Generator) -> Array:
    """Paint one to three wandering strokes in each class, 3 pixels wide and clear of its border."""
    seeds = np.zeros(truth.shape, np.uint8)
    for label in np.unique(truth):
        region = truth == label
        depth = ndimage.distance_transform_edt(np.pad(region, 2))[2:-2, 2:-2]
        safe, path = np.pad(depth >= min(3, depth.max()), (0, 1)), np.zeros_like(region)
        for _ in range(rng.integers(1, 4)):
            point, heading = rng.choice(np.argwhere(safe)).astype(float), rng.uniform(0, 2 * np.pi)
            for _ in range(min(truth.shape) // 4):
                path[tuple(np.rint(point).astype(int))] = True
                for turn in rng.normal(0, np.linspace(0.15, 2, 12)):
                    ahead = point + np.array([np.sin(heading + turn), np.cos(heading + turn)])
                    if safe[tuple(np.rint(ahead).astype(int))]:
                        point, heading = ahead, heading + turn
                        break
        seeds[ndimage.binary_dilation(path) & region] = label
    return seeds


def seeds(folder: Path) -> None:
    cases = []
    for index, path in enumerate(sorted((folder / "wbc").glob("*_mask.png"))):
        truth = np.rint(np.array(Image.open(path)) / 127.5).astype(np.uint8) + 1
        picture = np.array(Image.open(path.with_name(path.name.replace("_mask", ""))))
        cases.append((picture, truth, draw_strokes(truth, np.random.default_rng(index))))
    methods = {"seeds": lambda picture, strokes: fuzzyseg.segment(picture, seeds=strokes).labels}
    for mode, beta in WALKERS:
        walk = partial(segmentation.random_walker, beta=beta, mode=mode, channel_axis=-1)
        methods[f"random_walker, {mode}, beta = {beta}"] = walk

    def rows() -> Iterator[list[str]]:
        times: list[float] = []
        for name, method in methods.items():
            dice = [
                mean_dice(truth, strokes == 0, (1, 2, 3), method(picture, strokes))
                for picture, truth, strokes in cases
            ]
            runs = [partial(method, picture, strokes) for picture, _, strokes in cases]
            times.append(float(np.mean([best_time(run, 2) for run in runs])))
            scores = (f"{np.mean(part):.3f}" for part in (dice, dice[1::2]))
            yield [name, *scores, f"{1e3 * times[-1]:.1f}", f"{times[-1] / times[0]:.1f}"]

    header = ["white cells", "mean Dice, unpainted pixels", "second half", "ms", "time over ours"]
    with warnings.catch_warnings(action="ignore"):  # The walker's solver often stops short.
        print_table(header, rows())


def speed(_: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for pixels in (250_000, 12_000_000):
            picture = photo(pixels)
            ours = best_time(
                lambda p=picture: fuzzyseg.segment(p, 4, method="superpixel").memberships, 3
            )
            slic = best_time(partial(segmentation.slic, picture), 1 if pixels > 1e6 else 3)
            textured = best_time(partial(fuzzyseg.segment, picture, 4, features="texture"), 2)
            times = (f"{ours:.3f}", f"{slic:.3f}", f"{slic / ours:.1f}", f"{textured:.3f}")
            yield [f"{pixels / 1e6:g} Mpx", *times]

    header = ["photo", "superpixel with memberships, s", "slic alone, s", "ratio", "texture, s"]
    print_table(header, rows())


PARTS = {part.__name__: part for part in (bsds, deep, texture, seeds, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.data)
