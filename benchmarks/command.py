"""The whole `fuzzyseg segment` command beside a minimal scikit-fuzzy script.

python -m benchmarks.command
"""

from __future__ import annotations

import compileall
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import imageio.v3 as iio

import fuzzyseg
import fuzzyseg_cli
from benchmarks.harness import best_time, photo, print_table

FUZZYSEG = str(Path(sys.executable).with_name("fuzzyseg"))

# Reads, clusters and writes the labels of each file named after the output folder.
PEER_SCRIPT = """
import os, sys
import numpy as np, skfuzzy
from PIL import Image
for path in sys.argv[2:]:
    image = np.asarray(Image.open(path))
    rows = image.reshape(image.shape[0] * image.shape[1], -1).T.astype(float)
    u = skfuzzy.cmeans(rows, 3, 2.0, error=0.005, maxiter=1000, seed=0)[1]
    labels = u.argmax(axis=0).astype(np.uint8).reshape(image.shape[:2])
    Image.fromarray(labels).save(os.path.join(sys.argv[1], "labels_" + os.path.basename(path)))
"""


def run(*command: str | Path) -> None:
    """Run a command silently; it must succeed."""
    subprocess.run(command, check=True, capture_output=True)


def byte_compile() -> None:
    """Do for a checkout what pip does on installing, and has done for the peer."""
    for package in (fuzzyseg, fuzzyseg_cli):
        compileall.compile_dir(package.__path__[0], quiet=1)


def segment_afresh(image: Path, output: Path) -> None:
    """Run the default command into an empty folder, so that nothing is skipped."""
    shutil.rmtree(output, ignore_errors=True)
    run(FUZZYSEG, "segment", image, "-c", "3", "-o", output)


def main() -> None:
    """Time each on 512 × 512 PNGs."""
    byte_compile()
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, gray in (
            ("camera", True),
            ("astronaut", True),
            ("moon", True),
            ("astronaut", False),
        ):
            image = folder / "image.png"
            iio.imwrite(image, photo(512 * 512, gray, name))
            ours = best_time(partial(segment_afresh, image, folder / "out"), 5)
            peer = best_time(partial(run, sys.executable, "-c", PEER_SCRIPT, folder, image), 2)
            kind = "gray" if gray else "RGB"
            rows.append([f"{name}, {kind}", f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}×"])
    print_table(["512 × 512 PNG, c = 3", "fuzzyseg (s)", "scikit-fuzzy (s)", "speed-up"], rows)
    starts = {
        "fuzzyseg --help": (FUZZYSEG, "--help"),
        "importing NumPy and Numba": (sys.executable, "-c", "import numba, os; os._exit(0)"),
    }
    times = ([name, f"{best_time(partial(run, *line)):.2f}"] for name, line in starts.items())
    print_table(["start-up", "time (s)"], times)


if __name__ == "__main__":
    main()
