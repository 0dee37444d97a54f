"""The encoding of maps, read back as web/maps.js reads it."""

import zlib
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wa_lab.display import panels

MAPS = arrays(
    np.float32, array_shapes(min_dims=2, max_dims=2, min_side=4, max_side=12), elements=st.floats(0, 255**2, width=32)
)


def sent_values(values, most):
    panel = panels.of_map(SimpleNamespace(squared_error=values), "squared_error", most)
    high, low = np.frombuffer(zlib.decompress(panel["data"]), np.uint8).reshape(2, -1).astype(np.uint16)
    bits = np.cumsum(high << 8 | low, dtype=np.uint16)
    return bits.view(np.float16).reshape(panel["shape"][::-1]), panel["block"]


@given(MAPS)
def test_a_live_map_holds_every_pixel(values):
    sent, _ = sent_values(values, None)
    np.testing.assert_allclose(sent, values, rtol=1e-3, atol=1e-6)


@given(MAPS, st.integers(9, 200))
def test_a_reports_map_holds_the_means_of_blocks_to_two_digits(values, most):
    sent, block = sent_values(values, most)
    for (row, column), mean in np.ndenumerate(sent):
        expected = values[row * block : (row + 1) * block, column * block : (column + 1) * block].mean()
        np.testing.assert_allclose(mean, expected, rtol=0.01, atol=1e-6)
