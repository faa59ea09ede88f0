"""The post-processing options, importable without NumPy or Numba."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real

from fuzzyseg.errors import InputError

MIN_MEMBERSHIP = 0.6
NECK = 0.9


@dataclass(frozen=True)
class Steps:
    """What `apply` does, in the order of the fields. The default does nothing.

    Attributes
    ----------
    smooth
        Radius of the edge-aware smoothing, in pixels along the finest axis; 0 for none.
    min_size
        Regions and objects with fewer pixels than this are removed. At 0, only specks are left
        out of the objects; 1 keeps those too.
    fill_holes, max_hole_size
        The class whose holes are filled, and the most pixels that a hole may have.
    uncertainty, min_membership
        Whether to make the entropy and margin maps, and to flag the pixels whose top membership
        is under `min_membership`.
    objects, neck
        The class that is split into objects and measured, and how readily it is split.
    """

    smooth: int = 0
    min_size: int = 0
    fill_holes: int | None = None
    max_hole_size: int | None = None
    uncertainty: bool = False
    min_membership: float = MIN_MEMBERSHIP
    objects: int | None = None
    neck: float = NECK

    def __post_init__(self) -> None:
        check_count("smooth", self.smooth, 0)
        check_count("min_size", self.min_size, 0)
        for name in ("fill_holes", "max_hole_size", "objects"):
            if (value := getattr(self, name)) is not None:
                check_count(name, value, 1)
        check_share("min_membership", self.min_membership)
        check_share("neck", self.neck)
        for name, step, is_idle in (
            ("max_hole_size", "fill_holes", self.max_hole_size and not self.fill_holes),
            ("neck", "objects", self.neck != NECK and not self.objects),
            (
                "min_membership",
                "uncertainty",
                self.min_membership != MIN_MEMBERSHIP and not self.uncertainty,
            ),
        ):
            if is_idle:
                raise InputError(f"{name} has no effect without {step}; give both or neither")

    def check_classes(self, n_classes: int) -> None:
        """Refuse steps that name a class beyond `n_classes`."""
        for name in ("fill_holes", "objects"):
            if (label := getattr(self, name)) is not None:
                check_class(name, label, n_classes)


def check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}; give a whole number of at least {least}")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is {value!r}; give a number from 0 to 1")


def check_class(name: str, label: int, n_classes: int) -> None:
    check_count(name, label, 1)
    if label > n_classes:
        raise InputError(f"{name} names class {label}; give a class from 1 to {n_classes}")
