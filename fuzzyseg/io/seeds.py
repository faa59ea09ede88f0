"""Read painted strokes onto an image's grid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.image.strokes import MAX_COLOURS, number_paints
from fuzzyseg.io.base import origin_of
from fuzzyseg.io.formats import format_of
from fuzzyseg.io.grids import onto_grid
from fuzzyseg.io.masks import read_labels
from fuzzyseg.io.reading import PathLike, one_source


class Strokes(NamedTuple):
    """Labels for `segment(seeds=)`, and the "#rrggbb" of classes 1, 2, ... if they were colours."""

    labels: Array
    colours: tuple[str, ...] = ()


def read_seeds(path: PathLike, like: Image) -> Strokes:
    """Read strokes: label numbers, or colours on a transparent or plain layer.

    Numbers are kept. Colours are numbered from dark to bright.
    """
    source = one_source(path, stack=True)
    if format_of(source.files[0]).name == "JPEG":
        raise InputError(f"{source.path} is a JPEG, which smears strokes; save them as PNG")
    layer = source.read(as_stored=True)
    if not _is_paint(layer):
        strokes = Strokes(read_labels(path, like))
    else:
        rgb = layer.data if layer.is_colour else np.repeat(layer.data[..., None], 3, axis=-1)
        labels, colours = number_paints(rgb, layer.mask, str(source.path))
        names = tuple(f"#{colour.tobytes().hex()}" for colour in colours)
        strokes = Strokes(onto_grid(labels, layer, like), names)
    if not strokes.labels.any():
        raise InputError(f"{source.path} holds no strokes; paint at least one for each class")
    return strokes


def _is_paint(layer: Image) -> bool:
    """Whether the values are colours, or grays that were chosen to be seen and not as numbers."""
    if layer.is_colour:
        return True
    is_picture = origin_of(layer).family == "picture" and layer.data.dtype == np.uint8
    shown = layer.data if layer.mask is None else layer.data[layer.mask]
    is_black_on_clear = layer.mask is not None and shown.min(initial=1) == 0
    return bool(is_picture and (is_black_on_clear or shown.max(initial=0) > MAX_COLOURS))
