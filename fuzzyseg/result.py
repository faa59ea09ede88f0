"""What `fuzzyseg.segment` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, cast

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import is_dask
from fuzzyseg.engine.threads import use_workers, worker_count
from fuzzyseg.image.container import Image
from fuzzyseg.image.layout import count_codes
from fuzzyseg.image.memberships import top_class
from fuzzyseg.model import Model
from fuzzyseg.settings import Settings


class LazyMaps(Mapping[str, Array]):
    """Arrays by name, each computed on first use with the threads that were allowed at first."""

    def __init__(self, sources: Mapping[str, Array | Callable[[], Array]]) -> None:
        self.sources, self.workers = dict(sources), worker_count()

    def __getitem__(self, name: str) -> Array:
        source = self.sources[name]
        with use_workers(self.workers):
            self.sources[name] = array = source() if callable(source) else source
        return array

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyMaps, (dict(self),)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A segmented image.

    Attributes
    ----------
    labels
        Classes 1 to c from dark to bright, and 0 where excluded.
    centers
        (c, channels), in the input's units.
    converged, objective
        Whether the fit met its tolerance, and its objective at each iteration. A given model is
        applied without iterating.
    image
        A copy of the input, with its axes and spacing settled.
    model
        The fit, to save or to apply to other images.
    choices
        What the options left at "auto" resolved to.
    notes
        Sentences for the user: what was excluded, which classes are empty.
    maps
        Further float maps on the grid that the method made, such as "bias_field".
    """

    labels: Array = field(repr=False)
    centers: Array
    converged: bool
    objective: Array = field(repr=False)
    image: Image = field(repr=False)
    settings: Settings = field(repr=False)
    model: Model = field(repr=False)
    choices: dict[str, Any]
    notes: tuple[str, ...]
    maps: LazyMaps = field(repr=False)
    _soft: LazyMaps = field(repr=False)

    @property
    def memberships(self) -> Array:
        """(c, *labels.shape) float32, summing to 1, or 0 where excluded. Made on first use."""
        return self._soft["memberships"]

    @property
    def n_classes(self) -> int:
        return len(self.centers)

    @property
    def n_iter(self) -> int:
        return len(self.objective)

    @cached_property
    def counts(self) -> Array:
        """The number of pixels in each class."""
        if is_dask(self.labels):
            from fuzzyseg.chunked.assignment import count_labels

            return count_labels(cast(Any, self.labels))[1 : self.n_classes + 1]
        # A table for the whole dtype, since the caller may have edited the labels.
        return count_codes(self.labels, 256**self.labels.itemsize)[1 : self.n_classes + 1]

    def with_memberships(self, memberships: Array) -> Segmentation:
        """Return this result with other memberships, such as smoothed ones, and their labels."""
        memberships = np.asarray(memberships, np.float32)
        soft = LazyMaps({"memberships": memberships})
        return replace(self, labels=top_class(memberships), _soft=soft)

    def save(self, folder: str | PathLike[str] = "fuzzyseg_out", **options: Any) -> Any:
        """Write the files that the command writes; `fuzzyseg.output.save` lists the options."""
        from fuzzyseg.output import save

        return save(self, folder, **options)
