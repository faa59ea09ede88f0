import inspect
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numba
import numpy as np
import pytest

import fuzzyseg
from fuzzyseg.batch import study
from fuzzyseg.batch.job import run_job
from fuzzyseg_cli.main import run
from fuzzyseg_cli.segment import command
from studies import TRUTH, contents, csv_rows, fill, picture, put

OUT = Path("fuzzyseg_out")
FUZZYSEG = Path(sys.executable).with_name("fuzzyseg")


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return put(Path("scan.png"))


@pytest.fixture
def segment(capsys):
    def call(line):
        status = run(["segment", *line.split()])
        out, err = capsys.readouterr()
        return status, out, "".join(x for x in err.splitlines(True) if "Compiling" not in x)

    return call


def test_the_default_prints_the_classes_and_points_to_the_preview(segment):
    status, out, err = segment("scan.png -c 3 --names dark,mid,bright --spacing 2,2")
    assert (status, err) == (0, "")
    count = (TRUTH == 2).sum()
    label, name, centre, *rest = out.splitlines()[4].split()
    assert (label, name, round(float(centre), -1)) == ("2", "mid", 120)
    assert rest == [f"{count:,}", f"{count / TRUTH.size:.1%}", f"{4 * count:,}"]
    assert "open fuzzyseg_out/scan_preview.png" in out
    assert "Up to date" in segment("scan.png -c 3 --names dark,mid,bright --spacing 2,2")[1]


def test_automatic_choices_are_shown_with_their_scores(segment):
    out = segment("scan.png -c auto")[1].splitlines()
    assert [line.split()[0] for line in out if line.endswith("chosen")] == ["3"]
    assert out[3].split()[0] == "2"
    noise = next(line for line in out if line.startswith("Noise")).split()[1]
    assert float(noise.rstrip(",")) == pytest.approx(3, rel=0.2)


def test_a_run_that_compiles_says_so_once(monkeypatch, capsys):
    def compile_and_run(*arguments):
        numba.njit(lambda: 1)()
        run_job(*arguments)

    fill(Path("in"), 2)
    monkeypatch.setattr(study, "run_job", compile_and_run)
    assert run(["segment", "in", "--method", "fcm"]) == 0
    assert capsys.readouterr().err.count("Compiling") == 1


def test_the_command_writes_what_python_writes(segment):
    segment("scan.png -c 4 --method fcm_s -m 1.7 --alpha 0.5 --init 10,90,150,250 --max-iter 3")
    options = {"m": 1.7, "alpha": 0.5, "init": [[10], [90], [150], [250]], "max_iter": 3}
    fuzzyseg.segment(fuzzyseg.read("scan.png"), 4, method="fcm_s", **options).save("python")
    ours, theirs = contents(OUT), contents(Path("python"))
    assert (
        json.loads(ours.pop("scan_run.json"))["settings"]
        == json.loads(theirs.pop("scan_run.json"))["settings"]
    )
    assert ours == theirs


def test_every_option_of_segment_has_its_python_name():
    wanted = set(inspect.signature(fuzzyseg.segment).parameters) - {"image"}
    flags = {flag for option in command.params for flag in option.opts}
    assert {f"--{name.replace('_', '-')}" for name in wanted} <= flags


def test_json_is_all_that_stdout_holds(segment):
    printed = json.loads(segment("scan.png --method fcm --json --no-heatmaps --no-preview")[1])
    assert np.ravel(printed["centers"]) == pytest.approx([40, 120, 210], abs=1)
    assert printed["files"] == ["fuzzyseg_out/scan_labels.png", "fuzzyseg_out/scan_run.json"]


def test_combined_files_are_the_channels_of_one_image(segment):
    put(Path("t1.png"), means=(40, 40, 200)), put(Path("t2.png"), means=(40, 150, 150), seed=1)
    assert segment("t1.png t2.png --combine --method fcm")[0] == 0
    assert (iio.imread(OUT / "t1_labels.png") == TRUTH).all()


