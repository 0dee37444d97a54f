"""From a folder tree or a list to the names of its videos, or to a refusal."""

import os
import re
import tempfile
import unicodedata
import warnings
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import wa_lab as wa
from tests.scoring.helpers import keys, moving, score

MANUAL = (Path(__file__).parents[2] / "docs/reference/videos.md").read_text(encoding="utf-8")
LABELLED = "{model}/{style}/{motion_category}/{case}.mp4"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.fixture
def tree(tmp_path):
    return lambda *names: touch(tmp_path, *names)


def frames(folder, name="{}.png"):
    return [f"{folder}/{name.format(number)}" for number in (1, 2, 3)]


def search(videos, pattern=None, **options):
    """The videos that would be scored, and all that is warned of."""
    with warnings.catch_warnings(record=True, action="always") as heard:
        table = score(videos, pattern=pattern, dry_run=True, **options)
    return table, "\n".join(str(warning.message) for warning in heard)


def found(videos, pattern=None, **options):
    return keys(search(videos, pattern, **options)[0])


def test_the_usual_layout(tree):
    root = tree(
        *("模型 a/v1.2.MP4", "模型 a/._v1.2.MP4", "模型 a/v1.2.json", "模型 a/logs/0.txt", "__MACOSX/x.mp4"),
        "b/.ipynb_checkpoints/x.mp4",
        *("b/image_static/x.webm", *frames("b/image_static/y"), "b/image_dynamic_stylized_fluid_0003.gif"),
        *frames("step_1000/walk", "frame_{}.jpg"),
        *("step_500/10.mp4", "step_500/9.mp4"),
    )
    table, warned = search(root)
    assert table.fillna("")[["model", "case", "suite"]].to_numpy().tolist() == [
        ["b", "image_dynamic_stylized_fluid_0003", "image_dynamic"],
        ["b", "x", "image_static"],
        ["b", "y", "image_static"],
        ["step_500", "9", ""],
        ["step_500", "10", ""],
        ["step_1000", "walk", ""],
        ["模型 a", "v1.2", ""],
    ]
    assert not warned


@pytest.mark.parametrize("path", ["m", "m/video_static", "m/video_static/x.mp4"])
def test_a_suite_folder_is_never_the_model(tree, path):
    table, _ = search(tree("m/video_static/x.mp4") / path)
    assert (keys(table), table.suite[0]) == (["m/x"], "video_static")


def test_single_videos_are_named_after_their_folder(tree, monkeypatch):
    monkeypatch.chdir(tree("m/x.mp4", *frames("m/y.v2")) / "m")
    assert found(["x.mp4", "y.v2", "."]) == ["m/x", "m/y.v2"]
    assert found("x.mp4", model="mine", case="c", sample=0) == ["mine/c/0"]
    assert found(".", sample=1) == ["m/x/1", "m/y.v2/1"]
    assert found(moving(), model="m", case="c", sample=7) == ["m/c/7"]


def test_each_pattern_in_the_manual_reads_its_example(tmp_path):
    rows = re.findall(r"^\| [^`|]+ \| `(\S+/.+)` \| `(.+)` \|$", MANUAL, re.MULTILINE)
    named = []
    for number, (path, pattern) in enumerate(rows):
        second_frame = [path.replace("001", "002")] if path.endswith(".png") else []
        named += found(touch(tmp_path / str(number) / "mine", path, *second_frame), pattern)
    assert named == [
        "a/a red cup, close-up/0",
        "m/stylized_rigid_000",
        "m/stylized_indoor_dining_spaces_000",
        "m/red_boat/00001",
        "m/red_boat/00001",
        "m/red_boat",
        "m/A_red_boat/120000",
        "m/A_red_boat/120000",
        "m/0001",
        "step_500/red_boat/1",
        "mine/500_red_boat/1",
    ]


