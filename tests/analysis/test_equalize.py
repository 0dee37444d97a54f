"""Equal terms, from small synthetic videos whose true lead is known."""

import re
import shutil
from functools import partial

import msgspec
import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.make_cases import clip, pan
from wa_lab.bounds import Bounds
from wa_lab.errors import LackingDataError
from wa_lab.nets import classical
from wa_lab.video.defects import apply_defect
from wa_lab.video.encode import write_lossless
from wa_lab.video.read import read_frames

pytestmark = pytest.mark.slow
equalize = partial(wa.equalize, progress=False)
score = partial(wa.score, progress=False)
#: A user's own backend measures in this process, which is much quicker to start than a worker.
OWN = wa.Backend("own", interpolate=classical.interpolate)

video = partial(write_lossless, fps=8)


def small(seed, frames=9, step=2.0, shake=0.15):
    return clip(seed, frames, step, shake)[:, :64, :96]


MODELS = {
    "plain": small,
    "copy": small,
    "tricky": lambda seed: apply_defect(apply_defect(small(seed, step=1, shake=0.1), "blur", 0.25), "contrast", 0.25),
    "creeping": lambda seed: small(seed, step=0.2, shake=0),
}


def write(folder, models, cases=4):
    for model in models:
        for seed in range(cases):
            video(folder / model / f"c{seed}.avi", MODELS[model](seed))
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return score(write(tmp_path_factory.mktemp("videos"), MODELS), backend=OWN)


@pytest.fixture(scope="module")
def equal(run):
    return equalize(run, "tricky", "plain")


def summary(run, *models):
    return wa.compare(run, *models).summary.iloc[-1]


def test_an_earned_lead_over_a_faster_model_remains_and_equal_models_stay_equal(case):
    run = score(case("faster_and_flawed") / "v", backend=OWN)
    earned = summary(equalize(run, "slow", "fast_glitch"), "slow", "fast_glitch")
    assert (earned.before, earned.difference) == pytest.approx((87, 87), abs=4)
    level = summary(equalize(run, "slow", "fast"), "slow", "fast")
    assert level.difference == pytest.approx(0, abs=2)
    assert level.low < 0 < level.high


def test_motion_that_turns_round_is_not_taken_for_slow(case):
    equal = equalize(score(case("there_and_back") / "v", backend=OWN))
    found = summary(equal, "turns", "shaky")
    assert (found.before, found.difference) == pytest.approx((54, 54), abs=3)
    assert set(equal.videos.equal_speed) == {1}


def test_a_slow_subject_under_a_fixed_camera_is_seen_and_sped_up(case):
    run = score(case("fixed_camera") / "v", backend=OWN)
    assert re.search(r"slow moves (6\d|70) % less", " ".join(wa.compare(run, "slow", "brisk").sentences))
    assert "motion" in set(wa.audit(run).query("made and model == 'slow'").check)
    equal = equalize(run)
    assert equal.select(models="slow").videos.equal_speed.mean() == pytest.approx(3, rel=0.15)
    found = summary(equal, "slow", "brisk")
    assert found.before > 25
    assert found.difference < 5


def test_a_lead_from_slowness_blur_and_fading_does_not_remain(equal):
    found = summary(equal, "tricky", "plain")
    assert found.before > 5
    assert found.low < 0 < found.high
    done = equal.videos.groupby("model")[["equal_speed", "equal_blur", "equal_contrast"]].mean()
    assert done.loc["tricky"].tolist() == pytest.approx([2, 0, 1], rel=0.15)
    assert done.loc["plain"].tolist() == pytest.approx([1, 1, 0.71], rel=0.15)


def test_slow_motion_by_interpolation_is_not_called_a_lead(tmp_path):
    for seed in range(4):
        video(tmp_path / f"plain/c{seed}.avi", small(seed, 13, shake=0.4))
        video(tmp_path / f"slowed/c{seed}.avi", apply_defect(small(seed, 13, shake=0.4), "slow", 0.5))
    found = summary(equalize(score(tmp_path, backend=OWN)), "slowed", "plain")
    assert found.before > 10
    assert found.low < 0 < found.high


