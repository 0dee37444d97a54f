import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import corpus, run_of
from wa_lab.runs.cases import CaseTable

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def test_a_rank_move(tmp_path):
    rows = [("wild", 2000, 1), ("mild", 90, 0.99), ("fine", 1, 1)]
    run = run_of(tmp_path, [{"model": m, "case": "c", "mse": mse, "ssim": ssim, "lpips": 0} for m, mse, ssim in rows])
    result = wa.calibrate(run, rule="max")
    assert dict(zip(result.ranks.model, result.ranks.move, strict=True)) == {"fine": 0, "mild": 1, "wild": -1}
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


def test_failing_on_hard_cases_wins_no_rank(tmp_path):
    CASES["failures_win"](tmp_path)
    ranks = wa.calibrate(wa.load(tmp_path / "values.csv"), "aepe", resamples=2).ranks.set_index("model")
    assert ranks.old.idxmax() == "fails_on_hard_cases"
    assert ranks.old_rank.to_dict() == ranks.new_rank.to_dict() == {"better": 1, "fails_on_hard_cases": 2}


@pytest.mark.parametrize("kept", [1, 0.7, 0.15])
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
        assert ranks[age].to_dict() == pytest.approx(expected["mean"].to_dict())
