import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from tests.cases import clip
from wa_lab.video.describe import Describer
from wa_lab.video.travel import Paths


@given(arrays(float, st.tuples(st.integers(2, 8), st.just(2)), elements=st.integers(-20, 20)))
def test_travel_is_the_slope_of_a_fitted_line(steps):
    paths = Paths()
    for step in steps:
        paths.add(step.reshape(1, 1, 2))
    places = np.vstack([[0, 0], steps.cumsum(axis=0)])
    lines = [stats.linregress(np.arange(len(places)), axis) for axis in places.T if axis.any()]
    square = sum(line.slope**2 for line in lines)
    chance = sum(line.stderr**2 for line in lines)
    assert paths.travel() ** 2 == pytest.approx(square, abs=1e-6)
    assert paths.travel_beyond_chance() ** 2 == pytest.approx(max(square - chance, 0), abs=1e-6)


@pytest.mark.parametrize(("step", "shake"), [(2, 0), (2, 1), (0, 1)])
def test_a_video_travels_by_its_pan_and_not_by_its_shake(step, shake):
    describer = Describer()
    for frame in clip(frames=17, step=step, shake=shake):
        describer.add(frame)
    assert 192 * describer.facts()["travel"] == pytest.approx(step, abs=0.3)  # the shake alone moves 1.8 px a step
