"""The estimators against their peers: python -m benchmarks.clustering --data FOLDER [PART...]"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import kmedoids
import numpy as np
import skfuzzy
from sklearn import datasets
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from benchmarks import plain_variants as plain
from benchmarks.harness import best_time, print_table
from fuzzyseg import cluster, metrics
from fuzzyseg.arrays import Array

Tables = dict[str, tuple[Array, Array]]
OUTLIER = -1


def labelled_tables(data: Path | None) -> Tables:
    iris, species = datasets.load_iris(return_X_y=True)
    wine, grapes = datasets.load_wine(return_X_y=True)
    tables = {
        "Iris, raw": (iris, species),
        "Iris, z-scored": (scale(iris), species),
        "Wine, z-scored": (scale(wine), grapes),
    }
    if data is not None:
        seeds = np.loadtxt(data / "tables" / "seeds_dataset.txt")
        tables["Seeds, z-scored"] = scale(seeds[:, :-1]), seeds[:, -1].astype(int)
    return tables


def blobs_with_outliers() -> tuple[Array, Array]:
    X, truth = datasets.make_blobs(900, centers=[(0, 0), (6, 0), (3, 5)], random_state=0)
    strays = np.random.default_rng(0).uniform(-40, 60, (45, 2))
    return np.vstack([X, strays]), np.append(truth, np.full(len(strays), OUTLIER))


def accuracy(labels: Array, truth: Array) -> float:
    """Planted outliers have no class, so they are not scored."""
    return metrics.accuracy(labels, truth, match=True, mask=truth != OUTLIER)


def n_classes(truth: Array) -> int:
    return len(set(truth) - {OUTLIER})


def reference(tables: Tables) -> None:
    def rows() -> Iterator[list[str]]:
        for name, (X, truth) in tables.items():
            ours = cluster.FuzzyCMeans(3).fit(X)
            _, u, _, _, history, _, coefficient = skfuzzy.cmeans(X.T, 3, 2, 1e-8, 1000, seed=0)
            yield [
                name,
                f"{accuracy(ours.labels_, truth):.4f} / {accuracy(u.argmax(axis=0), truth):.4f}",
                f"{ours.objective_:.4f} / {history[-1]:.4f}",
                f"{cluster.partition_coefficient(ours.memberships_):.4f} / {coefficient:.4f}",
            ]

    print_table(
        ["fuzzyseg / scikit-fuzzy", "accuracy", "objective", "partition coefficient"], rows()
    )


def top_cluster(kind: Any, X: Array, c: int) -> Array:
    return kind(c).fit(X).memberships_.argmax(axis=1)


def clara(X: Array, c: int) -> Array:
    """PAM on five samples of 40 + 2c rows; the medoids that suit the whole table best win."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(5):
        sample = X[rng.choice(len(X), 40 + 2 * c, replace=False)]
        trials.append(
            pairwise_distances(X, sample[kmedoids.pam(pairwise_distances(sample), c).medoids])
        )
    return min(trials, key=lambda costs: costs.min(axis=1).sum()).argmin(axis=1)


def dbscan(X: Array, truth: Array) -> Array:
    """DBSCAN takes no cluster count, so it gets the radius that the truth shows to be best."""
    reach = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(X)[0][:, -1]
    trials = [DBSCAN(eps).fit_predict(X) for eps in np.quantile(reach, np.linspace(0.05, 0.99, 20))]
    return max(trials, key=lambda labels: accuracy(labels, truth))


def peers(tables: Tables) -> None:
    tables = tables | {"blobs, 5 % outliers": blobs_with_outliers()}
    methods: dict[str, Callable[[Array, int], Array]] = {
        name: partial(top_cluster, getattr(cluster, name))
        for name in ("FuzzyCMeans", "NoiseFuzzyCMeans", "PossibilisticFuzzyCMeans", "FuzzyCMedoids")
    } | {
        "k-means": lambda X, c: KMeans(c, n_init=10, random_state=0).fit_predict(X),
        "hierarchical (Ward)": lambda X, c: AgglomerativeClustering(c).fit_predict(X),
        "PAM": lambda X, c: kmedoids.pam(pairwise_distances(X), c).labels,
        "FasterPAM": lambda X, c: (
            kmedoids.fasterpam(pairwise_distances(X), c, random_state=0).labels
        ),
        "CLARA": clara,
    }
    rows = [
        [name, *(f"{accuracy(run(X, n_classes(y)), y):.3f}" for X, y in tables.values())]
        for name, run in methods.items()
    ]
    rows.append(
        ["DBSCAN, best radius", *(f"{accuracy(dbscan(X, y), y):.3f}" for X, y in tables.values())]
    )
    print_table(["accuracy", *tables], rows)


