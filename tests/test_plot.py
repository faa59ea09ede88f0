import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_iris

import fuzzyseg
from fuzzyseg import cluster, plot
from scenes import paint, three_regions

X = load_iris().data


@pytest.fixture(autouse=True)
def without_a_window():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


@pytest.mark.parametrize(("shape", "planes"), [((48, 64), 1), ((9, 24, 32), 3)])
def test_a_segmentation_has_six_panels_a_plane(shape, planes):
    result = fuzzyseg.segment(paint(three_regions(shape)), 3, method="fcm")
    figure = plot.segmentation(result, names=["a", r"$\b$", "c"])
    figure.canvas.draw()
    panels = [ax for ax in figure.axes if ax.images]
    assert len(panels) == 6 * planes
    assert [ax.get_title() for ax in panels[1:6]] == ["Classes", "Uncertainty", "a", r"$\b$", "c"]
    if planes == 1:
        assert panels[3].images[0].get_array().mean() == pytest.approx(
            result.memberships[0].mean(), abs=0.01
        )


@pytest.mark.parametrize("features", [1, 2, 4])
def test_the_scatter_sizes_samples_by_their_top_membership(features):
    model = cluster.FuzzyCMeans().fit(X[:, :features])
    (ax,) = plot.scatter(X[:, :features], model.memberships_, model.cluster_centers_).axes
    dots, centres = ax.collections
    assert (len(dots.get_offsets()), len(centres.get_offsets())) == (150, 3)
    assert (
        np.corrcoef(np.sort(dots.get_sizes()), np.sort(model.memberships_.max(axis=1)))[0, 1] > 0.97
    )
    assert ax.get_xlabel() == ("PC 1 (92%)" if features == 4 else "feature 1")


def test_curves_show_a_searchs_table():
    found = cluster.search(cluster.FuzzyCMeans(), X, n_clusters=[2, 3, 4], m=[1.5, 2])
    for ax, index in (
        (plot.validity(found).axes[0], "silhouette"),
        (plot.elbow(found).axes[0], "within_sse"),
    ):
        assert ax.lines[1].get_label() == "m = 2"
        assert ax.lines[1].get_xydata().tolist() == [
            [row["n_clusters"], row[index]] for row in found.table[1::2]
        ]


def test_the_histogram_counts_every_included_pixel():
    truth = three_regions()
    result = fuzzyseg.segment(paint(truth), 2, method="fcm", mask=truth > 1)
    bars = plot.membership_histogram(result).axes[0].patches
    assert sum(bar.get_height() for bar in bars) == (truth > 1).sum()


def test_convergence_draws_the_objective_into_a_given_plot():
    model, (figure, ax) = cluster.FuzzyCMeans(init="random").fit(X), plt.subplots()
    assert plot.convergence(model, ax=ax) is figure
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), model.objective_history_)
