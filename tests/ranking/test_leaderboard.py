import warnings

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import corpus, run_of
from wa_lab.ranking.text import leaderboard_text

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), corpus(cases=60))


@pytest.mark.slow
def test_each_video_is_clipped_before_averaging(tmp_path):
    run = run_of(
        tmp_path,
        {"model": "m", "case": ["a", "b", "c"], "aepe": [0, 50, None], "status": ["official"] * 2 + ["failed"]},
    )
    row = wa.leaderboard(run).iloc[0]
    assert (row.aepe, row.aepe_scored, row.aepe_failed, row.aepe_missing) == (50, 2, 1, 0)


@pytest.mark.slow
def test_intervals_match_the_standard_error(run):
    row = wa.leaderboard(run).set_index("model").loc["fair"]
    error = 100 * run.videos.smoothness_score[run.videos.model == "fair"].sem()
    assert row.smoothness_high - row.smoothness_low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert row.smoothness_low < row.smoothness < row.smoothness_high


@pytest.mark.slow
def test_by_label_and_by_motion(run):
    board = wa.leaderboard(run, by="motion_category", quiet=True).set_index(["model", "motion_category"])
    own = run.videos.query("model == 'poor' and motion_category == 'multi_motion'")
    assert board.aepe["poor", "multi_motion"] == pytest.approx(100 * own.aepe_score.mean())
    assert set(board.aepe_scored) == {20}
    assert wa.leaderboard(run).still.tolist() == [15, 0, 0]
    assert wa.leaderboard(run, min_motion=0.25, quiet=True).aepe_scored.tolist() == [45, 45, 45]
    assert wa.leaderboard(run, min_motion=99).empty


@pytest.mark.slow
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
    findings = wa.audit(run_of(tmp_path, rows)).query("matters")
    assert sorted(findings.check) == ["fps", "missing", "size"]
    assert set(findings.message) <= {str(warning.message) for warning in caught}
    assert board.aepe_missing.tolist() == [0, 1]


@pytest.mark.slow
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


@pytest.mark.slow
def test_samples_are_averaged_within_their_case_and_add_no_certainty():
    cases = corpus(cases=6, models=("a", "b")).assign(status="official")
    # Any number of samples of a case, spread evenly around its value, say what that value says.
    spreads = [[0], [-0.1, 0.1], [-0.2, -0.1, 0, 0.1, 0.2]]
    samples = [
        row | {"sample": str(seed), "aepe": row["aepe"] * (1 + spread), "magnitude": row["magnitude"] + spread}
        for place, row in enumerate(cases.to_dict("records"))
        for seed, spread in enumerate(spreads[place % 3])
    ]
    plain, sampled = wa.load(cases), wa.load(pd.DataFrame(samples))
    assert sampled.videos.aepe_score.min() > 0  # no sample is clipped
    one, many = (wa.leaderboard(run, min_motion=0.99, quiet=True) for run in (plain, sampled))
    same = ["aepe", "aepe_low", "aepe_high", "aepe_rank_high", "aepe_cases", "aepe_missing", "magnitude"]
    pd.testing.assert_frame_equal(one[same], many[same])
    assert many.aepe_scored.tolist() == [16, 16]
    pd.testing.assert_frame_equal(*(wa.compare(run, "a", "b").summary for run in (plain, sampled)))


@pytest.mark.slow
def test_suites_are_pooled_only_when_asked():
    rows = corpus(cases=8, models=("a", "b")).assign(status="official")
    rows["suite"] = np.tile(["image_dynamic", "image_static"], 8)
    rows.loc[rows.suite == "image_static", "model"] = np.repeat(["b", "a"], 4)
    run = wa.load(rows)
    apart = wa.compare(run, "a", "b").summary.query("metric == 'aepe'").set_index("suite").difference
    assert apart["image_dynamic"] > 0 > apart["image_static"]
    assert wa.compare(run, "a", "b", suite="image_static").summary.difference[0] == apart["image_static"]
    pooled = wa.compare(run, "a", "b", pool=True)
    assert pooled.summary.difference[0] == pytest.approx(apart.mean())
    assert pooled.categories.query("metric == 'aepe' and label == 'suite'").difference.tolist() == pytest.approx(apart)


