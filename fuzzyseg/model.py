"""A fit that can be stored, and applied to other images."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.features import Features
from fuzzyseg.methods.problem import Problem
from fuzzyseg.settings import Settings

FORMAT, VERSION = "fuzzyseg-model", 1
_MAX_BYTES = 64 << 20
# The settings that decide how centres become memberships. The rest only steer a fit.
_STORED = ("method", "m", "alpha", "radius", "bias", "features", "position", "deep_model")


@dataclass(frozen=True, eq=False)
class Model:
    """Centres with everything needed to use them: pass it, or its path, as `segment(model=)`.

    Attributes
    ----------
    feature_centers
        (centres, features), in the units of `features`. A painted class may have several.
    options, steps
        The method's settings, and what it resolved.
    bounds
        (2, channels): the lowest and highest usual values of the images that it was fitted on.
    normalize
        Whether each image's gain is evened out first.
    class_means
        (c, channels): the classes' mean pixels, where the centres are not pixel values.
    """

    feature_centers: Array
    features: Features
    options: dict[str, Any]
    steps: dict[str, Any]
    bounds: Array
    normalize: bool = False
    class_means: Array | None = None

    @classmethod
    def of(cls, problem: Problem, centres: Array, bounds: Array) -> Model:
        """Return the model of a problem that was fitted with these centres."""
        task, means = problem.task, problem.class_means
        options = {name: getattr(task.settings, name) for name in _STORED}
        return cls(centres, task.features, options, problem.steps, bounds, class_means=means)

    @property
    def n_classes(self) -> int:
        return len(self.feature_centers if self.class_means is None else self.class_means)

    @property
    def centers(self) -> Array:
        """(c, channels), in the units of the images, after normalisation if there is any."""
        if self.class_means is not None:
            return self.class_means
        return self.features.to_input(self.feature_centers)

    def settings(self, base: Settings) -> Settings:
        """Return `base` with the options that this model fixes."""
        return replace(base, n_classes=self.n_classes, **self.options)

    def to_json(self) -> str:
        """Return the text of the model file."""
        content = {
            "format": FORMAT,
            "version": VERSION,
            "options": self.options,
            "features": asdict(self.features),
            "feature_centers": self.feature_centers.tolist(),
            "steps": self.steps,
            "bounds": self.bounds.tolist(),
            "normalize": self.normalize,
            "class_means": None if self.class_means is None else self.class_means.tolist(),
        }
        return json.dumps(content, indent=1, allow_nan=False) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON."""
        from fuzzyseg.output.atomic import atomic_write

        with atomic_write(Path(path)) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Model:
        """Read a model file of this or any earlier release."""
        path = Path(path)
        try:
            if path.stat().st_size > _MAX_BYTES:
                raise ValueError(f"it is larger than {_MAX_BYTES >> 20} MB")
            content = json.loads(path.read_bytes())
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise ValueError("it was not written by --save-model or Model.save")
            if content["version"] > VERSION:
                raise ValueError(f"its format {content['version']} needs a newer fuzzyseg")
            return cls._from_content(content)
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path.name} is not a usable model: {cause}") from error

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> Model:
        means = content["class_means"]
        model = cls(
            np.array(content["feature_centers"], float),
            Features(**content["features"]),
            dict(content["options"]),
            dict(content["steps"]),
            np.array(content["bounds"], float),
            bool(content["normalize"]),
            None if means is None else np.array(means, float, ndmin=2),
        )
        if model.settings(Settings()).is_embedded != (model.features.embedding is not None):
            raise ValueError("its options do not match its features")
        classes = range(1, model.n_classes + 1)
        owners = model.steps.get("owners", classes)
        if max(owners) != model.n_classes or any(type(k) is not int or k < 1 for k in owners):
            raise ValueError("its centres do not match its classes")
        shape = (len(owners), model.features.width)
        if model.feature_centers.shape != shape or not np.isfinite(model.centers).all():
            raise ValueError("its centres do not match its features")
        if model.bounds.shape != (2, model.centers.shape[1]):
            raise ValueError("its bounds do not match its channels")
        return model
