"""Who leads, and what could overturn that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import wa_lab as wa
from tests.analysis.invented import aepe_run, all_clipped, failures_win, frozen_wins, load, rows, separate_groups, tie
from tests.made_up import REPORTS
from tests.make_cases import errors
from wa_lab.notebook import headline

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def verdict_of(run, **options):
    (verdict,) = wa.verdicts(run, **options).itertuples()
    return verdict


def test_a_model_that_fails_the_hard_cases_does_not_lead():
    run = failures_win()
    verdict = verdict_of(run)
    assert (verdict.kind, verdict.models, verdict.cases) == ("leads", ["better"], 40)
    assert (verdict.difference, verdict.low, verdict.high) == pytest.approx((2.93, 2.47, 3.40), abs=0.005)
    assert (verdict.doubts, verdict_of(run, shared=True).doubts) == (["fails failed on 20 of 60 videos"], [])
    assert "The mean of fails is better only because" in headline(run)[0]

    board, shared = (wa.leaderboard(run, shared=shared, quiet=True).set_index("model") for shared in (False, True))
    assert board.aepe.round(1).to_dict() == {"fails": 82.4, "better": 72.7}
    for rank in (board.aepe_rank, board.aepe_rank_low, board.aepe_rank_high):
        assert list(rank.items()) == [("better", 1), ("fails", 2)]
    assert shared.aepe_scored.tolist() == [40, 40]
    assert shared.aepe["better"] > shared.aepe["fails"] == board.aepe["fails"]


def test_a_tie_has_no_winner():
    verdict = verdict_of(tie())
    assert (verdict.kind, verdict.models, verdict.cases, round(verdict.difference, 1)) == (
        "too_close",
        ["b", "a"],
        6,
        1.8,
    )
    assert wa.leaderboard(tie())[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2]]
    assert "About 230 cases" in headline(tie())[0]


def test_a_tiny_difference_is_called_equal_and_asks_for_no_more_cases():
    noise = np.tile([0.02, -0.02], 20)
    run = aepe_run(a=[0.3] * 40, b=0.3 + noise + 0.0002 * 1.192)
    assert verdict_of(run).difference == pytest.approx(0.02)
    for sentence in (headline(run)[0], wa.compare(run).sentences[0]):
        assert sentence.endswith("They are equal within that interval.")


def test_clipped_scores_are_no_tie_and_their_raw_values_decide():
    assert (verdict_of(all_clipped()).kind, verdict_of(all_clipped()).models) == ("clipped", ["a", "b"])
    assert verdict_of(all_clipped(), value="aepe").models == ["a"]


def test_unlike_protocols_are_not_ranked():
    run = wa.load(REPORTS)
    verdict = wa.verdicts(run).iloc[1]
    assert (verdict.kind, verdict.reason, verdict.status) == ("not_comparable", "protocol", "legacy and official")
    legacy = wa.leaderboard(run, quiet=True).set_index("model").loc["model_c"]
    assert (legacy.smoothness_rank_low, legacy.smoothness_rank_high) == (1, 3)


def test_each_reason_why_models_cannot_be_compared():
    low, high, none = [0.1, 0.11, 0.12, 0.13] * 2, [0.5, 0.53, 0.52, 0.51] * 2, [None] * 8
    verdicts = {
        "few_cases": verdict_of(separate_groups()),
        "none_shared": verdict_of(separate_groups(), shared=True),
        "no_score": verdict_of(aepe_run(a=[0] * 6, b=[9] * 6, c=[np.nan] * 6)),
        "circle": verdict_of(aepe_run(a=low + high + none, b=high + none + low, c=none + low + high)),
    }
    assert [(found.kind, found.reason) for found in verdicts.values()] == [
        ("not_comparable", name) for name in verdicts
    ]
    assert (verdicts["few_cases"].models, sorted(verdicts["circle"].models)) == (["best", "bad"], ["a", "b", "c"])


def test_bounds_that_fit_no_value_are_named_in_the_headline():
    other = "classical/none/1920/reference/v1"
    run = tie().under(structs.replace(tie().bounds, protocols={"aepe": other}))
    assert verdict_of(run).reason == "no_score"
    assert f"are for protocol {other}" in headline(run)[0]


def test_a_run_without_scores_has_no_verdicts():
    run = aepe_run(a=[np.nan])
    assert wa.verdicts(run).empty
    assert headline(run)[0].startswith("No video has a score")


def test_a_doubted_lead_says_so_everywhere():
    run = frozen_wins()
    assert (verdict_of(run).kind, verdict_of(run).doubts) == ("leads", ["moves 75 % less"])
    assert wa.leaderboard(run).aepe_doubts.tolist() == ["moves 75 % less", ""]
    for text in (headline(run)[1], wa.plot.leaderboard(run).layout.title.text, wa.latex(run).replace("\\", "")):
        assert "In doubt: frozen moves 75 % less." in text
    assert "textbf" not in wa.latex(run)


def test_small_flaws_are_weighed_together(case):
    run = wa.load(case("three_small_flaws") / "values.csv")
    verdict = verdict_of(run)
    assert (verdict.kind, verdict.models, len(verdict.doubts)) == ("leads", ["a"], 3)
    assert wa.audit(run).query("matters").check.tolist() == ["blank", "still", "repeating"]
    assert verdict_of(wa.load(run.videos.assign(magnitude=2.0, repeated_share=0.0))).doubts == []


@pytest.mark.parametrize(("others", "where"), [([], ""), (["image_static"], " outside the suites")])
def test_nothing_says_no_suite_of_a_plain_folder(others, where):
    plain = [rows("Sora 2", magnitude=1.0, aepe=errors(6, 0.1)), rows("b", aepe=0.3)]
    run = load(
        *plain, *(table.assign(suite=suite, case=list("uvwxyz"), sha256=None) for suite in others for table in plain)
    )
    assert f"Sora 2 moves 50 % less{where}." in wa.compare(run).sentences
    assert f"In doubt{where}: Sora 2 moves 50 % less." in headline(run)
    assert "no suite" not in wa.latex(run)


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
def test_thin_evidence(models, kind, may_be_first):
    (verdict,) = wa.verdicts(aepe_run(**models)).itertuples()
    assert (verdict.kind, verdict.models) == (kind, list(may_be_first))


def test_two_equal_models_are_both_in_front_of_a_third():
    rng = np.random.default_rng(0)
    run = aepe_run(**{name: level + rng.uniform(0, 0.1, 20) for name, level in {"a": 0.1, "b": 0.1, "c": 0.5}.items()})
    assert sorted(wa.verdicts(run).models[0]) == ["a", "b"]
    ranks = wa.leaderboard(run, quiet=True).set_index("model").sort_index()
    assert ranks[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2], [3, 3]]


@pytest.mark.slow
@settings(max_examples=15)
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
