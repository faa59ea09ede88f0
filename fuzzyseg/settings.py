"""The options of a segmentation, checked once. Importing this does not load Numba."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

from fuzzyseg.errors import InputError
from fuzzyseg.methods import METHODS

FEATURES = ("auto", "raw", "lab", "standardized", "texture", "deep")
STARTS = ("spread", "k-means++", "random")
DEVICES = ("cpu", "cuda")
MAX_CLASSES = 1024
MAX_RADIUS = 50
MAX_POSITION = 100


@dataclass(frozen=True, eq=False)
class Settings:
    """The options that `fuzzyseg.segment` documents, less the arrays on the image's grid."""

    n_classes: int | Literal["auto"] = 3
    method: str = "auto"
    m: float = 2.0
    alpha: float | Literal["auto"] = "auto"
    radius: int = 1
    features: str = "auto"
    position: float = 0.0
    deep_model: str = "facebook/dinov2-small"
    bias: bool | Literal["auto"] = "auto"
    init: Any = "spread"
    n_init: int = 1
    tol: float = 1e-4
    max_iter: int = 300
    rng: Any = 0
    workers: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        self._check_name("method", tuple(METHODS))
        self._check_name("features", FEATURES)
        self._check_name("device", DEVICES)
        self._check_name("bias", (True, False, "auto"))
        if isinstance(self.init, str):
            self._check_name("init", STARTS)
        self._check_number("n_classes", int, 2, MAX_CLASSES, or_else="auto")
        self._check_number("radius", int, 1, MAX_RADIUS)
        self._check_number("n_init", int, 1)
        self._check_number("max_iter", int, 1)
        self._check_number("workers", int, 1, or_else=None)
        self._check_number("alpha", float, 0, or_else="auto")
        self._check_number("position", float, 0, MAX_POSITION)
        object.__setattr__(self, "deep_model", str(self.deep_model))
        self._check_number("tol", float, 0)
        if not (isinstance(self.m, Real) and 1 + 1e-6 < self.m < math.inf):
            raise InputError(f"m must be a number above 1, not {self.m!r}; the usual value is 2")
        object.__setattr__(self, "m", float(self.m))
        if self.rng is not None and not hasattr(self.rng, "bit_generator"):
            self._check_number("rng", int, 0)

    @property
    def is_embedded(self) -> bool:
        """Whether a pixel's features depend on more than its own value."""
        return self.features in ("texture", "deep") or self.position > 0

    def as_dict(self) -> dict[str, Any]:
        """Return the options as JSON values. A random generator has no seed to give, so is None."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if not isinstance(self.init, str):
            import numpy as np

            values["init"] = np.asarray(self.init, float).tolist()
        return values | {"rng": self.rng if isinstance(self.rng, int) else None}

    def _check_name(self, name: str, allowed: tuple[object, ...]) -> None:
        if (value := getattr(self, name)) not in allowed:
            choices = ", ".join(map(str, allowed))
            raise InputError(f"{name} must be one of {choices}, not {value!r}")

    def _check_number(
        self, name: str, kind: type, low: int, high: float = math.inf, or_else: object = ...
    ) -> None:
        value: Any = getattr(self, name)
        if isinstance(value, str | None) and value == or_else:
            return
        is_number = isinstance(value, Integral if kind is int else Real)
        if not (is_number and math.isfinite(value) and low <= value <= high):
            noun = "a whole number" if kind is int else "a number"
            span = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
            alternative = f" or {or_else!r}" if isinstance(or_else, str) else ""
            raise InputError(f"{name} must be {noun} {span}{alternative}, not {value!r}")
        object.__setattr__(self, name, kind(value))