@pytest.mark.parametrize(
    ("pattern", "paths", "names"),
    [
        ("{model}/{case}", ["a/v1.2.mp4"], ["a/v1.2"]),
        ("{model}/{case}_{sample}_.*", ["a/red_v1.2_00001_.webp"], ["a/red_v1.2/00001"]),
        ("{model}/{case}.{sample}", ["a/x.gif", "a/x.mp4"], ["a/x/gif", "a/x/mp4"]),
        ("{model}/**/{case}.mp4", ["a/x.mp4"], ["a/x"]),
        ("**/{model}_out/**/{case}.mp4", ["p/q/my_a_out/r/s/x.mp4"], ["my_a/x"]),
        ("{model}/{model}_{case}.mp4", ["wan_2/wan_2_boat.mp4", "wan_2/svd_fire.mp4"], ["wan_2/boat"]),
        ("./{model}/{{{case}}}[1].mp4", ["a/{x}[1].mp4"], ["a/x"]),
        ("{model}/vidéos/{case}.mp4", [unicodedata.normalize("NFD", "a/vidéos/café.mp4")], ["a/café"]),
        ("{model}/{case:4}_*.mp4", ["a/0001_left_ball.mp4", "b/0001_generated_left_ball.mp4"], ["a/0001", "b/0001"]),
        ("{model}/{day}/{case}.mp4", ["a/monday/x.mp4", "b/friday/x.mp4"], ["a/x", "b/x"]),
        ("{model}/{kind:case}/{case}.mp4", ["a/cats/0.mp4", "a/dogs/0.mp4"], ["a/cats_0", "a/dogs_0"]),
        ("{model}/{suite:case}/{case}", ["a/image_static/0.mp4"], ["a/image_static_0"]),
        ("m/{case}_*_.png", [*frames("m", "cat_{}_.png"), *frames("m", "dog_{}_.png")], ["v/cat", "v/dog"]),
        (
            "{model}/{case}/frame_*_seed{sample}.png",
            [*frames("m/x", "frame_{}_seed1.png"), *frames("m/x", "frame_{}_seed2.png")],
            ["m/x/1", "m/x/2"],
        ),
        ("{model}/*/*.png", frames("m/x", "frame_{}.png"), ["m/x"]),
    ],
)
def test_a_pattern_names_the_parts_of_a_path(tmp_path, pattern, paths, names):
    assert found(touch(tmp_path / "v", *paths), pattern) == names


WORDS = st.text("ab_ .-", min_size=1, max_size=5).map(lambda text: f"x{text}y")


@settings(max_examples=15)
@given(WORDS, WORDS, st.integers(0, 99))
def test_a_name_that_was_written_by_a_pattern_is_read_back(model, case, sample):
    pattern = "{model}/{model}_{case}_{sample}.mp4"
    with tempfile.TemporaryDirectory() as root:
        path = pattern.format(model=model, case=case, sample=sample)
        assert found(touch(Path(root), path), pattern) == [f"{model}/{case}/{sample}"]


def test_a_video_that_is_given_itself_is_matched_by_the_end_of_its_path(tree):
    root = tree("a/out/x-1.mp4", *frames("b/out/y-2"))
    assert found([root / "a/out/x-1.mp4", root / "b/out/y-2"], "{model}/out/{case}-{sample}") == ["a/x/1", "b/y/2"]


def test_checkpoints_with_a_numeric_label(tree):
    root = tree("step_500/boat_seed1_0101.mp4", "step_1000/boat_seed1_0102.mp4")
    assert search(root, "step_{step}/{case}_seed{sample}_*.mp4")[0].step.tolist() == ["500", "1000"]


