"""The audit of invented tables. test_tricks.py audits real pixels."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.cases import CASES
from tests.commands import run_command
from tests.made_up import MANIFEST, A, B, C
from tests.ranking.audit.tables import load, records, rows
from wa_lab.analysis.audit import contrasts, flags
from wa_lab.ranking.audit.checks import differences
from wa_lab.ranking.audit.finding import CHECKS
from wa_lab.ranking.audit.peers import _median_of_others

UNEVEN = "frames last from 40 to 80 ms (uneven timing or merged duplicates); scored as stored"


def found(*tables):
    return wa.audit(load(*tables)).query("made")


@pytest.mark.slow
def test_equal_models_draw_nothing_and_every_check_is_made():
    assert wa.audit(load(rows("a"), rows("b"))).empty
    assert len(set(CHECKS)) == 17


FAULTS = [
    ({"cases": 4}, "missing", "lacks results for 2 of 6 cases (c4, c5)"),
    ({"status": "proxy"}, "protocol", "proxy values of"),
    ({"status": ["official"] * 4 + ["proxy"] * 2}, "protocol", "2 AEPE values left out of its mean"),
    ({"sha256": list("xxyzuv")}, "duplicate", "/c0 is the same file as odd3/c1"),
    (
        {"width": 256, "height": 160, "magnitude": 1.0},
        "size",
        "In 6 cases, odd4 is measured at 256×160 and a is measured at 512×320.",
    ),
    ({"warning": UNEVEN}, "fps", "uneven timing in 6 of 6 videos"),
    ({"frame_count": 9}, "length", "with --frames 0:9."),
    ({"codec": "gif", "bits_per_pixel": 0.1}, "encoding", "as gif (yuv420p) and a is stored as h264 (yuv420p)"),
    ({"bits_per_pixel": 0.1}, "encoding", "90 % fewer bits per pixel"),
    ({"warning": "pixels are not square; scored as stored"}, "encoding", "/c0: pixels are not square)"),
    ({"magnitude": [0.1] + [2.0] * 5}, "still", "nearly still in 1 of 6 videos"),
    ({"repeated_share": 0.5}, "repeating", "repeats frames in 6 of 6 videos"),
    ({"contrast": 0.0, "magnitude": 0.0, "repeated_share": 1.0}, "blank", "is blank in 6 of 6 videos"),
    ({"cuts": [0, 2, 0, 0, 0, 1]}, "cut", "has cuts in 2 of 6 videos"),
    (
        {"border_top": 0.1, "border_bottom": 0.15, "contrast": 90},
        "border",
        "cover 25 % of the frame. No single --crop removes them from every",
    ),
    ({"magnitude": 1.0}, "motion", "moves half as much: on average 1 px a frame, against 2"),
    ({"sharpness": 0.36}, "sharpness", "is 40 % less sharp"),
    ({"contrast": 25}, "contrast", "has 50 % less contrast"),
    ({"aepe": [0.1, 0.1, 9, 9, 9, 9]}, "clipped", "has its AEPE clipped to 0 in 4 of 6 cases"),
]


@pytest.fixture(scope="module")
def faulty():
    """One run, in which each fault has a model of its own."""
    return found(rows("a"), *(rows(f"odd{number}", **fault[0]) for number, fault in enumerate(FAULTS)))


@pytest.mark.parametrize("number", range(len(FAULTS)), ids=[fault[1] for fault in FAULTS])
@pytest.mark.slow
def test_each_fault_draws_its_one_finding(faulty, number):
    (finding,) = faulty[faulty.model.isin(["a", f"odd{number}"])].itertuples()
    assert finding.check == FAULTS[number][1]
    assert FAULTS[number][2] in finding.message
    assert finding.message.startswith((f"odd{number} {finding.brief}", f"In 6 cases, odd{number} "))


@pytest.mark.parametrize(
    ("changes", "check", "words"),
    [
        ({"width": 448, "height": 280, "magnitude": 1.75}, "size", "with --max-side 448."),
        ({"height": 288}, "size", "with --crop 512:288:0:0."),
        ({"fps": 16}, "fps", "with --fps 8."),
        ({"fps": 12}, "fps", "with --fps 4."),
        ({"fps": 25}, "fps", "keeps its frames evenly spaced: generate them at one rate."),
        ({"border_top": 0.1, "border_bottom": 0.15}, "border", "with --crop 512:240:0:32."),
    ],
)
@pytest.mark.slow
def test_the_remedy_names_the_options(changes, check, words):
    (finding,) = found(rows("a"), rows("b"), rows("odd", **changes)).itertuples()
    assert (finding.model, finding.check) == ("odd", check)
    assert finding.message.endswith(words)


@pytest.mark.slow
def test_a_remedy_builds_on_the_options_already_used():
    used = {"status": "proxy", "aepe_protocol": "classical/none/400/reference/v1/frames=4:,crop=400:200:10:20"}
    findings = found(rows("a", **used), rows("b", **used, frame_count=9, border_left=0.25)).set_index("check")
    assert findings.message["length"].endswith("--max-side 400 --frames 4:13 --crop 400:200:10:20.")
    assert findings.message["border"].endswith("--max-side 400 --frames 4: --crop 300:200:110:20.")


def test_a_run_of_failures_has_findings_and_no_other_check():
    findings = wa.audit(wa.load(pd.DataFrame({"model": "a", "case": ["x"], "aepe": np.nan, "aepe_status": "failed"})))
    assert findings.check[findings.made].tolist() == ["failed"]
    assert len(findings[~findings.made]) == 12


def test_failures_are_named_and_no_score_changes(tmp_path):
    CASES["hard_cases_fail"](tmp_path)
    run = wa.load(tmp_path / "values.csv")
    before = run.videos.copy()
    (finding,) = wa.audit(run).query("made").itertuples()
    assert (finding.model, finding.check) == ("fails_on_hard_cases", "failed")
    assert all(words in finding.message for words in ("20 of 60 videos", "c040", "hard cases", "--shared"))
    pd.testing.assert_frame_equal(run.videos, before)


@pytest.mark.slow
def test_less_needs_both_a_real_size_and_support():
    assert found(rows("a", 200), rows("b", 200, magnitude=1.8, sharpness=0.55, contrast=45)).empty
    assert found(rows("a"), rows("b", magnitude=[0.3, 4, 0.3, 4, 0.4, 3])).empty
    few = wa.audit(load(rows("a", 2), rows("b", 2, magnitude=1.0)))
    assert (few.made.any(), few.check.tolist()) == (False, ["motion", "sharpness", "contrast"])


@pytest.mark.slow
def test_samples_are_one_case_and_suites_stay_apart():
    seeds = [rows(m, 1, sample=str(s), sha256=f"{m}{s}", magnitude=1.0 + (m == "a")) for m in "ab" for s in range(9)]
    assert found(*seeds).empty
    static = {"suite": "image_static", "case": list("uvwxyz"), "sha256": None, "fps": 24, "magnitude": 0.5}
    findings = found(rows("a", suite="image_dynamic"), rows("b", **static), rows("c", **static | {"contrast": 20}))
    assert findings[["suite", "model", "check"]].to_numpy().tolist() == [["image_static", "c", "contrast"]]


@pytest.mark.slow
def test_conditions_are_compared_case_by_case_or_else_model_by_model():
    assert found(*(rows(model, width=[512, 320] * 3) for model in "ab")).empty
    apart = found(rows("a"), rows("b", case=list("uvwxyz"), fps=16))
    assert apart.check.tolist() == ["missing", "missing", "fps"]


def test_imported_reports_say_once_what_could_not_be_checked():
    findings = wa.audit(wa.load(A, B, C, manifest=MANIFEST))
    unmade = findings[~findings.made]
    assert {"blank", "cut", "border", "sharpness", "contrast", "encoding"} <= set(unmade.check)
    assert not unmade.duplicated(["suite", "check"]).any()
    assert findings.query("check == 'protocol'").message.str.contains("legacy values .* against official").any()


def test_published_means_are_another_protocol_and_cannot_be_checked(tmp_path):
    for name in ("per_metric_summary.json", "run_manifest.json"):
        shutil.copy(A / name, tmp_path)
    findings = wa.audit(wa.load(tmp_path, B))
    assert "a published mean, against official" in findings.query("model == 'model_a'").message.item()
    assert not wa.audit(wa.load(tmp_path)).made.any()
    assert set(wa.audit(wa.load(tmp_path)).check) == set(CHECKS) - {"protocol"}


@pytest.mark.slow
def test_contrasts_speak_of_the_first_model_even_for_one_case():
    run = load(rows("a", magnitude=[1.0] * 5 + [2.0], sharpness=0.36, fps=16), rows("b"), rows("c", contrast=9))
    assert contrasts(run, "a", "b", ["c0"]) == [
        "moves half as much",
        "is 40 % less sharp",
        "runs at 16 fps rather than 8 fps",
    ]
    assert contrasts(run, "a", "b", ["c5"])[0] == "is 40 % less sharp"
    assert contrasts(run, "a", "b")[0] == "moves 42 % less"
    assert contrasts(run, "b", "a") == ["runs at 8 fps rather than 16 fps"]
    assert contrasts(run, "a", "b", []) == []


def test_a_condition_is_a_mutual_difference_and_a_trait_is_not():
    run = load(rows("a", magnitude=1.0, fps=16), rows("b"))
    motion, rate = differences(run, "a", "b")
    assert (motion.kind, motion.mutual, motion.ratio) == ("motion", False, pytest.approx(0.5))
    assert (rate.kind, rate.mutual, rate.rival, rate.cases) == ("fps", True, "b", 6)
    assert (rate.own, rate.theirs) == ({"measured_fps": 16}, {"measured_fps": 8})


@pytest.mark.parametrize(("gif", "video", "kinds"), [(100 / 12, 8, []), (100 / 6, 16, []), (25, 24, ["fps"])])
def test_a_rate_within_a_gifs_rounding_is_equal(gif, video, kinds):
    assert [finding.kind for finding in records(load(rows("a", fps=gif), rows("b", fps=video)))] == kinds


def test_fewer_samples_are_found(tmp_path):
    CASES["missing_samples"](tmp_path)
    (finding,) = records(wa.load(tmp_path / "values.csv"))
    assert (finding.model, finding.check, finding.kind) == ("b", "missing", "fewer_samples")
    assert (finding.count, finding.total, finding.matters, finding.remedy) == (6, 6, True, None)


def test_no_advice_is_to_delete_a_file(faulty):
    assert not faulty.message.str.contains("delete|remove the|--prune", case=False).any()


def test_flags_of_one_video():
    run = load(rows("a", 2, magnitude=[0.1, np.nan], cuts=[1, np.nan]))
    assert [flags(video) for _, video in run.videos.iterrows()] == [["still", "cut"], []]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([np.nan, 1.0, 2.0, 2.5, 7.0]), min_size=1, max_size=7))
@pytest.mark.slow
def test_the_median_of_the_others(values):
    row = pd.Series(values)
    expected = [row.drop(index).dropna().median() if np.isfinite(value) else np.nan for index, value in row.items()]
    np.testing.assert_array_equal(_median_of_others(pd.DataFrame([values])).iloc[0], expected)


@pytest.mark.slow
def test_the_command(tmp_path):
    pd.concat([rows("a"), rows("b", magnitude=1.0)]).drop(columns=["cuts", "codec"]).to_csv(
        tmp_path / "v.csv", index=False
    )
    text = run_command("audit", tmp_path / "v.csv")[1]
    assert "Could overturn a verdict:\n    motion     b moves half as much" in text
    assert "Checks not made: cut" in text
    assert json.loads(run_command("audit", tmp_path / "v.csv", "--format", "json")[1])[0]["check"] == "motion"
    assert run_command("audit", tmp_path / "v.csv", "--format", "csv")[1].startswith("suite,model,check,message")


def test_bits_per_pixel_are_no_contrast_between_two_single_videos():
    table = pd.DataFrame(
        {"model": ["a"] * 3 + ["b"] * 3, "case": list("xyz") * 2, "bits_per_pixel": [0.1] * 3 + [1] * 3}
    )
    run = wa.load(table.assign(aepe=0.1, codec="h264", status="official"))
    assert contrasts(run, "a", "b") == ["is stored with 90 % fewer bits per pixel"]
    assert contrasts(run, "a", "b", cases="x") == []
