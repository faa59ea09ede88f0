import numpy as np
import pytest
from skimage.measure import regionprops_table

from fuzzyseg.postprocess import measure_objects


@pytest.mark.parametrize(("spacing", "size"), [((0.5, 2.5), "area_um2"), ((3, 1, 2), "volume_um3")])
def test_the_table_agrees_with_regionprops(spacing, size):
    rng, shape = np.random.default_rng(0), (7, 8, 9)[: len(spacing)]
    objects = np.pad(rng.choice([0, 1, 2, 700], np.subtract(shape, 2)), 1)
    objects.flat[0] = 2
    image = rng.integers(0, 60000, (*shape, 2), np.uint16)
    table = measure_objects(objects, image, spacing=spacing, unit="um")
    names = ("mean", "std", "min", "max")
    wanted = ("label", "area", "centroid", *(f"intensity_{name}" for name in names))
    expected = regionprops_table(objects, image, wanted)
    assert table["object"].tolist() == [1, 2, 700]
    assert table["on_border"].tolist() == [False, True, False]
    np.testing.assert_allclose(table[size], expected["area"] * np.prod(spacing))
    np.testing.assert_allclose(table["sum_2"], expected["area"] * expected["intensity_mean-1"])
    for axis in range(len(shape)):
        np.testing.assert_allclose(table[f"centroid_{axis}"], expected[f"centroid-{axis}"])
    for name in names:
        for j in range(2):
            np.testing.assert_allclose(table[f"{name}_{j + 1}"], expected[f"intensity_{name}-{j}"])


def test_no_objects_give_the_columns_without_rows():
    table = measure_objects(np.zeros((4, 5), int), np.ones((4, 5)))
    assert {"object", "pixels", "mean_1"} <= set(table)
    assert {len(column) for column in table.values()} == {0}
