import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import OLD, TRUE, VALUES, crossing, rescored
from tests.cases import CASES
from tests.made_up import corpus
from wa_lab.runs.cases import CaseTable

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def test_a_rank_move():
    result = wa.calibrate(crossing(), rule="max", resamples=2)
    ranks = result.ranks.set_index("model")
    assert ranks.move.to_dict() == {"fine": 0, "mild": 1, "wild": -1}
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


@pytest.mark.slow
def test_a_swap_between_tied_models_is_no_move():
    errors = {"steady": [0.5, 0.6] * 5, "uneven": [0.1] * 8 + [3, 3], "worst": [3.0, 2.9] * 5}
    rows = [(model, f"c{case}", aepe) for model, values in errors.items() for case, aepe in enumerate(values)]
    run = wa.load(pd.DataFrame(rows, columns=["model", "case", "aepe"]).assign(status="official"))
    result = wa.calibrate(run, "aepe", "max", resamples=2)
    assert result.ranks[["model", "old_rank", "new_rank", "new_low", "new_high"]].to_numpy().tolist() == [
        ["steady", 2, 1, 1, 2],
        ["uneven", 1, 2, 1, 2],
        ["worst", 3, 3, 3, 3],
    ]
    assert result.ranks.move.tolist() == result.ranks.published_move.tolist() == [0, 0, 0]
    assert list(result.kendall_tau.values()) == [1]
    assert result.robustness.kind == "throughout"


@pytest.mark.slow
def test_a_sample_gives_only_the_ranks_that_it_settles():
    result = wa.calibrate(wa.load(OLD, rescored(wa.plan(wa.load(OLD), 250))), resamples=2)
    assert result.ranks[["old_rank", "new_rank", "move", "published_move"]].isna().all(axis=None)
    assert set(zip(result.ranks.new_low, result.ranks.new_high, strict=True)) == {(1, 6)}
    assert np.isnan(result.kendall_tau["image_dynamic"])
    assert result.robustness.kind == "unsettled"
    assert "<b>not known</b>" in result._repr_html_()
    assert all(text.endswith("#1–6") for text in wa.plot.ranks(result).data[0].text)

    nearly_all = wa.calibrate(wa.load(OLD, TRUE[1:]), resamples=2)
    assert nearly_all.estimate
    assert nearly_all.ranks.new_rank.tolist() == [1, 2, 3, 4, 5, 6]


def test_the_share_that_each_bound_clips():
    shares = wa.calibrate(wa.load(VALUES.assign(status="official")), resamples=2).components.set_index("component")
    unchanged = {"ssim": (VALUES.ssim < 0.9224).mean(), "lpips": (VALUES.lpips > 0.0228).mean()}
    assert shares.before.to_dict() == {"mse": (VALUES.mse > 82.4014).mean(), **unchanged}
    assert shares.after.to_dict() == {"mse": 0.05, **unchanged}


def test_failing_on_hard_cases_wins_no_rank(tmp_path):
    CASES["failures_win"](tmp_path)
    ranks = wa.calibrate(wa.load(tmp_path / "values.csv"), "aepe", resamples=2).ranks.set_index("model")
    assert ranks.old.idxmax() == "fails_on_hard_cases"
    assert ranks.old_rank.to_dict() == ranks.new_rank.to_dict() == {"better": 1, "fails_on_hard_cases": 2}


@pytest.mark.parametrize("kept", [1, 0.7, 0.15])
@pytest.mark.slow
def test_ranks_are_those_of_the_case_table_whatever_cases_are_missing(kept):
    rows = corpus(cases=20, models=list("abcde"))
    rows["aepe"] = np.random.default_rng(0).lognormal(-1, 0.7, len(rows))
    other_suite = rows[rows.model != "a"].assign(case=rows.case.str.replace("dynamic", "static"), aepe=rows.aepe**2)
    twin = rows[rows.model == "a"].assign(model="twin")
    run = wa.load(pd.concat([rows, other_suite, twin]).sample(frac=kept, random_state=0).assign(status="official"))

    result = wa.calibrate(run, "aepe", q=0.6, resamples=2)
    ranks = result.ranks.set_index(["suite", "model"])
    for age, bounds in (("old", run.bounds), ("new", result.bounds)):
        expected = CaseTable.of(run.under(bounds).videos, "aepe").ranks
        assert ranks[f"{age}_rank"].to_dict() == expected["rank"].to_dict()
        assert ranks[f"{age}_high"].to_dict() == expected.high.to_dict()
        assert ranks[age].to_dict() == pytest.approx(expected["mean"].to_dict())
