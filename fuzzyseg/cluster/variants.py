"""The relatives of FCM that have centres. They share `FuzzyCMeans`'s parameters and attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.base import CentreClusterer, Count, Fuzziness
from fuzzyseg.cluster.space import Linear
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows
from fuzzyseg.engine.variants.base import split
from fuzzyseg.engine.variants.elliptic import Elliptic
from fuzzyseg.engine.variants.intuitionistic import Intuitionistic
from fuzzyseg.engine.variants.robust import Noise, Possibilistic


class PossibilisticFuzzyCMeans(CentreClusterer):
    """PFCM (Pal et al. 2005): centres follow a u^m + b t^η. `a=0, b=1` is PCM.

    The typicality t = 1 / (1 + (b d / g_k)^(1/(η−1))) says how near a sample is to one cluster,
    whatever the others. A higher b narrows it, so that close clusters stay apart. Memberships still
    sum to 1.

    Attributes
    ----------
    typicalities_
        (n, c), of the fitted samples.
    widths_
        The g_k: each cluster's mean squared distance in an FCM fit that leaves out far outliers.
    """

    _CURE = (
        "typicalities draw overlapping clusters together: raise a or b, lower m, or ask for fewer"
    )
    _variant: Possibilistic

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        a: float = 1.0,
        b: float = 5.0,
        eta: float = 2.0,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.a = a
        self.b = b
        self.eta = eta

    def predict_typicality(self, X: Any) -> Array:
        """Return the typicalities, (n, c) float32."""
        rows = self._rows(X)
        return self._variant.typicalities(rows, self._classes).T

    def _make_variant(self) -> Possibilistic:
        return Possibilistic(
            checks.number("a", self.a),
            checks.number("b", self.b, above=0),
            checks.number("eta", self.eta, above=1 + 1e-6),
        )

    def _describe(self, X: Array, weights: Array | None, rows: Rows) -> None:
        super()._describe(X, weights, rows)
        self.typicalities_ = self._variant.typicalities(rows, self._classes).T
        self.widths_ = self._classes[:, -1] * self._space.unit**2


class NoiseFuzzyCMeans(CentreClusterer):
    """Davé's (1991) noise clustering: one more cluster lies at `noise_distance` from everything.

    A sample farther than that from every centre is an outlier, and is labelled −1. Memberships
    are among the real clusters, and sum to 1. "auto" is the median distance to the centre in the
    widest cluster, plus six times the median deviation from it.

    Attributes
    ----------
    outlier_scores_
        (n,): the fitted samples' membership of the noise cluster, from 0 to 1.
    noise_distance_
        The distance used.
    """

    _variant: Noise

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        noise_distance: Any = "auto",
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.noise_distance = noise_distance

    def outlier_score(self, X: Any) -> Array:
        """Return each sample's membership of the noise cluster."""
        rows = self._rows(X)
        return self._variant.outliers(rows, self._classes, self.m_)[0]

    def _make_variant(self) -> Noise:
        if checks.is_auto(self.noise_distance):
            return Noise()
        return Noise(
            checks.number("noise_distance", self.noise_distance, above=0) / self._space.unit
        )

    def _labels(self, rows: Rows) -> Array:
        labels = super()._labels(rows)
        labels[self._variant.outliers(rows, self._classes, self.m_)[1]] = -1
        return labels

    def _describe(self, X: Array, weights: Array | None, rows: Rows) -> None:
        super()._describe(X, weights, rows)
        self.outlier_scores_ = self._variant.outliers(rows, self._classes, self.m_)[0]
        self.noise_distance_ = float(np.sqrt(self._classes[0, -1]) * self._space.unit)


class IntuitionisticFuzzyCMeans(CentreClusterer):
    """Chaira's (2011) FCM: centres follow (u + π)^m, where π = 1 − u − (1 − u^α)^(1/α).

    The hesitation π gives doubtful samples more say. `alpha` is from 0 to 1, where 1 is FCM.
    """

    _variant: Intuitionistic

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        alpha: float = 0.85,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.alpha = alpha

    def predict_hesitation(self, X: Any) -> Array:
        """Return π, (n, c) float32."""
        memberships = self.predict_proba(X)
        return self._variant.hesitation(memberships)

    def _make_variant(self) -> Intuitionistic:
        return Intuitionistic(checks.number("alpha", self.alpha, above=0, most=1))


class GustafsonKessel(CentreClusterer):
    """Gustafson and Kessel's (1979) FCM, in which each cluster is an ellipsoid of its own shape.

    `shrinkage`, from 0 to 1, blends each covariance of the z-scored features with a sphere, which
    keeps a flat cluster finite.

    Attributes
    ----------
    covariances_
        (c, p, p): the fuzzy covariances, in the units of `X`.
    """

    _space: Linear

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        shrinkage: float = 1e-5,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.shrinkage = shrinkage

    def _make_space(self, X: Array, weights: Array | None, options: FitOptions) -> Linear:
        return Linear.standardized(X, weights)

    def _make_variant(self) -> Elliptic:
        return Elliptic(checks.number("shrinkage", self.shrinkage, above=1e-12, most=1))

    def _describe(self, X: Array, weights: Array | None, rows: Rows) -> None:
        super()._describe(X, weights, rows)
        scale = self._space.scale
        shapes = split(rows, self._classes)[1].reshape(-1, len(scale), len(scale))
        self.covariances_ = shapes / np.outer(scale, scale)
