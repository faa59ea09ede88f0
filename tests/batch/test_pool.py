import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from fuzzyseg.batch import pool, segment_folder
from fuzzyseg.batch.discovery import discover
from fuzzyseg.batch.job import Failure, load
from fuzzyseg.batch.planning import plan_jobs
from fuzzyseg.batch.recipe import Recipe
from studies import contents, fill, put

# The command, with workers however little there is to do.
POOLED = """
from fuzzyseg.batch import pool
from fuzzyseg_cli.main import main
pool.WORTH_A_POOL_SECONDS = 0
main()
"""

# The command, killed just before its nth file takes its final name.
KILLED_AT_RENAME = """
import os, sys
from fuzzyseg_cli.main import main
left = [int(sys.argv.pop())]
def count(event, arguments):
    if event == "os.rename" and ".partial" in str(arguments[0]):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


def command(script, folder, output, *more):
    options = ["--method", "fcm", "--workers", "2", "-o", output]
    return [sys.executable, "-c", script, "segment", folder, *options, *more]


def test_workers_fit_in_the_budget():
    recipe = Recipe.from_options({"workers": 64})
    for budget in (1e9, 4e9, 1e11):
        count, pixels = pool.divide_memory(recipe, int(budget), 1000)
        assert count > 1 and pixels > 1e6
        assert count * (200e6 + 64 * pixels) < budget
    assert pool.divide_memory(recipe, int(3e8), 1000)[0] == 1


def test_a_large_image_runs_alone_and_a_crash_costs_only_its_own_job(tmp_path, monkeypatch):
    fill(tmp_path, 7)
    put(tmp_path / "img3.png", np.zeros((100, 100), np.uint8))
    jobs = plan_jobs(discover([tmp_path]), tmp_path / "out", None, None, False)
    monkeypatch.setattr(pool, "WORTH_A_POOL_SECONDS", 0)
    monkeypatch.setattr(pool, "divide_memory", lambda *_: (2, 5000))
    parent = os.getpid()

    def work(job, recipe):
        if job.stem == "img5":
            os._exit(1)
        load(job, recipe)
        return job.stem[-1] + ("here" if os.getpid() == parent else "")

    died = Failure("its worker process died, from a crash or for lack of memory")
    assert list(pool.map_jobs(work, jobs, Recipe())) == [
        "0here",
        "1here",
        "2",
        "3here",
        "4",
        died,
        "6",
    ]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_only_whole_files_and_the_rerun_completes_it(tmp_path, stop):
    images, out = tmp_path / "in", tmp_path / "out"
    fill(images, 40)
    segment_folder(images, method="fcm", output=tmp_path / "ref", workers=1)
    expected = contents(tmp_path / "ref")
    process = psutil.Popen(
        command(POOLED, images, out), stderr=subprocess.PIPE, start_new_session=True
    )
    while not (out / "img5_run.json").exists():
        assert process.poll() is None
        time.sleep(0.002)
    assert process.children()
    # Ctrl-C reaches the whole group; a kill only the parent, which its workers must not outlive.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    errors = process.communicate(timeout=30)[1].decode()

    left = contents(out)
    assert "summary.csv" not in left
    assert all(expected[name] == data for name, data in left.items() if name[0] != ".")
    if stop == signal.SIGINT:
        # How many progress lines there are depends on the machine's load.
        others = [line for line in errors.splitlines() if not line.startswith("segmenting ")]
        assert (process.returncode, "".join(others)) == (130, "Interrupted.")
        assert left.keys() <= expected.keys()
    segment_folder(images, method="fcm", output=out, workers=1)
    assert contents(out) == expected


@pytest.mark.parametrize("rename", [5, 14])
def test_files_of_a_half_committed_run_are_neither_inputs_nor_in_the_way(tmp_path, rename):
    for folder in ("ref", "in"):
        fill(tmp_path / folder, 2)
    images = tmp_path / "in"
    killed = subprocess.run(
        command(KILLED_AT_RENAME, images, images, str(rename)), capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert (images / "img0_heatmap_3.png").exists()
    for folder in (images, tmp_path / "ref"):
        assert not segment_folder(folder, 2, method="fcm", output=folder).failed
    assert contents(images) == contents(tmp_path / "ref")
