import os
import re
import tempfile
import unicodedata
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.video.clips import moving_clip, write_animation, write_frames
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.scoring.discover import text
from wa_lab.scoring.discover.find import find_videos
from wa_lab.scoring.discover.left_out import LeftOut


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.fixture
def tree(tmp_path):
    return lambda *names: touch(tmp_path, *names)


def named(paths, model=None, pattern=None):
    return [(video.model, video.case, video.suite) for video in find_videos(paths, model, pattern).videos]


def keys(paths, pattern=None, **options):
    return [tuple(filter(None, video.key)) for video in find_videos(paths, pattern=pattern, **options).videos]


def left_beside_a_video(path, pattern=None):
    """What a search leaves out under ``path``, even if that is all: a video elsewhere keeps it from being refused."""
    with tempfile.TemporaryDirectory() as scratch:
        root = touch(Path(scratch), "m/a/k.mp4", "m/a/k_1_.png")
        other = "m/a/k_*_.png" if pattern and pattern.endswith(".png") else "m/a/k.mp4"
        found = find_videos([path, root / other], pattern=pattern)
    return [video.path for video in found.videos if video.path.is_relative_to(path)], found.left_out


def frames(folder, name="{}.png", count=3):
    return [f"{folder}/{name.format(index)}" for index in range(1, count + 1)]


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
    assert find_videos("x.mp4").videos[0].path.is_absolute()


def test_links_keep_their_own_names_and_broken_ones_are_not_skipped(tree):
    root = tree("store/blob.mp4", "m/.keep")
    (root / "m/x.mp4").symlink_to(root / "store/blob.mp4")
    (root / "m/y.mp4").symlink_to(root / "gone")
    assert named(root / "m") == [("m", "x", None), ("m", "y", None)]


def test_files_that_differ_only_in_suffix_are_both_scored(tree):
    with pytest.warns(WaLabWarning, match=r"x\.gif has the same name as x\.mp4"):
        videos = find_videos(tree("m/x.gif", "m/x.mp4", "n/x.gif")).videos
    assert [(video.case, video.path.name) for video in videos] == [("x", "x.mp4"), ("x.gif", "x.gif"), ("x", "x.gif")]


