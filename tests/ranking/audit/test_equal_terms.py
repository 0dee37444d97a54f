"""Less motion is told from less shake, and equal terms are the remedy where no option of scoring is."""

import shlex

import numpy as np
import pytest

import wa_lab as wa
from tests.cases import clip, video
from tests.ranking.audit.tables import load, records, rows
from wa_lab.cli.compare import _two_names
from wa_lab.nets import classical
from wa_lab.ranking.audit import text
from wa_lab.ranking.audit.api import contrasts
from wa_lab.video.defects import apply_defect

FLOW = wa.Backend("flow", flow=classical.flow)


def on_disk(model, **changes):
    return rows(model, path=[f"/videos/{model}/{number}.mp4" for number in range(6)], **changes)


@pytest.mark.parametrize(("travel", "is_found"), [(0.01, False), (0.005, True), (np.nan, True)])
@pytest.mark.slow
def test_less_motion_needs_less_travel_where_that_is_known(travel, is_found):
    run = load(rows("calm", magnitude=1.0, travel=travel), rows("other", travel=0.01))
    found = records(run)
    assert [finding.kind for finding in found] == ["motion"] * is_found
    assert contrasts(run, "calm", "other") == ["moves half as much"] * is_found
    assert [finding.may_be_shake for finding in found] == [np.isnan(travel)] * is_found


def test_the_advice_names_the_highest_rival_that_has_more():
    odd = 'odd, "new" one'
    models = on_disk(odd, contrast=20), on_disk("as pale", contrast=20, aepe=0.01), on_disk("strong", aepe=0.2)
    run = load(*models, on_disk("weak", aepe=0.5), on_disk("weaker", aepe=0.6))
    (finding,) = [finding for finding in records(run) if finding.model == odd]
    _, options = text.message(finding).split(" with ")
    flag, names, equalize = shlex.split(options)
    assert (flag, _two_names(names), equalize) == ("--models", (odd, "strong"), "--equalize.")


def test_equal_terms_are_not_advised_without_the_videos():
    (finding,) = records(load(rows("odd", contrast=20), on_disk("plain")))
    assert finding.remedy is None


def pan(seed, frames=5, step=2.0):
    return clip(seed, frames, step, shake=0)[:, :96]


def scored(folder, odd, rate=8, plain_rate=8):
    for seed in range(3):
        video(folder / f"plain/c{seed}.mp4", pan(seed, 7)[:, :, ::-1], rate=plain_rate)
        video(folder / f"odd/c{seed}.mp4", odd(seed), rate=rate, crf=12)
    return wa.score(folder, backend=FLOW, progress=False)


#: The odd model's clips, its rate and the plain one's.
SCENES = {
    "motion": (lambda seed: pan(seed, 7, step=1), 8, 8),
    "sharpness": (lambda seed: apply_defect(pan(seed, 7), "blur", 0.3), 8, 8),
    "contrast": (lambda seed: apply_defect(pan(seed, 7), "contrast", 0.4), 8, 8),
    "fps": (lambda seed: pan(seed, 11, step=2 * 16 / 25), 25, 16),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCENES)
def test_equalizing_as_advised_clears_the_finding_and_draws_no_new_one(tmp_path, kind):
    run = scored(tmp_path, *SCENES[kind])
    (remedy,) = [finding.remedy for finding in records(run) if finding.kind == kind]
    assert (remedy.kind, remedy.options) == ("equalize", {"model_a": "odd", "model_b": "plain"})
    assert records(wa.equalize(run, **remedy.options, progress=False)) == []


@pytest.mark.slow
@pytest.mark.parametrize("defect", ["jitter", "flicker"])
def test_a_clean_model_is_not_accused_beside_its_unsteady_twin(tmp_path, defect):
    for seed in range(4):
        clean = pan(seed, 9, step=0.5)
        video(tmp_path / f"clean/c{seed}.mp4", clean)
        video(tmp_path / f"twin/c{seed}.mp4", apply_defect(clean, defect, 0.3, seed=seed))
    run = wa.score(tmp_path, backend=FLOW, progress=False)
    assert "motion" not in {finding.kind for finding in records(run)}
    if defect == "jitter":
        without_travel = wa.load(run.videos.drop(columns="travel"))
        assert ("clean", "motion") in {(finding.model, finding.kind) for finding in records(without_travel)}
