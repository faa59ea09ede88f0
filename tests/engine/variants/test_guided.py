import numpy as np

from equations import memberships, squared_distances
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.variants.guided import Guide, fit_guided


def around(*means, n=200, seed=0):
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.normal(mean, 0.3, n) for mean in means])[None]


def test_the_fit_is_a_fixed_point_of_the_weighted_equations():
    free, labelled = around(0, 2), [around(0.5, n=5), around(3, n=9)]
    guides = [Guide(Rows(values)) for values in labelled]
    solution, _ = fit_guided(Rows(free), guides, FitOptions(2, m=1.7, tol=1e-6), strength=0.5)
    pull = memberships(squared_distances(free, solution.centres), 1.7) ** 1.7
    share = 0.5 * 400 / 2
    means = np.array([values.mean() for values in labelled])
    expected = (pull @ free[0] + share * means) / (pull.sum(axis=1) + share)
    np.testing.assert_allclose(solution.centres[:, 0], expected, atol=1e-4)


def test_a_class_may_have_several_centres_or_no_labels():
    guides = [
        Guide(Rows(around(0, 10, n=4)), 2),
        Guide(Rows(around(5, n=0))),
        Guide(Rows(around(20, n=3))),
    ]
    solution, owners = fit_guided(Rows(around(0, 5, 10, 20)), guides, FitOptions(3))
    assert owners.tolist() == [0, 0, 1, 2]
    centres = solution.centres[:, 0]
    np.testing.assert_allclose([*sorted(centres[:2]), *centres[2:]], [0, 10, 5, 20], atol=0.3)


def test_labels_alone_give_their_means():
    guides = [Guide(Rows(np.array([[1.0, 3.0]]))), Guide(Rows(np.array([[7.0, 7.0]])), 3)]
    solution, owners = fit_guided(Rows(np.empty((1, 0))), guides, FitOptions(2))
    assert owners.tolist() == [0, 1]
    np.testing.assert_allclose(solution.centres[:, 0], [2, 7])
