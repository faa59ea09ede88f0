import numpy as np

from fuzzyseg import segment
from scenes import paint, three_regions


def test_one_stain_in_an_rgb_picture_gives_the_labels_of_the_stain_alone():
    stain = paint(three_regions(), noise=25).clip(0, 255).astype(np.uint8)
    picture = np.dstack([0 * stain, 0 * stain, stain])
    result = segment(picture, 3, method="fcm")
    assert result.choices["features"] == "noise"
    assert np.array_equal(result.labels, segment(stain, 3, method="fcm").labels)
    assert segment(np.dstack([stain, 0 * stain, stain]), 3).choices["features"] == "lab"