def fuzziness(tables: Tables) -> None:
    cancer, digits = (
        load(return_X_y=True) for load in (datasets.load_breast_cancer, datasets.load_digits)
    )
    tables = tables | {
        "blobs, 5 % outliers": blobs_with_outliers(),
        "breast cancer, z-scored": (scale(cancer[0]), cancer[1]),
        "digits": digits,
    }

    def row(m: Any) -> list[str]:
        fits = [(cluster.FuzzyCMeans(n_classes(y), m=m).fit(X), y) for X, y in tables.values()]
        scores = [accuracy(fit.labels_, y) for fit, y in fits]
        notes = [f" (m = {fit.m_:g})" if m == "auto" else "" for fit, _ in fits]
        cells = [f"{score:.3f}{note}" for score, note in zip(scores, notes, strict=True)]
        return [m, *cells, f"{np.mean(scores):.3f}"]

    print_table(
        ["accuracy at m", *tables, "mean"], map(row, (1.2, 1.5, 2.0, 2.5, 3.0, 3.5, "auto"))
    )


def deep(_: Tables) -> None:
    X, truth = datasets.load_digits(return_X_y=True)
    estimators = {
        "DeepFuzzyCMeans": cluster.DeepFuzzyCMeans(10),
        "FuzzyCMeans, m = 2": cluster.FuzzyCMeans(10),
        "FuzzyCMeans, m auto": cluster.FuzzyCMeans(10, m="auto"),
        "k-means": KMeans(10, n_init=10),
    }

    def rows() -> Iterator[list[str]]:
        for name, estimator in estimators.items():
            seeded = (estimator.set_params(random_state=seed) for seed in range(10))
            scores = [accuracy(model.fit_predict(X), truth) for model in seeded]
            yield [name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}"]

    print_table(["digits, 10 seeds", "mean accuracy", "worst"], rows())


def per_iteration(run: Callable[[int], object], few: int, many: int, repeats: int = 3) -> float:
    """Time two runs that differ only in their length, which leaves out the set-up."""
    return (best_time(partial(run, many), repeats) - best_time(partial(run, few), repeats)) / (
        many - few
    )


def iterate(estimator: Any, X: Array, iterations: int) -> Any:
    return clone(estimator).set_params(tol=0, max_iter=iterations).fit(X)


def in_ms(name: str, peer: str, ours: float, theirs: float) -> list[str]:
    return [name, f"{ours * 1e3:.2f}", peer, f"{theirs * 1e3:.1f}", f"{theirs / ours:.1f}×"]


def iterations(_: Tables) -> None:
    # Without clusters, k-means cannot stop early.
    X = np.random.default_rng(0).normal(size=(500_000, 30))
    ours = per_iteration(partial(iterate, cluster.FuzzyCMeans(8, init=X[:8]), X), 2, 42)
    others = {
        "scikit-fuzzy": per_iteration(
            lambda n: skfuzzy.cmeans(X.T, 8, 2, 0, n + 1, seed=0), 1, 5, 2
        ),
        "KMeans": per_iteration(partial(iterate, KMeans(8, init=X[:8]), X), 2, 22),
        "KMeans, float32": per_iteration(
            partial(iterate, KMeans(8, init=X[:8]), X.astype("f4")), 2, 22
        ),
    }
    rows = (in_ms("FuzzyCMeans", peer, ours, theirs) for peer, theirs in others.items())
    print_table(["per iteration, 500,000 × 30, c = 8", "ms", "peer", "ms", "ratio"], rows)


