"""Equal terms, from small synthetic videos to the sentence."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import clip, video
from wa_lab.bounds import Bounds
from wa_lab.metrics.settings import Settings
from wa_lab.nets import classical
from wa_lab.ranking.equalize import copying
from wa_lab.video.decode import read_frames
from wa_lab.video.defects import apply_defect

pytestmark = pytest.mark.slow
equalize = partial(wa.equalize, progress=False)
score = partial(wa.score, progress=False)
#: Its estimators are a user's own, so it measures in this process, which is much quicker to start than a worker.
OWN = wa.Backend("own", interpolate=classical.interpolate)


def pan(seed, frames=5, step=2.0, shake=0.15):
    return clip(seed, frames, step, shake)[:, :64, :96]


MODELS = {
    "plain": pan,
    "copy": pan,
    "tricky": lambda seed: apply_defect(
        apply_defect(apply_defect(pan(seed), "slow", 0.5), "blur", 0.25), "contrast", 0.25
    ),
    "shaky": lambda seed: pan(seed, shake=0.7),
}


def write(folder, models, cases=4):
    for model in models:
        for seed in range(cases):
            video(folder / model / f"c{seed}.mp4", MODELS[model](seed))
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return score(write(tmp_path_factory.mktemp("videos"), MODELS), backend=OWN)


@pytest.fixture(scope="module")
def equal(run):
    return equalize(run, "tricky", "plain")


def summary(run, *models):
    return wa.compare(run, *models).summary.iloc[0]


def test_a_lead_from_slowing_blurring_and_fading_does_not_remain(equal):
    found = summary(equal, "tricky", "plain")
    assert found.before > 5
    assert found.difference < 0.2 * found.before

    done = equal.videos.groupby("model")[["equal_speed", "equal_blur", "equal_contrast"]].mean()
    assert done.loc["tricky"].tolist() == [1, 0, 1]
    speed, blur, contrast = done.loc["plain"]
    assert (speed, contrast) == pytest.approx((0.5, 0.71), rel=0.15)
    assert 0.5 < blur < 1.2  # the other's is 1 px, and slowing blurs both a little


def test_a_lead_from_not_shaking_remains(run):
    found = summary(equalize(run, "plain", "shaky"), "plain", "shaky")
    assert found.difference > 0.6 * found.before > 5


def test_a_model_against_its_copy_gives_0_and_neither_is_changed(run):
    equal = equalize(run, "plain", "copy")
    assert wa.compare(equal).cases.difference.tolist() == [0] * 4
    assert equal.videos.mse.tolist() == equal.original.videos.mse.tolist()


def test_swapping_the_models_changes_only_the_sign(run, equal):
    swapped = equalize(run, "plain", "tricky")
    assert swapped.videos.sha256.tolist() == equal.videos.sha256.tolist()
    one, other = wa.compare(equal, "tricky", "plain"), wa.compare(swapped, "plain", "tricky")
    assert one.summary.difference.tolist() == (-other.summary.difference).tolist()
    assert one.sentences == other.sentences


def test_the_lead_before_is_of_the_same_cases(run, equal):
    for part in (equalize(run, "tricky", "plain", cases=3, seed=1), equal.select(cases=["c0", "c1", "c3"])):
        cases = part.videos.case.unique()
        assert len(cases) == 3
        before = summary(run.select(cases=cases), "tricky", "plain").difference
        assert summary(part, "tricky", "plain").before == pytest.approx(before)
        assert before != pytest.approx(summary(run, "tricky", "plain").difference)


def test_the_values_are_proxy_and_pool_with_no_others(run, equal):
    beside_another = equalize(run, "plain", "copy", cases=3)
    assert set(equal.videos.smoothness_status) == {"proxy"}
    assert len({each.videos.smoothness_protocol[0] for each in (run, equal, beside_another)}) == 3
    with pytest.raises(wa.WaLabError, match="on equal terms already"):
        equalize(equal)
    with pytest.raises(wa.WaLabError, match="legacy or equalized"):
        equalize(wa.load(*equal.sources))


def test_the_copies_are_what_was_measured(equal):
    row = equal.video("plain", "c0")
    meter = Settings.of_protocol(row.smoothness_protocol, backend=equal.backend).meter("smoothness")
    maps = meter.maps(*list(read_frames(row.path))[:3])
    assert maps.squared_error.mean() == pytest.approx(equal.frames_of("plain", "c0").mse[1], rel=1e-5)
    assert wa.verify(equal, videos=2, progress=False).matches.all()


def test_the_inspector_and_the_plots_take_it(equal):
    assert wa.plot.maps(equal, "plain", "c0").data
    assert wa.inspect(equal, "plain", "c0").maps(1).smoothness.rebuilt.shape == (64, 96, 3)


def test_bounds_for_the_runs_protocol_score_the_copies_too(run):
    protocols = {"smoothness": run.videos.smoothness_protocol[0]}
    bounds = Bounds.read().model_copy(update={"protocols": protocols})
    found = summary(equalize(run.under(bounds), "tricky", "plain", cases=3))
    assert np.isfinite([found.before, found.difference]).all()


def test_it_resumes_and_a_larger_sample_adds_only_its_own_cases(run, tmp_path, monkeypatch, capsys):
    treated = []
    treatments = copying.treatments

    def stopping_once(footage):
        treated.append(footage["plain"][0].path.stem)
        if len(treated) == 2:
            raise KeyboardInterrupt
        return treatments(footage)

    monkeypatch.setattr(copying, "treatments", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        equalize(run, "tricky", "plain", 3, out=tmp_path)
    three = equalize(run, "tricky", "plain", 3, out=tmp_path)
    four = wa.equalize(run, "plain", "tricky", 4, out=tmp_path)
    assert len(treated) == 5 and len(set(treated)) == 4
    assert "6 already scored, 2 to do" in capsys.readouterr().err
    assert len(four.videos) == 8
    pd.testing.assert_frame_equal(equalize(run, "tricky", "plain", 3, out=tmp_path).videos, three.videos)


def test_another_runs_folder_is_refused_before_anything_is_written(run, equal):
    for (folder,) in (run.sources, equal.sources):
        files = set(folder.rglob("*"))
        with pytest.raises(wa.WaLabError, match="holds"):
            equalize(run, "plain", "shaky", out=folder)
        assert set(folder.rglob("*")) == files


def test_missing_and_changed_videos_are_named_and_left_out(tmp_path):
    run = score(write(tmp_path, ["plain", "tricky"], cases=5), backend=OWN)
    (tmp_path / "plain/c0.mp4").unlink()
    shutil.copy(tmp_path / "tricky/c2.mp4", tmp_path / "tricky/c1.mp4")
    with pytest.warns(wa.WaLabWarning) as caught:
        equal = equalize(run, "plain", "tricky")
    missing, changed = (str(warning.message) for warning in caught)
    assert "missing: plain/c0" in missing
    assert "changed since it was scored: tricky/c1" in changed
    assert equal.videos.case.unique().tolist() == ["c2", "c3", "c4"]

    (tmp_path / "plain/c4.mp4").unlink()
    with pytest.raises(wa.WaLabError, match=r"need 3 cases .* found 2\. .*plain/c4"):
        equalize(run, "plain", "tricky")


def test_a_video_that_cannot_be_decoded_is_named(tmp_path):
    table = score(write(tmp_path, ["plain", "tricky"]), backend=OWN).videos.drop(columns="sha256")
    (tmp_path / "plain/c0.mp4").write_text("no video")
    with pytest.warns(wa.WaLabWarning, match=r"cannot be read: plain/c0, tricky/c0.*c0\.mp4"):
        assert len(equalize(wa.load(table), "plain", "tricky", backend=OWN).videos) == 6


def test_the_runs_choice_of_frames_and_pixels_is_kept(tmp_path):
    run = score(write(tmp_path, ["plain", "copy"], cases=3), backend=OWN, frames="1:4", crop="80:64:8:0", max_side=60)
    equal = equalize(run)
    assert equal.videos[["width", "height", "frame_count"]].drop_duplicates().values.tolist() == [[60, 48, 3]]
    assert equal.videos.mse.tolist() == run.videos.mse.tolist()


def test_samples_sizes_lengths_and_labels(tmp_path):
    listed = []
    for seed in range(3):
        clips = {
            ("a", "1"): pan(seed, step=1),
            ("a", "2"): pan(seed, step=3),
            ("b", "1"): clip(seed, 7, 8, 0)[:, :, :96],
        }
        for (model, sample), frames in clips.items():
            video(path := tmp_path / f"{model}_{seed}_{sample}.mp4", frames)
            listed.append({"model": model, "case": f"c{seed}", "sample": sample, "path": path, "lens": f"l{seed}"})
    equal = equalize(score(pd.DataFrame(listed).assign(suite="image_static"), backend=OWN))
    videos = equal.videos
    assert videos[["width", "height", "frame_count"]].drop_duplicates().values.tolist() == [[96, 64, 5]]
    assert videos.equal_speed.tolist() == pytest.approx([1] * 6 + [0.25] * 3, abs=0.05)
    assert (videos.lens.str[1] == videos.case.str[1]).all()
    assert set(videos.suite) == {"image_static"}


def test_a_loaded_run_needs_its_own_backend_again(run):
    with pytest.raises(wa.WaLabError, match=r"Pass that wa\.Backend as backend="):
        equalize(wa.load(*run.sources), "plain", "tricky")


@pytest.mark.parametrize("bad", [{"cases": 2}, {"cases": 3.5}, {"seed": "x"}, {"backend": "classical"}])
def test_bad_arguments_are_named(run, bad):
    with pytest.raises(wa.WaLabError, match=next(iter(bad))):
        equalize(run, "plain", "tricky", **bad)


def test_the_official_backend_with_the_runs_weights(tmp_path, small_weights):
    for model in ("plain", "tricky"):
        for seed in range(3):
            video(tmp_path / model / f"c{seed}.mp4", MODELS[model](seed)[:3])
    run = score(tmp_path, weights=small_weights, metrics="smoothness")
    equal = equalize(run)
    assert equal.videos.smoothness_protocol[0].startswith(run.videos.smoothness_protocol[0] + "+equal")
    assert equal.videos.lpips.notna().all()


def test_the_command(wa_lab, tmp_path):
    score(write(tmp_path / "videos", ["plain", "tricky"], cases=3), "run", backend="classical")
    command = "compare", "run", "--models", "plain,tricky", "--equalize", "--out", "equal"
    status, out, _ = wa_lab(*command)
    assert status == 0
    assert "Smoothness (proxy, provisional): " in out
    assert "tricky's lead of" in out
    assert "Slow motion may be what the prompt asked for" in out

    aepe, smoothness = json.loads(wa_lab(*command, "--format", "json")[1])
    assert (aepe["metric"], aepe["model_a"], smoothness["cases"]) == ("aepe", "plain", 3)
    assert smoothness["before"] < 0
