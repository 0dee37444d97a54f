"""The inspector in a browser: what it reads out, and what it says about the video on show."""

import re

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab.display.page import notebook_page
from wa_lab.display.player import VIEW_MIME

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
WIDTH, HEIGHT = 502, 301  # a report holds blocks of 2×2, and the last are cut off
LONG = "一个名字很长的模型_with_a_very_long_name_v2"


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """An inspector of a short video beside a longer one, and its page, as a released notebook lays it out."""
    folder = tmp_path_factory.mktemp("inspector")
    write_video(folder / f"videos/{LONG}/c.mp4", pan(frames=3, noise=12, size=(WIDTH + 2, HEIGHT + 1)))
    write_video(folder / "videos/longer/c.mp4", pan(frames=5, size=(WIDTH + 2, HEIGHT + 1)))
    run = wa.score(folder / "videos", backend="classical", crop=f"{WIDTH}:{HEIGHT}:0:0", progress=False)
    inspector = wa.inspect(run, LONG, "c", beside="longer")
    data = [{VIEW_MIME: inspector._static()}]
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", each) for each in data])
    (page := folder / "page.html").write_text(notebook_page(nbformat.v4.new_notebook(cells=[cell]), "page"), "utf-8")
    return inspector, page


def readout(page, title, x, y):
    figure = page.locator("figure", has_text=title).first
    canvas = figure.locator("> canvas")
    box = canvas.bounding_box()
    canvas.hover(position={"x": (x + 0.5) / WIDTH * box["width"], "y": (y + 0.5) / HEIGHT * box["height"]})
    pixel = re.search(r"Pixel x (\d+), y (\d+)", page.locator(".wa-scene").inner_text())
    return figure.locator("output").inner_text(), int(pixel[1]), int(pixel[2])


def test_a_reports_readout_is_the_mean_of_the_block_under_the_pointer(shown, open_report):
    inspector, path = shown
    page, (flow, _, rebuilt) = open_report(path), inspector.maps(1)
    expect(page.locator(".wa-scene")).to_have_attribute("data-index", "1")
    for title, values, margin in (("Squared error", rebuilt.squared_error, 0), ("Round-trip error", flow.error, 15)):
        expect(page.locator("figure", has_text=title).first).to_contain_text("values are means of 2×2 px")
        for place in np.random.default_rng(0).integers(20, 280, (4, 2)).tolist():
            text, x, y = readout(page, title, *place)
            left, top = ((side - margin) // 2 * 2 for side in (x, y))
            assert float(text.split()[0]) == pytest.approx(values[top : top + 2, left : left + 2].mean(), rel=0.06)
    assert readout(page, "Round-trip error", 5, 100)[0] == "cropped"
    assert readout(page, "Rebuilt", 100, 100)[0].startswith("RGB ≈ ")


def test_side_by_side_and_the_sentence_after_another_pick(shown, open_report):
    page = open_report(shown[1])
    expect(page.locator(".legendtext")).to_have_count(2)
    page.get_by_role("slider", name="Frame").press("End")
    expect(page.locator(".wa-scene")).to_have_attribute("data-index", "3")
    expect(page.get_by_text("This video has ended: its last frame is 2.")).to_have_count(2)
    expect(page.locator(".wa-lead b")).to_have_text(LONG)
    page.locator("tr[data-open]", has_text="longer").click()
    expect(page.locator(".wa-lead b")).to_have_text("longer")


@pytest.mark.parametrize("width", [390, 660])
def test_a_narrow_pane_cuts_off_no_value(shown, open_report, width):
    page = open_report(shown[1])
    page.set_viewport_size({"width": width, "height": 800})
    expect(page.locator(".wa-scene")).to_have_attribute("data-index", "1")
    assert re.fullmatch(r"\S+, \S+ px", readout(page, "Forward flow", 200, 100)[0])
    cut = page.locator(".wa-scene figure").evaluate_all(
        """figures => figures.filter((figure) => {
          const text = document.createRange(), box = figure.getBoundingClientRect();
          text.selectNodeContents(figure.querySelector("output"));
          return box.width < 130 || text.getBoundingClientRect().right > box.right + 1;
        }).map((figure) => figure.innerText)"""
    )
    assert cut == []
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=10_000)


@pytest.mark.parametrize("name", ["inspect_frames", "explore"])
def test_the_demos_reports_can_be_mailed(demo, name):
    assert (demo / f"reports/{name}/{name}.html").stat().st_size <= 10_000_000
