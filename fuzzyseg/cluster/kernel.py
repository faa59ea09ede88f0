"""Kernel FCM: plain FCM on explicit features of a kernel, so no N² matrix is ever made."""

from __future__ import annotations

from functools import partial
from typing import Any

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.base import CentreClusterer, Count, Fuzziness
from fuzzyseg.cluster.embedding import Nystrom, Spectral, Survey
from fuzzyseg.cluster.space import Space
from fuzzyseg.engine.fit import FitOptions

KERNELS = ("gaussian", "polynomial")
MAX_LANDMARKS = 4096


class KernelFuzzyCMeans(CentreClusterer):
    """FCM in the feature space of a kernel, approximated from `n_landmarks` samples (Nyström).

    `cluster_centers_` are the means weighted by u^m, which may lie outside a curved cluster. The
    rest is as in `FuzzyCMeans`.

    Parameters
    ----------
    kernel, gamma, degree, coef0
        "gaussian" is exp(−γ |x − y|²), and "polynomial" (γ x·y + coef0)^degree.
    spectral
        Normalise the Gaussian kernel by density and keep its c leading directions, so that
        clusters are what hangs together: rings, moons, chains. "auto" then takes the γ at which
        those directions stand out most. Without it, the kernel is used as it is, and "auto" is
        one over the mean squared distance from the data's mean, or for a polynomial from 0.

    Attributes
    ----------
    gamma_
        The γ used.
    """

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        kernel: str = "gaussian",
        gamma: Any = "auto",
        degree: int = 2,
        coef0: float = 1.0,
        spectral: bool = True,
        n_landmarks: int = 256,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.spectral = spectral
        self.n_landmarks = n_landmarks

    def _make_space(self, X: Array, weights: Array | None, options: FitOptions) -> Space:
        count = checks.whole("n_landmarks", self.n_landmarks, options.n_classes, MAX_LANDMARKS)
        gamma = None if checks.is_auto(self.gamma) else checks.number("gamma", self.gamma, above=0)
        survey = partial(Survey.of, X, weights, count, options)
        space: Nystrom | Spectral
        if checks.one_of("kernel", self.kernel, KERNELS) == "polynomial":
            terms = checks.whole("degree", self.degree), checks.number("coef0", self.coef0)
            space = Nystrom.polynomial(survey(), gamma, *terms)
        elif self.spectral:
            space = Spectral.fit(survey(least_each=3), gamma, options.n_classes)
        else:
            space = Nystrom.gaussian(survey(), gamma)
        self.gamma_ = space.gamma
        return space
