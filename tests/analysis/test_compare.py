"""Two models side by side. test_equalize.py measures real videos on equal terms."""

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.analysis.invented import aepe_run, all_clipped, frozen_wins, load, rows, tie
from tests.made_up import REPORTS, corpus, run_of
from wa_lab.analysis.equalize import EqualizedRun

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run():
    return wa.load(corpus(cases=60).assign(status="official"))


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


def test_categories_hold_at_once(run):
    """Between equal models, a category stands out at most once in twenty comparisons, however many there are."""
    rows = wa.compare(run, "good", "fair").categories
    own = rows.query("metric == 'aepe' and value == 'rigid'").iloc[0]
    alone = wa.compare(run.select(where="motion_category == 'rigid'"), "good", "fair").summary.iloc[0]
    assert own.p == pytest.approx(alone.p * len(rows))
    assert own.low < alone.low < alone.high < own.high


def test_a_label_that_differs_by_model_groups_alike_in_either_order():
    rows = corpus(cases=6, models=("a", "b")).assign(status="official", guidance=[2, 2, 2, 7, 7, 7, 2, 2, 2, 2, 9, 9])
    run = wa.load(rows)
    forward, backward = (wa.compare(run, *models, by="guidance").categories for models in ("ab", "ba"))
    groups = forward.query("metric == 'aepe' and label == 'guidance'")
    assert dict(zip(groups.value, groups.cases, strict=True)) == {"2": 3, "2 / 7": 1, "7 / 9": 2}
    assert backward.value.tolist() == forward.value.tolist()
    assert backward.difference.tolist() == pytest.approx(-forward.difference)


def test_a_comparison_can_keep_to_the_cases_that_all_models_have():
    run = wa.load(corpus(cases=8).assign(status="official").head(21))
    assert wa.compare(run, "good", "fair").summary.cases.tolist() == [8, 8]
    assert wa.compare(run, "good", "fair", shared=True).summary.cases.tolist() == [5, 5]


def test_the_default_comparison_prefers_models_that_share_enough_cases():
    rows = corpus(cases=8).assign(status="official").drop(range(1, 8))
    comparison = wa.compare(wa.load(rows))
    assert (comparison.model_a, comparison.model_b) == ("fair", "poor")


def test_raw_errors_are_compared_on_shared_cases_with_samples_averaged():
    rows = corpus(cases=8, models=("a", "b")).assign(status="official", sample="1").drop(index=0)
    rows = pd.concat([rows, rows.head(2).assign(sample="2", mse=1.0)])
    raw = wa.compare(wa.load(rows), "a", "b").raw.set_index("value")
    errors = rows.assign(ssim=1 - rows.ssim).groupby(["case", "model"])[["aepe", "mse", "ssim", "lpips"]].mean()
    means = errors.unstack("model").dropna().mean().unstack("model")
    assert raw.ratio.to_dict() == pytest.approx((means.a / means.b).to_dict())
    assert raw.cases.tolist() == [7] * 4
    assert ((raw.low < raw.ratio) & (raw.ratio < raw.high)).all()


def test_a_value_that_the_backend_does_not_measure_has_no_ratio():
    rows = corpus(cases=4, models=("a", "b")).drop(columns=["lpips", "aepe", "magnitude"])
    run = wa.load(rows.assign(smoothness_status="proxy", smoothness_protocol="classical/none/1920/reference/v1"))
    assert wa.compare(run).raw.value.tolist() == ["mse", "ssim"]


def test_raw_errors_tell_where_scores_are_clipped():
    comparison = wa.compare(all_clipped(), "a", "b")
    assert (comparison.summary.difference.item(), comparison.raw.ratio.item()) == (0, pytest.approx(1 / 3))
    assert "mostly clipped" in comparison.sentences[0]


