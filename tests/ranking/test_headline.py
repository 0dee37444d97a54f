"""The words at the top of a leaderboard, which people paste into papers."""

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import REPORTS, corpus
from wa_lab.ranking.headline import headline

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def aepe_run(**models):
    rows = [(model, f"c{case}", value) for model, values in models.items() for case, value in enumerate(values)]
    return wa.load(pd.DataFrame(rows, columns=["model", "case", "aepe"]).dropna().assign(status="official"))


@pytest.mark.slow
def test_a_model_that_fails_the_hard_cases_does_not_lead(wa_lab, tmp_path):
    CASES["hard_cases_fail"](tmp_path / "in")
    run = wa.load(tmp_path / "in/values.csv")
    aepe, smoothness, failures = headline(run)
    assert aepe.startswith("AEPE (official): better leads, 2.9 points ahead of fails_on_hard_cases on 40 shared cases")
    assert aepe.endswith("The mean of fails_on_hard_cases is higher only because it is over other cases.")
    assert smoothness.startswith("Smoothness (official, provisional): better leads")
    assert failures == "fails_on_hard_cases failed on 20 of 60 videos."
    assert wa_lab("leaderboard", "in/values.csv")[1].startswith(f"{aepe}\n{smoothness}\n{failures}\n")

    board, shared = (wa.leaderboard(run, shared=shared, quiet=True).set_index("model") for shared in (False, True))
    assert board.aepe.round(1).to_dict() == {"fails_on_hard_cases": 82.4, "better": 72.7}
    assert board.aepe_rank_low.to_dict() == board.aepe_rank_high.to_dict() == {"better": 1, "fails_on_hard_cases": 2}
    assert shared.aepe_scored.to_dict() == {"better": 40, "fails_on_hard_cases": 40}
    assert shared.aepe["better"] > shared.aepe["fails_on_hard_cases"] == board.aepe["fails_on_hard_cases"]
    assert shared.aepe_failed["fails_on_hard_cases"] == 20


@pytest.mark.slow
def test_a_tie_has_no_winner(tmp_path):
    CASES["tie"](tmp_path / "in")
    run = wa.load(tmp_path / "in/values.csv")
    aepe, smoothness = headline(run)
    assert aepe.startswith("AEPE (official): b and a are too close to call: they differ by 1.8 points on 6 shared")
    assert "too close to call" in smoothness
    assert wa.leaderboard(run, quiet=True)[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2]]
    assert "a and b are too close to call" in wa.compare(run, "a", "b").sentences[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("black_wins", ["Do not take the scores of black at face value", "is blank in 3 of 3 videos"]),
        ("black_bars", ["Do not take the scores of barred at face value: it has bars or a still picture in 3 of 3"]),
        ("encoder_decides", ["crf40", "fewer bits per pixel", "is stored as gif"]),
    ],
)
def test_tricks_are_named_beside_the_verdict(tmp_path, name, words):
    CASES[name](tmp_path / "in")
    top = " ".join(headline(wa.score(tmp_path / "in", tmp_path / "run", backend="classical", progress=False)))
    assert [phrase for phrase in words if phrase not in top] == [], top


@pytest.mark.slow
def test_unlike_protocols_are_not_ranked():
    run = wa.load(REPORTS)
    smoothness = headline(run)[1]
    assert "model_c cannot be compared with model_" in smoothness
    assert "measured in different ways (legacy and official)" in smoothness
    assert "model_a and model_c cannot be compared" in headline(run.select(models=["model_a", "model_c"]))[1]
    legacy = wa.leaderboard(run, quiet=True).set_index("model").loc["model_c"]
    assert (legacy.smoothness_rank_low, legacy.smoothness_rank_high) == (1, 3)


@pytest.mark.parametrize(
    ("models", "words"),
    [
        (
            {"a": [0.1, 0.2], "b": [0.8, 0.9]},
            "a and b cannot be compared: they share 2 cases under one protocol",
        ),
        ({"a": [0.1, None], "b": [None, 0.9]}, "they share 0 cases"),
        ({"a": [0.1] * 9, "b": [0.1] * 9}, "a and b are too close to call"),
        ({"a": [0] * 5, "b": [9] * 5}, "too close to call"),  # five equal signs come by chance once in 16 times
        ({"a": [0] * 6, "b": [9] * 6}, "a leads, 100.0 points ahead of b on 6 shared cases (the same in each)."),
        ({"a": [0] * 6, "b": [9] * 6, "c": [None] * 6 + [0]}, "a leads those that can be compared"),
        ({"a": [0.1]}, "only a has a score"),
    ],
)
@pytest.mark.slow
def test_thin_evidence(models, words):
    assert words in headline(aepe_run(**models))[0]


@pytest.mark.slow
def test_a_leader_is_ahead_of_every_rival():
    rng = np.random.default_rng(0)
    run = aepe_run(**{name: level + rng.uniform(0, 0.1, 20) for name, level in {"a": 0.1, "b": 0.1, "c": 0.5}.items()})
    assert "a and b are too close to call" in headline(run)[0].replace("b and a", "a and b")
    ranks = wa.leaderboard(run, quiet=True).set_index("model").sort_index()
    assert ranks[["aepe_rank_low", "aepe_rank_high"]].to_numpy().tolist() == [[1, 2], [1, 2], [3, 3]]


@pytest.mark.slow
def test_a_selection_that_leaves_nothing_says_so(wa_lab):
    run, sentence = wa.load(corpus(cases=4).assign(status="official")), "in none does every model move 99 px"
    assert sentence in headline(run, min_motion=99)[0]
    with pytest.warns(wa.WaLabWarning, match=sentence):
        assert wa.leaderboard(run, min_motion=99).empty
    with pytest.raises(wa.WaLabError, match=sentence):
        wa.compare(run, "good", "fair", min_motion=99)
    assert sentence in wa_lab("leaderboard", REPORTS, "--min-motion", 99)[2]
    apart = aepe_run(a=[0.1, None], b=[None, 0.9])
    assert "no case is shared by all" in headline(apart, shared=True)[0]
    with pytest.warns(wa.WaLabWarning, match="no case is shared by all"):
        assert wa.leaderboard(apart, shared=True, quiet=True).aepe.isna().all()


@pytest.mark.slow
def test_a_comparison_says_what_the_winner_has_less_of():
    rows = corpus(cases=12, models=("a", "b")).assign(status="official", contrast=50, width=64, height=64)
    a = rows.model == "a"
    rows = rows.assign(magnitude=np.where(a, 1, 2), sharpness=np.where(a, 0.6, 1), fps=np.where(a, 16, 8))
    comparison = wa.compare(wa.load(rows.drop(columns="aepe")), "b", "a")
    gap, low, high = -comparison.summary.loc[0, ["difference", "low", "high"]]
    assert comparison.sentences[0] == (
        f"Smoothness (official, provisional): a is {gap:.1f} points ahead of b on 12 shared cases "
        f"(95 % interval {high:.1f} to {low:.1f})."
    )
    assert comparison.sentences[1:] == [
        "a is smoother, but moves half as much, is 40 % less sharp and runs at 16 fps rather than 8 fps."
    ]
    assert all(sentence in repr(comparison) + comparison._repr_html_() for sentence in comparison.sentences)
