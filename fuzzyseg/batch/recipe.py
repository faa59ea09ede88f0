"""What is done to every input of a run."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzyseg import __version__
from fuzzyseg.errors import InputError
from fuzzyseg.io.limits import MAX_PIXELS
from fuzzyseg.output.bundle import digest_json, digest_of
from fuzzyseg.output.options import Outputs
from fuzzyseg.postprocess.steps import Steps
from fuzzyseg.settings import Settings

if TYPE_CHECKING:
    from fuzzyseg.io.raw import RawLayout
    from fuzzyseg.model import Model


@dataclass(frozen=True, eq=False)
class Recipe:
    """Checked options, small enough to send to a worker with each job.

    `mask` is the rule for inputs that have no mask file. `scratch` is a folder, set only while an
    input is segmented in chunks.
    """

    settings: Settings = field(default_factory=Settings)
    steps: Steps = field(default_factory=Steps)
    outputs: Outputs = field(default_factory=Outputs)
    mask: str | None = "auto"
    spacing: tuple[float, ...] | None = None
    channel_axis: int | str | None = "auto"
    channels: tuple[int | str, ...] | None = None
    max_pixels: int = MAX_PIXELS
    model: Model | Path | None = None
    overwrite: bool = False
    raw: RawLayout | None = None
    scratch: Path | None = None

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Recipe:
        """Sort flat keyword options into their groups."""
        rest = dict(options)

        def group(kind: Any) -> Any:
            return kind(**{f.name: rest.pop(f.name) for f in fields(kind) if f.name in rest})

        groups = group(Settings), group(Steps), group(Outputs)
        if unknown := rest.keys() - {f.name for f in fields(cls)[len(groups) :]}:
            raise InputError(f"there is no option {min(unknown)!r}")
        return cls(*groups, **rest)

    def check_classes(self, n_classes: int | str) -> None:
        """Refuse names and steps that do not fit the number of classes, if that is known."""
        if isinstance(n_classes, int):
            self.outputs.class_names(n_classes)
            self.steps.check_classes(n_classes)

    def segment_options(self) -> dict[str, Any]:
        """Return the keyword arguments that `segment` and `summarize` share."""
        return vars(self.settings) | {"spacing": self.spacing, "channel_axis": self.channel_axis}

    def fit_key(self) -> list[Any]:
        """Return, as JSON values, all that decides the centres."""
        settings = self.settings.as_dict() | {"workers": None}
        reading = [self.mask, _listed(self.spacing), self.channel_axis, _listed(self.channels)]
        return [__version__, settings, reading, *([asdict(self.raw)] if self.raw else [])]

    @cached_property
    def model_digest(self) -> str | None:
        """The SHA-256 of the model's file, written or not."""
        if isinstance(self.model, Path):
            return digest_of(self.model)
        return hashlib.sha256(self.model.to_json().encode()).hexdigest() if self.model else None

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides an input's files."""
        files = [asdict(self.steps), asdict(self.outputs)]
        return digest_json([self.fit_key(), self.model_digest, files])


def _listed(values: Any) -> Any:
    return [str(value) for value in values] if hasattr(values, "__iter__") else values
