"""The words at the top of a leaderboard, which people paste into papers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import REPORTS, corpus
from tests.ranking.audit.tables import load, rows
from tests.ranking.test_verdict import aepe_run, load_case
from wa_lab.notebook import headline
from wa_lab.ranking.equalize.leads import remainders
from wa_lab.ranking.equalize.text import remainder_sentence

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sentences"),
    [
        (
            "failures_win",
            "better leads, 2.9 points ahead of fails_on_hard_cases on 40 shared cases (95 % interval 2.5 to 3.4). "
            "The mean of fails_on_hard_cases is higher only because it is over other cases.",
        ),
        (
            "tie",
            "b and a are too close to call: they differ by 1.8 points on 6 shared cases (95 % interval −12.7 to 14.3). "
            "About 230 cases in all would settle a difference of that size.",
        ),
        (
            "separate_groups",
            "there is no leader. bad and worst cannot be compared with best: they share no case, and an interval "
            "needs 3. Among bad and worst, bad is 25.7 points ahead of worst on 6 shared cases "
            "(95 % interval 22.9 to 28.4).",
        ),
        (
            "all_clipped",
            "the scores of a and b are mostly clipped to 0, so they cannot tell which is better. "
            "The raw values are not clipped: the mean AEPE is 2.966 for a and 8.898 for b. "
            "That is a ratio of 0.333 on 30 shared cases (95 % interval 0.333 to 0.333).",
        ),
    ],
)
def test_each_kind_of_verdict(name, sentences, tmp_path):
    assert headline(load_case(name, tmp_path))[0] == f"AEPE (official): {sentences}"


@pytest.mark.slow
def test_caveats_follow_the_verdicts_as_notes(wa_lab, tmp_path):
    top = headline(load_case("failures_win", tmp_path))
    assert top[2:] == ["fails_on_hard_cases failed on 20 of 60 videos."]
    assert wa_lab("leaderboard", "values.csv")[1].startswith("\n".join(top))
    assert [top._repr_html_().count(f'class="{kind}"') for kind in ("wa-lead", "wa-note")] == [2, 1]


@pytest.mark.slow
def test_gaps_that_overturn_nothing_raise_no_alarm(tmp_path):
    aepe, smoothness = headline(load_case("trivial_gaps", tmp_path))
    assert aepe.startswith("AEPE (official): a leads, 16.6 points")
    assert smoothness.startswith("Smoothness (official, provisional): a leads")


@pytest.mark.slow
def test_a_comparison_words_the_same_decisions(tmp_path):
    assert "a and b are too close to call" in wa.compare(load_case("tie", tmp_path), "a", "b").sentences[0]
    assert "mostly clipped" in wa.compare(load_case("all_clipped", tmp_path), "a", "b").sentences[0]
    ending = "on 6 shared cases (the same in each)."
    assert wa.compare(aepe_run(a=[0] * 6, b=[9] * 6)).sentences[0].endswith(ending)


@pytest.mark.slow
def test_a_group_that_is_all_too_close_is_named_once():
    run = aepe_run(a=[0.1, 0.3, 0.2, None], b=[0.3, 0.1, 0.3, None], c=[None, None, None, 0.9])
    assert "needs 3. a and b are too close to call" in headline(run)[0]


@pytest.mark.slow
def test_motion_that_was_not_measured_is_not_called_slow():
    with pytest.warns(wa.WaLabWarning, match="motion was not measured for a and b"):
        assert wa.leaderboard(aepe_run(a=[0.1], b=[0.2]), min_motion=0.25).empty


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
def test_a_selection_that_leaves_nothing_says_so(wa_lab):
    run, sentence = wa.load(corpus(cases=4).assign(status="official")), "in each some model moves under 99 px"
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


def test_less_motion_is_worded_in_the_means_of_the_table():
    run = load(rows("a", 12, magnitude=[0.02, 0.02, *[2.024] * 10]), rows("b", 12, magnitude=2.59))
    assert wa.leaderboard(run, quiet=True).magnitude.round(2).tolist() == [1.69, 2.59]
    [message] = wa.audit(run).query("check == 'motion'").message
    assert message.startswith("a moves 35 % less: on average 1.69 px a frame, against 2.59 for the other models")


def test_less_motion_that_one_case_hides_in_the_mean_gets_no_percentage():
    run = load(rows("a", 20, magnitude=[40.0, *[1.0] * 19]), rows("b", 20))
    assert wa.audit(run).query("check == 'motion'").brief.tolist() == ["has less motion in a typical case"]


@pytest.mark.parametrize(("others", "where"), [([], ""), (["image_static"], " outside the suites")])
@pytest.mark.slow
def test_no_sentence_says_in_no_suite(others, where):
    plain = [rows("Sora 2", magnitude=1.0), rows("b")]
    in_suites = [table.assign(suite=suite, case=list("uvwxyz")) for suite in others for table in plain]
    run = load(*plain, *in_suites)
    assert f"Sora 2 moves half as much{where}." in wa.compare(run, "Sora 2", "b").sentences
    assert "no suite" not in " ".join(headline(run))


@pytest.mark.parametrize(("few", "many"), [(1, 2), (1, 6), (3, 40)])
@pytest.mark.slow
def test_the_default_comparison_is_of_models_that_share_many_cases(few, many):
    run = load(rows("best", few, aepe=0.05), rows("good", many), rows("poor", many, aepe=0.3))
    comparison = wa.compare(run)
    assert (comparison.model_a, comparison.model_b) == ("good", "poor")
    assert wa.compare(run, "poor").model_b == "good"


def test_equal_terms_claim_nothing_where_the_interval_takes_in_all_and_none():
    summary = pd.DataFrame(
        [{"suite": "s", "metric": "aepe", "before": 17.1, "difference": -2.6, "low": -25.3, "high": 31.1}]
    )
    [found] = remainders(SimpleNamespace(model_a="a", model_b="b", summary=summary))
    assert found.kind == "unsettled"
    assert "do not settle how much remains" in remainder_sentence(found)
