from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from wa_lab.worldatlas import summaries
from wa_lab.worldatlas.spec import BOARD_FILE, DIMENSIONS_FILE, SUMMARY_FILE

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
SMOOTHNESS = "motion_smoothness"


def dimension_after(old, new, others, members):
    def rows(score):
        return [{"sample_id": "c", "suite": "s", "metrics": {SMOOTHNESS: {"normalized": score}}}]

    stored = {
        SUMMARY_FILE: {"s": {SMOOTHNESS: old} | {f"other{i}": value for i, value in enumerate(others)}},
        DIMENSIONS_FILE: {"s": {"physics": round((old + sum(others[:members])) / (members + 1), 4)}},
        BOARD_FILE: {"model_name": "m", "S_s": "0.3", f"s__{SMOOTHNESS}": str(old)},
    }
    files = summaries.updated(stored, rows(old), rows(new), Path("report"))
    return files[DIMENSIONS_FILE]["s"]["physics"], files[BOARD_FILE]["S_s"]


@given(st.integers(0, 3), st.integers(0, 10_000))
def test_a_dimension_keeps_the_other_metrics_in_its_mean(members, new):
    others = [0.9137, 0.2411, 0.6673]
    expected = (new / 1e4 + sum(others[:members])) / (members + 1)
    assert dimension_after(0.15, new / 1e4, others, members)[0] == pytest.approx(expected, abs=1.01e-4)


def test_a_summary_that_cannot_be_recomputed_is_not_left_stale():
    with pytest.warns(wa.WaLabWarning) as warnings:
        assert dimension_after(0.2, 0.3, [0.6, 0.4], 1) == (None, "")  # 0.4 is the mean with one other, and with both
    assert ["does not show which" in str(warnings[0].message), "S_s" in str(warnings[1].message)] == [True, True]
