"""The page objects that the notebooks of release 1.0 call."""

import json

import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import corpus, run_of
from wa_lab.notebook import CalibrationPage, LeaderboardPage

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.parametrize(
    ("columns", "component"),
    [(["mse"], "mse"), (["aepe"], "aepe"), (["mse", "ssim", "lpips"], "ssim")],
)
@pytest.mark.parametrize("size", [1, 90])
@pytest.mark.slow
def test_pages_do_with_what_a_sparse_table_has(tmp_path, columns, component, size):
    run = run_of(tmp_path, corpus(cases=30)[["model", "case", *columns]].head(size))
    calibration, board = CalibrationPage(wa.calibrate(run, component, resamples=20)), LeaderboardPage(run)
    views = [calibration.slider(), board.scores(), board.categories(), board.motion(), board.comparison()]
    texts = [
        calibration.finding(),
        calibration.rules(),
        calibration.leaderboards(),
        calibration.wrap_around(),
        board.finding(),
    ]
    shown = json.dumps([view._static() for view in views], allow_nan=False) + repr(texts)
    assert "nan" not in shown.replace("dominan", "")
    assert calibration.sensitivity().data
    assert calibration.clipped().data


def test_the_default_comparison_is_between_models_that_share_a_case(tmp_path):
    rows = [("alone", "x", 0.1), ("a", "y", 0.2), ("b", "z", 0.3), ("c", "y", 0.4), ("d", "z", 0.5)]
    page = LeaderboardPage(run_of(tmp_path, pd.DataFrame(rows, columns=["model", "case", "aepe"])))
    assert json.loads(page.comparison()._key) == ["a", "c"]
    assert json.loads(page.comparison("d")._key) == ["d", "b"]
