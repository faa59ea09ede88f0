"""The colour of each class, the same in every picture, table and viewer."""

from __future__ import annotations

import colorsys

import numpy as np

from fuzzyseg.arrays import Array

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_FIRST = ("0072b2", "e69f00", "009e73", "cc79a7", "f0e442", "56b4e9", "d55e00")
_GOLDEN_TURN = 0.381966


def class_colours(n_classes: int) -> Array:
    """Return uint8 RGB rows for labels 0 to `n_classes`. Label 0, excluded, is black."""
    rows = [(0, 0, 0), *(tuple(bytes.fromhex(code)) for code in _FIRST[:n_classes])]
    for k in range(n_classes - len(_FIRST)):
        hue = (0.75 + k * _GOLDEN_TURN) % 1
        rgb = colorsys.hls_to_rgb(hue, (0.5, 0.75, 0.32)[k % 3], 0.65)
        rows.append(tuple(round(255 * part) for part in rgb))
    return np.array(rows, np.uint8)


def hex_colours(n_classes: int) -> list[str]:
    """Return "#rrggbb" for classes 1 to `n_classes`."""
    return [f"#{row.tobytes().hex()}" for row in class_colours(n_classes)[1:]]
