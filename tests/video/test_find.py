import os

import pytest

from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.video.find import find_videos


@pytest.fixture
def tree(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return make


def named(paths, model=None):
    return [(video.model, video.case, video.suite) for video in find_videos(paths, model)]


def test_a_folder_of_models(tree):
    root = tree(
        *("模型 a/v1.2.MP4", "模型 a/._v1.2.MP4", "模型 a/v1.2.json", "模型 a/thumbnail_1.png", "模型 a/logs/0.txt"),
        *("b/image_static/x.webm", "b/image_static/y/1.png", "b/image_dynamic_stylized_fluid_0003.gif"),
        *("c/walk/frame_1.jpg", "c/cover_1.png", ".trash/x.mp4", "__MACOSX/x.mp4", "figure_1.png"),
    )
    assert named(root) == [
        ("b", "image_dynamic_stylized_fluid_0003", "image_dynamic"),
        ("b", "x", "image_static"),
        ("b", "y", "image_static"),
        ("c", "walk", None),
        ("模型 a", "v1.2", None),
    ]


@pytest.mark.parametrize("path", ["m", "m/video_static", "m/video_static/x.mp4"])
def test_a_suite_folder_is_never_the_model(tree, path):
    assert named(tree("m/video_static/x.mp4") / path) == [("m", "x", "video_static")]


def test_single_videos_are_named_after_their_folder(tree, monkeypatch):
    monkeypatch.chdir(tree("m/x.mp4", "m/y.v2/0.png") / "m")
    assert named(["x.mp4", "y.v2", "."]) == [("m", "x", None), ("m", "y.v2", None)]
    assert named("x.mp4", "mine") == [("mine", "x", None)]
    assert find_videos("x.mp4")[0].path.is_absolute()


def test_links_keep_their_own_names_and_broken_ones_are_not_skipped(tree):
    root = tree("store/blob.mp4", "m/.keep")
    (root / "m/x.mp4").symlink_to(root / "store/blob.mp4")
    (root / "m/y.mp4").symlink_to(root / "gone")
    assert named(root / "m") == [("m", "x", None), ("m", "y", None)]


def test_files_that_differ_only_in_suffix_are_both_scored(tree):
    with pytest.warns(WaLabWarning, match=r"x\.gif has the same name as x\.mp4"):
        videos = find_videos(tree("m/x.gif", "m/x.mp4", "n/x.gif"))
    assert [(video.case, video.path.name) for video in videos] == [("x", "x.mp4"), ("x.gif", "x.gif"), ("x", "x.gif")]


@pytest.mark.parametrize(
    ("files", "model", "cause"),
    [
        (["image_static/x.mp4", "video_static/x.mp4"], None, "both case 'x'"),
        (["x.mp4", "x/0.png"], None, "both case 'x'"),
        (["stray.mp4", "a/x.mp4"], None, "both a model's folder"),
        (["a/x.mp4", "b/y.mp4"], "mine", r"several models \(a, b\)"),
        (["notes.txt", "too/deep/x.mp4"], None, "holds no videos"),
        ([os.fsdecode(b"\xff.mp4")], None, "not valid UTF-8"),
    ],
)
def test_what_is_unclear_is_refused(tree, files, model, cause):
    with pytest.raises(WaLabError, match=cause):
        find_videos(tree(*files), model)


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(WaLabError, match="absent: No such file"):
        find_videos(tmp_path / "absent")
