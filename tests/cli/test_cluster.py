import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_blobs

from fuzzyseg.tables.methods import METHODS
from fuzzyseg_cli.main import run

RESULT = Path("fuzzyseg_out/iris_clusters.csv")


@pytest.fixture(autouse=True)
def iris(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = load_iris(as_frame=True)
    frame = data.data.assign(Id=range(150), species=data.target_names[data.target])
    frame.to_csv("iris.csv", index=False)
    return frame


@pytest.fixture
def report(capsys):
    def report(*arguments):
        assert run(["cluster", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return report


def test_rows_come_back_with_labels_and_the_summary_tells_the_rest(iris, capsys):
    assert run(["cluster", "iris.csv", "-c", "3", "--truth", "species"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[1].startswith("Columns used, z-scored: sepal length (cm), sepal width (cm),")
    assert {
        "Left out: species (the truth), Id (an ID)",
        "accuracy 0.84",
        "partition coefficient 0.7065",
    } <= set(lines)
    written = pd.read_csv(RESULT)
    pd.testing.assert_frame_equal(written[iris.columns], iris)
    u = written.filter(like="membership_").to_numpy()
    np.testing.assert_allclose(u.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(written["label"], u.argmax(axis=1) + 1)
    centres = json.loads(RESULT.with_suffix(".json").read_text())["centers"]
    np.testing.assert_allclose(
        centres, u.T**2 @ iris.iloc[:, :4] / (u**2).sum(axis=0)[:, None], atol=1e-3
    )


def test_unscaled_iris_gives_the_reference_figures(report):
    found = report("iris.csv", "--no-scale", "--truth", "species")
    assert (found["objective"], found["agreement"]["accuracy"]) == pytest.approx(
        (60.5057, 0.8933), abs=1e-4
    )


@pytest.mark.parametrize(
    "options",
    [*(["--method", name] for name in METHODS), ["--metric", "mahalanobis"]],
    ids=" ".join,
)
def test_every_method_runs(report, options):
    assert report("iris.csv", "--truth", "species", *options)["agreement"]["accuracy"] > 0.75


def test_a_european_file_comes_back_in_its_own_form(iris, report):
    iris.loc[3, "petal width (cm)"], iris.loc[0, "species"] = np.nan, "=1+1"
    Path("eu.csv").write_text("Messung\n" + iris.to_csv(index=False, sep=";", decimal=","))
    assert sum(report("eu.csv", "-o", "done.csv")["counts"]) == 149
    lines = Path("done.csv").read_text().splitlines()
    assert lines[1].startswith("5,1;3,5;1,4;0,2;0;'=1+1;1;0,99")
    assert lines[4] == "4,6;3,1;1,5;;3;setosa;;;;"


def test_outliers_are_labelled_0(iris, report):
    iris.loc[7, "sepal width (cm)"] = 9
    iris.to_csv("iris.csv", index=False)
    assert report("iris.csv", "--method", "noise")["n_outliers"] >= 1
    written = pd.read_csv(RESULT)
    assert written["label"][7] == 0 and written["outlier_score"].idxmax() == 7


def test_the_count_is_chosen_and_a_collapse_is_cured(report):
    X, truth = make_blobs(300, 80, centers=4, cluster_std=12, random_state=0)
    pd.DataFrame(X).assign(kind=truth).to_csv("wide.csv", index=False)
    cured = report("wide.csv", "-c", "4", "--truth", "kind")
    assert cured["m"] < 2 and cured["agreement"]["accuracy"] > 0.95
    assert "lower m" in report("wide.csv", "-c", "4", "-m", "2", "--drop", "kind")["notes"][-1]
    pd.DataFrame(
        make_blobs(200, centers=[(0, 0), (9, 0), (0, 9), (9, 9)], random_state=0)[0],
        columns=["a", "b"],
    ).to_csv("four.csv")
    found = report("four.csv", "-c", "auto")
    assert (found["n_clusters"], len(found["search"])) == (4, 9)


def test_a_result_can_be_clustered_again_without_its_own_columns(report):
    first = report("iris.csv")
    assert report(str(RESULT))["centers"] == first["centers"]
    assert "label_2" in pd.read_csv("fuzzyseg_out/iris_clusters_clusters.csv")


def test_only_an_unedited_result_of_the_same_table_is_replaced(iris, capsys):
    assert run(["cluster", "iris.csv"]) == run(["cluster", "iris.csv", "-c", "2"]) == 0
    Path("other").mkdir()
    iris[:90].to_csv("other/iris.csv")
    assert run(["cluster", "other/iris.csv"]) == 1
    RESULT.write_text("edited")
    assert (
        run(["cluster", "iris.csv"])
        == run(["cluster", "iris.csv", "-o", "iris.csv", "--overwrite"])
        == 1
    )
    assert RESULT.read_text() == "edited"
    assert run(["cluster", "iris.csv", "--overwrite"]) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "No such file"),
        (["book.xlsx"], "save its sheet as CSV"),
        (["iris.csv", "-c", "500"], "150 usable rows, too few for 500"),
        (["iris.csv", "-c", "many"], "not a valid integer"),
        (["iris.csv", "-m", "1"], "m must be a number above 1"),
        (["iris.csv", "--method", "gk", "--metric", "cosine"], "--metric goes with"),
        (["iris.csv", "--encoding", "klingon"], "not a known text encoding"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(arguments, cause, capsys):
    assert run(["cluster", *arguments]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("fuzzyseg_out").exists()
