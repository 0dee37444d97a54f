import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES, figures_by_kind
from tests.cases import CASES
from tests.made_up import corpus, run_of

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


def left_out(run, component="mse"):
    return figures_by_kind(wa.calibrate(run, component, resamples=2))["left_out"]


@pytest.mark.slow
def test_failed_and_missing_videos_are_counted_by_model(tmp_path):
    CASES["hard_cases_fail"](tmp_path)
    assert left_out(wa.load(tmp_path / "values.csv"), "aepe") == {"failed": {"fails_on_hard_cases": 20}, "missing": {}}

    rows = VALUES.assign(status="official").drop([0, 1, 40])
    rows.loc[[2, 41, 42], "status"] = "missing", "failed", "failed"
    other_suite = {"model": "good", "case": "image_static_stylized_city_0001", "status": "missing"}
    run = wa.load(rows, pd.DataFrame([other_suite]).assign(aepe=None))
    assert left_out(run) == {"failed": {"fair": 2}, "missing": {"good": 3, "fair": 1}}


def test_a_failed_rescoring_counts_as_a_failure_though_its_legacy_value_stays():
    old = VALUES.drop(columns="mse").assign(status="legacy")
    again = VALUES.assign(status=np.where(VALUES.index == 7, "failed", "official"), smoothness_error="cut")
    assert left_out(wa.load(old, again)) == {"failed": {"good": 1}, "missing": {}}


def test_mixed_sizes_and_frame_rates_are_warned_of():
    rows = VALUES.assign(status="official", width=832, height=480, fps=np.where(VALUES.index % 2, 23.976, 24))
    assert figures_by_kind(wa.calibrate(wa.load(rows), resamples=2)).keys().isdisjoint(["sizes", "frame_rates"])
    rows.loc[rows.model == "poor", ["width", "height", "fps"]] = 1280, 720, 16
    found = figures_by_kind(wa.calibrate(wa.load(rows), resamples=2))
    assert found["sizes"] == {"videos": {(832, 480): 80, (1280, 720): 40}}
    assert found["frame_rates"] == {"videos": {24: 80, 16: 40}}


@pytest.mark.slow
def test_warnings_only_where_due(run, tmp_path):
    assert figures_by_kind(wa.calibrate(run))["small_corpus"]["cases"] == 40
    wild = VALUES.assign(mse=VALUES.mse * np.where(VALUES.model == "poor", 10, 1))
    assert list(figures_by_kind(wa.calibrate(run_of(tmp_path, wild)))["decisive_models"]["changes"]) == ["poor"]
    even = corpus(cases=200, models=["a"])
    twins = [row | {"model": name} for name in "ab" for row in even.to_dict("records")]
    assert wa.calibrate(run_of(tmp_path, twins)).warnings == []
    with pytest.warns(wa.WaLabWarning, match="a made 91% of the videos"):
        wa.calibrate(run_of(tmp_path, twins[:220]))
