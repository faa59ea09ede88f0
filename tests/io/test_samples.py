import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fuzzyseg.io.samples import rescaled


@given(
    arrays(st.sampled_from(["u1", "i2", "u2", "i4", "u4"]), 6),
    st.sampled_from([1.0, 0.25, -3.0]),
    st.sampled_from([0.0, -1024.0, -32768.0, -40000.0, 0.5, 70000.0]),
)
def test_rescaling_follows_its_equation_and_never_wraps(stored, slope, intercept):
    expected = stored.astype(float) * slope + intercept
    np.testing.assert_array_equal(rescaled(stored, slope, intercept), expected)


def test_hounsfield_units_stay_sixteen_bit():
    assert rescaled(np.array([0, 4095], np.uint16), 1.0, -1024.0).dtype == np.int16
