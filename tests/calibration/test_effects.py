"""What a bound does to scores and ranks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wa_lab as wa
from tests.calibration.corpora import OLD, TRUE, VALUES, by_aepe, crossing, official, rescored
from tests.made_up import corpus

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def ranks_of(run, *arguments, **options):
    return wa.calibrate(run, *arguments, resamples=2, **options).ranks.set_index("model")


def scores_of(run):
    return 100 * run.videos.groupby("model").smoothness_score.mean()


def test_a_reversed_order_has_a_tau_of_minus_one(case):
    result = wa.calibrate(wa.load(case("reversed_order") / "values.csv"), rule="max")
    ranks = result.ranks
    assert list(result.kendall_tau.values()) == pytest.approx([-1])
    assert ranks.move.tolist() == (ranks.old_rank - ranks.new_rank).tolist() == [4, 2, 0, -2, -4]
    assert ranks.settled_move.abs().sum() < ranks.move.abs().sum()
    assert "4 of 5" in result._repr_html_()


def test_a_settled_swap_is_a_settled_move():
    result = wa.calibrate(crossing(), rule="max")
    ranks = result.ranks.set_index("model")
    assert ranks.move.to_dict() == ranks.settled_move.to_dict() == {"fine": 0, "mild": 1, "wild": -1}
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


def test_a_swap_between_tied_models_is_a_move_but_no_settled_one():
    run = by_aepe(steady=[0.5, 0.6] * 5, uneven=[0.1] * 8 + [3, 3], worst=[3.0, 2.9] * 5)
    result = wa.calibrate(run, "aepe", "max")
    assert result.ranks[["model", "move", "settled_move", "new_low", "new_high"]].to_numpy().tolist() == [
        ["steady", 1, 0, 1, 2],
        ["uneven", -1, 0, 1, 2],
        ["worst", 0, 0, 3, 3],
    ]
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


def test_a_pair_that_only_the_old_bound_settles_counts():
    run = by_aepe(steady=[0.5, 0.6] * 20, uneven=[0.1] * 37 + [9] * 3)
    result = wa.calibrate(run, "aepe", "max")
    ranks = result.ranks.set_index("model")
    assert ranks.loc["uneven", ["old_low", "old_high", "new_rank", "new_low", "settled_move"]].tolist() == [
        1,
        1,
        2,
        1,
        -1,
    ]
    holds = result.robustness.groupby("bound").holds.all()
    assert (holds[result.bound], holds[result.old_bound]) == (True, False)
    assert "settles 0 pairs, and the old one 1." in result.robustness_note


@pytest.mark.slow
def test_the_order_holds_up_to_where_a_settled_pair_swaps():
    result = wa.calibrate(crossing(), rule=lambda videos: 20_000, resamples=2)
    table = result.robustness
    swap = (2000 - 90) / (0.01 / 0.0776)
    assert table.holds.equals(table.bound > swap)
    assert set(table.model[table.swaps]) == {"mild", "wild"}
    assert table.bound.max() == 40_000
    assert f"from {table.bound[table.holds].min():.5g} to 40000" in result.robustness_note


@pytest.mark.parametrize("kept", [1, 0.7, 0.15])
@pytest.mark.slow
def test_scores_and_ranks_are_the_leaderboards_whatever_cases_are_missing(kept):
    rows = corpus(cases=20, models=list("abcde")).assign(sample="0")
    rows["aepe"] = np.random.default_rng(0).lognormal(-1, 0.7, len(rows))
    other_suite = rows[rows.model != "a"].assign(case=rows.case.str.replace("dynamic", "static"), aepe=rows.aepe**2)
    twin = rows[rows.model == "a"].assign(model="twin")
    further = rows[::3].assign(sample="1", aepe=2 * rows.aepe)
    run = official(pd.concat([rows, other_suite, twin, further]).sample(frac=kept, random_state=0))

    result = wa.calibrate(run, "aepe", q=0.6, resamples=2)
    ranks = result.ranks.set_index(["suite", "model"])
    for age, bounds in (("old", run.bounds), ("new", result.bounds)):
        board = wa.leaderboard(run.under(bounds)).set_index(["suite", "model"])
        tried = result.robustness[result.robustness.bound == bounds.aepe.upper].set_index(["suite", "model"])
        assert ranks[f"{age}_rank"].to_dict() == tried["rank"].to_dict() == board.aepe_rank.to_dict()
        assert ranks[f"{age}_high"].to_dict() == tried.high.to_dict() == board.aepe_rank_high.to_dict()
        assert ranks[age].to_dict() == pytest.approx(board.aepe.to_dict())
    for suite, own in ranks.groupby("suite"):
        assert result.kendall_tau[suite] == pytest.approx(stats.kendalltau(own.old_rank, own.new_rank).statistic)


def test_one_model_has_no_tau():
    result = wa.calibrate(by_aepe(only=[0.1, 0.2, 0.4]), "aepe")
    assert np.isnan(list(result.kendall_tau.values())).all()
    assert result.leave_one_out.empty
    assert "no two models" in result.robustness_note


def test_failing_on_hard_cases_wins_no_rank():
    hard = np.sort(np.random.default_rng(0).lognormal(-1.5, 0.9, 60))
    ranks = ranks_of(by_aepe(better=hard, failing=1.2 * hard[:40]), "aepe")
    assert ranks.old.idxmax() == "failing"
    assert ranks.old_rank.to_dict() == ranks.new_rank.to_dict() == {"better": 1, "failing": 2}


def test_the_published_score_is_the_reports_even_where_a_rescoring_differs():
    old = OLD[OLD.model == "a"][5:]
    run = wa.load(old, TRUE[TRUE.model == "a"].assign(ssim=0.99, mse_wrapped=1))
    reported = pytest.approx(scores_of(wa.load(old)).item())
    ranks = ranks_of(run)
    assert ranks.published.item() == reported
    assert ranks.change.item() == pytest.approx(ranks.new.item() - ranks.published.item())
    assert ranks_of(run.under(wa.calibrate(run, resamples=2).bounds), "ssim").published.item() == reported


def test_without_a_report_it_needs_the_wrapped_mse_of_every_video():
    expected = scores_of(wa.load(VALUES.drop(columns="mse").assign(status="legacy")))
    expected["good"] = np.nan
    ranks = ranks_of(official(VALUES.assign(mse_wrapped=VALUES.mse_wrapped.where(VALUES.index > 0))))
    assert ranks.published.to_dict() == pytest.approx(expected.to_dict(), nan_ok=True)
    assert ranks.published_move.isna().all()


@pytest.mark.slow
def test_beside_a_sample_it_is_of_all_videos_and_only_settled_ranks_are_given():
    plan = wa.plan(wa.load(OLD), 250)
    result = wa.calibrate(wa.load(OLD, rescored(plan)), resamples=2)
    ranks = result.ranks.set_index("model")
    assert ranks.published.to_dict() == pytest.approx(scores_of(wa.load(OLD)).to_dict())
    same_videos = scores_of(wa.load(OLD.merge(plan[["model", "case"]])))
    assert ranks.change.to_dict() == pytest.approx((ranks.new - same_videos).to_dict())
    assert ranks[["old_rank", "new_rank", "move", "settled_move", "published_move"]].isna().all(axis=None)
    assert np.isnan(result.kendall_tau["image_dynamic"])
    assert ranks_of(wa.load(OLD, TRUE[1:])).new_rank.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.slow
def test_beside_a_sample_of_proxy_values_it_is_still_of_all_videos(case):
    case("rescored_sample")
    published = ranks_of(wa.load("legacy.csv", "third_as_proxy.csv")).published
    assert published.to_dict() == pytest.approx(scores_of(wa.load("legacy.csv")).to_dict())
