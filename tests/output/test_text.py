import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.text import printable, write_csv
from studies import csv_rows


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'\t@SUM(A1)"),
        ("-1+2.png", "'-1+2.png"),
        ("-1.5e3", "-1.5e3"),
        (-4, "-4"),
        ('a,"b"\nc', 'a,"b"\nc'),
        ("caf\udce9", "caf\\udce9"),
    ],
)
def test_csv_cells_stay_text_and_numbers_stay_numbers(tmp_path, cell, written):
    write_csv(tmp_path / "t.csv", ["=x"], [[cell]])
    assert csv_rows(tmp_path / "t.csv") == [{"'=x": written}]


@given(st.text(st.characters(max_codepoint=0x2100) | st.characters(categories=["Cs", "Cc"])))
def test_printable_text_is_one_line_without_escapes(text):
    shown = printable(text)
    assert len(shown.splitlines()) <= 1
    assert not {0x1B, 0x07, 0x08} & set(shown.encode())


def test_class_colours_differ_and_do_not_depend_on_the_count():
    colours = class_colours(64)
    assert len({tuple(row) for row in colours}) == 65
    assert (colours[:4] == class_colours(3)).all()


def test_a_table_rounds_fractions_and_keeps_large_sums_exact(tmp_path):
    write_csv(tmp_path / "a.csv", ["mean", "sum"], [[5 / 14, 123_456_789_012.0]])
    assert (tmp_path / "a.csv").read_text().split() == ["mean,sum", "0.357142857,123456789012.0"]
