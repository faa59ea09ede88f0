"""Units of length, as files spell them."""

from __future__ import annotations

from collections.abc import Sequence

MILLIMETRES = {"pm": 1e-9, "Å": 1e-7, "nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}
MILLIMETRES["inch"] = 25.4
_SPELLINGS = {
    "Å": ("å", "\\u00c5", "angstrom"),
    "nm": ("nanometer", "nanometre"),
    "um": ("µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "inch": ("in", "inches"),
}
_UNITS = {unit: unit for unit in MILLIMETRES} | {
    spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings
}


def unit_named(spelling: object) -> str | None:
    """Return our name for a unit of length, or None if `spelling` is not one."""
    name = str(spelling).strip().lower()
    return _UNITS.get(name) or _UNITS.get(name.removesuffix("s") if len(name) > 3 else name)


def in_one_unit(
    steps: Sequence[float | None], spellings: Sequence[object]
) -> tuple[tuple[float, ...] | None, str | None]:
    """Return a spacing in the unit of its last step, or Nones if any part is unknown."""
    units = [unit_named(spelling) for spelling in spellings]
    spacing = []
    for step, unit in zip(steps, units, strict=True):
        if not (unit and units[-1] and step and 0 < abs(step) < float("inf")):
            return None, None
        spacing.append(abs(float(step)) * (MILLIMETRES[unit] / MILLIMETRES[units[-1]]))
    return tuple(spacing), units[-1]