def test_every_frame_is_one_that_the_model_made_and_every_start_is_taken(tmp_path):
    for seed in range(3):
        video(tmp_path / f"slow/c{seed}.avi", apply_defect(pan(seed, np.arange(15.0)), "blur", 0.2)[:, :64, :96] // 2)
        video(tmp_path / f"fast/c{seed}.avi", pan(seed, 2.4 * np.arange(15))[:, :64, :96])
    equal = equalize(score(tmp_path, backend=OWN))
    made = [frame.tobytes() for frame in read_frames(tmp_path / "slow/c0.avi")]
    copies = equal.select(models="slow", cases="c0").videos
    taken = [[made.index(frame.tobytes()) for frame in read_frames(path)] for path in copies.path]
    assert taken == [[start + number for number in (0, 2, 4, 7, 10)] for start in range(3)]


def test_a_model_against_its_copy_gives_0_and_neither_is_changed(run):
    equal = equalize(run, "plain", "copy")
    assert wa.compare(equal).cases.difference.tolist() == [0] * 4
    assert equal.videos.mse.tolist() == equal.original.videos.mse.tolist()


def test_the_order_of_the_models_changes_nothing(run, equal):
    assert equalize(run, "plain", "tricky").videos.sha256.tolist() == equal.videos.sha256.tolist()


def test_the_lead_before_is_of_the_same_cases(run, equal):
    part = equal.select(cases=["c0", "c1", "c3"])
    before = summary(run.select(cases=part.videos.case), "tricky", "plain").difference
    assert summary(part, "tricky", "plain").before == pytest.approx(before)
    assert before != pytest.approx(summary(run, "tricky", "plain").difference)


def test_no_equal_terms_exist_with_a_model_that_is_too_slow(run):
    with pytest.raises(LackingDataError, match=r"No equal terms exist.*creeping moves (8[5-9]|9[0-4]) % less"):
        equalize(run, "plain", "creeping")


def test_cases_that_cannot_be_matched_are_set_aside_and_counted(tmp_path):
    write(tmp_path, ["plain", "copy"], cases=6)
    video(tmp_path / "copy/c0.avi", MODELS["creeping"](0))
    video(tmp_path / "copy/c1.avi", pan(1, np.array([0, 0, 0, 0, 0, 0, 5, 10, 15, 20, 25]))[:, :64, :96])
    run = score(tmp_path, backend=OWN)
    shutil.copy(tmp_path / "plain/c3.avi", tmp_path / "plain/c2.avi")
    with pytest.warns(wa.WaLabWarning, match="Set aside 3 cases"):
        equal = equalize(run)
    reasons = equal.original.videos.groupby("case").set_aside.first().dropna()
    assert reasons.str.extract("(slow|unsteady|changed)")[0].to_dict() == {
        "c0": "slow",
        "c1": "unsteady",
        "c2": "changed",
    }
    assert summary(equal)[["cases", "set_aside"]].tolist() == [3, 3]


def test_missing_and_unreadable_files_are_named_without_their_folder(tmp_path):
    table = score(write(tmp_path, ["plain", "copy"], cases=5), backend=OWN).videos.drop(columns="sha256")
    (tmp_path / "plain/c0.avi").unlink()
    (tmp_path / "plain/c1.avi").write_text("no video")
    with pytest.warns(wa.WaLabWarning) as caught:
        equal = equalize(wa.load(table), backend=OWN)
    said = " ".join(str(warning.message) for warning in caught)
    assert "plain/c0" in said and "c1" in said and str(tmp_path) not in said
    assert equal.videos.case.unique().tolist() == ["c2", "c3", "c4"]


def test_the_values_are_proxy_and_pool_with_no_others(run, equal):
    beside_another = equalize(run, "plain", "copy", cases=3)
    assert set(equal.videos.smoothness_status) == {"proxy"}
    assert len({each.videos.smoothness_protocol[0] for each in (run, equal, beside_another)}) == 3
    with pytest.raises(LackingDataError), pytest.warns(wa.WaLabWarning, match="on equal terms already"):
        equalize(equal)


def test_the_copies_are_what_was_measured(equal):
    row = equal.video("tricky", "c0", "+1")
    assert np.mean([step.squared_error for step in wa.rebuilds(row, OWN)]) == pytest.approx(row.mse, rel=1e-5)


def test_bounds_for_the_runs_protocol_score_the_copies_too(run):
    bounds = msgspec.structs.replace(Bounds.read(), protocols={"smoothness": run.videos.smoothness_protocol[0]})
    found = summary(equalize(run.under(bounds), "plain", "copy", cases=3))
    assert np.isfinite([found.before, found.difference]).all()


def test_a_kept_folder_resumes_and_takes_other_pairs(run, tmp_path):
    windows = []

    def counting(before, after):
        windows.append(before)
        return classical.interpolate(before, after)

    again = partial(equalize, run, out=tmp_path, backend=wa.Backend("own", interpolate=counting))
    three = again("plain", "copy", 3)
    assert len(windows) == 3 * 2 * 4
    assert set(three.videos.case) < set(again("copy", "plain", 4).videos.case)
    assert again("plain", "tricky", 3).models == ["plain", "tricky"]
    windows.clear()
    pd.testing.assert_frame_equal(again("plain", "copy", 3).videos, three.videos)
    assert not windows


def test_a_kept_folder_says_that_it_is_on_equal_terms(wa_lab, tmp_path):
    score(write(tmp_path / "videos", ["plain", "tricky"], cases=3), "run", backend="classical", metrics="smoothness")
    assert wa_lab("compare", "run", "--models", "plain,tricky", "--equalize", "--out", "kept")[0] == 0
    status, out, _ = wa_lab("leaderboard", "kept")
    assert status == 0
    assert "on equal terms" in out.split("\n")[0]


def test_the_runs_choice_of_frames_and_pixels_is_kept(tmp_path):
    run = score(write(tmp_path, ["plain", "copy"], cases=3), backend=OWN, frames="1:4", crop="80:64:8:0", max_side=60)
    equal = equalize(run)
    assert equal.videos[["width", "height", "frame_count"]].drop_duplicates().values.tolist() == [[60, 48, 3]]
    assert equal.videos.mse.tolist() == run.videos.mse.tolist()


def test_samples_sizes_lengths_and_labels(tmp_path):
    listed = []
    for seed in range(3):
        clips = {
            ("a", "1"): small(seed, step=1),
            ("a", "2"): small(seed, step=3),
            ("b", "1"): clip(seed, 3, 3.6, 0)[:, :, :96],
        }
        for (model, sample), frames in clips.items():
            video(path := tmp_path / f"{model}_{seed}_{sample}.avi", frames)
            listed.append({"model": model, "case": f"c{seed}", "sample": sample, "path": path, "lens": f"l{sample}"})
    videos = equalize(score(pd.DataFrame(listed).assign(suite="image_static"), backend=OWN)).videos
    assert videos[["width", "height", "frame_count"]].drop_duplicates().values.tolist() == [[96, 64, 3]]
    assert videos.equal_speed.tolist() == pytest.approx([1.8] * 12 + [1] * 3, abs=0.2)
    assert (videos.lens.str[1] == videos["sample"].str[0]).all()
    assert set(videos.suite) == {"image_static"}


def test_a_loaded_run_needs_its_own_backend_again(run):
    with pytest.raises(wa.WaLabError, match="backend="):
        equalize(wa.load(*run.sources), "plain", "tricky")


@pytest.mark.parametrize("bad", [{"cases": 2}, {"cases": 3.5}, {"seed": "x"}, {"backend": "other"}])
def test_bad_arguments_are_named(run, bad):
    with pytest.raises(wa.WaLabError, match=next(iter(bad))):
        equalize(run, "plain", "tricky", **bad)


@pytest.mark.filterwarnings("ignore:.*is not the published")
def test_the_official_backend_takes_the_runs_weights_and_no_others(tmp_path, small_weights):
    for model in ("plain", "copy"):
        for seed in range(3):
            video(tmp_path / model / f"c{seed}.avi", small(seed, 3))
    run = score(tmp_path, weights=small_weights, metrics="smoothness")
    assert equalize(run).videos.lpips.tolist() == pytest.approx(run.videos.lpips.tolist())
    of_other_weights = run.videos.assign(smoothness_protocol="official/0123456789ab/1920/reference/v2_float32_mse")
    with pytest.raises(LackingDataError, match="0123456789ab"):
        equalize(wa.load(of_other_weights), weights=small_weights)
