"""Generated images whose classes are known."""

import numpy as np
from scipy import ndimage


def three_regions(shape=(48, 64)):
    """Return labels 1 to 3 that change under any flip: a background, a block and a disc."""
    *_, y, x = np.meshgrid(*(np.arange(n) / n for n in shape), indexing="ij")
    labels = np.ones(shape, np.uint8)
    labels[(x > 0.1) & (x < 0.45) & (y > 0.1) & (y < 0.85)] = 2
    labels[np.hypot(x - 0.72, y - 0.35) < 0.22] = 3
    return labels


def paint(labels, means=(40, 120, 210), noise=3.0, seed=0):
    """Give each class its mean, a number or one per channel, and add Gaussian noise."""
    clean = np.asarray(means, float)[labels - 1]
    return clean + np.random.default_rng(seed).normal(0, noise, clean.shape)


def blobs(shares, shape=(192, 192), width=10, seed=0):
    """Return labels from 1 with those shares of the image. Any class may touch any other."""
    rng = np.random.default_rng(seed)
    labels = np.zeros(shape, np.uint8)
    *smaller, largest = np.argsort(shares)
    for k in smaller:
        field, free = ndimage.gaussian_filter(rng.standard_normal(shape), width), labels == 0
        labels[free & (field > np.quantile(field[free], 1 - shares[k] / free.mean()))] = k + 1
    labels[labels == 0] = largest + 1
    return labels


def unequal_classes(n_classes, seed, side=192):
    """Return an image with gaps down to 4 sigma, a class of 2 %, and one pixel of blur."""
    rng = np.random.default_rng(seed)
    extra = (1 - 0.02 * n_classes) * rng.dirichlet([2] * (n_classes - 1))
    labels = blobs(0.02 + rng.permutation([0, *extra]), (side, side), rng.uniform(6, 16), seed)
    means = np.cumsum([20, *rng.permutation([4, *rng.uniform(4, 12, n_classes - 2)])])
    return ndimage.gaussian_filter(paint(labels, means, 0), 1) + rng.standard_normal(labels.shape)


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())
