"""Who leads, as records. test_sentences.py has the wording."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import REPORTS
from wa_lab.ranking.verdict import Obstacle, metric_verdicts

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def aepe_run(**models):
    rows = [(model, f"c{case}", value) for model, values in models.items() for case, value in enumerate(values)]
    return wa.load(pd.DataFrame(rows, columns=["model", "case", "aepe"]).dropna().assign(status="official"))


def load_case(name, folder):
    CASES[name](folder)
    return wa.load(folder / "values.csv")


@pytest.mark.slow
def test_a_model_that_fails_the_hard_cases_does_not_lead(tmp_path):
    run = load_case("failures_win", tmp_path)
    verdicts = wa.verdicts(run)
    assert verdicts[["metric", "kind", "models", "cases"]].to_numpy().tolist() == [
        ["aepe", "leads", ["better"], 40],
        ["smoothness", "leads", ["better"], 40],
    ]
    assert verdicts.loc[0, ["difference", "low", "high"]].tolist() == pytest.approx([2.93, 2.47, 3.40], abs=0.005)
    assert metric_verdicts(run)[0].verdict.higher_means == ("fails_on_hard_cases",)

    board, shared = (wa.leaderboard(run, shared=shared, quiet=True).set_index("model") for shared in (False, True))
    assert board.aepe.round(1).to_dict() == {"fails_on_hard_cases": 82.4, "better": 72.7}
    for rank in (board.aepe_rank, board.aepe_rank_low, board.aepe_rank_high):
        assert list(rank.items()) == [("better", 1), ("fails_on_hard_cases", 2)]
    assert shared.aepe_scored.to_dict() == {"better": 40, "fails_on_hard_cases": 40}
    assert shared.aepe["better"] > shared.aepe["fails_on_hard_cases"] == board.aepe["fails_on_hard_cases"]
    assert shared.aepe_failed["fails_on_hard_cases"] == 20


@pytest.mark.slow
def test_a_tie_has_no_winner(tmp_path):
    run = load_case("tie", tmp_path)
    verdicts = wa.verdicts(run)
    assert verdicts.kind.tolist() == ["too_close", "too_close"]
    assert (verdicts.models[0], verdicts.cases[0], round(verdicts.difference[0], 1)) == (["b", "a"], 6, 1.8)
    assert wa.leaderboard(run, quiet=True)[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2]]


def test_groups_on_separate_cases_have_no_leader(tmp_path):
    verdict = metric_verdicts(load_case("separate_groups", tmp_path))[0].verdict
    assert (verdict.kind, verdict.models) == ("not_comparable", ("best", "bad"))
    assert verdict.obstacles == (Obstacle("few_cases", ("bad", "worst"), cases=0),)
    assert [(group.models, group.verdict.models) for group in verdict.groups] == [(("bad", "worst"), ("bad",))]


@pytest.mark.slow
def test_clipped_scores_are_no_tie(tmp_path):
    run = load_case("all_clipped", tmp_path)
    found = metric_verdicts(run)[0]
    assert (found.verdict.kind, found.verdict.models) == ("clipped", ("a", "b"))
    assert [found.raw.model_error, found.raw.rival_error] == pytest.approx(run.videos.groupby("model").aepe.mean())
    assert found.raw.ratio == pytest.approx(1 / 3, abs=1e-4)
    assert wa.leaderboard(run, quiet=True).aepe_clipped.tolist() == [30, 30]


@pytest.mark.slow
def test_unlike_protocols_are_not_ranked():
    run = wa.load(REPORTS)
    found = metric_verdicts(run)[1]
    assert (found.verdict.kind, found.statuses) == ("not_comparable", ("legacy", "official"))
    assert found.verdict.obstacles == (Obstacle("protocol", ("model_c",)),)
    assert wa.verdicts(run.select(models=["model_a", "model_c"])).kind[1] == "not_comparable"
    legacy = wa.leaderboard(run, quiet=True).set_index("model").loc["model_c"]
    assert (legacy.smoothness_rank_low, legacy.smoothness_rank_high) == (1, 3)


@pytest.mark.parametrize(
    ("models", "kind", "may_be_first"),
    [
        ({"a": [0.1, 0.2], "b": [0.8, 0.9]}, "not_comparable", "ab"),
        ({"a": [0.1, None], "b": [None, 0.9]}, "not_comparable", "ab"),
        ({"a": [0.1] * 9, "b": [0.1] * 9}, "too_close", "ab"),
        ({"a": [0] * 5, "b": [9] * 5}, "too_close", "ab"),  # five equal signs come by chance once in 16 times
        ({"a": [0] * 6, "b": [9] * 6}, "leads", "a"),
        ({"a": [0] * 6, "b": [9] * 6, "c": [None] * 6 + [0]}, "not_comparable", "ac"),
        ({"a": [0.5, 5, 5, 5], "b": [5, 0.5, 5, 5]}, "clipped", "ab"),
        ({"a": [0.1]}, "alone", "a"),
    ],
)
@pytest.mark.slow
def test_thin_evidence(models, kind, may_be_first):
    (verdict,) = wa.verdicts(aepe_run(**models)).itertuples()
    assert (verdict.kind, verdict.models) == (kind, list(may_be_first))


def test_nobody_leads_a_model_that_has_no_score():
    rows = aepe_run(a=[0] * 6, b=[9] * 6, c=[0] * 6).videos[["model", "case", "aepe"]]
    failed = rows.model == "c"
    run = wa.load(rows.assign(aepe=rows.aepe.mask(failed), status=np.where(failed, "failed", "official")))
    verdict = metric_verdicts(run)[0].verdict
    assert (verdict.kind, verdict.obstacles) == ("not_comparable", (Obstacle("no_score", ("c",)),))


def test_models_that_beat_each_other_in_a_circle_have_no_leader():
    low, high, none = [0.1, 0.11, 0.12, 0.13] * 2, [0.5, 0.53, 0.52, 0.51] * 2, [None] * 8
    run = aepe_run(a=low + high + none, b=high + none + low, c=none + low + high)
    verdict = metric_verdicts(run)[0].verdict
    assert (verdict.kind, sorted(verdict.models), verdict.groups) == ("not_comparable", ["a", "b", "c"], ())
    assert [obstacle.kind for obstacle in verdict.obstacles] == ["circle"]


def test_a_clipped_verdict_is_about_the_two_lowest_errors():
    raw = metric_verdicts(aepe_run(a=[9, 8, 9], b=[5, 6, 4], c=[2, 3, 2.5]))[0].raw
    assert (raw.model, raw.rival, raw.ratio) == ("c", "b", 0.5)


def test_a_run_without_scores_has_no_verdicts():
    run = wa.load(pd.DataFrame({"model": ["a"], "case": "x", "aepe": None, "status": "failed"}))
    assert wa.verdicts(run).empty


@pytest.mark.slow
def test_two_equal_models_are_both_in_front_of_a_third():
    rng = np.random.default_rng(0)
    run = aepe_run(**{name: level + rng.uniform(0, 0.1, 20) for name, level in {"a": 0.1, "b": 0.1, "c": 0.5}.items()})
    assert sorted(wa.verdicts(run).models[0]) == ["a", "b"]
    ranks = wa.leaderboard(run, quiet=True).set_index("model").sort_index()
    assert ranks[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2], [3, 3]]


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.2, 0.6]))
def test_the_leader_is_the_model_whose_range_of_ranks_is_one(seed, gaps):
    generator = np.random.default_rng(seed)
    errors = generator.uniform(0.1, 1, (4, 1)) + generator.uniform(0, 0.1, (4, 10))
    errors[:, 1:][generator.random((4, 9)) < gaps] = np.nan
    run = aepe_run(**dict(zip("abcd", errors, strict=True)))
    (verdict,) = wa.verdicts(run).itertuples()
    board = wa.leaderboard(run, quiet=True)
    assert board.model[board.aepe_rank_high == 1].tolist() == (verdict.models if verdict.kind == "leads" else [])
    assert set(board.model[board.aepe_rank_low == 1]) <= set(verdict.models)
