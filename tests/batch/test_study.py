import errno
import json
import os
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest

from fuzzyseg.batch import segment_folder
from fuzzyseg.errors import InputError
from fuzzyseg.output import saving
from studies import TRUTH, contents, csv_rows, fill, picture, put, statuses


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


IN, OUT = Path("in"), Path("out")


def run(inputs=IN, *arguments, **options):
    return segment_folder(inputs, *arguments, **{"output": OUT, "method": "fcm"} | options)


def labelled(folder=OUT):
    return sorted(name for name in contents(folder) if "_labels." in name)


def test_the_output_mirrors_the_tree_and_passes_over_the_rest():
    for name in ("a.png", "sub/b.tif", "sub/deep/a.bmp", ".hidden.png", ".cache/c.png"):
        put(IN / name)
    (IN / "notes.txt").write_text("x")
    (IN / "sub/loop").symlink_to("..")
    assert statuses(run()) == {"a.png": "done"}
    assert list(statuses(run(recursive=True))) == ["a.png", "sub/b.tif", "sub/deep/a.bmp"]
    assert labelled() == ["a_labels.png", "sub/b_labels.tif", "sub/deep/a_labels.png"]


@pytest.mark.parametrize("inputs", ["in/*/T1.png", ["in/s1/T1.png", "in/s2", "in/s2/T1.png"]])
def test_globs_and_lists_keep_namesakes_in_their_own_folders(inputs):
    put(IN / "s1/T1.png", seed=1), put(IN / "s2/T1.png", seed=2)
    assert len(run(inputs).outcomes) == 2
    assert labelled() == ["s1/T1_labels.png", "s2/T1_labels.png"]


def test_what_a_shell_star_names_is_sifted_like_a_folder():
    fill(IN, 2)
    (IN / "notes.txt").write_text("x")
    run(output=IN)
    study = run(sorted(IN.glob("[!.]*")))
    assert list(statuses(study)) == ["img0.png", "img1.png"]
    assert IN / "notes.txt" in study.ignored


@pytest.mark.parametrize("output", [IN, IN / "out"])
def test_outputs_among_the_inputs_are_never_segmented(output):
    fill(IN, 2)
    run(output=output, recursive=True, masks=True, memberships=True)
    assert list(statuses(run(output=output, recursive=True))) == ["img0.png", "img1.png"]


def test_files_that_share_a_stem_keep_their_own_outputs_across_runs():
    run(put(IN / "a.tif", seed=1))
    for seed, name in enumerate(("a.png", "A.bmp", "a_png.bmp"), start=2):
        put(IN / name, seed=seed)
    for overwrite in (False, True):
        run(overwrite=overwrite)
        owners = {
            p.name: json.loads(p.read_text())["input"]["path"] for p in OUT.glob("*_run.json")
        }
        assert owners == {
            "a_run.json": "../in/a.tif",
            "a_png_2_run.json": "../in/a.png",
            "A_bmp_run.json": "../in/A.bmp",
            "a_png_run.json": "../in/a_png.bmp",
        }


def test_not_even_overwrite_replaces_another_input_of_the_run():
    put(IN / "a.png")
    before = put(IN / "a_labels.png", seed=1).read_bytes()
    (failure,) = run(output=IN, overwrite=True).failed
    assert "is an input" in failure.error
    assert (IN / "a_labels.png").read_bytes() == before


def test_a_stack_keeps_its_name_when_the_output_lies_inside_it():
    fill(IN, 5)
    assert [run(stack=True, output=IN / "out").outcomes[0].status for _ in "12"] == [
        "done",
        "skipped",
    ]
    assert labelled(IN / "out") == ["in_labels.tif"]


def test_bad_files_are_listed_with_causes_and_the_rest_finish():
    whole = fill(IN, 2)[0].read_bytes()
    put(IN / "flat.png", np.zeros((8, 8), np.uint8))
    put(IN / f"{'x' * 250}.png")
    (IN / "cut.png").write_bytes(whole[:200])
    (IN / "gone.png").symlink_to("nowhere")
    study = run()
    causes = {
        row["image"]: row["message"] for row in csv_rows(study.summary) if row["status"] == "failed"
    }
    assert len(causes) == len(study.failed) == 4
    assert "constant" in causes["flat.png"] and "truncated" in causes["cut.png"]
    assert labelled() == ["img0_labels.png", "img1_labels.png"]


def test_a_rerun_redoes_only_what_changed():
    paths = [put(IN / f"{seed}.bmp", seed=seed) for seed in range(4)]
    run()
    before = paths[0].stat()
    put(paths[0], seed=9)
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))  # Same size, same date.
    paths[1].touch()
    (OUT / "2_heatmap_1.png").unlink()
    (OUT / "3_labels.png").write_bytes(b"corrected")
    assert list(statuses(run(workers=1)).values()) == ["done", "skipped", "done", "skipped"]
    assert list(statuses(run(m=1.8)).values()) == ["done", "done", "done", "failed"]
    assert (OUT / "3_labels.png").read_bytes() == b"corrected"


def test_a_study_that_is_moved_whole_is_still_up_to_date():
    fill("old" / IN, 2)
    run("old/in", output="old/out")
    shutil.move("old", "new")
    assert set(statuses(run("new/in", output="new/out")).values()) == {"skipped"}