@pytest.mark.slow
def test_any_label_splits_and_names_sort_naturally():
    rows = pd.DataFrame({"model": ["step_1000", "step_500"] * 3, "case": list("xxyyzz"), "aepe": 0.1})
    run = wa.load(rows.assign(status="official", guidance=[10, 10, 2, 2, None, None], category=list("ppppqq")))
    board = wa.leaderboard(run, by="guidance", quiet=True)
    assert board.guidance.tolist() == ["2", "2", "10", "10", "unlabelled", "unlabelled"]
    assert board.model.tolist() == ["step_500", "step_1000"] * 3
    assert wa.leaderboard(run, by="category", quiet=True).aepe_scored.tolist() == [2, 2, 1, 1]
    assert set(wa.compare(run, *run.models, by="guidance").categories.value) == {"no suite", "2", "10", "unlabelled"}
    with pytest.raises(wa.WaLabError, match="no label called 'guidence'; choose from guidance"):
        wa.leaderboard(run, by="guidence")


@pytest.mark.slow
def test_categories_hold_at_once(run):
    """Between equal models, a category stands out at most once in twenty comparisons, however many there are."""
    rows = wa.compare(run, "good", "fair").categories
    own = rows.query("metric == 'aepe' and value == 'rigid'").iloc[0]
    alone = wa.compare(run.select(where="motion_category == 'rigid'"), "good", "fair").summary.iloc[0]
    assert own.p == pytest.approx(alone.p * len(rows))
    assert own.low < alone.low < alone.high < own.high


@pytest.mark.slow
def test_a_label_that_differs_by_model_groups_alike_in_either_order():
    rows = corpus(cases=6, models=("a", "b")).assign(status="official", guidance=[2, 2, 2, 7, 7, 7, 2, 2, 2, 2, 9, 9])
    run = wa.load(rows)
    forward, backward = (wa.compare(run, *models, by="guidance").categories for models in ("ab", "ba"))
    groups = forward.query("metric == 'aepe' and label == 'guidance'")
    assert dict(zip(groups.value, groups.cases, strict=True)) == {"2": 3, "2 / 7": 1, "7 / 9": 2}
    assert backward.value.tolist() == forward.value.tolist()
    assert backward.difference.tolist() == pytest.approx(-forward.difference)


@pytest.mark.slow
def test_a_comparison_can_keep_to_the_cases_that_all_models_have():
    run = wa.load(corpus(cases=8).assign(status="official").head(21))
    assert wa.compare(run, "good", "fair").summary.cases.tolist() == [8, 8]
    assert wa.compare(run, "good", "fair", shared=True).summary.cases.tolist() == [5, 5]


@pytest.mark.slow
def test_the_default_comparison_prefers_models_that_share_enough_cases():
    rows = corpus(cases=8).assign(status="official").drop(range(1, 8))
    comparison = wa.compare(wa.load(rows))
    assert (comparison.model_a, comparison.model_b) == ("fair", "poor")


@pytest.mark.slow
def test_the_default_comparison_finds_cases_outside_a_models_usual_protocol():
    rows = corpus(cases=8, models=("a", "b")).assign(status=["official"] * 5 + ["proxy"] * 11).drop(range(8, 13))
    assert wa.compare(wa.load(rows)).summary.cases.tolist() == [3, 3]


@pytest.mark.slow
def test_motion_is_also_given_at_a_common_size():
    rows = {"model": ["large", "small"], "case": "x", "aepe": 0.1, "magnitude": [3, 2], "status": "official"}
    board = wa.leaderboard(wa.load(pd.DataFrame(rows).assign(width=[1280, 640], height=[720, 360])), quiet=True)
    assert board.set_index("model").magnitude_scaled.to_dict() == {"large": 1.5, "small": 2}
    assert "3.00 (1.50 scaled)" in leaderboard_text(board)
    assert "(2.00 scaled)" not in leaderboard_text(board)
    equal = wa.leaderboard(wa.load(pd.DataFrame(rows).assign(width=640, height=360)), quiet=True)
    assert equal.magnitude_scaled.isna().all()