def test_only_an_open_difference_needs_cases():
    assert wa.compare(tie()).summary.cases_needed.item() == 230
    settled = wa.compare(aepe_run(a=[0] * 6, b=[9] * 6), "b", "a").summary
    assert (settled.cases_needed.isna().item(), settled.leader.item()) == (True, "a")


def test_a_metric_of_unlike_protocols_has_a_sentence_and_no_row():
    comparison = wa.compare(wa.load(REPORTS), "model_a", "model_c")
    assert set(comparison.summary.metric) == {"aepe"}
    assert any("measured in another way" in sentence for sentence in comparison.sentences)


def test_it_says_what_else_differs_and_doubts_the_lead():
    comparison = wa.compare(frozen_wins(), "moves", "frozen")
    assert comparison.summary[["leader", "doubts"]].to_numpy().tolist() == [["frozen", "moves 75 % less"]]
    assert comparison.sentences[1:] == ["frozen moves 75 % less."]
    assert all(
        sentence in repr(comparison) and sentence in comparison._repr_html_() for sentence in comparison.sentences
    )


def test_a_model_that_shares_nothing_is_no_default():
    run = aepe_run(best=[0.01], good=[None, 0.1, 0.2, 0.1], poor=[None, 0.3, 0.3, 0.4])
    assert (wa.compare(run).model_a, wa.compare(run, "poor").model_b) == ("good", "good")
    assert wa.compare(run, model_b="good").model_a == "poor"
    with pytest.raises(wa.WaLabError, match="nothing to compare"):
        wa.compare(run.select(models="best"))


def on_equal_terms(before, after):
    """A run in which a leads b by about so many points in six cases, before and after. A seventh was set aside."""
    noise = np.array([0.1, -0.1, 0.2, -0.2, 0.3, -0.3, 0])

    def tables(lead, cases):
        return rows("a", cases, aepe=0.6 - 0.01192 * (lead + noise[:cases])), rows("b", cases, aepe=0.6)

    original = wa.load(pd.concat(tables(before, 7)).assign(mine=1.0, set_aside=([None] * 6 + ["too slow"]) * 2))
    return EqualizedRun(**vars(load(*tables(after, 6))), original=original)


@pytest.mark.parametrize(
    ("before", "after", "leader"), [(30, 20, "a"), (30, -20, "b"), (-30, -20, "b"), (9, -3, None), (9, 0, None)]
)
def test_on_equal_terms_only_the_widened_interval_names_a_leader(before, after, leader):
    comparison = wa.compare(on_equal_terms(before, after), "a", "b")
    row = comparison.summary.iloc[0]
    assert (row.before, row.difference) == pytest.approx((before, after))
    assert (row.cases, row.set_aside, row.leader) == (6, 1, leader)
    back, onward = [row.high - after, after - row.low][:: np.sign(before - after)]
    assert back == pytest.approx(min(5, abs(before - after) / 2) + 0.31, abs=0.01)
    assert onward == pytest.approx(min(15, 1.5 * abs(before - after)) + 0.31, abs=0.01)

    (sentence,) = comparison.sentences
    change = f"from {abs(before):.1f} to {np.sign(before) * after:.0f}".replace("-", "−")
    assert f"the lead of {'a over b' if before > 0 else 'b over a'} goes {change}" in sentence
    assert (f"{leader} is ahead" if leader else "cannot tell") in sentence
    assert "Set aside: 1 case" in sentence
    assert ("textbf" in wa.latex(comparison)) == bool(leader)


def test_on_equal_terms_a_raw_value_has_its_lead_before_and_a_label_of_the_originals_none():
    run = on_equal_terms(30, 20)
    comparison = wa.compare(run, "b", "a", value="aepe")
    assert comparison.summary.before.item() == pytest.approx(30 * 0.01192)
    assert "the lead of a over b goes from 0.358 to 0.238" in comparison.sentences[0]
    run.videos["mine"] = 1.0
    with pytest.raises(wa.WaLabError, match="measured on the original videos"):
        wa.compare(run, value="mine")