def test_a_full_disk_stops_the_run_and_the_rerun_completes_it(monkeypatch):
    fill(IN, 3)
    run(output="undisturbed")
    write_png = saving.write_png

    def fill_up(path, *arguments):
        if path.name == "img1_heatmap_2.png":
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "full")
        write_png(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(saving, "write_png", fill_up)
        run()
    assert all(name.startswith("img0_") for name in contents(OUT))
    run()
    assert contents(OUT) == contents(Path("undisturbed"))


def test_an_edited_summary_is_kept_and_no_work_starts():
    fill(IN, 2)
    run().summary.write_text("my notes")
    before = contents(OUT)
    with pytest.raises(InputError, match=r"summary\.csv was edited"):
        run(IN, 2)
    assert contents(OUT) == before


def half_mask(path, columns):
    mask = np.zeros(TRUTH.shape, np.uint8)
    mask[:, :columns] = 255
    return put(path, mask)


def test_masks_are_paired_by_name_and_a_changed_one_is_noticed():
    fill(IN, 2)
    half_mask(IN / "masks/img0.tif", 50), half_mask(IN / "masks/img1_mask.png", 55)
    run(mask=IN / "masks", recursive=True)
    widths = [iio.imread(OUT / name).any(axis=0).sum() for name in labelled()]
    assert widths == [50, 55]
    half_mask(IN / "masks/img0.tif", 52)
    assert statuses(run(mask=IN / "masks")) == {"img0.png": "done", "img1.png": "skipped"}


@pytest.mark.parametrize(
    ("second", "cause"),
    [({}, "no mask for in/img1.png"), ({"img1.png": (9, 9)}, "9 × 9 but .* 48 × 64")],
)
def test_a_missing_or_misfitting_mask_is_refused_before_work_starts(second, cause):
    fill(IN, 2)
    for name, shape in ({"img0.png": TRUTH.shape} | second).items():
        put(Path("masks", name), np.ones(shape, np.uint8))
    with pytest.raises(InputError, match=cause):
        run(mask="masks")
    assert not OUT.exists()


def test_shared_centres_keep_class_numbers_in_images_that_lack_a_class():
    fill(IN, 3)
    lacking = np.maximum(TRUTH, 2)
    put(IN / "lacking.png", labels=lacking)
    put(IN / "flat.png", np.full((8, 8), 210, np.uint8))
    study = run(shared=True, save_model="model.json")
    assert not study.failed
    assert (iio.imread(OUT / "lacking_labels.png") == lacking).all()
    assert (iio.imread(OUT / "flat_labels.png") == 3).all()
    assert set(statuses(run(shared=True, save_model="model.json")).values()) == {"skipped"}
    segment_folder(IN / "lacking.png", model="model.json", output="later")
    assert (iio.imread("later/lacking_labels.png") == lacking).all()
    put(IN / "new.png", means=(50, 130, 220))
    assert set(statuses(run(shared=True)).values()) == {"done"}


def test_normalize_evens_out_gain_and_without_it_a_stray_image_fails():
    for name, gain in {"a": 1, "b": 1, "c": 1, "half": 0.5, "twice": 2}.items():
        put(IN / f"{name}.png", (picture(len(name)) * 100.0 * gain).astype(np.uint16))
    run(shared=True, normalize=True)
    assert [(iio.imread(OUT / name) == TRUTH).all() for name in labelled()] == [True] * 5
    run(IN / "a.png", save_model="a.json")
    failed = {one.name: one.error for one in segment_folder(IN, model="a.json").failed}
    assert "far outside the fitted range" in failed["twice.png"]


def test_a_different_model_file_is_not_replaced():
    Path("model.json").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        run(put(IN / "a.png"), save_model="model.json")
    assert Path("model.json").read_text() == "mine"


def test_the_summary_has_a_row_per_image_and_class_and_points_out_odd_centres():
    fill(IN, 5)
    put(IN / "odd.png", means=(40, 180, 210))
    rows = csv_rows(run(names="x,y,z", spacing=(2, 2)).summary)
    assert len(rows) == 18
    assert [row["name"] for row in rows[:3]] == ["x", "y", "z"]
    assert float(rows[1]["size"]) == 4 * int(rows[1]["count"]) == 4 * (TRUTH == 2).sum()
    assert float(rows[1]["center"]) == pytest.approx(120, abs=1)
    doubted = {(row["image"], row["message"]) for row in rows if row["message"]}
    assert doubted == {("odd.png", "centres stand apart from the other images' (class 2)")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"normalize": True}, "add --shared"),
        ({"save_model": "m.json"}, "add --shared"),
        ({"model": "in/img0.png"}, "leave out --method"),
        ({"seeds": "in/img0.png"}, "belong to one image"),
        ({"names": "a,b"}, "3 classes"),
        ({"objects": 4}, "class 4"),
        ({"colour": True}, "no option 'colour'"),
    ],
)
def test_options_that_cannot_work_are_refused_before_work_starts(options, cause):
    fill(IN, 3)
    with pytest.raises(InputError, match=cause):
        run(**options)
    assert not OUT.exists()
