import pickle
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.utils.estimator_checks import check_estimator

from fuzzyseg import InputError
from fuzzyseg.cluster import DeepFuzzyCMeans, FuzzyCMeans
from fuzzyseg.metrics import accuracy


@pytest.mark.model
@pytest.mark.filterwarnings("ignore::fuzzyseg.cluster.CollapseWarning")
@pytest.mark.parametrize("seed", range(3))
def test_it_beats_plain_fcm_on_digits_at_any_fuzziness(seed):
    X, y = load_digits(return_X_y=True)
    plain = [accuracy(FuzzyCMeans(10, m=m).fit_predict(X), y, match=True) for m in (1.1, 1.3, 2)]
    fitted = DeepFuzzyCMeans(10, random_state=seed).fit(X)
    assert accuracy(fitted.labels_, y, match=True) > max(plain) + 0.03
    assert fitted.cluster_centers_.shape == (10, 64)


@pytest.mark.model
def test_the_fcm_term_makes_the_clusters_compact():
    X = load_iris().data
    alone, joint = (DeepFuzzyCMeans(strength=weight, n_steps=300).fit(X) for weight in (0, 1))
    assert joint.objective_ < alone.objective_ / 2
    assert joint.encode(X).var(axis=0).sum() == pytest.approx(1, abs=0.05)


@pytest.mark.model
def test_a_seed_repeats_the_fit_and_predicting_needs_no_torch(monkeypatch):
    X = load_iris().data
    first, second = (DeepFuzzyCMeans(n_steps=60).fit(X) for _ in range(2))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert np.array_equal(pickle.loads(pickle.dumps(first)).predict_proba(X), second.memberships_)


@pytest.mark.model
def test_it_passes_the_estimator_checks():
    check_estimator(DeepFuzzyCMeans(n_steps=30, n_hidden=16), on_skip=None)


def test_fitting_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install .*\[deep\]"):
        DeepFuzzyCMeans().fit(load_iris().data)
