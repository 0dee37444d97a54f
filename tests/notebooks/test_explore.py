import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.browsing import too_wide
from tests.display.viewing import turn_up_a_defect
from tests.made_up import pan, write_video

pytestmark = pytest.mark.slow


def mask_title(page):
    return page.locator(".gtitle", has_text="of pixels").first


def test_the_report_has_the_finding_the_explorer_and_a_metric_of_ones_own(demo_report, open_report):
    path = demo_report("explore", "-p", "frames", "5", "-p", "cases", "3")
    assert path.stat().st_size <= 10_000_000
    assert len(pd.read_csv(path.with_name("sweep.csv"))) == 57
    page = open_report(path)
    expect(page.get_by_text("MSE catches flicker")).to_be_in_viewport()
    turn_up_a_defect(page)
    expect(mask_title(page)).to_be_visible()  # in the place of the slider
    expect(page.get_by_text("visible_pixels (own)")).to_be_visible()
    assert too_wide(open_report(path, width=390)) == []


def test_a_clip_alone_needs_no_demo(wa_lab, tmp_path):
    write_video(tmp_path / "clip.mp4", pan(frames=3, size=(64, 48)))
    assert wa_lab("report", "explore", "-p", "clip", tmp_path / "clip.mp4", "--out", tmp_path / "out")[0] == 0
    assert "videos are synthetic" not in (tmp_path / "out/explore.html").read_text("utf-8")


def test_in_jupyterlab_the_defect_and_the_threshold_can_be_moved(lab, demo):
    with lab.run_all("explore", frames=5, cases=3, max_side=128) as page:
        turn_up_a_defect(page)
        before = mask_title(page).text_content()
        page.locator(".noUi-handle").press("ArrowLeft")
        expect(mask_title(page)).not_to_have_text(before)