def fits(_: Tables) -> None:
    X, truth = datasets.make_blobs(500_000, 30, centers=8, cluster_std=2, random_state=1)

    def row(kind: Any) -> list[str]:
        # The seed decides how soon MiniBatchKMeans stops.
        models = [kind(8, random_state=seed) for seed in range(7)]
        times = [1e3 * best_time(partial(model.fit, X), 2) for model in models]
        worst = min(metrics.adjusted_rand(model.labels_, truth) for model in models)
        figures = (np.median(times), min(times), max(times))
        return [kind.__name__, *(f"{figure:.0f}" for figure in figures), f"{worst:.3f}"]

    kinds = (cluster.FuzzyCMeans, KMeans, cluster.MiniBatchFuzzyCMeans, MiniBatchKMeans)
    header = ["whole fit, 500,000 × 30, 7 seeds", "median ms", "fastest", "slowest", "worst ARI"]
    print_table(header, map(row, kinds))


def medoids(_: Tables) -> None:
    def rows() -> Iterator[list[str]]:
        for features, c in ((2, 3), (30, 8)):
            X, _ = datasets.make_blobs(8000, features, centers=c, cluster_std=2, random_state=2)
            table = pairwise_distances(X)
            run = partial(kmedoids.fasterpam, table, c, random_state=0)
            theirs, loss = best_time(run, 2), run().loss
            for metric, given in (("euclidean", X), ("precomputed", table)):
                model = cluster.FuzzyCMedoids(c, metric=metric)
                ours = best_time(partial(model.fit, given), 3)
                excess = table[:, model.medoid_indices_].min(axis=1).sum() / loss - 1
                name = f"{features} features, c = {c}, {metric}"
                yield [*in_ms(name, "FasterPAM, given its matrix", ours, theirs), f"{excess:+.2%}"]

    print_table(["FuzzyCMedoids, 8,000 samples", "ms", "peer", "ms", "ratio", "PAM's loss"], rows())


def variants(_: Tables) -> None:
    X, _ = datasets.make_blobs(200_000, 10, centers=6, cluster_std=3, random_state=3)
    start, covariance = X[:6] + 0.1, np.cov(X.T)
    fcm = partial(cluster.FuzzyCMeans, 6, init=start)
    cases = {
        "cosine": (fcm(metric="cosine"), plain.cosine),
        "Mahalanobis": (
            fcm(metric="mahalanobis"),
            partial(plain.mahalanobis, covariance=covariance),
        ),
        "Manhattan": (fcm(metric="manhattan"), plain.manhattan),
        "PFCM, with its FCM run": (
            cluster.PossibilisticFuzzyCMeans(6, init=start),
            plain.possibilistic,
        ),
        "noise": (cluster.NoiseFuzzyCMeans(6, init=start), partial(plain.noise, distance=15)),
        "intuitionistic": (cluster.IntuitionisticFuzzyCMeans(6, init=start), plain.intuitionistic),
        "Gustafson–Kessel": (cluster.GustafsonKessel(6, init=start), plain.gustafson_kessel),
    }

    def rows() -> Iterator[list[str]]:
        for name, (estimator, statement) in cases.items():
            ours = per_iteration(partial(iterate, estimator, X), 2, 42, 2)
            yield in_ms(name, "NumPy", ours, per_iteration(partial(statement, X, start), 1, 4, 2))
        few = X[:10_000]
        model = cluster.KernelFuzzyCMeans(6, gamma=0.002, spectral=False, init=start)
        first = plain.memberships(plain.squared(few, start))
        ours = best_time(partial(iterate, model, few, 30), 2)
        theirs = best_time(
            lambda: plain.kernel_memberships(rbf_kernel(few, gamma=0.002), first, 30), 1
        )
        yield in_ms("kernel: 30 iterations and set-up, 10,000 rows", "NumPy", ours, theirs)

    print_table(["per iteration, 200,000 × 10, c = 6", "ms", "peer", "ms", "ratio"], rows())


PARTS = {
    part.__name__: part
    for part in (reference, peers, fuzziness, deep, iterations, fits, medoids, variants)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds tables/seeds_dataset.txt (UCI Seeds)")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    warnings.simplefilter("ignore", cluster.CollapseWarning)
    tables = labelled_tables(arguments.data)
    for name in arguments.parts or PARTS:
        PARTS[name](tables)


if __name__ == "__main__":
    main()
