"""Other tools' segmentations of a case, with labels from 1 and from dark to bright."""

from __future__ import annotations

import numpy as np

from benchmarks.labelled import Case
from fuzzyseg.arrays import Array


def _gray(case: Case) -> Array:
    from skimage.color import rgb2gray

    return (rgb2gray(case.image) if case.is_colour else case.image).astype(np.float32)


def _mask(case: Case) -> Array:
    return np.ones(case.image.shape[:2], bool) if case.mask is None else case.mask


def _by_brightness(case: Case, classes: Array) -> Array:
    """Turn any class numbers of the pixels in the mask into a label image."""
    mask = _mask(case)
    _, classes = np.unique(classes, return_inverse=True)
    means = np.bincount(classes, _gray(case)[mask]) / np.bincount(classes)
    labels = np.zeros(mask.shape, np.uint8)
    labels[mask] = means.argsort().argsort()[classes] + 1
    return labels


def atropos(case: Case, n4: bool = False) -> Array:
    import ants

    gray, inside = _gray(case), _mask(case)
    if n4 and gray[inside].min() <= 0:  # N4 takes logarithms.
        gray = gray - gray.min() + 0.01 * np.ptp(gray)
    image = ants.from_numpy(gray, spacing=case.spacing)
    mask = ants.from_numpy(inside.astype(np.float32), spacing=case.spacing)
    if n4:
        image = ants.n4_bias_field_correction(image, mask)
    window = "x".join("1" * gray.ndim)
    found = ants.atropos(image, mask, i=f"kmeans[{case.n_classes}]", m=f"[0.2,{window}]", c="[5,0]")
    return _by_brightness(case, found["segmentation"].numpy()[inside])


def n4_atropos(case: Case) -> Array:
    return atropos(case, n4=True)


def dipy_hmrf(case: Case) -> Array:
    from dipy.segment.tissue import TissueClassifierHMRF

    mask = _mask(case)
    box = tuple(slice(index.min(), index.max() + 1) for index in np.nonzero(mask))
    volume = np.atleast_3d((_gray(case) * mask)[box]).astype(np.float64)
    # DIPY adds one class, for the background of a masked scan.
    count = case.n_classes - (case.mask is None)
    _, classes, _ = TissueClassifierHMRF(verbose=False).classify(volume, count, 0.1, max_iter=10)
    classes = classes.reshape(mask[box].shape)[mask[box]]
    return _by_brightness(case, classes if case.mask is None else np.maximum(classes, 1))


def multi_otsu(case: Case) -> Array:
    from skimage.filters import threshold_multiotsu

    values = _gray(case)[_mask(case)]
    return _by_brightness(case, np.digitize(values, threshold_multiotsu(values, case.n_classes)))


def kmeans(case: Case) -> Array:
    from skimage.color import rgb2lab
    from sklearn.cluster import KMeans

    features = rgb2lab(case.image) if case.is_colour else _gray(case)[..., None]
    model = KMeans(case.n_classes, random_state=0)
    return _by_brightness(case, model.fit_predict(features[_mask(case)]))


PEERS = {
    "Atropos": atropos,
    "N4 + Atropos": n4_atropos,
    "DIPY HMRF": dipy_hmrf,
    "multi-Otsu": multi_otsu,
    "k-means": kmeans,
}
