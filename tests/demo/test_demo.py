"""The demo has the flaws that the tour names, and never mixes with what a folder already holds."""

import shutil

import pytest

import wa_lab as wa
from wa_lab import notebook
from wa_lab.demo import corpus, score_demo, showcase
from wa_lab.errors import WaLabError
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.read import probe


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_six_generators_render_forty_described_cases(demo):
    videos = demo.videos
    assert videos.groupby("model").case.nunique().to_dict() == {f"synthetic-{name}": 40 for name in corpus.MODELS}
    assert videos[["frame_count", "width", "height"]].drop_duplicates().to_numpy().tolist() == [[13, 192, 128]]
    assert videos[["prompt", "image", "style", "scene", "motion_category", "mse", "aepe"]].notna().all(axis=None)
    assert notebook.demo_clip(demo).parent.name in ("synthetic-steady", "synthetic-slow")


@pytest.mark.slow
def test_the_flaws_show_in_the_values(demo):
    means = demo.videos.groupby("model")[["smoothness_score", "magnitude"]].mean()
    means.index = means.index.str.removeprefix("synthetic-")
    assert means.smoothness_score.nlargest(3).index.tolist() == ["frozen", "slow", "steady"]
    assert means.magnitude["slow"] / means.magnitude["steady"] == pytest.approx(0.5, abs=0.05)
    assert means.magnitude["frozen"] < means.magnitude["slow"] / 8
    assert wa.audit(demo).query("check == 'still'").model.tolist() == ["synthetic-frozen"]
    rhythms = wa.timing(demo, "mse").dropna(subset="period")
    assert rhythms.set_index("model").period["synthetic-morphing"] == corpus.RHYTHM


@pytest.mark.slow
def test_the_redrawn_cases_fail_the_first_frame_check(demo):
    videos = demo.select(models="synthetic-morphing").videos
    failing = [
        video.case for video in videos.itertuples() if first_frame_inliers(video.image, video.path) < MIN_INLIERS
    ]
    assert sorted(int(case[-4:]) - 1 for case in failing) == list(corpus.REDRAWN)


@pytest.mark.slow
def test_drawing_again_restores_what_is_missing_and_touches_nothing_else(demo, tmp_path):
    folder = shutil.copytree(demo.sources[0].parent, tmp_path / "demo")
    lost, edited, *_ = sorted(folder.glob("videos/*/*"))
    edited.write_bytes(b"mine")
    before = files_in(folder)
    lost.unlink()
    corpus.draw_corpus(folder, 192, folder / "run")
    assert files_in(folder) == before


@pytest.mark.parametrize("name", ["manifest.jsonl", "videos/synthetic-steady/old.mp4", "inputs/a.png", "run/run.json"])
def test_an_older_demo_or_a_users_folder_is_refused_untouched(tmp_path, name):
    file = tmp_path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text('{"source_name": "wa_lab synthetic demo"}')
    before = files_in(tmp_path)
    with pytest.raises(WaLabError, match="--out"):
        score_demo(tmp_path, "classical")
    assert files_in(tmp_path) == before


def test_the_official_backend_gets_larger_clips_and_a_run_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "PHOTOS", {"cat": corpus.PHOTOS["cat"]})
    monkeypatch.setattr(corpus, "MOVES", corpus.MOVES[:1])
    monkeypatch.setattr(corpus, "MODELS", ("steady",))
    folder, width, run = showcase._places(tmp_path, "official")
    corpus.draw_corpus(folder, width, run)
    video = probe(next(tmp_path.glob("large/videos/*/*")))
    assert (video.width, video.height, run.name) == (384, 256, "run-official")