def test_coloured_strokes_set_the_classes_and_their_model_serves_a_folder(segment):
    strokes = np.zeros((*TRUTH.shape, 4), np.uint8)
    strokes[20, 10:25], strokes[17, 40:52], strokes[45] = (
        (255, 255, 0, 255),
        *[(0, 0, 255, 255)] * 2,
    )
    put(Path("strokes.png"), strokes)
    out = segment("scan.png --seeds strokes.png --save-model model.json")[1]
    assert "class 1 #0000ff, class 2 #ffff00" in out
    fill(Path("in"), 2)
    assert segment("in --model model.json")[0] == 0
    assert (iio.imread(OUT / "img1_labels.png") == 1 + (TRUTH == 2)).mean() > 0.97


def test_post_processing_writes_its_files_and_counts(segment):
    out = segment("scan.png --method fcm --objects 3 --uncertainty")[1]
    assert "Found 1 object" in out and "0.0% of the labelled pixels" in out
    assert len(csv_rows(OUT / "scan_objects.csv")) == 1
    assert (iio.imread(OUT / "scan_objects.png") == (TRUTH == 3)).all()
    assert {"scan_entropy.tif", "scan_margin.tif", "scan_uncertain.png"} <= contents(OUT).keys()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.png", "missing.png does not exist"),
        ("*.jpg", "nothing matches"),
        ("empty.png", "empty"),
        ("cut.png", "truncated"),
        ("flat.png", "constant"),
        ("two.png -c 3", "2 distinct values"),
        ("scan.png -m 1", "m must be"),
        ("scan.png -c 1", "n_classes must be"),
        ("scan.png -c many", "not a whole number or auto"),
        ("scan.png --method best", "'best' is not one of"),
        ("scan.png --init 1,2:3", "or centres"),
        ("scan.png --max-pixels inf", "not a number"),
        ("scan.png --max-pixels 100", "too large"),
        ("scan.png --mask flat.png", "8 × 8"),
        ("scan.png --mask gone.png", "does not exist"),
        ("scan.png --model scan.png", "not a usable model"),
        ("scan.png -o scan.png/out", "cannot write"),
        ("scan.png --combine", "two or more"),
        ("", "Missing argument"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(segment, scan, line, cause):
    Path("empty.png").touch()
    Path("cut.png").write_bytes(scan.read_bytes()[:200])
    put(Path("flat.png"), np.ones((8, 8), np.uint8))
    put(Path("two.png"), (picture() > 100).astype(np.uint8))
    before = contents(Path())
    status, out, err = segment(line)
    assert status != 0 and out == ""
    assert cause in err and err.count("\n") == 1
    assert contents(Path()) == before


def test_a_folder_logs_plain_lines_lists_failures_and_exits_non_zero(segment):
    fill(Path("in"), 2)
    Path("in/=1+1<b>[red]\x1b[2J.png").touch()
    status, out, err = segment("in --method fcm")
    assert status == 1
    assert "2 segmented, 0 up to date, 1 failed" in out
    assert "segmenting 3/3" in err and "=1+1<b>[red]\\x1b[2J.png is empty" in err
    images = json.loads(segment("in --method fcm --json")[1])["images"]
    assert sorted(image["status"] for image in images) == ["failed", "skipped", "skipped"]


def test_a_terminal_gets_a_bar_and_names_are_not_markup():
    fill(Path("in"), 3)
    script = f"{FUZZYSEG} segment in; {FUZZYSEG} segment scan.png --names [red]a,b,c"
    reader, writer = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    subprocess.run(script, shell=True, stdout=writer, stderr=writer, env=environment, check=True)
    os.close(writer)
    screen = b""
    while b"scan_preview.png\r\n" not in screen:
        screen += os.read(reader, 1 << 16)
    os.close(reader)
    assert all(part in screen.decode() for part in ("━", "3/3", "left", "██", "[red]a"))


def modules_loaded_by(*arguments):
    script = "import sys, fuzzyseg_cli.main as m; m.run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    return set(done.stdout.decode().splitlines()[-1].split())


def test_each_path_loads_only_what_it_needs(segment):
    assert not {"numba", "numpy"} & modules_loaded_by("--help")
    segment("scan.png")
    assert "numba" not in modules_loaded_by("segment", "scan.png")
    heavy = (
        "dask jinja2 matplotlib nibabel pandas pydicom scipy.linalg scipy.ndimage skimage sklearn"
    )
    loaded = modules_loaded_by("segment", "scan.png", "--overwrite")
    assert "numba" in loaded and not loaded & set(heavy.split())
