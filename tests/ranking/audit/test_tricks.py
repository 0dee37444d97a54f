"""The audit of small synthetic videos, from their pixels on."""

import shutil

import pytest

import wa_lab as wa
from tests.cases import CASES, clip, video
from wa_lab.video.defects import apply_defect

pytestmark = pytest.mark.slow
TRICKS = {"slow": "motion", "blur": "sharpness", "contrast": "contrast", "cut": "cut", "resolution": "size"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tricks")
    for name in ("black_wins", "black_bars", "encoder_decides"):
        CASES[name](folder)
    for copy in ("whole", "crf18"):  # the same files as real's
        shutil.rmtree(folder / copy)
    for seed in range(3):
        video(folder / f"mirrored/{seed}.mp4", clip(seed)[:, :, ::-1])
        for name in TRICKS:
            video(folder / f"{name}/{seed}.mp4", apply_defect(clip(seed), name, 0.5))
    return folder


@pytest.fixture(scope="module")
def run(folder, tmp_path_factory):
    return wa.score(folder, out=tmp_path_factory.mktemp("run"), backend="classical", metrics="aepe")


def findings_beside_real(run, model):
    return wa.audit(run.select(models=["real", model])).query("made")


@pytest.mark.parametrize(
    ("model", "check"),
    [*TRICKS.items(), ("black", "blank"), ("barred", "border"), ("crf40", "encoding"), ("gif", "encoding")],
)
def test_each_trick_draws_its_finding(run, model, check):
    findings = findings_beside_real(run, model)
    assert check in set(findings.check)
    assert set(findings.model) == {model}


def test_a_mirror_draws_nothing_and_black_is_not_merely_still(run):
    assert findings_beside_real(run, "mirrored").empty
    assert findings_beside_real(run, "black").check.tolist() == ["duplicate", "blank"]
