import json

import pytest

import wa_lab as wa
from tests.video.clips import basics
from wa_lab.demo import generators, showcase
from wa_lab.demo.generators import REDRAWN, draw_corpus
from wa_lab.scoring.discover.find import find_videos
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers


@pytest.fixture
def manifest(drawn):
    return [json.loads(line) for line in (drawn / "manifest.jsonl").read_text().splitlines()]


def test_five_generators_render_forty_cases(drawn, manifest):
    videos = find_videos(drawn / "videos").videos
    assert len(videos) == 5 * len(manifest) == 200
    assert {video.case for video in videos} == {row["sample_id"] for row in manifest}
    assert {(video.model.split("-")[0], video.suite) for video in videos} == {("synthetic", "image_dynamic")}
    assert {basics(video.path) for video in videos} == {(192, 128, 8.0, None)}


def test_drawing_again_restores_what_is_missing_and_touches_nothing_else(drawn):
    lost, *others = sorted(drawn.glob("videos/*/*"))
    content, times = lost.read_bytes(), [path.stat().st_mtime_ns for path in others]
    lost.unlink()
    draw_corpus(drawn)
    assert lost.read_bytes() == content
    assert [path.stat().st_mtime_ns for path in others] == times


def test_only_redrawn_scenes_fail_the_first_frame_check(drawn, manifest):
    counts = [
        first_frame_inliers(drawn / row["path"], drawn / f"videos/synthetic-morphing/{row['sample_id']}.mp4")
        for row in manifest
    ]
    assert tuple(index for index, count in enumerate(counts) if count < MIN_INLIERS) == REDRAWN


def test_the_flaws_show_in_the_scores(drawn, manifest, tmp_path):
    videos = list(drawn.glob(f"videos/*/{manifest[1]['sample_id']}.mp4"))
    run = wa.score(videos, out=tmp_path, backend="classical")
    means = run.videos.groupby("model")[["mse", "magnitude"]].mean()
    assert list(means.mse.sort_values().index[:2]) == ["synthetic-frozen", "synthetic-steady"]
    assert means.magnitude["synthetic-frozen"] < 0.25 < means.magnitude["synthetic-steady"]
    assert means.mse.max() > 82.4
    assert wa.audit(run).query("check == 'still'").model.tolist() == ["synthetic-frozen"]


def test_the_corpus_of_another_release_is_drawn_again(drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(generators, "SCENES", generators.SCENES[:1])
    video = next(drawn.glob("videos/synthetic-steady/*photorealistic_rigid_0001.mp4"))
    older = tmp_path / video.relative_to(drawn)
    older.parent.mkdir(parents=True)
    older.write_bytes(b"an older video")
    (tmp_path / "manifest.jsonl").write_text('{"source_name": "wa_lab synthetic demo"}')
    draw_corpus(tmp_path)
    assert older.read_bytes() == video.read_bytes()


@pytest.mark.slow
def test_the_official_backend_gets_clips_that_it_can_measure(tmp_path, monkeypatch):
    from wa_lab.metrics.backends.official.meters import OfficialFlowMeter

    monkeypatch.setattr(generators, "SCENES", generators.SCENES[:1])
    monkeypatch.setattr(generators, "_TAKES", generators._TAKES[:1])
    monkeypatch.setattr(showcase, "score", lambda *places, backend, **options: wa.score(*places, backend="classical"))
    run = showcase.score_demo(tmp_path, "official")
    assert len(run.videos) == 5
    assert run.videos.height.min() >= OfficialFlowMeter.min_side
