import base64
import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wa_lab.display.panels import ColourScale, Encoder, block_means

SCALE = ColourScale(title="Error", best=0, worst=8, unit="px")
FRAME = np.zeros((6, 8, 3), np.uint8)


def decoded(panel):
    """A map's planes, as web/scenes.js reads them."""
    packed = base64.b64decode(panel["data"].split(",")[1])
    high, low = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(2, -1)
    bits = high.astype(np.uint16) << 8 | low
    width, height = panel["shape"]
    return bits.view(np.float16).reshape(-1, height, width)


def test_a_cropped_map_keeps_every_value_and_its_place():
    values = np.arange(24, dtype=np.float32).reshape(4, 6) / 4
    panel = Encoder(FRAME).map(values, SCALE, "", margin=1)
    assert (panel["kind"], panel["frame"], panel["box"]) == ("map", (8, 6), (1, 1, 6, 4))
    np.testing.assert_array_equal(decoded(panel), [values])


def test_a_reports_flow_holds_the_rounded_means_of_blocks():
    flow = np.full((6, 8, 2), (1.01, -3), np.float32)
    panel = Encoder(FRAME, most=12).map(flow, SCALE, "")
    assert (panel["kind"], panel["block"], panel["shape"]) == ("flow", 2, (4, 3))
    assert [np.unique(plane).tolist() for plane in decoded(panel)] == [[1 + 1 / 64], [-3]]


def test_blocks_at_the_far_edges_are_means_of_fewer_pixels():
    values = np.arange(9.0).reshape(3, 3, 1)
    assert block_means(values, 2)[..., 0].tolist() == [[2, 3.5], [6.5, 8]]


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 5))
def test_block_means(height, width, block):
    values = np.random.default_rng(0).random((height, width, 2))
    expected = [
        [values[y : y + block, x : x + block].mean(axis=(0, 1)) for x in range(0, width, block)]
        for y in range(0, height, block)
    ]
    np.testing.assert_allclose(block_means(values, block), expected)
