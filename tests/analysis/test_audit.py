"""The audit of invented tables, and of small synthetic videos from their pixels on."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.analysis.invented import failures_win, load, rows
from tests.made_up import MANIFEST, A, B, C
from tests.make_cases import clip, video
from wa_lab.analysis.audit import contrasts, flags
from wa_lab.analysis.checks import _median_of_others
from wa_lab.video.defects import apply_defect


def found(*tables):
    return wa.audit(load(*tables)).query("made")


def test_equal_models_draw_nothing_and_every_check_is_made():
    assert wa.audit(load(rows("a"), rows("b"))).empty


FAULTS = [
    ({"cases": 4}, "missing", "in 2 of 6 cases (c4 and 1 more)"),
    ({"status": "proxy"}, "protocol", "against official/"),
    ({"status": ["official"] * 4 + ["proxy"] * 2}, "protocol", "2 of 6 videos left out"),
    ({"sha256": list("xxyzuv")}, "duplicate", "c0 is the same file as odd3/c1"),
    ({"width": 256, "height": 160, "magnitude": 1.0}, "size", "256×160 rather than 512×320"),
    ({"width": 320, "height": 512}, "size", "320×512 rather than 512×320"),
    ({"fps": 12}, "fps", "12 fps rather than 8 fps"),
    ({"frame_count": 9}, "length", "9 frames rather than 16"),
    ({"codec": "gif", "bits_per_pixel": 0.1}, "encoding", "gif (yuv420p) rather than h264 (yuv420p)"),
    ({"bits_per_pixel": 0.1}, "encoding", "90 % fewer bits per pixel"),
    ({"warning": "any {text} at all"}, "warning", "c0: any {text} at all"),
    ({"magnitude": [0.1] + [2.0] * 5}, "still", "1 of 6 videos"),
    ({"repeated_share": 0.5}, "repeating", "6 of 6 videos"),
    ({"contrast": 0.0, "magnitude": 0.0, "repeated_share": 1.0}, "blank", "6 of 6 videos"),
    ({"cuts": [0, 2, 0, 0, 0, 1]}, "cut", "2 of 6 videos"),
    ({"border_top": 0.1, "border_bottom": 0.15, "contrast": 90}, "border", "6 of 6 videos"),
    ({"magnitude": 1.0}, "motion", "50 % less: its mean magnitude is"),
    ({"sharpness": 0.36}, "sharpness", "40 % less sharp"),
    ({"contrast": 25}, "contrast", "50 % less contrast"),
    ({"aepe": [0.1, 0.1, 9, 9, 9, 9]}, "clipped", "4 of 6 cases"),
]


@pytest.fixture(scope="module")
def faulty():
    """One run, in which each fault has a model of its own."""
    return found(rows("a"), *(rows(f"odd{number}", **fault[0]) for number, fault in enumerate(FAULTS)))


@pytest.mark.parametrize("number", range(len(FAULTS)), ids=[fault[1] for fault in FAULTS])
def test_each_fault_draws_its_one_finding(faulty, number):
    (finding,) = faulty[faulty.model.isin(["a", f"odd{number}"])].itertuples()
    assert finding.check == FAULTS[number][1]
    assert FAULTS[number][2] in finding.message
    assert finding.message.startswith(f"odd{number} {finding.brief}")


def test_failures_are_named_and_no_score_changes():
    run = failures_win()
    before = run.videos.copy()
    (finding,) = wa.audit(run).query("made").itertuples()
    assert (finding.model, finding.check) == ("fails", "failed")
    assert all(words in finding.message for words in ("20 of 60 videos", "c40", "--shared"))
    pd.testing.assert_frame_equal(run.videos, before)


@pytest.mark.parametrize("folder", ["/home/me/My Project/v/", "C:\\My Project\\v\\"])
def test_a_cause_names_its_file_and_no_folder(folder):
    failed = rows("b", 1, aepe=np.nan, status="failed", aepe_error=f"{folder}boat.mp4 is empty")
    assert "(c0: boat.mp4 is empty)" in found(rows("a", 1), failed).message.item()


def test_travel_alone_says_who_moves_less():
    shaky = rows("shaky", magnitude=4.0, travel=0.004)
    assert found(shaky, rows("steady", travel=0.004)).empty
    run = load(shaky, rows("slow", magnitude=4.0, travel=0.001))
    assert wa.audit(run).brief.tolist() == contrasts(run, "slow", "shaky") == ["moves 75 % less"]
    assert "slow moves 75 % less." in wa.compare(run).sentences
    assert found(shaky, rows("imported")).brief.tolist() == ["moves 50 % less"]


def test_travel_that_an_earlier_release_stored_is_not_set_against_todays(tmp_path):
    released = wa.load(Path(__file__).parents[1] / "data/run_v2_short_names").videos.iloc[0]
    today = wa.score(released.path, tmp_path, backend="classical", progress=False).videos.iloc[0]
    old = rows("old", travel=0.001, travel_version=released.travel_version)
    assert found(old, rows("new", travel=0.004, travel_version=today.travel_version)).empty
    also_old = rows("also old", travel=0.004, travel_version=released.travel_version)
    assert found(old, also_old).brief.tolist() == ["moves 75 % less"]


def test_less_motion_that_one_case_hides_in_the_mean_gets_no_percentage():
    assert found(rows("a", 20, magnitude=[40.0, *[1.0] * 19]), rows("b", 20)).brief.tolist() == ["moves typically less"]


def test_less_needs_both_a_real_size_and_support():
    assert found(rows("a", 200), rows("b", 200, magnitude=1.8, sharpness=0.55, contrast=45)).empty
    assert found(rows("a"), rows("b", magnitude=[0.3, 4, 0.3, 4, 0.4, 3])).empty
    few = wa.audit(load(rows("a", 2), rows("b", 2, magnitude=1.0)))
    assert (few.made.any(), few.check.tolist()) == (False, ["motion", "sharpness", "contrast"])


def test_samples_are_one_case_and_suites_stay_apart():
    seeds = [rows(m, 1, sample=str(s), sha256=f"{m}{s}", magnitude=1.0 + (m == "a")) for m in "ab" for s in range(9)]
    assert found(*seeds).empty
    static = {"suite": "image_static", "case": list("uvwxyz"), "sha256": None, "fps": 24, "magnitude": 0.5}
    findings = found(rows("a", suite="image_dynamic"), rows("b", **static), rows("c", **static | {"contrast": 20}))
    assert findings[["suite", "model", "check"]].to_numpy().tolist() == [["image_static", "c", "contrast"]]


def test_conditions_are_compared_case_by_case():
    assert found(*(rows(model, width=[512, 320] * 3) for model in "ab")).empty


def test_imported_reports_say_once_what_could_not_be_checked():
    findings = wa.audit(wa.load(A, B, C, manifest=MANIFEST))
    unmade = findings[~findings.made]
    assert {"blank", "cut", "border", "sharpness", "contrast", "encoding"} <= set(unmade.check)
    assert not unmade.duplicated(["suite", "check"]).any()
    assert findings.query("check == 'protocol'").message.str.contains("v1_uint8_mse, against official").any()


def test_published_means_are_another_protocol_and_cannot_be_checked(tmp_path):
    for name in ("per_metric_summary.json", "run_manifest.json"):
        shutil.copy(A / name, tmp_path)
    findings = wa.audit(wa.load(tmp_path, B))
    assert "a published mean, against official" in findings.query("model == 'model_a'").message.iloc[0]
    assert not wa.audit(wa.load(tmp_path)).made.any()
    assert len(wa.audit(wa.load(tmp_path))) == 13


def test_contrasts_speak_of_the_first_model_even_for_one_case():
    run = load(rows("a", magnitude=[1.0] * 5 + [2.0], sharpness=0.36, fps=16), rows("b"), rows("c", contrast=9))
    assert contrasts(run, "a", "b", ["c0"]) == [
        "moves 50 % less",
        "is 40 % less sharp",
        "runs at 16 fps rather than 8 fps",
    ]
    assert contrasts(run, "a", "b", ["c5"])[0] == "is 40 % less sharp"
    assert contrasts(run, "a", "b")[0] == "moves 42 % less"
    assert contrasts(run, "b", "a") == ["runs at 8 fps rather than 16 fps"]
    assert contrasts(run, "a", "b", []) == []


@pytest.mark.parametrize(("gif", "video", "kinds"), [(100 / 12, 8, []), (100 / 6, 16, []), (25, 24, ["fps"])])
def test_a_rate_within_a_gifs_rounding_is_equal(gif, video, kinds):
    assert found(rows("a", fps=gif), rows("b", fps=video)).kind.tolist() == kinds


def test_a_model_that_lacks_its_worst_samples_is_in_doubt():
    tables = [
        rows(model, sample=str(sample), sha256=None, aepe=0.1 * (1 + sample))
        for model, samples in {"a": 5, "b": 2}.items()
        for sample in range(samples)
    ]
    assert found(*tables)[["model", "check", "matters"]].to_numpy().tolist() == [["b", "missing", True]]


def test_flags_of_one_video():
    run = load(rows("a", 2, magnitude=[0.1, np.nan], cuts=[1, np.nan]))
    assert [flags(video) for _, video in run.videos.iterrows()] == [["still", "cut"], []]


@given(st.lists(st.sampled_from([np.nan, 1.0, 2.0, 2.5, 7.0]), min_size=1, max_size=7))
def test_the_median_of_the_others(values):
    row = pd.Series(values)
    expected = [row.drop(index).dropna().median() if np.isfinite(value) else np.nan for index, value in row.items()]
    np.testing.assert_array_equal(_median_of_others(np.array([values]))[0], expected)


def test_the_command(wa_lab):
    pd.concat([rows("a"), rows("b", magnitude=1.0)]).drop(columns="cuts").to_csv("v.csv", index=False)
    lines = wa_lab("audit", "v.csv")[1].splitlines()
    assert [line.split()[0] for line in lines] == ["Could", "motion", "Not", "cut"]
    assert json.loads(wa_lab("audit", "v.csv", "--format", "json")[1])[0]["check"] == "motion"
    assert wa_lab("audit", "v.csv", "--format", "csv")[1].startswith("suite,model,check,message")


def test_bits_per_pixel_are_no_contrast_between_two_single_videos():
    table = pd.DataFrame(
        {"model": ["a"] * 3 + ["b"] * 3, "case": list("xyz") * 2, "bits_per_pixel": [0.1] * 3 + [1] * 3}
    )
    run = wa.load(table.assign(aepe=0.1, codec="h264", status="official"))
    assert contrasts(run, "a", "b") == ["is stored with 90 % fewer bits per pixel"]
    assert contrasts(run, "a", "b", cases="x") == []


@pytest.mark.slow
def test_each_trick_draws_its_finding_from_the_pixels(tmp_path):
    defects = {"motion": "slow", "sharpness": "blur", "contrast": "contrast", "cut": "cut", "size": "resolution"}
    for seed in range(3):
        frames = clip(seed)
        barred = frames.copy()
        barred[:, :32] = barred[:, -32:] = 0
        versions = {check: apply_defect(frames, defect, 0.5) for check, defect in defects.items()}
        versions |= {"real": frames, "mirrored": frames[:, :, ::-1], "blank": 0 * frames + seed, "border": barred}
        for model, version in versions.items():
            video(tmp_path / f"v/{model}/{seed}.mp4", version)
        video(tmp_path / f"v/encoding/{seed}.mp4", frames, crf=40)
    run = wa.score(tmp_path / "v", tmp_path / "run", backend="classical", metrics="aepe", progress=False)

    def beside_real(model):
        return wa.audit(run.select(models=["real", model])).query("made")

    assert beside_real("mirrored").empty
    for check in (*defects, "blank", "border", "encoding"):
        findings = beside_real(check)
        assert (check in set(findings.check), set(findings.model)) == (True, {check})


@pytest.mark.slow
def test_a_slow_subject_under_a_fixed_camera_moves_about_two_thirds_less(case):
    run = wa.score(case("fixed_camera") / "v", "run", backend="classical", progress=False)
    finding = wa.audit(run).query("check == 'motion'").iloc[0]
    assert (finding.model, finding.matters) == ("slow", True)
    assert int(finding.brief.split()[1]) == pytest.approx(67, abs=10)
    assert finding.brief in wa.compare(run).sentences[-1]
