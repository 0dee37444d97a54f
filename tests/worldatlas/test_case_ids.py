import contextlib

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import LEGACY_MANIFEST, MANIFEST, A, C, pan, run_of, write_video
from tests.worldatlas.helpers import RIGID, edited
from wa_lab.cli import app
from wa_lab.nets import classical

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_cases_are_joined_by_their_image_not_their_id(tmp_path):
    def reuse_the_legacy_id(row):  # rigid_0001 is now another picture
        if row["sample_id"] == RIGID:
            row.update(sample_id=RIGID[:-1] + "1", path=row["path"].replace("007", "001"))

    run = wa.load(A, C)
    assert run.videos.case.nunique() == 5
    assert run.video("model_c", RIGID).sample_id == "image_dynamic_photorealistic_rigid_0001"
    shared_cases = wa.compare(wa.load(edited(A, tmp_path / "a", reuse_the_legacy_id), C), "model_a", "model_c").cases
    assert shared_cases.case.nunique() == 3
    assert not shared_cases.case.str.contains("rigid").any()


@pytest.mark.parametrize("manifest", [MANIFEST, LEGACY_MANIFEST])
def test_either_manifest_describes_both_eras(manifest):
    videos = wa.load(A, C, manifest=manifest).videos
    assert set(videos.prompt[videos.case == RIGID]) == {"Made-up prompt for rigid motion."}
    assert set(videos.prompt_source) == {"prompt_target"}


@pytest.mark.slow
def test_the_manifest_reveals_missing_cases(tmp_path):
    board = wa.leaderboard(run_of(tmp_path, [{"model": "m", "case": RIGID, "aepe": 0.1}], manifest=MANIFEST))
    assert (board.aepe_scored[0], board.aepe_missing[0], board.smoothness_missing[0]) == (1, 4, 0)


# Which kind of id a source has


def case_id(number, series="rigid"):
    return f"image_dynamic_photorealistic_{series}_{number:04d}"


def legacy_corpus(images, models=("m",)):
    """Legacy rows whose ids count ``images``. ``truth`` numbers the videos, and is also their AEPE."""
    rows = [
        {
            "model": model,
            "case": case_id(place, series),
            "now": case_id(image, series),
            "image": f"/data/dynamic/photorealistic/images/{series}/{image}.jpg",
            "path": f"/stale/{model}/{case_id(place, series)}.mp4",
        }
        for model in models
        for series in ("rigid", "fluid")
        for place, image in enumerate(images, start=1)
    ]
    table = pd.DataFrame(rows).assign(mse=50.0, ssim=0.9, lpips=0.01, status="legacy")
    return table.assign(aepe=table.index.astype(float))


def rescored(old, kind):
    """New values under ids of one kind, with no images. Each MSE is its video's old AEPE."""
    ids = old.case if kind == "legacy" else old.now
    return old[["model", "ssim", "lpips"]].assign(case=ids, mse=old.aepe, status="official")


def assert_on_their_videos(run, old, count):
    new = run.videos[run.videos.smoothness_status == "official"]
    assert (len(run.videos), len(new)) == (len(old), count)
    assert new.mse.tolist() == new.aepe.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["legacy", "current"])
@pytest.mark.parametrize("numbers", [200, 201, 400])
def test_no_value_lands_on_another_video_of_a_large_corpus(kind, numbers):
    """With 200 numbers both kinds have the same ids, in another order. With more, some ids are of one kind only."""
    generator = np.random.default_rng(numbers)
    images = sorted(generator.choice(numbers, 200, replace=False) + 1, key=str)
    old = legacy_corpus(images, models=[f"m{number}" for number in range(12)])
    for count in (1, 3, 400):
        new = rescored(old.sample(count, random_state=generator), kind)
        assert_on_their_videos(wa.load(old, new, ids=kind), old, count)
        if count == 400:
            with pytest.raises(wa.WaLabError, match="--ids current"):
                wa.load(old, new)
        else:
            with contextlib.suppress(wa.WaLabError):
                assert_on_their_videos(wa.load(new, old), old, count)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["legacy", "current"])
