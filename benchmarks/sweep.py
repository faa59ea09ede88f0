"""Time and peak memory per pixel of every part of the product, on small and large inputs.

A cell is "ns per pixel, bytes per pixel", or the whole time on the smallest input. Memory is what
NumPy holds during a Python call, results included, or the command's resident set.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage import data

import fuzzyseg
from benchmarks.command import FUZZYSEG, byte_compile
from benchmarks.formats import cases
from benchmarks.harness import best_time, peak_memory, print_table
from fuzzyseg import cluster, metrics, postprocess
from fuzzyseg.arrays import Array
from fuzzyseg.methods import METHODS

SMALL, USUAL, LARGE, HUGE = (64, 64), (1000, 1000), (3200, 3200), (10_000, 10_000)
VOLUME = (160, 160, 160)
Rows = Iterator[list[str]]


@cache
def picture(shape: tuple[int, ...], colour: bool = False) -> Array:
    """Return part of a retina, mirrored out to any size, with noise. Slices drift across it."""
    tile = data.retina()[300:1100, 300:1100]
    tile = tile if colour else tile[..., 1]
    *depth, height, width = shape
    drift = depth[0] if depth else 0
    grow = [(0, max(side + drift - 800, 0)) for side in (height, width)] + [(0, 0)] * colour
    tile = np.pad(tile, grow, mode="symmetric")
    planes = [tile[z : z + height, z : z + width] for z in range(drift or 1)]
    image = np.array(planes if depth else planes[0])
    return image + np.random.default_rng(0).integers(0, 8, image.shape, np.uint8).clip(0, ~image)


def cell(seconds: float, peak: int, pixels: int) -> str:
    if pixels <= 64 * 64:
        return f"{seconds * 1e3:.1f} ms"
    return f"{seconds * 1e9 / pixels:.1f} ns, {peak / pixels:.0f} B"


def measure(call: Callable[[], object], pixels: int) -> str:
    start = time.perf_counter()
    peak = peak_memory(call)  # This also warms up.
    return cell(best_time(call, 3 if time.perf_counter() - start < 0.3 else 1), peak, pixels)


def segmenting(image: Array, n_classes: Any = 3, **options: Any) -> str:
    is_colour = image.shape[-1] == 3
    run = partial(fuzzyseg.segment, image, n_classes, **options)
    return measure(lambda: run().memberships, image.size // (3 if is_colour else 1))


def methods() -> Rows:
    yield ["method, c = 3", "64²", "1 Mpx", "10 Mpx", "RGB, 1 Mpx", "160³"]
    images = [*map(picture, (SMALL, USUAL, LARGE)), picture(USUAL, True), picture(VOLUME)]
    choices: list[dict[str, Any]] = [{"method": name} for name in METHODS]
    choices += [{"bias": True}, {"n_classes": "auto"}, {"position": 0.5}]
    choices += [{"features": kind} for kind in ("raw", "standardized", "texture")]
    for options in choices:
        yield [_title(options), *(segmenting(image, **options) for image in images)]


def deep() -> Rows:
    yield ["RGB, c = 3", "64²", "1 Mpx", "10 Mpx"]
    images = (picture(shape, True) for shape in (SMALL, USUAL, LARGE))
    yield ["features=deep", *(segmenting(image, features="deep") for image in images)]


def inputs() -> Rows:
    chosen = ("auto", "fcm", "fcm_s")
    yield ["gray, 10 Mpx, c = 3, but for", *chosen]
    gray = picture(LARGE)
    y, x = np.ogrid[: LARGE[0], : LARGE[1]]
    fine = gray + np.random.default_rng(0).random(LARGE, np.float32)
    variations: dict[str, Callable[[], tuple[Array, dict[str, Any]]]] = {
        "nothing": lambda: (gray, {}),
        "100 Mpx": lambda: (picture(HUGE), {}),
        "16 bits": lambda: ((fine * 255).astype(np.uint16), {}),
        "float32": lambda: (fine, {}),
        "float64": lambda: (fine.astype(float), {}),
        "Fortran order": lambda: (np.asfortranarray(gray), {}),
        "float32, Fortran order": lambda: (np.asfortranarray(fine), {}),
        "RGB": lambda: (picture(LARGE, True), {}),
        "RGB, Fortran order": lambda: (np.asfortranarray(picture(LARGE, True)), {}),
        "a mask: one disc of 1 %": lambda: (gray, {"mask": np.hypot(y - 900, x - 900) < 180}),
        "a mask: dots on 1 %": lambda: (gray, {"mask": (y % 200 < 20) & (x % 200 < 20)}),
    }
    for name, make in variations.items():
        image, options = make()
        yield [name, *(segmenting(image, method=method, **options) for method in chosen)]
    for options in [{"n_classes": c} for c in (2, 8, 32)] + [{"m": m} for m in (1.2, 1.7, 3.5)]:
        for name, image in (("float32", fine), ("RGB, 1 Mpx", picture(USUAL, True))):
            cells = (segmenting(image, method=method, **options) for method in chosen)
            yield [f"{name}, {_title(options)}", *cells]


def steps() -> Rows:
    yield ["post-processing, c = 3", "64²", "1 Mpx", "10 Mpx", "160³"]
    columns = [dict(_steps(picture(shape))) for shape in (SMALL, USUAL, LARGE, VOLUME)]
    for name in columns[0]:
        yield [name, *(column[name] for column in columns)]


def _steps(image: Array) -> Iterator[tuple[str, str]]:
    result, other = (fuzzyseg.segment(image, 3, method=name) for name in ("auto", "fcm_s"))
    u, objects = result.memberships, postprocess.split_objects(result.memberships)
    for call in (
        partial(postprocess.smooth, u, image),
        partial(postprocess.remove_islands, u, 20),
        partial(postprocess.fill_holes, u, 2),
        partial(postprocess.entropy, u),
        partial(postprocess.margin, u),
        partial(postprocess.uncertain, u),
        partial(postprocess.split_objects, u, image=image),
        partial(postprocess.measure_objects, objects, image),
        partial(metrics.dice, result.labels, other.labels),
        partial(metrics.evaluate, result.labels, other.labels),
    ):
        yield call.func.__name__, measure(call, image.size)


def estimators() -> Rows:
    yield ["estimator, per row, c = 5", "150 × 8", "20,000 × 8", "200,000 × 8", "the same, Fortran"]
    rng = np.random.default_rng(0)
    table = rng.normal(0, 3, (5, 8))[rng.integers(0, 5, 200_000)] + rng.normal(size=(200_000, 8))
    tables = [table[:150], table[:20_000], table, np.asfortranarray(table)]
    models = [cluster.FuzzyCMeans(5, m=m) for m in (2.0, 1.5, "auto")]
    models += [cluster.FuzzyCMeans(5, metric=m) for m in ("mahalanobis", "cosine", "manhattan")]
    models += [
        cluster.MiniBatchFuzzyCMeans(5),
        cluster.PossibilisticFuzzyCMeans(5),
        cluster.KernelFuzzyCMeans(5),
        cluster.IntuitionisticFuzzyCMeans(5),
        cluster.GustafsonKessel(5),
        cluster.NoiseFuzzyCMeans(5),
        cluster.FuzzyCMedoids(5),
    ]
    for model in models:
        name = repr(model.set_params(random_state=0))
        name = " ".join(name.replace("n_clusters=5, ", "").replace("random_state=0", "").split())
        yield [name.replace(", )", ")"), *(measure(partial(model.fit, X), len(X)) for X in tables)]


def command(*arguments: Any, cache: Path | None = None) -> tuple[float, int]:
    """Return the seconds and the peak bytes of a command that writes to a new folder."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    with tempfile.TemporaryDirectory() as output:
        line = ["time", "-f", "%e %M", FUZZYSEG, *map(str, arguments), "-o", output]
        done = subprocess.run(line, env=environment, check=True, capture_output=True, text=True)
    seconds, kilobytes = done.stderr.split()[-2:]
    return float(seconds), int(kilobytes) << 10


