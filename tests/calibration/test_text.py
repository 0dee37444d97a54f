import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES
from wa_lab import notebook
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.text import BoundSummary, for_the_terminal, objection_in_words

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.parametrize(
    ("kind", "figures", "words"),
    [
        ("estimate", {"drawn": 240, "total": 1440, "due": 1000, "more": 330}, "330 more would halve the interval, and"),
        ("estimate", {"drawn": 60, "total": 100, "due": 40, "more": None}, "Rescoring the 40 that are still legacy"),
        ("nothing_clipped", {}, "clipped none"),
        ("small_corpus", {"cases": 40, "enough": 200}, "has only 40 cases"),
        ("decisive_models", {"changes": {"poor": -0.5}, "limit": 0.25}, "over 25% without poor (-50%)"),
        (
            "left_out",
            {"failed": {"fair": 2}, "missing": {"good": 3, "fair": 1}},
            "2 failed videos (2 of fair) and 4 missing videos (3 of good, 1 of fair). They may be the hard cases",
        ),
        ("sizes", {"videos": {(832.0, 480.0): 80, (1280.0, 720.0): 40}}, "sizes (80 at 832×480, 40 at 1280×720)"),
        ("frame_rates", {"videos": {24.0: 80, 16.0: 40}}, "frame rates (80 at 24 fps, 40 at 16 fps)"),
        (
            "too_few",
            {"unit": "case", "count": 39, "needed": 40},
            "needs 40 cases for one that can be trusted, and the corpus has 39",
        ),
        ("models_untouched", {"models": list("bcdef")}, "no video of b, c, d and 2 more"),
        ("group_share", {"group": "a", "share": 1, "overall": 0.2}, "100% of the videos of a, against 20% of all"),
        ("few_cases_touched", {"touched": 42, "cases": 240}, "only 42 of the 240 cases"),
        ("chosen_by_error", {"median": 90.12, "median_of_rest": 40}, "(median 90.1) is unlike that of the rest (40)"),
    ],
)
def test_an_objection_in_words(kind, figures, words):
    assert words in objection_in_words(Objection(kind, figures))


def test_every_place_gives_the_same_summary():
    errors = {"wild": (2000, 1), "mild": (90, 0.99), "fine": (1, 1)}
    rows = pd.DataFrame([{"model": model, "mse": mse, "ssim": ssim} for model, (mse, ssim) in errors.items()])
    result = wa.calibrate(wa.load(rows.assign(case="c", lpips=0, status="official")), rule="max", resamples=2)
    assert repr(result) == "The new MSE bound is 2000 (no interval; max; official), in place of 82.4014."

    statement = "The new MSE bound is 2000 (no interval; max; official), in place of 82.4"
    effects = "It clips 0.0% of 3 videos in 1 case, and the old one 66.7%. Rank changes: 0 of 3"
    slider = notebook.QuantileSlider(result)
    scene = slider._scene(slider._key, slider._index, False).html.striptags()
    assert statement in repr(slider.headline())
    assert result._repr_html_() == slider.headline()._repr_html_()
    for shown in (for_the_terminal(result, result.marks, []), scene):
        assert statement in shown
        assert effects in shown


def test_a_model_in_two_suites_counts_once():
    in_no_suite = VALUES.assign(case=VALUES.case.str[-4:])
    result = wa.calibrate(wa.load(pd.concat([VALUES, in_no_suite]).assign(status="official")), resamples=2)
    summary = BoundSummary(result)
    assert (len(result.ranks), summary.rank_changes) == (6, "0 of 3")
    assert summary.agreement == "Kendall's tau 1.00 in image_dynamic; 1.00 outside the suites"


@pytest.mark.slow
def test_the_change_note_says_it_all():
    result = wa.calibrate(wa.load(VALUES.assign(status="official")), resamples=20)
    title, *paragraphs = (" ".join(part.split()) for part in result.change_note.split("\n\n"))
    wrong, rule, videos, bound, effect = paragraphs
    assert title == "Recalibrate Smoothness (MSE)"
    assert "wrapped modulo 256" in wrong
    assert rule.startswith("Rule: quantile 0.95")
    assert videos.startswith("Corpus: 120 videos in 40 cases, by 3 models.")
    assert f"{VALUES.mse.quantile(0.95):.6g} (95 % interval {result.interval[0]:.4g} to" in bound
    assert f"{result.ranks.change.min():+.2f} to {result.ranks.change.max():+.2f} points" in effect
    assert f"{(VALUES.lpips > 0.0228).mean():.1%} on LPIPS" in effect
    assert effect.endswith(result.robustness_note)

    again = wa.calibrate(result.corpus.run.under(result.bounds), q=0.9, resamples=2)
    assert "wrapped" not in again.change_note


@pytest.mark.slow
def test_the_change_note_of_proxy_values_claims_nothing_for_the_benchmark():
    note = " ".join(wa.calibrate(wa.load(VALUES.assign(status="proxy")), "aepe", resamples=2).change_note.split())
    assert "not for the benchmark" in note
    assert "wrapped" not in note
    assert "published table" not in note
