"""The benchmark's code at a size that the simulator can run. Its times mean nothing here."""

import re

import numpy as np

from benchmarks import gpu


def test_the_card_and_the_plain_peer_reach_the_centres_of_the_cpu(capsys):
    gpu.report_iteration(np, 40, repeats=1)
    assert float(re.search(r"centres are within (\S+)", capsys.readouterr().out)[1]) < 1e-3


def test_each_method_is_timed_on_equal_labels(capsys, monkeypatch):
    monkeypatch.setattr(gpu, "best_time", lambda *_: 1.0)
    gpu.report_methods(49)
    assert capsys.readouterr().out.count("100.0000%") == 3
