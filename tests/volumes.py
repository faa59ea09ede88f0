"""Small scans for the back ends, which must give what the CPU gives in memory."""

from dataclasses import replace

import numpy as np

from fuzzyseg.auto.decision import Decision
from fuzzyseg.auto.method import AutoProblem
from scenes import paint, three_regions


def noisy_volume(shape=(24, 40, 56), seed=0):
    """Return three noisy classes under shading, in 16 bits."""
    values = paint(three_regions(shape), (10000, 20000, 30000), noise=2500, seed=seed)
    return (values * np.linspace(0.8, 1.2, shape[-2])[:, None]).clip(1).astype(np.uint16)


def scan_with_fill(shape=(24, 40, 56)):
    """Return a cylinder in zeros, with a cavity of zeros that is not fill."""
    volume = noisy_volume(shape)
    y, x = np.ogrid[-1 : 1 : shape[1] * 1j, -1 : 1 : shape[2] * 1j]
    volume[:, np.hypot(y, x) > 0.95] = 0
    volume[tuple(slice(n // 3, n // 3 + 2) for n in shape)] = 0
    return volume


def force_every_step(monkeypatch, levels=2):
    """Make the default method repair, smooth, mend and vote, whatever it measures."""
    decide, apply = AutoProblem.decide, Decision.apply

    def with_every_step(problem, centres):
        decision = decide(problem, centres)
        tolerances = (8000.0,) * len(problem.task.scene.pixels)
        restoration = replace(
            decision.restoration, impulses=0.05, tolerances=tolerances, levels=levels
        )
        edges = replace(decision.edges, mends_rims=True, passes=2, pull=16.0)
        return replace(decision, restoration=restoration, edges=edges)

    monkeypatch.setattr(AutoProblem, "decide", with_every_step)
    # A small image comes already smoothed, by the steps that were measured.
    monkeypatch.setattr(Decision, "apply", lambda *given: apply(*given[:3]))


def assert_same_result(result, expected):
    assert np.mean(np.asarray(result.labels) == expected.labels) >= 0.9999
    np.testing.assert_allclose(np.asarray(result.memberships), expected.memberships, atol=1e-3)
    np.testing.assert_allclose(result.centers, expected.centers, atol=1e-4 * np.ptp(result.centers))
    np.testing.assert_allclose(result.objective[-1:], expected.objective[-1:], rtol=1e-4)
    assert result.labels.dtype == expected.labels.dtype
    assert result.notes == expected.notes
    assert result.choices.keys() == expected.choices.keys()
