import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wa_lab.calibration.bootstrap import row_weights, weighted_quantile


@given(
    st.lists(st.tuples(st.floats(0, 1e4), st.integers(0, 4)), min_size=1).filter(lambda rows: any(w for _, w in rows)),
    st.floats(0, 1),
)
def test_the_weighted_quantile_is_numpys(rows, q):
    values, weights = map(np.array, zip(*sorted(rows), strict=True))
    expected = np.quantile(np.repeat(values, weights), q)
    assert weighted_quantile(values, weights, q) == pytest.approx(expected, abs=1e-8)


def test_a_unit_brings_all_its_rows_into_a_resample():
    weights = np.array(list(row_weights(np.array([0, 1, 0, 2]), resamples=20)))
    assert weights.shape == (20, 4)
    assert weights[:, 0].tolist() == weights[:, 2].tolist()
    assert set(weights[:, 1:].sum(axis=1)) == {3}
