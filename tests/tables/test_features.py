import numpy as np
import pandas as pd
import pytest

from fuzzyseg import InputError
from fuzzyseg.tables.features import Choice, features_of
from fuzzyseg.tables.reading import read_table

FRAME = pd.DataFrame(
    {
        "CustomerID": [71, 3, 19, 5, 88, 40],
        "lipid": [1.5, 2, 3, 1, 9, 4],
        "body mass index": [21, 30, 25, 21, 28, 19],
        "sample": [12, 11, 13, 14, 16, 15],
        "postcode": ["01067", "20095", "04109", "80331", "01067", "50667"],
        "class": [1, 1, 2, 2, 3, 3],
        "same": 7,
        "sparse": [1, 2, None, None, None, None],
        "colour": ["Red", "red ", "blue", "RED.", "blue", "blue"],
        "when": ["2024-01-02"] * 3 + ["2024-01-03"] * 3,
        "comment": list("uvwxyz"),
    }
)


@pytest.fixture
def load(tmp_path):
    def load(frame=FRAME, **choice):
        frame.to_csv(tmp_path / "t.csv")
        return features_of(read_table(tmp_path / "t.csv"), Choice(**choice))

    return load


def test_each_column_that_is_left_out_has_its_reason(load):
    features = load()
    assert features.names == ["lipid", "body mass index"]
    assert features.left_out == {
        **dict.fromkeys(["column_1", "CustomerID", "sample", "postcode"], "an ID"),
        "class": "a class",
        "same": "constant",
        "sparse": "mostly empty",
        "colour": "text; --one-hot uses it",
        "when": "dates",
        "comment": "free text",
    }


def test_categories_are_spelled_one_way_and_not_z_scored(load):
    features = load(one_hot=True, drop=["BODY MASS INDEX"])
    assert features.names == ["lipid", "colour=Red", "colour=blue"]
    assert features.values[:, 1].tolist() == [1, 1, 0, 1, 0, 0]
    offset, spread = features.scaling(z_score=True)
    np.testing.assert_allclose(offset, [20.5 / 6, 0, 0])
    np.testing.assert_allclose(spread, [FRAME["lipid"].std(ddof=0), 1, 1])


def test_columns_that_are_asked_for_are_used_or_refused(load):
    assert load(columns=["sample", "class"]).names == ["sample", "class"]
    with pytest.raises(InputError, match=r"colour .* --one-hot"):
        load(columns=["colour"])
    with pytest.raises(InputError, match=r"no column 'color'; it has .*colour"):
        load(truth="color")


def test_rows_with_empty_cells_are_named_or_filled(load):
    frame = pd.DataFrame({"a": [1, "n/a", 5, 9], "b": [2, 3, None, 7]})
    skipped, filled = load(frame, columns="ab"), load(frame, columns="ab", fill=True)
    assert skipped.usable.tolist() == [True, False, False, True]
    assert "empty cells in a, b: row 3, 4." in skipped.notes[0]
    assert filled.values.tolist() == [[1, 2], [5, 3], [5, 4], [9, 7]]


def test_a_column_of_one_currency_or_of_percentages_is_numbers(load):
    frame = pd.DataFrame(
        {
            "count": [7, 2, 40, 9],
            "price": ["$1,200.50", "-$3.25", "$7.00", "$0.10"],
            "cost": ["12,5 €", "3 €", "1.000,25 €", "8 €"],
            "share": ["12%", "7.5 %", "0%", "100%"],
            "mixed": ["$1", "£2", "$3", "£4"],
        }
    )
    features = load(frame, drop=["1", "count"])
    assert features.values.T.tolist() == [
        [1200.5, -3.25, 7, 0.1],
        [12.5, 3, 1000.25, 8],
        [12, 7.5, 0, 100],
    ]
    assert features.left_out["mixed"] == "free text"
