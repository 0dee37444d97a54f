import warnings

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import corpus, run_of

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), corpus(cases=60))


def test_each_video_is_clipped_before_averaging(tmp_path):
    run = run_of(
        tmp_path,
        {"model": "m", "case": ["a", "b", "c"], "aepe": [0, 50, None], "status": ["official"] * 2 + ["failed"]},
    )
    row = wa.leaderboard(run).iloc[0]
    assert (row.aepe, row.aepe_scored, row.aepe_failed, row.aepe_missing) == (50, 2, 1, 0)


def test_intervals_match_the_standard_error(run):
    row = wa.leaderboard(run).set_index("model").loc["fair"]
    error = 100 * run.videos.smoothness_score[run.videos.model == "fair"].sem()
    assert row.smoothness_high - row.smoothness_low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert row.smoothness_low < row.smoothness < row.smoothness_high


def test_by_label_and_by_motion(run):
    board = wa.leaderboard(run, by="motion_category").set_index(["model", "motion_category"])
    own = run.videos.query("model == 'poor' and motion_category == 'multi_motion'")
    assert board.aepe["poor", "multi_motion"] == pytest.approx(100 * own.aepe_score.mean())
    assert set(board.aepe_scored) == {20}
    assert wa.leaderboard(run).still.tolist() == [15, 0, 0]
    assert wa.leaderboard(run, min_motion=0.25).aepe_scored.tolist() == [45, 45, 45]
    assert wa.leaderboard(run, min_motion=99).empty


def test_unlike_corpora_get_a_warning_each(run, tmp_path):
    with warnings.catch_warnings(action="error"):
        wa.leaderboard(run)
    rows = {
        "model": ["a", "a", "b"],
        "case": ["x", "y", "x"],
        "aepe": 0.1,
        "width": [8, 8, 9],
        "height": 8,
        "fps": [8, 8, 16],
    }
    with pytest.warns(wa.WaLabWarning) as caught:
        board = wa.leaderboard(run_of(tmp_path, rows))
    for cause in ("different cases", "size (8×8, 9×8)", "frame rate (8 fps, 16 fps)"):
        assert any(cause in str(warning.message) for warning in caught)
    assert board.aepe_missing.tolist() == [0, 1]


def test_a_comparison_is_paired_and_its_parts_add_up(run):
    comparison = wa.compare(run, "good", "fair")
    board = wa.leaderboard(run).set_index("model")
    total = comparison.summary.set_index("metric").loc["smoothness"]
    assert total.difference == pytest.approx(board.smoothness["good"] - board.smoothness["fair"])
    unpaired = np.hypot(*(board.smoothness_high - board.smoothness_low)[["good", "fair"]])
    assert 0 < total.low < total.high < total.low + 0.8 * unpaired
    assert (total.status, total.provisional) == ("official", True)
    parts, groups, cases = (
        t.query("metric == 'smoothness'") for t in (comparison.components, comparison.categories, comparison.cases)
    )
    assert parts.component.tolist() == ["mse", "ssim", "lpips"]
    sums = [parts.difference.sum(), cases.contribution.sum(), *groups.groupby("label").contribution.sum()]
    assert sums == pytest.approx([total.difference] * 5)
    assert cases.difference.is_monotonic_decreasing
    assert wa.compare(run, "fair", "good").cases.case[0] == comparison.cases.case[0]


def test_a_comparison_needs_shared_cases_of_one_protocol(tmp_path):
    run = run_of(tmp_path, {"model": ["a", "b"], "case": "x", "aepe": 0.1, "status": ["official", "proxy"]})
    with pytest.raises(wa.WaLabError, match="share no case"):
        wa.compare(run, "a", "b")
