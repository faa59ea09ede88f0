"""The kernels and whole fits, beside scikit-fuzzy, fuzzy-c-means, KMeans and OpenCV."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import skfuzzy
from fcmeans import FCM
from sklearn.cluster import KMeans

import fuzzyseg
from benchmarks.harness import best_time, peak_memory, photo, print_table
from fuzzyseg.arrays import Array
from fuzzyseg.engine.fit import FitOptions, fit
from fuzzyseg.engine.rows import Rows

MEGAPIXEL = 1_000_000


def per_iteration(run: Callable[[int], object], extra: int, repeats: int = 3) -> float:
    """Time the iterations alone, as the difference between a longer and a shorter run."""
    long, short = (best_time(partial(run, n), repeats) for n in (2 + extra, 2))
    return (long - short) / extra


def iteration_row(channels: int) -> list[str]:
    x = np.random.default_rng(0).random((channels, MEGAPIXEL), np.float32)
    table, rows = np.ascontiguousarray(x.T), Rows(x)
    start = table[:4].astype(float)

    def ours(m: float, n: int) -> None:
        fit(rows, FitOptions(4, m, start, tol=0, max_iter=n))

    def kmeans(n: int) -> None:
        assert KMeans(4, init=start, max_iter=n, tol=0).fit(table).n_iter_ == n

    own, other_m = (per_iteration(partial(ours, m), 100) for m in (2.0, 1.7))
    peers = [
        per_iteration(lambda n: skfuzzy.cmeans(x, 4, 2, 0, n + 1, seed=0), 5, 2),
        per_iteration(lambda n: FCM(n_clusters=4, max_iter=n, error=1e-9).fit(table), 4, 2),
        per_iteration(kmeans, 10),
    ]
    return [
        f"{channels}",
        f"{best_time(x.max, 50) * 1e3:.2f} ms",
        f"{own * 1e3:.2f} ms",
        f"{other_m * 1e3:.2f} ms ({other_m / own:.1f}× the time)",
        *(f"{peer * 1e3:.1f} ms ({peer / own:.1f}×)" for peer in peers),
    ]


def objective(x: Array, centres: Array) -> float:
    """The FCM objective at m = 2, with the best memberships for these centres."""
    with np.errstate(divide="ignore"):
        closeness = sum(1 / np.square(x - centre[:, None]).sum(axis=0) for centre in centres)
    return float((1 / closeness).sum())


def fit_rows(name: str, image: Array, c: int, methods: list[dict[str, str]]) -> Iterator[list[str]]:
    x = image.reshape(MEGAPIXEL, -1).T.astype(float)
    found = []
    fuzzy = best_time(lambda: found.extend(skfuzzy.cmeans(x, c, 2, 0.005, 1000, seed=0)), 1)
    table = np.ascontiguousarray(x.T, np.float32)
    stop = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 0.2)

    def opencv(seed: int) -> None:
        cv2.setRNGSeed(seed)
        cv2.kmeans(table, c, None, stop, 1, cv2.KMEANS_PP_CENTERS)

    hard = float(np.median([best_time(partial(opencv, seed), 1) for seed in range(1, 8)]))
    for options in methods:
        run = partial(fuzzyseg.segment, image, c, **options)
        own = best_time(lambda run=run: run().memberships, 15)
        comparable = options == {"method": "fcm", "features": "raw"}
        excess = objective(x, run().centers) / objective(x, found[0]) - 1
        yield [
            f"{name}, c = {c}, " + ", ".join(f"{key}={value}" for key, value in options.items()),
            f"{own * 1e3:.1f} ms",
            f"{fuzzy:.1f} s ({fuzzy / own:.0f}×)",
            f"{hard * 1e3:.0f} ms ({hard / own:.1f}×)",
            f"{excess:+.4%}" if comparable else "",
        ]


def main() -> None:
    header = ["channels", "one read", "fuzzyseg", "at m = 1.7"]
    print_table([*header, "scikit-fuzzy", "fuzzy-c-means", "KMeans"], map(iteration_row, (1, 3)))
    raw = {"method": "fcm", "features": "raw"}
    spatial = [{"method": "fcm_s"}, {"method": "fcm_s", "alpha": 2}]
    print_table(
        [
            "whole fit, 1 Mpx",
            "fuzzyseg",
            "scikit-fuzzy",
            "cv2.kmeans",
            "objective − scikit-fuzzy's",
        ],
        [
            *fit_rows("gray", photo(MEGAPIXEL, gray=True), 3, [raw, *spatial]),
            *fit_rows("RGB", photo(MEGAPIXEL), 5, [raw, {"method": "fcm"}]),
        ],
    )
    large = photo(100 * MEGAPIXEL, gray=True)
    peak = peak_memory(lambda: fuzzyseg.segment(large, 3, method="fcm").labels)
    print(f"\nfcm labels of 100 Mpx, 8-bit gray: {peak / large.size:.2f} bytes per pixel")


if __name__ == "__main__":
    main()
