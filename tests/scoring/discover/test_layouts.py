"""The folders that people really have: the small inputs of tests/cases.py, and each pattern in the manual."""

import re
from pathlib import Path

import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.scoring.discover.test_find import keys, left_beside_a_video, touch
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.scoring.discover.find import find_videos
from wa_lab.video.decode import read_frames

MANUAL = (Path(__file__).parents[3] / "docs/reference/videos.md").read_text(encoding="utf-8")
WORLDSCORE = "{model}/worldscore_output/dynamic/{style}/{motion_category}/{case}/frames"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")

    def make(name):
        if not (root / name).exists():
            CASES[name](root / name)
        return root / name

    return make


def score(paths, out, **options):
    return wa.score(paths, out, backend="classical", metrics="aepe", progress=False, **options)


def documented(maker):
    """The pattern in the manual's row for ``maker``."""
    return re.search(rf"^\| {maker} \| .+ \| `(.+)` \|$", MANUAL, re.MULTILINE)[1]


def test_the_patterns_in_the_manual_fit_their_examples(tmp_path):
    rows = re.findall(r"^\| [^`|]+ \| `(\S+/.+)` \| `(.+)` \|$", MANUAL, re.MULTILINE)
    found = [keys(touch(tmp_path / str(row) / "mine", path), pattern) for row, (path, pattern) in enumerate(rows)]
    assert found == [
        [("a", "a red cup, close-up", "0")],
        [("m", "000")],
        [("m", "000")],
        [("m", "red_boat", "00001")],
        [("m", "red_boat", "00001")],
        [("m", "red_boat")],
        [("m", "A_red_boat", "120000")],
        [("m", "A_red_boat", "120000")],
        [("step_500", "red_boat", "1")],
        [("mine", "red_boat", "1")],
    ]


@pytest.mark.parametrize(
    ("name", "path", "taken", "left"),
    [
        ("one_model_deeper", ".", ["a/boat"], ["b/videos/boat.mp4"]),
        ("frames_with_preview", ".", ["m/plain", "m/preview", "n/boat"], ["m/preview/preview.gif"]),
        ("frames_with_preview", "m", ["m/plain", "m/preview"], ["m/preview/preview.gif"]),
        ("inputs_beside_models", ".", ["a/1", "a/2"], ["a/inputs"]),
        ("comfyui", "m", ["m/boat_00001", "m/horse_00001_"], ["m/boat_00001-audio.mp4"]),
        ("number_before_the_seed", ".", ["m/boat"], []),
        ("webp_frames", "m", ["m/boat"], []),
        ("wrong_suffix", ".", ["m/boat"], []),
        ("piped_avi", ".", ["m/boat"], []),
    ],
)
@pytest.mark.slow
def test_without_a_pattern_each_video_has_its_nine_frames_or_is_named(made, name, path, taken, left):
    found = find_videos(made(name) / path)
    assert [str(video.key) for video in found.videos] == taken
    assert [len(list(read_frames(video.path))) for video in found.videos] == [9] * len(taken)
    assert [record.example for record in found.left_out] == [made(name) / each for each in left]


@pytest.mark.parametrize(
    ("name", "path", "count"), [("vbench", ".", 12), ("worldscore", ".", 6), ("comfyui", "sequences", 2)]
)
@pytest.mark.slow
def test_other_layouts_are_counted_and_get_a_pattern(made, name, path, count):
    with pytest.raises(WaLabError, match=f"holds no videos.* Left out {count} "):
        find_videos(made(name) / path)
    record = left_beside_a_video(made(name) / path)[1][0]
    assert record.count == count
    assert record.example in [video.path for video in find_videos(made(name) / path, pattern=record.pattern).videos]


def test_vbench(made):
    assert keys(made("vbench"), "{model}/*/{case}-{sample}.mp4") == [
        (model, case, sample)
        for model in "ab"
        for case in ("a harbour at dusk", "a red cup, close-up")
        for sample in "012"
    ]


@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_each_version_of_wan_gives_three_videos_of_two_cases(made, version):
    model = f"wan{version}"
    assert keys(made("wan_versions").glob(f"{model}/*.mp4"), documented(f"Wan {version}")) == [
        (model, "Blue_boat", "123000"),
        (model, "Red_boat", "120000"),
        (model, "Red_boat", "121500"),
    ]


def test_worldscores_static_tree_is_one_folder_deeper(tmp_path):
    scenes = ["indoor/dining_spaces", "outdoor/city"]
    touch(tmp_path, *(f"m/worldscore_output/static/stylized/{s}/000/frames/{n}.png" for s in scenes for n in (1, 2)))
    videos = find_videos(tmp_path, pattern=documented("WorldScore, static")).videos
    assert [video.case for video in videos] == ["stylized_indoor_dining_spaces_000", "stylized_outdoor_city_000"]
    assert videos[1].labels == {"style": "stylized", "environment": "outdoor", "scene": "city"}


def test_a_model_that_is_written_twice_may_hold_the_separator(made):
    assert keys(made("repeated_field"), "{model}/{model}_{case}.mp4") == [("svd", "boat"), ("wan_2", "boat")]


def test_checkpoints_as_models(made):
    assert keys(made("checkpoints"), "{model}/{case}_seed{sample}_*.mp4") == [
        (f"step_{step}", "boat", seed) for step in (500, 1000, 10000) for seed in "12"
    ]


@pytest.mark.slow
def test_checkpoints_are_scored_with_a_numeric_label(made, tmp_path):
    videos = score(made("checkpoints"), tmp_path, pattern="step_{step}/{case}_seed{sample}_*.mp4").videos
    assert videos.step.tolist() == [500, 500, 1000, 1000, 10000, 10000]
    assert videos["sample"].tolist() == ["1", "2"] * 3
    assert videos.aepe.nunique() == 6


@pytest.mark.slow
def test_worldscore_is_scored_with_its_labels(made, tmp_path):
    with pytest.warns(WaLabWarning, match=r"Left out 3 videos .*output\.mp4"):
        videos = score(made("worldscore"), tmp_path, pattern=WORLDSCORE).videos
    assert videos[["model", "case", "style", "motion_category", "frame_count"]].to_numpy().tolist() == [
        ["m", "photorealistic_fluid_000", "photorealistic", "fluid", 9],
        ["m", "photorealistic_rigid_000", "photorealistic", "rigid", 9],
        ["m", "stylized_rigid_000", "stylized", "rigid", 9],
    ]


@pytest.mark.slow
def test_series_animated_png_and_decomposed_names_keep_their_frames(made, tmp_path):
    series = [video.path for video in find_videos(made("comfyui") / "sequences", pattern="{case}_*_.png").videos]
    run = score([*series, made("comfyui") / "m/horse_00001_.png", made("decomposed_name")], tmp_path)
    assert run.frames.groupby("case").size().to_dict() == {"café": 9, "cat": 9, "dog": 9, "horse_00001_": 9}
    assert run.videos.codec.tolist() == ["png", "h264", "png", "png"]
    assert run.videos.aepe.nunique() == 4


def test_a_label_cannot_be_named_like_a_column(tmp_path):
    with pytest.raises(WaLabError, match="label cannot be called 'fps'"):
        score(touch(tmp_path / "videos", "8/x.mp4"), tmp_path / "run", pattern="{fps}/{case}.mp4")
