import numpy as np
import pytest

from fuzzyseg import InputError, read, segment
from fuzzyseg.io.write import suffix_for, write_map
from scans import numbered


def test_a_volume_is_read_and_written_as_it_is(tmp_path):
    volume = np.asfortranarray(numbered())
    np.save(tmp_path / "a.npy", volume.astype(">i2"))
    image = read(tmp_path / "a.npy")
    np.testing.assert_array_equal(image.data, volume, strict=True)
    path = tmp_path / f"labels{suffix_for(image, 'labels')}"
    write_map(path, volume % 3, image, "labels")
    np.testing.assert_array_equal(np.load(path), volume % 3)


def test_a_short_axis_is_ambiguous_as_in_an_array(tmp_path):
    np.save(tmp_path / "a.npy", numbered((2, 6, 8)))
    with pytest.raises(InputError, match="channels or slices"):
        segment(read(tmp_path / "a.npy"), 2, method="fcm")
    assert segment(read(tmp_path / "a.npy"), 2, method="fcm", channel_axis=0).labels.shape == (6, 8)


def test_three_combined_arrays_are_not_taken_for_colour(tmp_path):
    np.save(tmp_path / "a.npy", numbered((6, 8), np.uint8))
    assert not segment(read([tmp_path / "a.npy"] * 3), 2, method="fcm").image.is_colour
