import math

from fuzzyseg.engine.search import search


def test_the_first_highest_score_wins_and_nan_never_does():
    scores = {2: math.nan, 3: 0.5, 4: 0.5, 5: 0.1}
    found = search(scores, str, lambda fit: scores[int(fit)])
    assert found.best == 3
    assert found.fits == {2: "2", 3: "3", 4: "4", 5: "5"}


def test_patience_ends_a_search_that_stopped_improving():
    found = search(range(2, 99), int, lambda count: -abs(count - 4), patience=2)
    assert list(found.scores) == [2, 3, 4, 5, 6]
