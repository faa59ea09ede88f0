"""Neighbourhoods as the equations state them: inside the image and the mask only."""

from itertools import product

import numpy as np
from skimage.morphology import reconstruction


def neighbours(planes, mask, reach, with_self=False):
    """Return the moves, and (k, *shape) planes shifted by each, with NaN for no neighbour."""
    padding = [(0, 0), *((r, r) for r in reach)]
    padded = np.pad(np.where(mask, planes, np.nan), padding, constant_values=np.nan)
    moves = [m for m in product(*(range(-r, r + 1) for r in reach)) if with_self or any(m)]
    corners = np.add(moves, reach)
    return np.array(moves), np.array([padded[:, *map(slice, c, c + mask.shape)] for c in corners])


def open_then_close(planes, mask, reach):
    """Open, then close, by scikit-image's reconstruction."""
    touching = np.ones([1, *(3 if r else 1 for r in reach)])
    for _ in range(2):
        eroded = np.fmin.reduce(neighbours(planes, mask, reach, with_self=True)[1])
        seed, limit = (np.where(mask, values, -1e9) for values in (eroded, planes))
        planes = -reconstruction(seed, limit, footprint=touching)
    return np.where(mask, planes, 0)
