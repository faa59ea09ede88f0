"""The default method beside its peers: scores on labelled data, `-c auto`, speed and memory.

The peers need `antspyx` and `dipy`, and take most of an hour; `--cache` keeps their labels.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import fuzzyseg
from benchmarks.harness import best_time, peak_memory, photo, print_table
from benchmarks.labelled import SETS, Case, brainweb
from benchmarks.peers import PEERS, n4_atropos
from fuzzyseg.arrays import Array
from tests.scenes import unequal_classes

_SCENES = 300
_ANTS_SCRIPT = """
import ants, sys
image = ants.image_read(sys.argv[1])
mask = ants.threshold_image(image, 1e-6)
image = ants.n4_bias_field_correction(image, mask)
found = ants.atropos(image, mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
ants.image_write(found["segmentation"], sys.argv[2] + "/ants.nii.gz")
"""


def our_labels(case: Case) -> Array:
    mask = "auto" if case.mask is None else case.mask
    return fuzzyseg.segment(case.image, case.n_classes, mask=mask, spacing=case.spacing).labels


def peer_score(peer: str, case: Case, cache: Path) -> float:
    """Return NaN if the peer fails, as Atropos does where a class has no spread."""
    path = cache / f"{case.name} {peer}.npz"
    if not path.exists():
        try:
            np.savez_compressed(path, labels=PEERS[peer](case))
        except Exception as error:
            if "Atropos exited" not in str(error):
                raise
            return np.nan
    return case.score(np.load(path)["labels"])


def mean_cell(scores: Array) -> str:
    failed = np.isnan(scores)
    if failed.all():
        return "fails"
    mean = scores[~failed].mean()
    return f"{mean:.{3 if mean <= 1 else 2}f}" + f" (fails on {failed.sum()})" * bool(failed.any())


def scores(data: Path, cache: Path) -> Iterator[list[str]]:
    cache.mkdir(parents=True, exist_ok=True)
    for cases in SETS.values():
        rows = defaultdict(list)
        for case in cases(data):
            theirs = (peer_score(peer, case, cache) for peer in PEERS)
            rows[case.row].append([case.score(our_labels(case)), *theirs])
        for name, each in rows.items():
            yield [name, *map(mean_cell, np.transpose(each))]


def counts(data: Path) -> Iterator[list[str]]:
    right = 0
    for seed in range(1000, 1000 + _SCENES):
        n_classes, side = 2 + seed % 5, (128, 256, 512)[seed % 3]
        image = unequal_classes(n_classes, seed, side)
        right += fuzzyseg.segment(image, "auto").n_classes == n_classes
    yield ["generated scenes of 2 to 6 classes", f"right on {right} of {_SCENES}"]
    for path in sorted((data / "brainweb").glob("t1_*")):
        yield [
            f"BrainWeb {path.name}",
            str(fuzzyseg.segment(fuzzyseg.read(path), "auto").n_classes),
        ]


def speed(data: Path) -> Iterator[list[str]]:
    def row(work: str, ours: float, peer: str, theirs: float) -> list[str]:
        return [work, f"{ours:.3f} s", peer, f"{theirs:.3f} s", f"{theirs / ours:.1f}×"]

    def with_maps(case: Case) -> Array:
        return fuzzyseg.segment(case.image, case.n_classes, spacing=case.spacing).memberships

    brain, path = next(brainweb(data)), data / "brainweb/t1_noise3.nii.gz"
    theirs = best_time(partial(n4_atropos, brain), 1)
    yield row(
        "1 mm brain, in process", best_time(partial(with_maps, brain)), "N4 + Atropos", theirs
    )
    with tempfile.TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("fuzzyseg"), "segment", path, "-c", "3"]
        run = partial(subprocess.run, check=True, capture_output=True)
        ours = best_time(lambda: run([*command, "-o", out, "--overwrite"]), 3)
        theirs = best_time(lambda: run([sys.executable, "-c", _ANTS_SCRIPT, path, out]), 1)
    yield row("1 mm brain, whole command", ours, "N4 + Atropos", theirs)
    for name in ("camera", "coins", "brick"):
        clean = photo(1_000_000, gray=True, name=name)
        noisy = np.random.default_rng(0).normal(clean, 20).clip(0, 255).astype(np.uint8)
        case = Case(name, name, noisy, 3, score=np.mean)
        ours, theirs = best_time(partial(with_maps, case)), best_time(_kmeans_fit(noisy))
        yield row(f"noisy 1 Mpx gray ({name})", ours, "KMeans", theirs)


def _kmeans_fit(image: Array) -> partial[Array]:
    from sklearn.cluster import KMeans

    return partial(KMeans(3, random_state=0).fit_predict, image.reshape(-1, 1).astype(np.float32))


def memory(data: Path) -> Iterator[list[str]]:
    brain = next(brainweb(data)).image
    noise = np.random.default_rng(0).normal(0, 10, brain.shape)
    for name, image in {"1 mm brain": brain, "the same, no voxel excluded": brain + noise}.items():
        image = image.astype(np.float32)
        fuzzyseg.segment(image, 3)
        yield [name, f"{peak_memory(partial(fuzzyseg.segment, image, 3)) / image.size:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "fuzzyseg_peers"))
    parser.add_argument("--only", choices=("scores", "counts", "speed", "memory"))
    given = parser.parse_args()
    tables = {
        "scores": (["data", "fuzzyseg", *PEERS], scores(given.data, given.cache)),
        "counts": (["-c auto", "result"], counts(given.data)),
        "speed": (["work", "fuzzyseg", "peer", "its time", "lead"], speed(given.data)),
        "memory": (["labels of float32", "peak bytes per voxel"], memory(given.data)),
    }
    for name in [given.only] if given.only else tables:
        print_table(*tables[name])
