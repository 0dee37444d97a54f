import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab import notebook


def rows(paths):
    table = pd.DataFrame({"model": [f"<m{number}>" for number in range(len(paths))], "path": paths})
    return wa.load(table.assign(case="x", aepe=0.0, status="proxy")).videos


def test_the_first_video_that_plays_has_the_controls(tmp_path):
    for name in "ab":
        write_video(tmp_path / name / "x.mp4", pan(frames=3, size=(64, 64)))
    paths = [None, *(str(tmp_path / name / "x.mp4") for name in ("gone", "a", "b"))]
    card = notebook.videos({"Before": rows(paths)})._screen("", static=True).html
    assert (card.count("<video"), card.count(" controls="), card.count('class="wa-absent"')) == (2, 1, 2)
    assert "&lt;m3&gt;" in card
    assert "AEPE 100.0 (proxy)" in card


def test_too_many_videos_are_refused():
    with pytest.raises(wa.WaLabError, match="13 videos to play, and the limit is 12"):
        notebook.videos({"All": rows([None] * 13)})
