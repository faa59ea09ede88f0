import json

import nibabel
import numpy as np
import pytest
from PIL import Image

from fuzzyseg_cli.main import run
from scenes import paint, three_regions


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(capsys):
    def scores(prediction, truth, *options):
        for name, labels in (("p.png", prediction), ("t.png", truth)):
            Image.fromarray(np.uint8(labels)).save(name)
        assert run(["evaluate", "p.png", "t.png", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return scores


def test_each_class_is_scored_and_the_mean_leaves_out_0(evaluate):
    scores = evaluate([[0, 1, 1, 1, 2, 2]], [[0, 1, 1, 2, 2, 2]])
    assert [row["dice"] for row in scores["classes"]] == [1, 0.8, 0.8]
    assert (scores["dice"], scores["accuracy"], scores["unit"]) == (0.8, 5 / 6, "px")
    assert evaluate([[0, 1, 1]], [[0, 1, 2]], "--mask", "nonzero")["accuracy"] == 0.5


def test_a_binary_truth_is_matched_unless_told_otherwise(evaluate):
    images = [[1, 1, 2, 2]], [[0, 0, 255, 255]]
    pairs = [(row["label"], row["predicted"]) for row in evaluate(*images)["classes"]]
    assert pairs == [(0, 1), (255, 2)]
    unmatched = evaluate(*images, "--no-match")
    assert (unmatched["dice"], unmatched["hausdorff95"]) == (0, None)


def test_swapped_classes_are_matched_on_request_and_pointed_out(evaluate, capsys):
    images = [[1, 1, 2, 2]], [[2, 2, 1, 1]]
    assert (evaluate(*images)["accuracy"], evaluate(*images, "--match")["accuracy"]) == (0, 1)
    run(["evaluate", "p.png", "t.png"])
    assert "with --match, the accuracy is 1.0000" in capsys.readouterr().err


def test_numbered_objects_can_be_one_true_class(evaluate, capsys):
    scores = evaluate([[1, 1, 2, 2, 2, 2, 1]], [[0, 0, 1, 2, 3, 4, 5]], "--binary")
    assert scores["dice"] == 8 / 9
    run(["evaluate", "p.png", "t.png"])
    assert "use --binary or --objects" in capsys.readouterr().err


def test_a_flipped_nifti_is_reoriented_and_measured_in_millimetres(capsys):
    truth = np.zeros((12, 10, 8), np.uint8)
    truth[1:5, 2:8, 2:6] = 1
    flip = np.diag([-2.0, 1, 1, 1])
    flip[0, 3] = 22
    for name, labels, affine in (
        ("t.nii", truth, np.diag([2.0, 1, 1, 1])),
        ("p.nii", np.roll(truth, 1, axis=0)[::-1], flip),
    ):
        volume = nibabel.Nifti1Image(labels, affine)
        volume.header.set_xyzt_units("mm")
        volume.to_filename(name)
    assert run(["evaluate", "p.nii", "t.nii"]) == 0
    header, _, row, *_ = capsys.readouterr().out.splitlines()
    assert header.endswith("HD95 (mm)")
    assert row.split() == ["1", "1", "96", "96", "0.7500", "0.6000", "2.00"]


def test_the_objects_that_segment_writes_are_scored(capsys):
    labels = three_regions()
    Image.fromarray(np.uint8(paint(labels, (40, 200, 200)))).save("cells.png")
    Image.fromarray(labels - 1).save("truth.png")
    assert run(["segment", "cells.png", "-c", "2", "--method", "fcm", "--objects", "2"]) == 0
    assert run(["evaluate", "fuzzyseg_out/cells_objects.png", "truth.png", "--objects"]) == 0
    assert "Object F1 1.0000 at IoU 0.5: 2 of 2" in capsys.readouterr().out


def test_another_grid_is_refused_in_one_line(capsys):
    Image.new("L", (4, 3)).save("p.png")
    Image.new("L", (5, 3)).save("t.png")
    assert run(["evaluate", "p.png", "t.png"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "3 × 4 against 3 × 5" in line