def test_a_run_folder_under_either_kind_of_id(tmp_path, kind):
    old = legacy_corpus([2, 3, 1])
    ids = old.case if kind == "legacy" else old.now
    for speed, name in enumerate(ids):
        write_video(tmp_path / f"v/m/{name}.mp4", pan(frames=3, speed=speed, size=(48, 48)))
    backend = wa.Backend("here", classical.flow, classical.interpolate)
    alone = wa.score(tmp_path / "v", tmp_path / "run", backend=backend, metrics="smoothness", progress=False)
    expected = alone.videos.set_index("case").mse[ids].tolist()

    with pytest.raises(wa.WaLabError, match=r"run names no input images.*--ids legacy"):
        wa.load(old, tmp_path / "run")
    runs = [wa.load(old, tmp_path / "run", ids=kind)]
    if kind == "legacy":  # the report's own videos were scored
        runs.append(wa.load(old, tmp_path / "run", root=tmp_path / "v"))
    for run in runs:
        assert run.videos.sort_values("aepe").mse.tolist() == expected
        assert run.frames.groupby("case").mse.mean().tolist() == run.videos.mse.tolist()


@pytest.mark.parametrize("kind", ["legacy", "current"])
@pytest.mark.slow
def test_the_legacy_manifest_and_other_models_tell_ids_but_not_their_kind(tmp_path, kind):
    old = legacy_corpus([2, 3, 1])
    new = rescored(old, kind).assign(model="other")
    manifest = tmp_path / "manifest.jsonl"
    pd.DataFrame({"sample_id": old.case, "path": old.image}).to_json(manifest, orient="records", lines=True)
    for sources, options in (([new], {"manifest": manifest}), ([old, new], {})):
        with pytest.raises(wa.WaLabError, match="may be legacy or current"):
            wa.load(sources, **options)
        videos = wa.load(sources, ids=kind, **options).select("other").videos
        assert videos.sort_values("mse").case.tolist() == old.now.tolist()


@pytest.mark.parametrize("kind", ["legacy", "current"])
@pytest.mark.slow
def test_an_id_that_no_report_knows_does_not_settle_the_kind_unless_the_manifest_lists_all(tmp_path, kind):
    corpus = legacy_corpus([2, 3, 4, 1] if kind == "current" else [2, 3, 4, 5])
    is_last = corpus.case.str.endswith("4")
    is_second = corpus.case.str.endswith("2")
    old = corpus[~is_last]
    new = rescored(corpus[is_last | is_second], kind)  # as ids of the other kind, all of these are known
    with pytest.raises(wa.WaLabError, match="--ids current"):
        wa.load(old, new)

    manifest = tmp_path / "manifest.jsonl"
    whole = legacy_corpus([2, 3, 4, 5])
    pd.DataFrame({"sample_id": whole.case, "path": whole.image}).to_json(manifest, orient="records", lines=True)
    assert_on_their_videos(wa.load(whole, rescored(whole, kind), manifest=manifest), whole, 8)


def test_a_table_with_both_ids_needs_no_images():
    old = legacy_corpus([2, 3, 1])
    new = rescored(old, "current").assign(sample_id=old.case)
    assert_on_their_videos(wa.load(old, new, ids="legacy"), old, 6)


@pytest.mark.slow
def test_ids_that_cannot_be_placed_are_refused_or_stay():
    old = legacy_corpus([2, 3, 4])
    with pytest.raises(wa.WaLabError, match=r"known only as current ones: \w+_0004"):
        wa.load(old, rescored(old, "current"), ids="legacy")
    with pytest.raises(wa.WaLabError, match="to several input images"):
        wa.load(old, legacy_corpus([3, 4, 5], ["n"]), rescored(old, "legacy"), ids="legacy")
    with pytest.raises(wa.WaLabError, match="choose legacy or current"):
        wa.load(old, ids="new")
    assert set(wa.load(rescored(old, "legacy"), ids="legacy").videos.case) == set(old.case)


@pytest.mark.slow
def test_the_commands_take_the_kind_of_id(tmp_path):
    old = legacy_corpus([2, 3, 1])
    old.to_csv(tmp_path / "old.csv", index=False)
    rescored(old, "current").to_csv(tmp_path / "new.csv", index=False)
    sources = [str(tmp_path / name) for name in ("old.csv", "new.csv")]
    app(["export", *sources, "--ids", "current", "--out", str(tmp_path / "all.csv")], standalone_mode=False)
    assert_on_their_videos(wa.load(tmp_path / "all.csv"), old, 6)
