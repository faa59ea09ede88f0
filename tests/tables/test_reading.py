"""A table as people save it gives the numbers of a clean one, or a message with the cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg import InputError
from fuzzyseg.tables.features import Choice, features_of
from fuzzyseg.tables.reading import read_table

VALUES = [[1.5, 1200], [-2.25, 35], [0.5, 18000.5]]
CLEAN = "name,x,y\nab,1.5,1200\ncd,-2.25,35\nef,0.5,18000.5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def load(content, reading=None, **choice):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return features_of(read_table(path, **reading or {}), Choice(**choice))

    return load


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs with decimal commas": EUROPEAN.replace(";", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned by spaces": CLEAN.replace(",", "    "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR only": CLEAN.replace("\n", "\r"),
    "title": "Measurements of 2024, site 3\n\n" + EUROPEAN,
    "padded title": "Results,,\nExported,2024,\n,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "comments": "# made by a script\n# units: mm\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n") + ",,\n",
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "total and footnote": CLEAN + "Total,-0.25,19235.5\nSource: the lab\n",
    "header again": CLEAN.replace("cd,", "name,x,y\ncd,"),
    "quoted decimal commas": 'name,x,y\nab,"1,5",1200\ncd,"-2,25",35\nef,"0,5","18000,5"\n',
    "thousands": 'name,x,y\nab,1.5,"1,200"\ncd,−2.25,35\nef,.5,"18,000.5"\n',
    "European thousands": "name;x;y\nab;1,5;1.200\ncd;-2,25;35\nef;0,5;18\u202f000,5\n",
    "separators in text": 'name,x,y\n"a,b\nc",1.5,1200\nc;d,-2.25,35\ne;f,5E-1,18000.5',
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_tables_numbers(load, form):
    features = load(FORMS[form])
    assert features.names == ["x", "y"]
    np.testing.assert_array_equal(features.values, VALUES)


@given(
    values=st.lists(st.tuples(*[st.integers(-(10**7), 10**7)] * 3), min_size=2, max_size=8),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|,", " ."]),
    title=st.sampled_from(["", "A title\n", "Run 7\n\n"]),
)
def test_written_numbers_come_back(load, values, marks, title):
    numbers = np.array([*values, (1, 2, 3), (4, 5, 6)]) / 100
    lines = [marks[0].join(f"{x:.2f}".replace(".", marks[1]) for x in row) for row in numbers]
    text = title + marks[0].join("abc") + "\n" + "\n".join(lines)
    np.testing.assert_array_equal(load(text, columns="abc").values, numbers)


def test_a_table_without_a_header_keeps_its_first_row(load):
    features = load("1.5\t\t1200\t7\n-2.25\t35\t1\n0.5\t18000.5\t7\n", drop=["3"])
    assert features.names == ["column_1", "column_2"]
    np.testing.assert_array_equal(features.values, VALUES)


@pytest.mark.parametrize("header", ["2019,2020,2021", "0,1,2"])
def test_a_header_of_rising_numbers_is_no_row(load, header):
    assert load(f"{header}\n1.5,9,4\n2,1,3\n").names == header.split(",")


def test_options_settle_what_the_file_leaves_open(load):
    assert (
        load("a;b\n1,234;1\n2,5;9\n".encode("utf-16"), {"encoding": "utf-16"}).values[0, 0] == 1.234
    )
    assert load("a;b\n1,234;1\n2,500;9\n", decimal=".").values[0, 0] == 1234
    assert load("x\n1,5\n2,5\n", {"separator": ";"}).values.tolist() == [[1.5], [2.5]]
    assert load("5,7\n1,2\n3,9\n", {"header_row": 1}).names == ["5", "7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("größe,b\n1,2\n".encode("cp1252"), "--encoding"),
        ("a;b\n1,234;1\n2,500;9\n", "1,234 in column a .* --decimal"),
        ("a;b\n1,5;1\n2.5;9\n", "mixes decimal marks, as in 2.5 and 1,5"),
        ("x\n1,5\n2,5\n", "two columns, or one with decimal commas"),
        ("a,b\n1,2\n3,oops\n5,7\n6,1\n", "row 3 of t.csv has 'oops' in the number column b"),
        ("a,b\n1,oops\n3,2\n5,7\n6,1\n", "row 2 of t.csv has 'oops'"),
        ("a,b\ncm,kg\n1,2\n5,7\n6,1\n", "row 2 of t.csv has 'cm'"),
        ("a,b\n1,2\n3,inf\n5,7\n", "row 3 .* 'inf'"),
        ("a,b\n1,2\n3,4,5\n5,7\n", "row 3 of t.csv has more than the table's 2 columns"),
        ('a,b\n1,2\n"3,4\n5,7\n', "quote"),
        ("a,b\n1,\n2,\n,3\n,4\n", "every row .* --fill"),
        ("id,name\n1,x\n2,y\n", r"no column to cluster: id \(an ID\), name \(free text\)"),
        ("a,b\n1,2\n1,2\n", "all alike"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_first_row_of_amounts_is_not_a_header(tmp_path):
    (tmp_path / "t.csv").write_text("$1.50,4%,a\n$2,7%,b\n$9,50%,c\n")
    assert read_table(tmp_path / "t.csv").cells.shape == (3, 3)
