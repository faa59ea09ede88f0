"""A folder of 512 × 512 PNGs with default outputs, beside a scikit-fuzzy loop that writes labels.

python -m benchmarks.folders [--images 1000] [--colour] [--side 512] [--scale 10]
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.command import FUZZYSEG, PEER_SCRIPT, byte_compile, run
from benchmarks.harness import best_time, photo, print_table

_PHOTOS = ("astronaut", "camera", "chelsea", "coffee", "coins", "immunohistochemistry", "rocket")


def make_images(folder: Path, count: int, colour: bool, side: int = 512) -> list[Path]:
    """Write different crops of several photos, each with its own gain and noise."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    photos = [photo(720 * 720, not colour, name) for name in _PHOTOS]
    photos = [one for one in photos if one.ndim == 2 + colour]
    noise = rng.normal(0, 1, photos[0].shape).astype(np.float32)
    paths = [folder / f"{number:05}.png" for number in range(count)]
    for number, path in enumerate(paths):
        top, left = rng.integers(0, 720 - side, 2)
        crop = photos[number % len(photos)][top : top + side, left : left + side]
        grain = noise[left : left + side, top : top + side]
        image = cv2.addWeighted(
            crop, rng.uniform(0.7, 1), grain, rng.uniform(0, 6), 0, dtype=cv2.CV_8U
        )
        cv2.imwrite(str(path), image)
    return paths


def watch(*arguments: str | Path) -> tuple[float, float]:
    """Return the seconds of a `segment` command, and the peak MB of its processes together."""
    start, peak = time.perf_counter(), 0
    command = [FUZZYSEG, "segment", "-c", "3", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(0.25):
                raise SystemExit(f"{command} exited with {status}")
            return time.perf_counter() - start, peak / 1e6


def main() -> None:
    """Time a first run, a rerun and the peer; with --scale, also a larger folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--peer-images", type=int, default=14, help="it is timed on the first few")
    parser.add_argument("--side", type=int, default=512, help="at most 700")
    parser.add_argument("--colour", action="store_true")
    parser.add_argument("--scale", type=int, help="also run on this many links to each image")
    options = parser.parse_args()
    byte_compile()
    with tempfile.TemporaryDirectory() as temporary:
        root, count = Path(temporary), options.images
        images, output = root / "images", root / "out"
        paths = make_images(images, count, options.colour, options.side)
        run(FUZZYSEG, "segment", paths[0], "-o", root / "warm")
        first, memory = watch(images, "-o", output)
        rerun = best_time(lambda: run(FUZZYSEG, "segment", images, "-c", "3", "-o", output), 2)
        few, script = paths[: options.peer_images], (sys.executable, "-c", PEER_SCRIPT, root)
        peer = len(few) / (
            best_time(lambda: run(*script, *few), 1) - best_time(lambda: run(*script), 1)
        )

        def row(name: str, n: int, seconds: float, megabytes: float) -> list[str]:
            rate = n / seconds
            return [
                name,
                f"{seconds:.1f}",
                f"{rate:.1f}",
                f"{rate / peer:.1f}×",
                f"{megabytes:.0f}",
            ]

        rows = [
            [
                f"scikit-fuzzy loop, {len(few)} images",
                f"{len(few) / peer:.1f}",
                f"{peer:.2f}",
                "1×",
                "",
            ],
            row(f"fuzzyseg, {count:,} images", count, first, memory),
            [f"its rerun ({rerun / first:.1%} of the time)", f"{rerun:.2f}", "", "", ""],
        ]
        if options.scale:
            (larger := root / "larger").mkdir()
            for copy in range(options.scale):
                for path in paths:
                    os.link(path, larger / f"{copy}_{path.name}")
            count *= options.scale
            rows.append(
                row(f"fuzzyseg, {count:,} images", count, *watch(larger, "-o", root / "more"))
            )
    print_table(["run", "time (s)", "images/s", "speed-up", "peak memory (MB)"], rows)


if __name__ == "__main__":
    main()
