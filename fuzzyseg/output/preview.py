"""The preview: input, classes and uncertainty side by side, over a legend."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.output.bundle import Record
from fuzzyseg.output.canvas import Canvas, Inks, inks_for, shorten
from fuzzyseg.output.legend import draw_legend
from fuzzyseg.output.names import THUMBNAIL_KEY
from fuzzyseg.output.panels import Panels, as_written, cut_panels
from fuzzyseg.output.planes import Plane, choose_planes
from fuzzyseg.output.png import write_png

if TYPE_CHECKING:
    from fuzzyseg.postprocess import Processed

# Lengths in pixels.
_MARGIN, _GAP, _LINE = 20, 12, 34
_TITLE, _SMALL = 24, 18
_SMALLEST, _LARGEST, _SLICE, _NARROWEST = 420, 800, 340, 260
_THUMBNAIL = 80
_EXCLUDED_GRAY = 232
_OUTLINE = 170  # The red of the uncertainty's colour scale.
_MOST_COMPACT_CLASSES, _MOST_HEATMAPS, _MOST_COLUMNS = 6, 18, 7


def write_preview(path: Path, done: Processed, classes: Sequence[Record]) -> None:
    """Draw the figure, given the record's `classes`. Volumes get three slices, and heatmaps."""
    result = done.result
    shown = as_written(result, done.objects)
    planes = choose_planes(shown.image, shown.labels, _LARGEST)
    zoom = _zoom(planes, shown.labels)
    sizes = [(max(round(p.height * zoom), 1), max(round(p.width * zoom), 1)) for p in planes]
    heatmaps = len(planes) > 1 and result.n_classes <= _MOST_HEATMAPS
    cuts = cut_panels(shown, planes, sizes, heatmaps)
    is_plain = not heatmaps and cuts[0].photo is None
    inks = inks_for(result.n_classes, is_plain and result.n_classes <= _MOST_COMPACT_CLASSES)
    titles = ["Input", "Classes", "Uncertainty", *(one["name"] for one in classes if heatmaps)]
    if done.table is not None:
        titles.append(f"Objects: {len(done.table['object']):,}")
    rows = [_paint(panels, inks) for panels in cuts]

    column = max(_NARROWEST, *(width for _, width in sizes))
    is_banner = len(planes) == 1 and sizes[0][1] > 2.5 * sizes[0][0]
    across = 1 if is_banner else len(titles) if len(titles) <= _MOST_COLUMNS else _MOST_COLUMNS - 1
    width = 2 * _MARGIN + across * (column + _GAP) - _GAP
    heights = [
        size[0] + (_LINE if plane.caption else _GAP)
        for plane, size in zip(planes, sizes, strict=True)
    ]
    block = _LINE + 4 + sum(heights)
    bottom = _MARGIN // 2 + math.ceil(len(titles) / across) * block
    legend = draw_legend(result.image, classes, inks, width - 2 * _MARGIN, heatmaps, zoom)
    canvas = Canvas(bottom + len(legend) + _MARGIN // 2, width, inks)
    canvas.paste(legend, bottom, _MARGIN)

    for number, title in enumerate(titles):
        top = _MARGIN // 2 + number // across * block
        middle = _MARGIN + number % across * (column + _GAP) + column // 2
        canvas.write(shorten(title, _TITLE, column), _TITLE, top, middle, 0.5)
        top += _LINE + 4
        for plane, size, row, height in zip(planes, sizes, rows, heights, strict=True):
            canvas.paste(row[number], top, middle - size[1] // 2)
            if number == 0 and plane.caption:
                _annotate(canvas, plane, top, middle, size)
            top += height
    write_png(path, *canvas.picture(), {THUMBNAIL_KEY: _thumbnail(rows[0][:2], inks)})


def _zoom(planes: list[Plane], labels: Array) -> float:
    """Return the preview's pixels per unit of length."""
    longest = max(max(plane.height, plane.width) for plane in planes)
    if len(planes) > 1:
        return _SLICE / longest
    pixels = max(labels[planes[0].index].shape)
    # A whole multiple keeps the pixels of a small image equal in size.
    return min(pixels * math.ceil(_SMALLEST / pixels), _LARGEST) / longest


def _paint(panels: Panels, inks: Inks) -> list[Array]:
    """Return one row of the figure, in the order of its titles."""
    cells = panels.labels.astype(np.uint32) << 8 | panels.gray
    painted = [
        _look_up(inks.gray, panels.gray) if panels.photo is None else panels.photo,
        inks.overlay.take(cells),
        _look_up(inks.uncertainty, panels.uncertainty),
        *(_look_up(inks.membership, membership) for membership in panels.memberships),
    ]
    if not panels.labels.all():
        for heatmap in painted[2:]:
            np.copyto(heatmap, inks.gray[_EXCLUDED_GRAY], where=panels.labels == 0)
    if panels.objects is not None:
        outlines = _outlines(panels.objects)
        painted.append(np.where(outlines, inks.uncertainty[_OUTLINE], inks.gray.take(panels.gray)))
    return painted


def _outlines(objects: Array) -> Array:
    """Return the pixels of each object that lie next to anything else."""
    numbers, cross = objects.astype(np.float64), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return np.asarray((cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, cross) > 0) & (objects > 0))


def _look_up(table: Array, values: Array) -> Array:
    return cv2.LUT(values, table) if table.dtype == np.uint8 else table.take(values)


def _annotate(canvas: Canvas, plane: Plane, top: int, middle: int, size: tuple[int, int]) -> None:
    """Say under an input panel where it was cut, and mark the patient's sides on it."""
    height, width = size
    canvas.write(plane.caption, _SMALL, top + height + 2, middle, 0.5)
    if plane.sides and min(size) > 2 * _LINE:
        canvas.mark(plane.sides[0], _SMALL, top + 2, middle - _SMALL // 3)
        canvas.mark(plane.sides[1], _SMALL, top + (height - _SMALL) // 2, middle - width // 2 + 4)


def _thumbnail(panels: list[Array], inks: Inks) -> str:
    """Return the input and the overlay as a small JPEG in base64, for a folder's report."""
    height, width = panels[0].shape[:2]
    step = max(max(height, width) // (2 * _THUMBNAIL), 1)
    cuts = [panel[::step, ::step] for panel in panels]
    rgb = np.hstack([cut if cut.ndim == 3 else inks.colours.take(cut, axis=0) for cut in cuts])
    scale = _THUMBNAIL / max(height, width)
    size = (2 * max(round(width * scale), 1), max(round(height * scale), 1))
    small = cv2.cvtColor(cv2.resize(rgb, size), cv2.COLOR_RGB2BGR)
    return base64.b64encode(
        cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].data
    ).decode()
