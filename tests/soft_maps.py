"""Membership maps for tests."""

import numpy as np


def soft(labels, n_classes=None, top=0.8):
    """Give each pixel `top` in its class and share the rest evenly; label 0 is excluded."""
    labels = np.asarray(labels).astype(int)
    n_classes = n_classes or max(labels.max(), 2)
    own = np.equal.outer(np.arange(1, n_classes + 1), labels)
    return (np.where(own, top, (1 - top) / (n_classes - 1)) * (labels > 0)).astype(np.float32)


def random_maps(shape, n_classes, seed):
    """Return speckled memberships, with a tenth of the pixels excluded."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.linspace(1, 0.3, n_classes), shape) * (rng.random((*shape, 1)) > 0.1)
    return np.moveaxis(shares, -1, 0).astype(np.float32)


def labels_of(memberships):
    return (memberships.argmax(axis=0) + 1) * memberships.any(axis=0)


def assert_valid(memberships, included):
    assert memberships.dtype == np.float32
    assert memberships.min() >= 0
    assert memberships.max() <= 1
    np.testing.assert_allclose(memberships.sum(axis=0), included, atol=1e-5)
