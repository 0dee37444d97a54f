"""Lists of videos, and the names of one video or clip."""

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.scoring.discover.test_find import touch
from wa_lab.errors import WaLabError
from wa_lab.scoring.discover.gather import gather


@pytest.fixture
def listed(tmp_path):
    touch(tmp_path, "m/boat.mp4", "m/fire.mp4")
    return pd.DataFrame({"model": "m", "case": ["boat", "fire"], "path": sorted(map(str, tmp_path.glob("m/*")))})


@pytest.fixture
def videos_of(tmp_path):
    return lambda given, **options: gather(given, tmp_path / "run", **options).videos


def test_episodes_in_one_file_are_refused_before_anything_is_written(tmp_path):
    CASES["episodes_in_one_file"](tmp_path)
    with pytest.raises(WaLabError, match=r"episodes\.csv has a column 'frames', but that option cannot be set"):
        wa.score(tmp_path / "episodes.csv", tmp_path / "run", backend="classical")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("column", ["crop", "FPS", "Max side", "max-side", "precision", "width", "aepe", "sha256"])
def test_a_column_named_like_an_option_or_one_of_ours_is_refused(listed, videos_of, column):
    with pytest.raises(WaLabError, match=f"has a column '{column.lower().replace(' ', '_')}'.*keep it as a label"):
        videos_of(listed.assign(**{column: 8}))


def test_a_table_of_results_still_lists_its_videos(listed, videos_of):
    run = wa.load(listed.assign(aepe=0.1, fps=8, status="proxy", guidance=7.5, prompt="A"))
    assert [video.labels for video in videos_of(run.videos)] == [{"prompt": "A", "guidance": "7.5"}] * 2
    with pytest.raises(WaLabError, match="column 'frames'"):
        videos_of(run.videos.assign(frames="0:5"))


@pytest.mark.parametrize(
    ("change", "columns"),
    [({"seed": [1, 2]}, "seed"), ({"suite": ["a", ""]}, "suite"), ({"path": ["x", "y"], "n": [1, 2]}, "path and n")],
)
def test_two_rows_for_one_video_must_agree(listed, videos_of, tmp_path, change, columns):
    twice = listed.iloc[[0, 0]]
    assert len(videos_of(twice)) == 1
    twice.assign(**change).to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(WaLabError, match=f"lines 2 and 3: both name m/boat, but they differ in {columns}[.].*'sample'"):
        videos_of(tmp_path / "list.csv")


def test_a_video_in_a_folder_and_in_a_list_keeps_its_labels(listed, videos_of, tmp_path):
    videos = videos_of([listed.assign(guidance=7.5, suite="mine"), tmp_path / "m", listed.assign(prompt="A")])
    assert [(video.suite, video.labels) for video in videos] == [("mine", {"guidance": "7.5", "prompt": "A"})] * 2


def test_one_video_or_clip_takes_a_sample(listed, videos_of):
    clip = np.zeros((5, 8, 8, 3), np.uint8)
    assert videos_of(clip, model="m", case="c", sample=0)[0].key == ("m", "c", "0")
    assert videos_of(listed.path[0], sample="7")[0].key == ("m", "boat", "7")
    with pytest.raises(WaLabError, match="sample= names one video, and there are 2"):
        videos_of(listed, sample=1)
