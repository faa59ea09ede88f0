"""The default method out of core: time against size, peak memory, and against a run in memory.

Each run is a process of its own. The volumes are noisy, shaded, 16-bit grains in a cylinder with
constant fill around it, as a micro-CT gives. They and the results are deleted afterwards; the
largest default size needs 30 GB of disk.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
import zarr

from benchmarks.harness import print_table
from fuzzyseg.arrays import Array

_LEVELS, _NOISE = np.float32([12000, 22000, 32000]), 3500
# Both compute labels and memberships of every voxel, and write nothing.
_IN_PYTHON = """
import sys, time, dask, dask.array as da, numpy as np, fuzzyseg
from pathlib import Path
path, side, is_lazy = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "lazy"
volume = np.fromfile(path, "u2").reshape((side,) * 3)
fuzzyseg.segment(volume[:40, :200, :200], 3).memberships
start = time.perf_counter()
result = fuzzyseg.segment(da.from_array(volume, 256, name=False) if is_lazy else volume, 3)
if is_lazy:
    parts = [*result.labels.to_delayed().flat, *result.memberships.to_delayed().flat]
    dask.compute(*(part.size for part in parts))
else:
    result.memberships
print(time.perf_counter() - start)
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    peak: int
    output: str


def true_classes(z: int, side: int) -> Array:
    """Return one slice's classes, 0 outside the cylinder. Grains are about 40 voxels across."""
    y, x = np.ogrid[:side, :side]
    waves = np.sin(x / 13 + np.sin(z / 29)) + np.sin(y / 11 + np.sin(z / 17)) + np.sin(z / 12)
    inside = np.hypot(y - side / 2, x - side / 2) < 0.54 * side
    return np.asarray((1 + (waves > -0.5) + (waves > 0.6)) * inside, np.uint8)


def write_volume(path: Path, side: int) -> None:
    rng, ramp = np.random.default_rng(0), np.linspace(-1, 1, side, dtype=np.float32)
    with path.open("wb") as file:
        for z in range(side):
            classes = true_classes(z, side)
            gain = 1 + 0.08 * ramp[z] + 0.12 * ramp[:, None] - 0.1 * ramp**2
            noise = _NOISE * rng.standard_normal((side, side), np.float32)
            values = (_LEVELS[classes.astype(int) - 1] * gain + noise).clip(1, 65535)
            file.write((values * (classes > 0)).astype("<u2").data)


def run(*command: str) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command[:4])} failed")
    wall = time.perf_counter() - start
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def segment(path: Path, side: int, output: Path, memory: float) -> Run:
    options = f"-c 3 --raw-shape {side},{side},{side} --raw-dtype uint16 --memory {memory} --json"
    command = str(Path(sys.executable).with_name("fuzzyseg"))
    return run(command, "segment", str(path), "-o", str(output), *options.split())


def accuracy(labels: zarr.Array, side: int) -> float:
    slices = range(side // 16, side, side // 8)
    pairs = [(labels[z], true_classes(z, side)) for z in slices]
    return float(np.mean([np.mean(ours[truth > 0] == truth[truth > 0]) for ours, truth in pairs]))


def row(name: str, side: int, measured: Run) -> list[str]:
    count = side**3
    return [
        f"{side}³",
        name,
        f"{measured.wall:.1f}",
        f"{measured.wall / count * 1e9:.0f}",
        f"{measured.cpu / count * 1e9:.0f}",
        f"{measured.peak / 1e9:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[512, 768, 1280])
    parser.add_argument("--memory", type=float, default=2, help="the budget in GB")
    parser.add_argument("--scratch", type=Path, help="where the files go for a while")
    options = parser.parse_args()
    rows, findings = [], []
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        path, chunked, whole = (Path(name, part) for part in ("v.raw", "chunked", "whole"))
        write_volume(path, 96)
        segment(path, 96, chunked, 1e-3)  # Compiles the kernels.
        shutil.rmtree(chunked)
        for side in options.sides:
            write_volume(path, side)
            streamed = segment(path, side, chunked, options.memory)
            rows.append(row("command, in chunks", side, streamed))
            labels = zarr.open_array(chunked / "v_labels.ome.zarr/0", mode="r")
            written = sum(file.stat().st_size for file in chunked.rglob("*") if file.is_file())
            choices = json.loads((chunked / "v_run.json").read_text())["choices"]
            steps = {key: bool(choices[key]) for key in ("smoothing", "bias", "votes")}
            findings.append(
                f"{side}³: {accuracy(labels, side):.2%} right, {written / side**3:.1f} bytes "
                f"written per voxel, {steps}."
            )
            if side == options.sides[0]:
                at_once = segment(path, side, whole, 1e6)
                rows.append(row("command, in memory", side, at_once))
                same = np.mean(tifffile.imread(whole / "v_labels.tif") == labels[:])
                lazy, eager = (
                    float(run(sys.executable, "-c", _IN_PYTHON, str(path), str(side), how).output)
                    for how in ("lazy", "eager")
                )
                findings.append(
                    f"{side}³ in chunks: {same:.5%} of the labels agree with the run in memory. "
                    f"The command has {at_once.wall / streamed.wall:.2f} of its throughput, and "
                    f"segment() {eager / lazy:.2f} ({lazy:.1f} s against {eager:.1f} s)."
                )
                shutil.rmtree(whole)
            shutil.rmtree(chunked)
    print_table(("volume", "run", "s", "ns per voxel", "CPU ns per voxel", "peak GB"), rows)
    print("", *findings, sep="\n")


if __name__ == "__main__":
    main()
