"""Generated images whose classes are known."""

import numpy as np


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
