"""Deep FCM for tables: an autoencoder trained jointly with the FCM objective."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.cluster import checks
from fuzzyseg.cluster.base import CentreClusterer, Count, Fuzziness, check_variety
from fuzzyseg.cluster.space import Linear, Space
from fuzzyseg.engine.fit import FitOptions
from fuzzyseg.engine.rows import Rows, none
from fuzzyseg.engine.solver import Solution
from fuzzyseg.engine.variants.base import Variant
from fuzzyseg.image.deep import import_extra, torch_threads

_TRAINING_ROWS, _BATCH = 8192, 256
_LEARNING_RATE, _INPUT_NOISE = 3e-3, 0.3
_STEPS_PER_UPDATE = 50
# The weight of keeping neighbours' codes together, and the squared gap that counts as together.
_KINSHIP, _CLOSE = 0.3, 0.02
# The first centres are found at this fuzziness, at which they cannot fall onto each other.
_CRISP = 1.2


class DeepFuzzyCMeans(CentreClusterer):
    """FCM on the codes of an autoencoder that learns to make the clusters compact.

    Each sample's code z must rebuild a near neighbour, and lie nearer to that neighbour's code
    than to others. In the second half of the steps, `strength` · Σ u^m |z − v|² / Σ u^m joins the
    loss. Codes have a total variance of 1, so shrinking them gains nothing. Fitting needs the
    `deep` extra, and predicting does not. `cluster_centers_` are the samples' means weighted by
    u^m, and the rest is as in `FuzzyCMeans`.

    Parameters
    ----------
    n_components, n_hidden
        The length of the code, and the width of the two hidden layers on each side of it.
    n_neighbors
        How many nearest samples may be the one to rebuild. With 0 it is the sample itself.
    strength, n_steps
        The weight of the FCM term, and the number of batches to train on.
    """

    def __init__(
        self,
        n_clusters: Count = 3,
        *,
        m: Fuzziness = 2.0,
        n_components: int = 8,
        n_hidden: int = 128,
        n_neighbors: int = 10,
        strength: float = 1.0,
        n_steps: int = 800,
        tol: float = 1e-4,
        max_iter: int = 300,
        init: Any = "spread",
        n_init: int = 1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_clusters, m, tol, max_iter, init, n_init, random_state)
        self.n_components = n_components
        self.n_hidden = n_hidden
        self.n_neighbors = n_neighbors
        self.strength = strength
        self.n_steps = n_steps

    def encode(self, X: Any) -> Array:
        """Return the codes that are clustered, (n, n_components)."""
        return self._rows(X).values.T

    def _make_space(self, X: Array, weights: Array | None, options: FitOptions) -> Space:
        hidden = checks.whole("n_hidden", self.n_hidden)
        widths = (X.shape[1], hidden, hidden, checks.whole("n_components", self.n_components))
        neighbours = checks.whole("n_neighbors", self.n_neighbors, 0)
        steps = checks.whole("n_steps", self.n_steps, 2)
        strength = checks.number("strength", self.strength)
        rng, scaling = np.random.default_rng(options.rng), Linear.centred(X)
        rows = Rows(scaling.apply(X), none() if weights is None else weights / weights.mean())
        check_variety(rows, options.n_classes)
        rows = rows.sample(_TRAINING_ROWS, rng)
        spread = float(np.sqrt(rows.values.var(axis=1, dtype=np.float64).mean())) or 1.0
        scaling = replace(scaling, scale=scaling.scale / spread)
        rows = replace(rows, values=rows.values / spread)
        # More neighbours than a small cluster has members would tie it to the next one.
        neighbours = min(neighbours, len(rows) // (4 * options.n_classes))
        # One thread is as fast at this size, and gives the same bits on any machine's cores.
        with torch_threads(1):
            training = _Training(rows, widths, neighbours, rng)
            self._start = training.run(steps, strength, options)
        return _Encoder(scaling, training.encoder_layers())

    def _solve(self, rows: Rows, options: FitOptions) -> Solution:
        start = self._start if isinstance(options.init, str) else options.init
        return super()._solve(rows, replace(options, init=start))


@dataclass(frozen=True, eq=False)
class _Encoder(Space):
    """A trained perceptron in NumPy: (weights, bias) per layer, with ReLU between them."""

    scaling: Linear
    layers: list[tuple[Array, Array]]

    def convert(self, X: Array) -> Array:
        values = self.scaling.convert(X)
        for depth, (weights, bias) in enumerate(self.layers):
            values = weights @ (np.maximum(values, 0) if depth else values) + bias[:, None]
        return values


class _Training:
    """The autoencoder and its samples. All chance comes from `rng`, none from PyTorch's state."""

    def __init__(
        self, rows: Rows, widths: tuple[int, ...], neighbours: int, rng: np.random.Generator
    ) -> None:
        from sklearn.neighbors import NearestNeighbors

        self.torch, self.rows, self.rng = import_extra("torch"), rows, rng
        self.samples = self._tensor(rows.values.T)
        search = NearestNeighbors(n_neighbors=neighbours + 1).fit(rows.values.T)
        self.nearest = search.kneighbors(rows.values.T, return_distance=False)
        self.encoder, self.decoder = self._layers(widths), self._layers(widths[::-1])

    def run(self, steps: int, strength: float, options: FitOptions) -> Array:
        """Train, and return the centres among the codes."""
        torch, rng, odds = self.torch, self.rng, self.rows.each_weight()
        parameters = [part for layer in (*self.encoder, *self.decoder) for part in layer]
        optimizer = torch.optim.Adam(parameters, _LEARNING_RATE, fused=True)
        batches = rng.choice(len(odds), (steps, _BATCH), p=odds / odds.sum())
        centres = None
        with torch.enable_grad():
            for step, batch in enumerate(batches, -(steps // 2)):
                if step >= 0 and step % _STEPS_PER_UPDATE == 0:
                    centres, pull = self._cluster(centres, options)
                noise = _INPUT_NOISE * rng.standard_normal((_BATCH, len(self.rows.values)), "f4")
                codes = self._codes(self.samples[batch] + self._tensor(noise))
                wanted = self.nearest[batch, rng.integers(self.nearest.shape[1], size=_BATCH)]
                rebuilt = _forward(self.decoder, codes * codes.shape[1] ** 0.5)
                loss = (rebuilt - self.samples[wanted]).square().mean()
                loss = loss + _KINSHIP * _estrangement(codes, self._codes(self.samples[wanted]))
                if centres is not None:
                    costs = (codes[:, None] - self._tensor(centres)).square().sum(dim=2)
                    loss = loss + strength * (pull[batch] * costs).sum() / pull[batch].sum()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        return self._cluster(centres, options)[0]

    def encoder_layers(self) -> list[tuple[Array, Array]]:
        """Return the encoder, with the centring and scaling of the codes in its last layer."""
        *layers, (weights, bias) = [
            (weights.detach().double().numpy(), bias.detach().double().numpy())
            for weights, bias in self.encoder
        ]
        mean, spread = (
            part.detach().numpy() for part in _moments(_forward(self.encoder, self.samples))
        )
        return [*layers, (weights / spread, (bias - mean) / spread)]

    def _cluster(self, centres: Array | None, options: FitOptions) -> tuple[Array, Any]:
        """Fit FCM to the present codes. Return the centres, and u^m as (n, c)."""
        codes = replace(self.rows, values=self._codes(self.samples).detach().numpy().T)
        if centres is None:
            init = options.init if isinstance(options.init, str) else "spread"
            options = replace(options, m=min(options.m, _CRISP), init=init)
        else:
            options = replace(options, init=centres)
        found = Variant().fit(codes, replace(options, tol=1e-2, max_iter=50)).centres
        return found, self._tensor(codes.memberships(found, options.m).T ** options.m)

    def _codes(self, samples: Any) -> Any:
        codes = _forward(self.encoder, samples)
        mean, spread = _moments(codes)
        return (codes - mean) / spread

    def _layers(self, widths: tuple[int, ...]) -> list[tuple[Any, Any]]:
        def drawn(fan_in: int, *shape: int) -> Any:
            return self._tensor(self.rng.uniform(-1, 1, shape) / fan_in**0.5).requires_grad_()

        return [(drawn(n, out, n), drawn(n, out)) for n, out in pairwise(widths)]

    def _tensor(self, array: Array) -> Any:
        return self.torch.from_numpy(np.array(array, np.float32, order="C"))


def _forward(layers: list[tuple[Any, Any]], values: Any) -> Any:
    for depth, (weights, bias) in enumerate(layers):
        values = bias.addmm(values.relu() if depth else values, weights.T)
    return values


def _estrangement(codes: Any, partners: Any) -> Any:
    """The contrastive loss of picking each code's own partner, under t-SNE's heavy-tailed kernel.

    It opens gaps between groups, which rebuilding alone leaves to chance.
    """
    gaps = (
        codes.square().sum(dim=1)[:, None] + partners.square().sum(dim=1) - 2 * codes @ partners.T
    )
    ties = 1 / (_CLOSE + gaps.clamp(min=0))
    return (ties.sum(dim=1) / ties.diagonal()).log().mean()


def _moments(codes: Any) -> tuple[Any, Any]:
    return codes.mean(dim=0), (codes.var(dim=0, correction=0).sum() + 1e-12).sqrt()
