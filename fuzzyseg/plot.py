"""Figures of segmentations and clusterings.

Each function returns a Matplotlib figure, and those with one plot can draw into a given `ax`.
Memberships of tables are (n, c); a `Segmentation` may be given whole.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.output.colours import class_colours, hex_colours

if TYPE_CHECKING:
    from fuzzyseg.cluster import SearchResult
    from fuzzyseg.result import Segmentation

_MOST_POINTS, _MOST_ACROSS, _PANEL_PIXELS, _PANEL_INCHES = 5000, 6, 800, 2.8
_CURVES = ("silhouette", "xie_beni", "partition_coefficient", "partition_entropy")


def segmentation(result: Segmentation, names: Sequence[str] | None = None) -> Figure:
    """Show the input, classes, uncertainty and each membership; a volume in three planes."""
    from fuzzyseg.output.panels import as_written, cut_panels
    from fuzzyseg.output.planes import choose_planes

    count, shown = result.n_classes, as_written(result)
    names = [f"Class {k}" for k in range(1, count + 1)] if names is None else names
    if len(names) != count:
        raise InputError(f"there are {len(names)} names for {count} classes")
    planes = choose_planes(shown.image, shown.labels, _PANEL_PIXELS)
    zoom = _PANEL_PIXELS / max(max(plane.height, plane.width) for plane in planes)
    sizes = [(max(round(p.height * zoom), 1), max(round(p.width * zoom), 1)) for p in planes]
    across = min(count + 3, _MOST_ACROSS)
    down = -(-(count + 3) // across)
    tall = (
        _PANEL_INCHES * np.clip(max(h for h, _ in sizes) / max(w for _, w in sizes), 0.3, 1.5) + 0.3
    )
    size = (_PANEL_INCHES * across, tall * down * len(planes))
    figure, grid = plt.subplots(down * len(planes), across, figsize=size, layout="constrained")
    cuts = cut_panels(shown, planes, sizes, heatmaps=True)
    for axes, plane, cut in zip(np.reshape(grid, (len(planes), -1)), planes, cuts, strict=True):
        panels = [
            (
                f"Input {plane.caption}".strip(),
                cut.gray if cut.photo is None else cut.photo,
                "gray",
            ),
            ("Classes", class_colours(count)[cut.labels], None),
            ("Uncertainty", cut.uncertainty, "magma"),
            *((name, u, "viridis") for name, u in zip(names, cut.memberships, strict=True)),
        ]
        for ax, (title, picture, colours) in zip(axes, panels, strict=False):
            drawn = ax.imshow(
                picture if picture.ndim == 3 else picture / 255, colours, vmin=0, vmax=1
            )
            ax.set_title(title, parse_math=False)
        for ax in axes:
            ax.set_axis_off()
    figure.colorbar(drawn, ax=grid, label="membership", shrink=0.8, pad=0.01)
    return figure


def scatter(X: Any, memberships: Any, centers: Any = None, *, ax: Axes | None = None) -> Figure:
    """Plot samples on their first two principal components, sized by their top membership.

    Two features are plotted as they are. A large table is sampled.
    """
    from sklearn.decomposition import PCA

    X, u = np.asarray(X, float), _by_sample(memberships)
    if X.ndim != 2 or len(X) != len(u):
        raise InputError(f"X has shape {X.shape}, but there are memberships of {len(u)} samples")
    shown = np.random.default_rng(0).permutation(len(X))[:_MOST_POINTS]
    places = np.vstack([X[shown], np.empty((0, X.shape[1])) if centers is None else centers])
    top, count = u[shown].max(axis=1), u.shape[1]
    titles = ["feature 1", "feature 2"]
    if X.shape[1] > 2:
        pca = PCA(2, random_state=0).fit(X[shown])
        places = pca.transform(places)
        titles = [
            f"PC {k} ({share:.0%})" for k, share in enumerate(pca.explained_variance_ratio_, 1)
        ]
    elif X.shape[1] == 1:
        places = np.column_stack([places, np.append(top, np.ones(len(places) - len(top)))])
        titles[1] = "top membership"
    figure, ax = _axes(ax)
    sureness = (top - 1 / count) / (1 - 1 / max(count, 2))
    dots = ax.scatter(
        places[: len(top), 0],
        places[: len(top), 1],
        s=(4 + 60 * sureness**2) * min(1, (300 / len(top)) ** 0.5),
        c=u[shown].argmax(axis=1),
        cmap=ListedColormap(hex_colours(count)),
        vmin=-0.5,
        vmax=count - 0.5,
        alpha=0.75,
        linewidths=0,
    )
    ax.scatter(
        places[len(top) :, 0],
        places[len(top) :, 1],
        marker="X",
        s=120,
        color="black",
        edgecolors="white",
    )
    handles, names = dots.legend_elements(num=list(range(count)))
    ax.legend(handles, names, title="cluster", loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel=titles[0], ylabel=titles[1])
    return figure


def validity(found: SearchResult, indices: Sequence[str] = _CURVES) -> Figure:
    """Plot each index from `fuzzyseg.cluster.search` against the cluster count, a line per m."""
    size = (3.2 * len(indices), 3)
    figure, axes = plt.subplots(1, len(indices), figsize=size, layout="constrained", squeeze=False)
    for ax, index in zip(axes[0], indices, strict=True):
        _draw_search(ax, found, index)
    return figure


def elbow(found: SearchResult, *, ax: Axes | None = None) -> Figure:
    """Plot the within-cluster sum of squares of a search."""
    figure, ax = _axes(ax)
    _draw_search(ax, found, "within_sse")
    return figure


def membership_histogram(memberships: Any, *, bins: int = 40, ax: Axes | None = None) -> Figure:
    """Plot the top memberships, stacked by class. A pile at 1/c means that the fit collapsed."""
    u, first = _by_sample(memberships), int(hasattr(memberships, "memberships"))
    top, labels, count = u.max(axis=1), u.argmax(axis=1), u.shape[1]
    figure, ax = _axes(ax)
    ax.hist(
        [np.minimum(top[(labels == k) & (top > 0)], 1) for k in range(count)],
        bins,
        range=(0, 1),
        stacked=True,
        color=hex_colours(count),
        label=[str(k + first) for k in range(count)],
    )
    ax.axvline(1 / count, color="gray", linestyle=":")
    ax.legend(title="class" if first else "cluster")
    ax.set(xlabel="top membership", ylabel="pixels" if first else "samples")
    return figure


def convergence(fit: Any, *, ax: Axes | None = None) -> Figure:
    """Plot the objective by iteration, of a `Segmentation`, a fitted estimator or an array."""
    history = np.asarray(getattr(fit, "objective_history_", getattr(fit, "objective", fit)), float)
    if history.ndim != 1 or not history.size:
        raise InputError(
            "there is no objective to plot; a saved model is applied without iterating"
        )
    figure, ax = _axes(ax)
    ax.plot(np.arange(1, len(history) + 1), history, marker=".")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="iteration", ylabel="objective")
    return figure


def _axes(ax: Axes | None) -> tuple[Figure, Axes]:
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    return ax.get_figure(root=True), ax  # type: ignore[return-value]


def _by_sample(memberships: Any) -> Array:
    from fuzzyseg.cluster.indices import as_memberships

    if hasattr(memberships, "memberships"):
        return np.asarray(memberships.memberships).reshape(memberships.n_classes, -1).T
    return as_memberships(memberships)


def _draw_search(ax: Axes, found: SearchResult, index: str) -> None:
    """Plot against the cluster count, or against m if only that was varied."""
    from fuzzyseg.cluster.indices import title

    if index not in found.table[0]:
        raise InputError(f"{index!r} is not one of {', '.join(found.table[0])}")
    counts = {row["n_clusters"] for row in found.table}
    along = "n_clusters" if len(counts) > 1 else "m"
    lines = {"": found.table}
    if len(found.table) > len(counts) > 1:
        # Rows run through every m for each count in turn.
        step = len(found.table) // len(counts)
        lines = {f"m = {found.table[k]['m']:g}": found.table[k::step] for k in range(step)}
    for label, rows in lines.items():
        ax.plot([row[along] for row in rows], [row[index] for row in rows], marker="o", label=label)
    if len(lines) > 1:
        ax.legend()
    ax.axvline(found.best_params[along], color="gray", linestyle=":")
    ax.xaxis.set_major_locator(MaxNLocator(integer=along != "m"))
    ax.set(xlabel=title(along), ylabel=title(index))
    if index == "xie_beni":
        ax.set_yscale("log")
