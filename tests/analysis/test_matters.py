"""Which findings could overturn a verdict."""

import numpy as np
import pytest

import wa_lab as wa
from tests.analysis.invented import all_clipped, failures_win, load, published, rows, separate_groups
from tests.make_cases import errors

COUNT = 40
EVERY_CASE = np.ones(COUNT, bool)
ONE_CASE = np.arange(COUNT) == 0
HALF = np.arange(COUNT) < COUNT // 2


def mattering(run, **options):
    return {
        (finding.model, finding.kind): finding.matters
        for finding in wa.audit(run, **options).query("made").itertuples()
    }


def field(**changes):
    """A winner, a second who is about 17 points behind, and a last. Each may be given changes to its rows."""
    levels = {"winner": 0.1, "second": 0.3, "last": 0.6}
    return [
        rows(model, COUNT, **{"aepe": errors(COUNT, level, seed)} | changes.get(model, {}))
        for seed, (model, level) in enumerate(levels.items())
    ]


FLATTERING = {
    "motion": {"magnitude": 1.0},
    "sharpness": {"sharpness": 0.3},
    "blank": {"contrast": np.where(HALF, 0, 50)},
    "repeating": {"repeated_share": np.where(HALF, 0.5, 0)},
    "size": {"width": 256, "height": 160, "magnitude": 1.0},
    "fps": {"fps": 16},
}
HURTING = {
    "cut": {"cuts": np.where(EVERY_CASE, 1, 0)},
    "size": {"width": 1024, "height": 640, "magnitude": 4.0},
    "fps": {"fps": 4},
}


@pytest.mark.parametrize("kind", FLATTERING)
@pytest.mark.parametrize(("model", "matters"), [("winner", True), ("second", False)])
def test_a_flaw_that_flatters_matters_only_in_the_winner(kind, model, matters):
    assert mattering(load(*field(**{model: FLATTERING[kind]}))) == {(model, kind): matters}


@pytest.mark.parametrize("kind", HURTING)
@pytest.mark.parametrize(("model", "matters"), [("winner", False), ("second", True)])
def test_a_flaw_that_hurts_matters_only_in_a_rival(kind, model, matters):
    assert mattering(load(*field(**{model: HURTING[kind]}))) == {(model, kind): matters}


@pytest.mark.parametrize("model", ["winner", "last"])
def test_a_flaw_of_unknown_effect_matters_in_any_model(model):
    assert mattering(load(*field(**{model: {"frame_count": 9}}))) == {(model, "length"): True}


def test_one_flagged_video_cannot_undo_a_wide_lead():
    run = load(*field(winner={"repeated_share": np.where(ONE_CASE, 0.5, 0)}))
    assert mattering(run) == {("winner", "repeating"): False}


def test_a_flaw_that_the_rivals_share_favours_none():
    repeats = FLATTERING["repeating"]
    assert not any(mattering(load(*field(winner=repeats, second=repeats, last=repeats))).values())
    assert mattering(load(*field(winner=repeats, second=repeats)))["winner", "repeating"]


def test_in_a_tie_a_flaw_of_either_model_matters():
    for model in ("winner", "second"):
        tables = field(second={"aepe": errors(COUNT, 0.1, 1)})
        tables = [table.assign(magnitude=np.where(table.model == model, 1.0, 2.0)) for table in tables]
        assert wa.verdicts(load(*tables)).kind.tolist() == ["too_close"]
        assert mattering(load(*tables)) == {(model, "motion"): True}


def test_a_model_alone_has_no_verdict_to_overturn():
    assert mattering(load(rows("a", contrast=0))) == {("a", "blank"): False}


def test_trivial_gaps_are_listed_and_do_not_matter():
    motion = np.where(np.arange(400) < 60, 0.05, 2)
    a, b, c = (
        rows(model, 400, aepe=errors(400, 0.2 * (1 + seed), seed), magnitude=motion) for seed, model in enumerate("abc")
    )
    found = mattering(load(a.head(395), b, c))
    assert found == {("a", "missing"): False, ("a", "still"): False, ("b", "still"): False, ("c", "still"): False}


def test_failures_on_hard_cases_matter_unless_the_verdict_is_on_shared_cases():
    run = failures_win()
    assert mattering(run) == {("fails", "failed"): True}
    assert mattering(run, shared=True) == {("fails", "failed"): False}


def test_what_keeps_models_from_being_compared_matters():
    assert mattering(separate_groups())["best", "missing"]
    assert mattering(load(*field(last={"status": "proxy"}))) == {("last", "other_protocol"): True}


def test_a_published_mean_is_a_doubt_on_the_verdict_that_it_blocks(tmp_path):
    run = wa.load(rows("a", suite="image_dynamic"), published(tmp_path, older=0.5))
    assert mattering(run) == {("older", "other_protocol"): True}


def test_clipping_matters_where_it_hides_who_is_first():
    assert mattering(all_clipped()) == {("a", "clipped"): True, ("b", "clipped"): True}
    assert mattering(load(*field(last={"aepe": 9}))) == {("last", "clipped"): False}


def test_two_models_that_are_tied_by_sharing_their_files_matter():
    same = {"sha256": [f"file{number}" for number in range(COUNT)], "aepe": errors(COUNT, 0.1)}
    found = mattering(load(*field(winner=same, second=same)))
    assert found == {("winner", "duplicate"): True, ("second", "duplicate"): True}


def test_a_flaw_gives_no_score_to_a_model_that_was_not_measured():
    smoothness_only = {"aepe": np.nan, "mse": 50.0, "ssim": 0.9, "lpips": 0.01, "cuts": 1}
    assert mattering(load(*field(last=smoothness_only))) == {("last", "cut"): False}


def test_nothing_is_weighed_where_no_case_is_shared():
    assert not any(mattering(separate_groups(), shared=True).values())