def _command_cell(pixels: int, *arguments: Any) -> str:
    seconds, peak = command("segment", *arguments)
    return f"{seconds:.2f} s, {peak / 1e6:.0f} MB" if pixels < 1e6 else cell(seconds, peak, pixels)


def formats() -> Rows:
    yield ["command, by format", "64², or 256² × 8", "10 Mpx"]
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for pair in zip(cases(64, 8), cases(3200, 160), strict=True):
            cells = []
            for folder, (name, image, save, *_) in zip((small, large), pair, strict=True):
                save(Path(folder, name), image)
                pixels = image.size // (3 if name.startswith("rgb") else 1)
                stack = ["--stack"] * (name == "slices")
                cells.append(_command_cell(pixels, Path(folder, name), *stack))
            yield [name, *cells]


def commands() -> Rows:
    yield ["command, gray PNG", "64², first run", "64²", "10 Mpx"]
    from PIL import Image

    lines = [f"--method {name}" for name in METHODS]
    lines += ["-c auto", "-c 32", "--bias --maps", "--features texture", "--memberships --masks"]
    lines += ["--smooth 2", "--min-size 20 --fill-holes 2", "--uncertainty", "--objects 3"]
    with tempfile.TemporaryDirectory() as folder:
        small, large = paths = [Path(folder, f"{name}.png") for name in ("small", "large")]
        for path, shape in zip(paths, (SMALL, LARGE), strict=True):
            Image.fromarray(picture(shape)).save(path, compress_level=1)
        for number, line in enumerate(lines):
            options = line.split()
            first, _ = command("segment", small, *options, cache=Path(folder, str(number)))
            command("segment", small, *options)
            warm = _command_cell(0, small, *options)
            pixels = picture(LARGE).size
            yield [f"`{line}`", f"{first:.1f} s", warm, _command_cell(pixels, large, *options)]


def _title(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())


PARTS = {f.__name__: f for f in (methods, deep, inputs, steps, estimators, formats, commands)}


def main(parts: Sequence[str]) -> None:
    warnings.simplefilter("ignore", cluster.CollapseWarning)
    byte_compile()
    for name in parts:
        rows = PARTS[name]()
        print_table(next(rows), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    main(parser.parse_args().only)
