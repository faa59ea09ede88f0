"""Generated textures of equal brightness and contrast."""

import numpy as np
from scipy import ndimage


def weave(labels, seed=0):
    """Fill labels 1 to 4 with fine noise, blobs, and streaks along the last and the first axis."""
    rng, ndim = np.random.default_rng(seed), labels.ndim
    streak = (0.5,) * (ndim - 1) + (3,)
    image = np.zeros(labels.shape)
    for label, sigma in enumerate((0, 1.5, streak, streak[::-1]), start=1):
        texture = ndimage.gaussian_filter(rng.normal(size=labels.shape), sigma)
        np.copyto(image, 128 + 30 * texture / texture.std(), where=labels == label)
    return image