def test_the_same_number_under_other_labels_is_another_case(case):
    case("same_number")
    table, _ = search("v", LABELLED)
    assert table.case.nunique() == 6
    assert table.loc[0, ["case", "style", "motion_category"]].tolist() == [
        "photorealistic_rigid_000",
        "photorealistic",
        "rigid",
    ]


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        (["m/boat_0.mp4", "m/boat_1.mp4"], {"pattern": "{model}/{case}_*.mp4"}, r"boat_0.*boat_1.*\{sample\}"),
        (["m/boat_0.mp4", "m/boat_1.mp4"], {"pattern": "{model}/{case}_{seed}.mp4"}, r"\{sample\}"),
        (["m/boat.mp4", "m/boat.mov"], {}, r"boat\.mov.*boat\.mp4.*--pattern"),
        (["m/x.mp4", *frames("m/x")], {}, "--pattern"),
        (["m/image_static/0.mp4", "m/video_static/0.mp4"], {}, r"\{suite:case\}"),
        (["é/x.mp4", unicodedata.normalize("NFD", "é/x.mp4")], {}, "é/x"),
        ([*frames("x"), "x/4.png", "x/preview.mp4"], {}, "two ways.*--pattern"),
        ([*frames("."), "4.png", "preview.mp4"], {}, "two ways.*--pattern"),
        (["stray.mp4", "a/x.mp4"], {}, "two ways.*--pattern"),
        (["a/x.mp4", "b/y.mp4"], {"model": "mine"}, r"several models \(a, b\)"),
        (["a/x.mp4", "a/y.mp4"], {"case": "c"}, r"x\.mp4.*y\.mp4 would all be a/c"),
        (["too/deep/down/x.mp4"], {}, r"holds no videos.*x\.mp4"),
        ([os.fsdecode(b"\xff.mp4")], {}, r"UTF-8.*\\xff"),
        (["8/x.mp4"], {"pattern": "{fps}/{case}.mp4"}, "cannot be called 'fps'"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused_and_creates_nothing(tmp_path, files, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        score(touch(tmp_path / "v", *files), tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_two_paths_that_give_one_name_are_refused_and_a_missing_one_is_named(tree):
    root = tree("a/videos/x.mp4", "b/videos/x.mp4")
    with pytest.raises(wa.WaLabError, match=r"videos/x.*--model"):
        search([root / "a/videos", root / "b/videos"])
    with pytest.raises(wa.WaLabError, match="absent does not exist"):
        search(root / "absent")


@pytest.mark.parametrize(
    "pattern",
    [
        *("{model}/{case.mp4", "{model}/*.mp4", "", "{step:d}/{case}.mp4", "{}/{case}.mp4", "a**/{case}.mp4"),
        *("{case}{sample}.mp4", "/data/{case}.mp4", "../{case}.mp4"),
    ],
)
def test_a_bad_pattern_is_named(tree, pattern):
    with pytest.raises(wa.WaLabError, match=re.escape(f"{pattern!r} cannot be used")):
        search(tree("a/x.mp4"), pattern)


@pytest.mark.parametrize(
    ("others", "named"),
    [
        (["m/x-audio.mp4"], "m/x-audio.mp4"),
        (["n/videos/x.mp4"], "n/videos/x.mp4"),
        (["m/x.png", "m/in_1.png", "m/in_2.png"], "m/in_1.png"),
        (frames("m/inputs"), "m/inputs/1.png"),
        (frames("inputs"), "inputs/1.png"),
        ([".b/x.mp4"], ".b"),
        (["c/x.npy"], "c/x.npy"),
        (["m/old.wmv"], "m/old.wmv"),
        (["m/x.mp3"], "m/x.mp3"),
        ([os.fsdecode(b"m/caf\xe9.mp4")], r"m/caf\xe9.mp4"),
    ],
)
def test_what_is_left_out_is_named(tree, others, named):
    root = tree("m/x.mp4", *others)
    table, warned = search(root)
    assert keys(table) == ["m/x"]
    assert f"{root}/{named}" in warned


def test_frames_with_a_preview_or_other_pictures_stay_a_video(tree):
    root = tree(*frames("m/x"), "m/x/preview.gif", *frames("m/x", "depth{}.tif"), *frames("m/x/masks"))
    table, warned = search(root)
    assert keys(table) == ["m/x"]
    assert all(name in warned for name in ("preview.gif", "depth1.tif", "masks"))
    assert found(root / "m", "{case}") == ["m/x"]
    assert found(root / "m/x", "*.png", model="m") == ["m/x"]


def test_what_one_path_leaves_out_and_another_takes_is_not_left_out(tree):
    root = tree("a/x.mp4", "b/videos/x.mp4")
    assert search([root, root / "b/videos"])[1] == ""


def test_an_unreadable_folder_is_named(tree, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    root = tree("a/x.mp4", "locked/x.mp4")
    monkeypatch.setattr(os, "scandir", scandir)
    assert re.search("Permission denied.*locked", search(root)[1])


def test_animated_and_still_pictures_are_told_apart(tmp_path):
    first, *rest = map(Image.fromarray, moving(3))
    for name in ("moving.webp", "out_2.png"):
        first.save(tmp_path / name, save_all=True, append_images=rest)
    for name in ("moving.png", "frozen.webp"):
        first.save(tmp_path / name)
    table, warned = search(touch(tmp_path, "damaged.webp"))
    assert table.case.tolist() == ["damaged", "moving", "out_2"]
    assert "frozen.webp" in warned


def test_links_keep_their_own_names_and_loops_are_not_followed(tree):
    root = tree("store/x.mp4", "all/a/x.mp4") / "all"
    links = {"b": "../store", "c": "a", "a/up": "../..", "a/again": ".", "self": "self", "a/gone.mp4": "nowhere"}
    for link, target in links.items():
        (root / link).symlink_to(target)
    assert found(root, "{model}/**/{case}") == ["a/gone", "a/x", "b/x", "c/gone", "c/x"]


FOLDERS = st.lists(st.sampled_from(["a", "b c", "{x}", "image_static", "frames", "inputs"]), max_size=3).map("/".join)
FILES = st.sampled_from(["x.mp4", "x-audio.mp4", "y_1.MOV", "z.npy", "{}.png", "cat_{}_.jpg"])


@pytest.mark.slow
@given(st.dictionaries(FOLDERS, FILES, min_size=1, max_size=3), st.sampled_from([None, "{model}/{case}", "**/{case}"]))
def test_every_folders_video_is_found_named_or_refused(contents, pattern):
    with tempfile.TemporaryDirectory() as scratch:
        root = touch(
            Path(scratch) / "v", *(path for pair in contents.items() for path in frames(f"./{pair[0]}", pair[1]))
        )
        try:
            table, warned = search(root, pattern)
        except wa.WaLabError as error:
            assert re.search("two ways|would all be|holds no videos", str(error))
            return
        for folder, name in contents.items():
            is_taken = {str(root / folder), str(root / folder / name)} & set(table.path)
            assert is_taken or str(root / folder) in warned or "more" in warned


@pytest.fixture
def listed(tmp_path):
    touch(tmp_path, "m/boat.mp4", "m/fire.mp4")
    return pd.DataFrame({"model": "m", "case": ["boat", "fire"], "path": sorted(tmp_path.glob("m/*"))})


@pytest.mark.parametrize("column", ["crop", "frames", "FPS", "Max side", "max-side", "width", "aepe", "sha256"])
def test_a_column_named_like_an_option_or_one_of_ours_is_refused(listed, column):
    with pytest.raises(wa.WaLabError, match=f"(?i)'{column}'.*rename"):
        search(listed.assign(**{column: 8}))


def test_a_table_of_results_still_lists_its_videos(listed):
    run = wa.load(listed.astype("str").assign(aepe=0.1, fps=8, status="proxy", guidance=7.5, prompt="A"))
    table, _ = search(run.videos)
    assert table.iloc[:, 5:].to_dict("records") == [{"guidance": "7.5", "prompt": "A"}] * 2


@pytest.mark.parametrize("change", [{"seed": [1, 2]}, {"suite": ["a", "b"]}, {"path": ["m/boat.mp4", "m/fire.mp4"]}])
def test_two_rows_for_one_video_must_agree(listed, tmp_path, change):
    twice = listed.iloc[[0, 0]]
    assert found(twice) == ["m/boat"]
    twice.assign(**change).to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(wa.WaLabError, match=r"m/boat, but differ.*'sample'"):
        search(tmp_path / "list.csv")


def test_a_lists_labels_may_have_decimal_commas(listed, tmp_path):
    file = tmp_path / "list.csv"
    listed.assign(guidance=["7,5", "10"], note=["slow, 1,5", None]).to_csv(file, sep=";", index=False)
    table, _ = search(file)
    assert (table.guidance.tolist(), table.note[0]) == (["7.5", "10"], "slow, 1,5")
    listed.assign(guidance="7,5", step="1.000").to_csv(file, sep=";", index=False)
    with pytest.raises(wa.WaLabError, match="thousands"):
        search(file)


def test_a_video_in_a_folder_and_in_a_list_keeps_its_labels(listed, tmp_path):
    table, _ = search([tmp_path / "m", listed.assign(guidance=7.5, suite="mine")])
    assert table[["suite", "guidance"]].to_numpy().tolist() == [["mine", "7.5"]] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,case\nm,c\n", "no column 'path'"),
        ("model,case,path\nm,c,\n", "2: path is empty"),
        ("model,case,path\nm,c,nowhere.mp4\n", "None of the videos"),
    ],
)
def test_a_bad_list_is_named(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(wa.WaLabError, match=rf"(?=.*list\.csv).*{cause}"):
        search(tmp_path / "list.csv")
