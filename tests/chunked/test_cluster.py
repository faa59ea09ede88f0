"""A real cluster of two local processes."""

import os
import signal
import socket
import threading
import time

import dask
import numpy as np
import pytest
import tifffile
import zarr
from distributed import LocalCluster

import fuzzyseg
from fuzzyseg.batch import cluster as cluster_jobs
from fuzzyseg_cli.main import run
from volumes import noisy_volume, scan_with_fill


@pytest.fixture(scope="module")
def cluster():
    # Workers otherwise try to reach the killed one for half a minute.
    patience = dask.config.set({"distributed.comm.timeouts.connect": "1s"})
    with (
        patience,
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            n_workers=2,
            threads_per_worker=1,
            memory_limit=None,
        ) as running,
    ):
        yield running


@pytest.fixture(autouse=True)
def in_folder(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Not the workers' folder.


def run_killing_a_worker(cluster, arguments, is_under_way):
    """Run the command, and kill a worker that has a task once `is_under_way()`."""
    killed, finished = [], threading.Event()

    def watch():
        while not (killed or finished.is_set()):
            busy = [one.pid for one in list(cluster.scheduler.workers.values()) if one.processing]
            if busy and is_under_way():
                os.kill(busy[0], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.002)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        status = run(["segment", *arguments, "--scheduler", cluster.scheduler_address])
    finally:
        finished.set()
        watcher.join()
    assert killed
    return status


def test_one_image_survives_a_worker_killed_while_it_is_written(cluster, tmp_path, small_blocks):
    volume = scan_with_fill((40, 64, 96))
    tifffile.imwrite("a.tif", volume, compression="zlib")
    first_chunks = tmp_path / "out/.a_run.json.partial/a_labels.ome.zarr/0/0"
    assert run_killing_a_worker(cluster, ["a.tif", "-o", "out"], first_chunks.exists) == 0
    labels = zarr.open_array("out/a_labels.ome.zarr/0", mode="r")[:]
    assert np.mean(labels == fuzzyseg.segment(volume, 3).labels) >= 0.9999
    assert not list(tmp_path.rglob("*.partial"))


def test_a_folder_survives_a_killed_worker_and_lists_its_bad_file(cluster, tmp_path):
    (tmp_path / "in").mkdir()
    images = [noisy_volume((1, 40, 56), seed)[0] for seed in range(8)]
    for number, image in enumerate(images):
        tifffile.imwrite(f"in/{number}.tif", image)
    (tmp_path / "in/bad.tif").write_bytes(b"II*\0")
    arguments = ["in", "-o", "out", "--method", "fcm"]
    assert run_killing_a_worker(cluster, arguments, (tmp_path / "out/0_run.json").exists) == 1
    for number, image in enumerate(images):
        expected = fuzzyseg.segment(image, 3, method="fcm").labels
        assert np.array_equal(tifffile.imread(f"out/{number}_labels.tif"), expected)
    assert (tmp_path / "out/summary.csv").read_text().count("failed") == 1


def test_the_sample_of_a_volume_draws_no_warning_of_a_large_graph(cluster, recwarn):
    np.save("a.npy", noisy_volume((100, 130, 130)))
    quick = ["--no-memberships", "--no-preview"]
    assert run(["segment", "a.npy", *quick, "--scheduler", cluster.scheduler_address]) == 0
    assert not [warning for warning in recwarn if "large graph" in str(warning.message)]


def test_an_address_where_nothing_listens_is_named(monkeypatch, capsys):
    monkeypatch.setattr(cluster_jobs, "CONNECT_SECONDS", 0.2)
    np.save("a.npy", noisy_volume())
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert run(["segment", "a.npy", "--scheduler", address]) != 0
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err
