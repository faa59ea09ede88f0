"""The strip under a preview: classes, colour scales and a scale bar."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.image.container import Image
from fuzzyseg.output.bundle import Record
from fuzzyseg.output.canvas import Canvas, Inks, lettering, shorten
from fuzzyseg.output.panels import most_uncertain
from fuzzyseg.output.text import unit_symbol

# Lengths in pixels.
_LINE, _TEXT, _BOX = 38, 21, 20
_WORD_GAP, _ITEM_GAP, _RAMP, _LONGEST_NAME, _LONGEST_BAR = 8, 30, 150, 300, 150
_MOST_LISTED = 64


def draw_legend(
    image: Image, classes: Sequence[Record], inks: Inks, width: int, heatmaps: bool, zoom: float
) -> Array:
    """Return the legend in palette indices, on as many centred lines as `width` needs."""

    def words(text: str) -> Array:
        return inks.gray.take(lettering(text, _TEXT))

    def ramp(title: str, table: Array, top: float) -> list[Array]:
        bar = np.tile(table[np.linspace(0, 255, _RAMP).astype(int)], (_BOX, 1))
        return [words(f"{title}:  0"), bar, words(f"{top:.2g}")]

    keys = [
        [
            np.full((_BOX, _BOX), inks.swatch[one["label"]]),
            words(shorten(one["name"], _TEXT, _LONGEST_NAME)),
            words(f"({one['fraction']:.1%})"),
        ]
        for one in classes[:_MOST_LISTED]
    ]
    if len(classes) > _MOST_LISTED:
        keys.append([words(f"and {len(classes) - _MOST_LISTED} more")])
    scales = [ramp("1 - top membership", inks.uncertainty, most_uncertain(len(classes)))]
    if heatmaps:
        scales.append(ramp("Membership", inks.membership, 1))
    if image.spacing and image.unit:
        length = _round_down(_LONGEST_BAR / zoom)
        bar = np.full((5, round(length * zoom)), inks.gray[0])
        scales.append([bar, words(f"{length:g} {unit_symbol(image.unit)}")])

    lines = _wrap(keys + scales, width)
    if len(lines) > 1:
        lines = _wrap(keys, width) + _wrap(scales, width)
    canvas = Canvas(len(lines) * _LINE, width, inks)
    for number, line in enumerate(lines):
        left = max((width - _length(line)) // 2, 0)
        for item in line:
            for part in item:
                canvas.paste(part, number * _LINE + (_LINE - len(part)) // 2, left)
                left += part.shape[1] + _WORD_GAP
            left += _ITEM_GAP
    return canvas.indices


def _wrap(items: list[list[Array]], width: int) -> list[list[list[Array]]]:
    lines = [items[:1]]
    for item in items[1:]:
        if _length([*lines[-1], item]) > width:
            lines.append([])
        lines[-1].append(item)
    return lines


def _length(line: list[list[Array]]) -> int:
    parts = sum(part.shape[1] + _WORD_GAP for item in line for part in item)
    return parts - _WORD_GAP + _ITEM_GAP * (len(line) - 1)


def _round_down(length: float) -> float:
    """Return the largest of 1, 2 and 5 times a power of ten that is at most `length`."""
    power = 10.0 ** math.floor(math.log10(length))
    return power * max((step for step in (2, 5) if step * power <= length), default=1)
