"""``notebook.videos``."""

import shutil

import pytest

import wa_lab as wa
from tests.browser.browsing import HOSTILE, watch_a_pair
from tests.made_up import pan, write_video
from wa_lab import notebook
from wa_lab.display.page import page


def test_videos_play_in_step(hostile, open_report, tmp_path):
    shown = notebook.videos({HOSTILE: wa.load(hostile / "run").videos})
    (tmp_path / "page.html").write_text(page("Videos", shown), encoding="utf-8")
    opened = open_report(tmp_path / "page.html")
    watch_a_pair(opened)
    assert opened.locator("h4").inner_text() == HOSTILE


@pytest.mark.slow
def test_only_the_file_that_was_scored_is_played(hostile, tmp_path):
    videos = wa.load(hostile / "run").videos.head(1)
    copy = shutil.copy(videos.path[0], tmp_path / "copy.mp4")
    groups = {"": videos.assign(path=str(copy))}
    assert "<video" in notebook.videos(groups)
    write_video(copy, pan(frames=3))
    assert "copy.mp4 has changed since it was scored" in notebook.videos(groups)
    copy.unlink()
    assert "<p>copy.mp4 is no longer at its place" in notebook.videos(groups)
