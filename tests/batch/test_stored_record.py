"""A run record of format 1 must open in every later release. Never regenerate the sample."""

import json
import shutil
from pathlib import Path

import pytest

from fuzzyseg.batch import Outcome, segment_folder
from fuzzyseg.batch.summary import write_summary
from fuzzyseg_cli.segment_summary import print_image
from studies import csv_rows, put

SAMPLE = Path(__file__).with_name("version_1_run.json")


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "out").mkdir()
    return Outcome("scan.png", "skipped", shutil.copy(SAMPLE, tmp_path / "out/scan_run.json"))


def fields(value, prefix=""):
    if isinstance(value, list):
        return set().union(*(fields(item, prefix) for item in value))
    items = value.items() if isinstance(value, dict) else ()
    return {prefix}.union(*(fields(item, f"{prefix}/{key}") for key, item in items))


def test_it_still_fills_the_summary_the_report_and_the_table(stored, capsys):
    folder = stored.record_path.parent
    write_summary(folder, [stored], is_shared=False, overwrite=False)
    assert [row["name"] for row in csv_rows(folder / "summary.csv")] == [
        "background",
        "grey",
        "white",
    ]
    assert "scan_preview.png" in (folder / "report.html").read_text()
    print_image(stored)
    assert "white" in capsys.readouterr().out


def test_it_counts_as_unedited_and_a_new_record_has_all_its_fields(stored, tmp_path):
    study = segment_folder(put(tmp_path / "scan.png"), method="fcm", output=tmp_path / "out")
    assert study.outcomes[0].record_path == stored.record_path
    old = json.loads(SAMPLE.read_text()) | {"outputs": {}, "choices": {}}
    assert fields(old) <= fields(stored.read_record())
