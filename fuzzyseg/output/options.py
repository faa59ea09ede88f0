"""Which files a result is saved as. Importable without NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyseg.errors import InputError


@dataclass(frozen=True)
class Outputs:
    """The files beside the labels and the run record, which are always written.

    Attributes
    ----------
    names
        A name for each class, for tables and legends. Also writes colour tables for viewers.
    preview
        The figure of input, classes and uncertainty.
    heatmaps
        For a 2-D image, each class's membership as a colour-mapped PNG.
    memberships
        Each class's membership as floats. None writes them for volumes and time series only.
    masks
        A binary mask of each class.
    maps
        Everything in `result.maps`, such as the bias field.
    source
        The input itself, in the format and on the grid of the labels.
    """

    names: Sequence[str] = ()
    preview: bool = True
    heatmaps: bool = True
    memberships: bool | None = None
    masks: bool = False
    maps: bool = False
    source: bool = False

    def __post_init__(self) -> None:
        given = self.names.split(",") if isinstance(self.names, str) else self.names
        names = tuple(str(name).strip() for name in given)
        if not all(names) or len(set(names)) < len(names):
            raise InputError(f"names is {','.join(names)!r}; give each class a name of its own")
        object.__setattr__(self, "names", names)

    def class_names(self, n_classes: int) -> Sequence[str]:
        """Return the given names, or "class 1", "class 2", ..."""
        if self.names and len(self.names) != n_classes:
            raise InputError(
                f"names lists {len(self.names)} but there are {n_classes} classes; "
                "give one name per class, from dark to bright"
            )
        return self.names or [f"class {label}" for label in range(1, n_classes + 1)]
