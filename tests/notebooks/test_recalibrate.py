import re

import pytest
from playwright.sync_api import expect

from tests.browser.browsing import HOSTILE, too_wide
from tests.made_up import A, B
from wa_lab.bounds import Bounds


@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
def test_the_report_leads_with_the_bound_and_shows_the_hidden_pixels(demo, demo_report, open_report):
    file = demo_report("recalibrate")
    bound = demo.videos.mse.quantile(0.95)
    assert Bounds.read(file.with_name("bounds.json")).mse.upper == pytest.approx(bound)
    page = open_report(file, width=390, theme="dark")
    expect(page.get_by_text(f"The new MSE bound is {bound:.6g}")).to_be_in_viewport()

    worst = demo.videos.loc[(demo.videos.mse - demo.videos.mse_wrapped).idxmax()]
    frame = demo.frames_of(worst.model, worst.case).dropna(subset="mse").iloc[0]
    pixels = page.get_by_text(f"Frame {frame.frame} of {worst.model}/{worst.case}")
    expect(pixels).to_contain_text(f"MSE of {frame.mse:.1f} (proxy), which wraps to {frame.mse_wrapped:.1f}")
    pixels.scroll_into_view_if_needed()
    expect(page.locator(".imagelayer image")).to_have_count(3)
    assert too_wide(page) == []


def test_save_writes_the_bound_on_show_and_none_of_another_backend(lab, wa_lab, hostile, tmp_path):
    earlier = tmp_path / "out/bounds.json"
    assert wa_lab("calibrate", hostile / "run", "--component", "aepe", "--out", earlier)[0] == 0
    parameters = {"runs": [str(A), str(B)], "names": {"model_a": HOSTILE}, "out": str(earlier.parent)}
    with lab.run_all("recalibrate", **parameters) as page:
        expect(page.locator("pre", has_text="What was wrong")).to_be_visible()
        expect(page.get_by_text("No video with both forms of MSE is at hand").last).to_be_attached()
        expect(page.get_by_text("That file is kept as bounds.earlier-")).to_be_attached()
        button = page.get_by_role("button", name=re.compile(r"^Save \d"))
        before = button.inner_text()
        page.locator(".noUi-handle").press("ArrowLeft")
        expect(button).not_to_have_text(before)
        button.click()
        receipt = page.locator(".jupyter-widgets .wa", has_text="The bounds file holds")
        expect(receipt).to_contain_text(f"MSE {button.inner_text().split()[1]} (")
        expect(receipt).to_contain_text(HOSTILE)
        expect(receipt).to_contain_text(A.name)
        page.locator(".noUi-handle").press("ArrowLeft")
        expect(receipt).to_have_count(0)

    for file, q in ((earlier, 0.95), (earlier.parent / "mse-quantile-0.94/bounds.json", 0.94)):
        bounds = Bounds.read(file)
        assert (bounds.mse.calibration.q, bounds.aepe, list(bounds.protocols)) == (
            q,
            Bounds.read().aepe,
            ["smoothness"],
        )