@pytest.mark.parametrize(
    ("files", "model", "cause"),
    [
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
    with pytest.raises(WaLabError, match="absent cannot be read: No such file"):
        find_videos(tmp_path / "absent")


def test_two_paths_that_give_one_key_are_refused(tree):
    root = tree("a/videos/x.mp4", "b/videos/x.mp4")
    with pytest.raises(WaLabError, match=r"both case 'x' of model 'videos'.*--pattern.*--model"):
        find_videos([root / "a/videos", root / "b/videos"])


def test_names_sort_naturally(tree):
    root = tree("step_1000/2.mp4", "step_500/10.mp4", "step_500/9.mp4")
    assert keys(root) == [("step_500", "9"), ("step_500", "10"), ("step_1000", "2")]


@pytest.mark.parametrize(
    ("pattern", "path", "key"),
    [
        ("{model}/*/{case}-{sample}.mp4", "a/color/a red cup, close-up-0.mp4", ("a", "a red cup, close-up", "0")),
        ("{model}/{case}_{sample}.mp4", "a/red_boat_00001.mp4", ("a", "red_boat", "00001")),
        ("{model}/{case}_{sample}_.*", "a/red_v1.2_00001_.webp", ("a", "red_v1.2", "00001")),
        ("{model}/*_*_*_*_{case}_*_*.mp4", "w/t2v-14B_1280*720_1_1_Two_cats_20250225_120000.mp4", ("w", "Two_cats")),
        ("{model}/{case}", "a/v1.2.mp4", ("a", "v1.2")),
        ("{model}/**/{case}.mp4", "a/x.mp4", ("a", "x")),
        ("**/{model}_out/**/{case}.mp4", "p/q/my_a_out/r/s/x.mp4", ("my_a", "x")),
        ("{model}/{case}/{case}_{sample}.mp4", "a/x_1/x_1_2.mp4", ("a", "x_1", "2")),
        ("{model}_{case}/{model}.mp4", "wan_2_red_boat/wan_2.mp4", ("wan_2", "red_boat")),
        ("{model}/*_{model}_{case}.mp4", "wan_2/t2v_14B_wan_2_boat.mp4", ("wan_2", "boat")),
        ("**/{model}/**/{model}_{case}.mp4", "p/wan/q/wan_boat.mp4", ("wan", "boat")),
        ("./{model}/{{{case}}}[1].mp4", "a/{x}[1].mp4", ("a", "x")),
        ("{model}/vidéos/{case}.mp4", unicodedata.normalize("NFD", "a/vidéos/café.mp4"), ("a", "café")),
    ],
)
def test_a_pattern_names_the_parts_of_a_path(tree, pattern, path, key):
    assert keys(tree(path), pattern) == [key]


def test_without_a_model_in_the_pattern_it_is_the_folder_or_the_one_given(tree, monkeypatch):
    monkeypatch.setenv("HOME", str(tree("mine/out/x-1.mp4")))
    assert keys("~/mine", "*/{case}-{sample}.mp4") == [("mine", "x", "1")]
    assert keys("~/mine", "*/{case}-{sample}.mp4", model="other") == [("other", "x", "1")]


def test_a_video_that_is_given_itself_is_matched_by_the_end_of_its_path(tree):
    root = tree("a/out/x-1.mp4", *frames("b/out/y-2"), *frames("c", "cat_{}.png"), *frames("c", "dog_{}.png"))
    assert keys([root / "a/out/x-1.mp4", root / "b/out/y-2"], "{model}/out/{case}-{sample}") == [
        ("a", "x", "1"),
        ("b", "y", "2"),
    ]
    assert keys(root / "c/cat_*.png") == [("c", "cat")]


def test_a_suite_comes_from_the_pattern_or_from_a_folder_of_its_name(tree):
    root = tree("a/image_static/x.mp4", "a/mine/y.mp4")
    assert named(root, pattern="{model}/{suite}/{case}.mp4") == [("a", "x", "image_static"), ("a", "y", "mine")]
    assert named(root, pattern="{model}/*/{case}.mp4") == [("a", "x", "image_static"), ("a", "y", None)]


def test_a_suite_joins_the_case_for_all_models_where_only_it_tells_videos_apart(tree):
    root = tree("a/image_static/x.mp4", "a/video_static/x.mp4", "a/video_static/y.mp4", "b/video_static/x.mp4")
    assert keys(root) == [("a", "image_static_x"), ("a", "video_static_x"), ("a", "y"), ("b", "video_static_x")]


def test_labels_join_the_case_and_stay_when_videos_come_and_go(tree):
    pattern = "{model}/{style}/{motion}/{case}.mp4"
    root = tree("a/real/rigid/0.mp4", "a/real/fluid/0.mp4", "a/real/fluid/1.mp4", "b/real/fluid/0.mp4")
    before = keys(root, pattern)
    assert before == [("a", "1"), ("a", "real_fluid_0"), ("a", "real_rigid_0"), ("b", "real_fluid_0")]
    assert find_videos(root, pattern=pattern).videos[0].labels == {"style": "real", "motion": "fluid"}
    assert keys(tree("b/toon/fluid/0.mp4"), pattern) == [*before, ("b", "toon_fluid_0")]
    assert keys(root / "b/real/fluid/0.mp4", pattern, known_cases={"real_fluid_0"}) == [("b", "real_fluid_0")]


def test_a_seed_that_splits_a_case_is_told_to_be_a_sample(tree):
    root = tree("a/boat_1.mp4", "a/boat_2.mp4")
    with pytest.warns(WaLabWarning, match=r"\{seed\} is a label.*write \{sample\}"):
        assert keys(root, "{model}/{case}_{seed}.mp4") == [("a", "1_boat"), ("a", "2_boat")]
    with warnings.catch_warnings(action="error"):
        assert keys(root / "a/boat_1.mp4", "{model}/{case}_{seed}.mp4") == [("a", "boat")]
        assert len(keys(root, "{model}/{case}_{guidance}.mp4")) == 2


def test_of_files_that_get_one_name_the_warning_says_which_is_scored(tree):
    root = tree("framepack/boat_9.mp4", "framepack/boat_18.mp4", "framepack/boat_37.mp4")
    found = find_videos(root, pattern="{model}/{case}_*.mp4")
    (record,) = found.left_out
    assert (record.count, record.kept) == (2, found.videos[0].path)
    assert f"boat_18.mp4 ({root}/framepack/boat_9.mp4 is scored in its place)" in text.left_out(record)


def test_a_label_that_differs_only_between_models_leaves_their_cases_paired(tree):
    assert keys(tree("a/monday/x.mp4", "b/friday/x.mp4"), "{model}/{day}/{case}.mp4") == [("a", "x"), ("b", "x")]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{model}/{case.mp4", "lone {"),
        ("{model}/*.mp4", "no {case}"),
        ("", "no {case}"),
        ("{step:d}/{case}.mp4", "has {step:d}"),
        ("{}/{case}.mp4", "has {}"),
        ("a**/{case}.mp4", "between slashes"),
        ("{case}{sample}.mp4", "nothing between {case} and {sample}"),
        ("/data/{case}.mp4", "inside the folder"),
        ("../{case}.mp4", "inside the folder"),
        ("{case}.mp4", r"no videos that fit '{case}.mp4'. Left out 1 video .*--pattern '{folder1}/{case}.mp4'"),
    ],
)
def test_a_bad_pattern_is_explained(tree, pattern, cause):
    with pytest.raises(WaLabError, match=cause):
        find_videos(tree("a/x.mp4"), pattern=pattern)


@pytest.mark.parametrize(
    ("files", "pattern", "taken", "left", "kind"),
    [
        (["m/x.mp4", *frames("m/x")], None, ["m/x.mp4"], "m/x", "same_name"),
        (["m/x_2.mp4", "m/x_1.mp4"], "m/{case}_*.mp4", ["m/x_1.mp4"], "m/x_2.mp4", "same_name"),
        (
            ["m/x.mp4", "m/x-audio.mp4", "m/y-audio.mp4"],
            None,
            ["m/x.mp4", "m/y-audio.mp4"],
            "m/x-audio.mp4",
            "sound_copy",
        ),
        (["m/x.mp4", *frames("m", "in_{}.png")], None, ["m/x.mp4"], "m", "loose_pictures"),
        (["m/x.mp4", *frames("inputs")], None, ["m/x.mp4"], "inputs", "loose_pictures"),
        (["m/x.mp4", *frames("figures")], None, ["m/x.mp4"], "figures", "outside_layout"),
        (["m/1.mp4", "m/2.mp4", *frames("m/pics")], "m/{case}", ["m/1.mp4", "m/2.mp4"], "m/pics", "loose_pictures"),
        ([*frames("x"), "x/preview.gif"], None, ["x"], "x/preview.gif", "outside_layout"),
        ([*frames("x"), *frames("x/depth")], None, ["x"], "x/depth", "outside_layout"),
        ([*frames("m/x"), *frames("m/x", "d{}.tif")], None, ["m/x"], "m/x/d*.tif", "loose_pictures"),
        ([*frames("m/x"), *frames("m", "cover_{}.png", 2)], None, ["m/x"], "m", "loose_pictures"),
    ],
)
def test_what_is_left_out_is_named_with_a_pattern_that_takes_it(tree, files, pattern, taken, left, kind):
    root = tree(*files)
    found = find_videos(root, pattern=pattern)
    assert [video.path for video in found.videos] == [root / name for name in taken]
    (record,) = found.left_out
    assert (record.kind, record.count, record.example) == (kind, 1, root / left)
    assert record.example in [video.path for video in find_videos(root, pattern=record.pattern).videos]


def test_thumbnails_and_lone_pictures_are_no_videos(tree):
    root = tree("m/1.mp4", "m/2.mp4", "m/1.png", "m/2.png", *frames("m/3"), "m/3/grid_3x3.png", "m/a/b/plot_1.png")
    found = find_videos(root)
    assert ([video.path.name for video in found.videos], found.left_out) == (["1.mp4", "2.mp4", "*.png"], [])


def test_two_seeds_in_one_folder_of_frames_are_samples(tree):
    root = tree(*(name for seed in range(4) for name in frames("m/x", f"frame_{{}}_seed{seed}.png", 2)))
    videos = find_videos(root, pattern="{model}/{case}/frame_*_seed{sample}.png").videos
    assert [(video.key.sample, video.path.name) for video in videos] == [(s, f"frame_*_seed{s}.png") for s in "0123"]


def test_animated_and_still_pictures_are_told_apart(tmp_path):
    clip = moving_clip(3)
    write_frames(tmp_path, clip, "out_{}.png")
    write_animation(tmp_path / "out_2.png", clip)
    write_animation(tmp_path / "moving.webp", clip)
    write_animation(tmp_path / "frozen.webp", clip[[0, 0, 0]])
    found = find_videos(touch(tmp_path, "damaged.webp", "old.wmv"))
    assert [video.case for video in found.videos] == ["damaged", "moving", "out_2"]
    assert found.left_out == [
        LeftOut("unread_format", 1, tmp_path / "old.wmv"),
        LeftOut("single_frame", 1, tmp_path / "frozen.webp"),
    ]


def test_an_animations_thumbnail_is_no_video(tmp_path):
    clip = moving_clip(3)
    for thumbnail in write_frames(tmp_path, clip, "{}.png").glob("*.png"):
        write_animation(thumbnail.with_suffix(".webp"), clip)
    found = find_videos(tmp_path)
    assert ([video.path.suffix for video in found.videos], found.left_out) == ([".webp"] * 3, [])


def test_a_damaged_png_among_animated_ones_is_not_passed_over(tmp_path):
    write_animation(tmp_path / "out_1.png", moving_clip(3))
    assert [video.case for video in find_videos(touch(tmp_path, "out_2.png")).videos] == ["out_1", "out_2"]


def test_linked_folders_are_followed_and_loops_are_not(tree):
    root = tree("store/x.mp4", "all/a/x.mp4") / "all"
    for link, target in {"b": "../store", "c": "a", "a/up": "../..", "a/again": ".", "self": "self"}.items():
        (root / link).symlink_to(target)
    found = find_videos(root)
    assert ([video.model for video in found.videos], found.left_out) == (["a", "b", "c"], [])


@pytest.mark.slow
def test_folders_that_all_link_to_each_other_come_to_an_end(tree, monkeypatch):
    monkeypatch.setattr("wa_lab.scoring.discover.walk._MOST_VISITS", 2)
    root = tree(*(f"{index}/x.mp4" for index in range(12)))
    for one in range(12):
        for other in range(12):
            (root / f"{one}/to_{other}").symlink_to(root / str(other))
    found = find_videos(root)
    assert len(found.videos) == 12
    assert found.left_out[-1].kind == "endless_links"


def test_an_unreadable_folder_or_name_is_left_out_with_its_reason(tree, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions would not stop root
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    root = tree("a/x.mp4", "locked/x.mp4", os.fsdecode(b"a/caf\xe9.mp4"))
    found = find_videos(root)
    assert len(found.videos) == 1
    assert [record.kind for record in found.left_out] == ["not_utf8", "unreadable_folder"]
    assert list(map(text.left_out, found.left_out)) == [
        f"Left out 1 video with a name that is not valid UTF-8, such as {root}/a/caf\\xe9.mp4. Rename it.",
        f"Left out 1 folder that cannot be read (Permission denied), such as {root}/locked.",
    ]


def test_names_that_look_alike_never_merge_unseen(tree):
    apart = unicodedata.normalize("NFD", "é")
    root = tree("é/x.mp4", f"{apart}/x.mp4", f"{apart}/y.mp4", "é/y .mp4")
    with pytest.warns(WaLabWarning) as caught:
        found = find_videos(root)
    assert [video.key[:2] for video in found.videos] == [("é", "x"), ("é", "y"), ("é", "y ")]
    assert re.search("two Unicode forms are taken as one: é.*kept apart: 'y '", str([str(w.message) for w in caught]))
    assert [(record.kind, record.count) for record in found.left_out] == [("same_spelling", 1)]


def test_what_one_path_leaves_out_and_another_takes_is_not_left_out(tree):
    root = tree("a/x.mp4", "b/videos/x.mp4")
    assert find_videos([root, root / "b/videos"]).left_out == []


FOLDERS = st.lists(st.sampled_from(["a", "b c", "{x}", "it's*", "image_static", "frames", "inputs", "7"]), max_size=4)
FILES = ["x.mp4", "x.gif", "x-audio.mp4", "y_1.MOV", "output.mp4", "{z}.webm"]
SERIES = ["{}.png", "cat_{}_.png", "dog_{}_.png", "f{}_seed4.jpg", "{}.bmp"]
PATTERNS = [None, None, "{model}/{case}", "**/{case}.mp4", "{model}/**/{case}_*_.png", "{kind}/*/{case}"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.sets(st.tuples(FOLDERS.map(tuple), st.sampled_from(FILES + SERIES)), min_size=1), st.sampled_from(PATTERNS))
@pytest.mark.slow
def test_every_video_is_found_or_counted_with_a_pattern_that_takes_it(videos, pattern):
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        root = Path(scratch)
        for folders, name in videos:
            folder = "/".join((".", *folders))
            touch(root, *(frames(folder, name) if name in SERIES else [f"{folder}/{name}"]))
        try:
            paths, left_out = left_beside_a_video(root, pattern)
        except WaLabError as error:
            assert "is both a model's folder" in str(error)
            return
        assert len(set(paths)) + sum(record.count for record in left_out) == len(videos)
        for record in left_out:
            assert record.example not in paths
            assert record.example in [video.path for video in find_videos(root, pattern=record.pattern).videos]


def test_the_sentence_quotes_its_pattern_for_a_shell():
    record = LeftOut("outside_layout", 1200, Path("/v/b/videos/x.mp4"), "{model}/videos/{case}.mp4")
    assert text.left_out(record) == (
        "Left out 1,200 videos outside the usual layout, such as /v/b/videos/x.mp4. "
        "To include it, pass --pattern '{model}/videos/{case}.mp4'."
    )
