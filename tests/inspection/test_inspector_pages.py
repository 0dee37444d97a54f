"""The inspector in a browser: what it reads out, and what it says about the video on show."""

import re
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser.browsing import HOSTILE
from tests.made_up import pan, run_of, write_video
from wa_lab.display.page import notebook_page
from wa_lab.display.player import VIEW_MIME

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
WIDTH, HEIGHT = 502, 301  # a report holds blocks of 2×2, and the last are cut off
LONG = "一个名字很长的模型_with_a_very_long_name_v2"


def page_of(inspector, folder):
    """Write a report that holds only this inspector, and return its path."""
    output = nbformat.v4.new_output("display_data", {VIEW_MIME: inspector._static()})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    path = folder / "page.html"
    path.write_text(notebook_page(notebook, "page"), "utf-8")
    return path


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """An inspector of a short video beside a longer one, and its page."""
    folder = tmp_path_factory.mktemp("inspector")
    write_video(folder / f"videos/{LONG}/c.mp4", pan(frames=3, noise=12, size=(WIDTH + 2, HEIGHT + 1)))
    write_video(folder / "videos/longer/c.mp4", pan(frames=5, size=(WIDTH + 2, HEIGHT + 1)))
    run = wa.score(folder / "videos", backend="classical", crop=f"{WIDTH}:{HEIGHT}:0:0", progress=False)
    inspector = wa.inspect(run, LONG, "c", beside="longer")
    return inspector, page_of(inspector, folder)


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
    expect(page.locator("table", has_text="Mean of frames").locator("td:first-child")).to_have_text(["longer"] * 2)


def test_a_click_far_from_any_marker_goes_to_the_nearest_frame(shown, open_report):
    page = open_report(shown[1])
    expect(page.locator(".wa-scene")).to_have_attribute("data-index", "1")
    panel = page.locator(".wa-figure .nsewdrag").first
    panel.scroll_into_view_if_needed()
    box = panel.bounding_box()
    markers = page.locator(".wa-figure .subplot.xy .trace").last.locator(".point")
    for frame in (2, 0):
        beside_the_marker = markers.nth(frame).bounding_box()["x"] + 60
        page.mouse.click(beside_the_marker, box["y"] + 3)
        expect(page.locator(".wa-scene")).to_have_attribute("data-index", str(frame))


def test_the_official_backend(official, open_report, tmp_path):
    run, inspector = official
    page = open_report(page_of(inspector, tmp_path))
    expect(page.locator(".wa-scene figure > canvas")).to_have_count(9)
    marks = ["proxy", "provisional", "proxy"]  # seeded weights are not the benchmark's
    expect(page.locator(".wa-lead .wa-badge")).to_have_text(marks)
    expect(page.locator("tr", has_text="LPIPS")).to_contain_text(f"{run.videos.lpips[0]:.4g}")
    expect(page.locator(".wa-scene figure", has_text="LPIPS")).to_contain_text("mean")


def test_samples_and_a_choice_of_frames(tmp_path, open_report):
    for sample, noise in (("1", 0), ("2", 12)):
        write_video(tmp_path / f"videos/m/c-{sample}.mp4", pan(frames=7, noise=noise, size=(96, 64)))
    options = {"pattern": "{model}/{case}-{sample}.mp4", "frames": "3:6", "progress": False}
    run = wa.score(tmp_path / "videos", backend="classical", **options)
    page = open_report(page_of(wa.inspect(run), tmp_path))
    expect(page.locator(".wa-lead b")).to_have_text("m (sample 2)")
    expect(page.locator(".wa-note")).to_contain_text("measured with --frames 3:6")
    expect(page.locator(".wa-scene")).to_contain_text("True frame 1 (4 in the file)")
    page.locator("select[data-opens]").select_option(label="m (sample 1)")
    expect(page.locator(".wa-scene figure > canvas")).to_have_count(16)
    page.locator("tr[data-open]").last.click()
    expect(page.locator(".wa-lead b")).to_have_text("m (sample 1)")


def test_imported_rows(tmp_path, open_report):
    write_video(video := tmp_path / "m/here.mp4", pan(frames=3, size=(96, 64)))
    paths = {"here": video, "gone": tmp_path / "my videos/gone.mp4", "nameless": None}
    rows = [{"model": "m", "case": case, "path": path, "aepe": 0.1} for case, path in paths.items()]
    page = open_report(page_of(wa.inspect(run_of(tmp_path, rows), metric="aepe"), tmp_path))
    for case, words in {"here": "no per-frame values", "gone": "no longer at", "nameless": "names no video"}.items():
        page.locator("tr[data-open]", has_text=case).click()
        expect(page.locator(".wa-lead")).to_contain_text(f"m on {case} has AEPE score")
        expect(page.locator(".wa-note")).to_contain_text(words)
        expect(page.locator("input:visible, .wa-alert:visible")).to_have_count(0)
    assert "my videos" not in page.content()


def test_in_jupyterlab_all_follows_the_pick_and_a_released_notebook_keeps_to_one_video(lab, hostile):
    shutil.copy(Path(__file__).parents[1] / "data/notebooks_1.1/inspect_frames.ipynb", lab.folder / "released.ipynb")
    with lab.run_all("released", runs=str(hostile / "run"), model="plain") as page:
        view = page.locator(".wa-live")
        last_table = page.locator("table", has_text="Mean of map")
        before = last_table.inner_text()
        view.locator("tr[data-open]", has_text=HOSTILE).click()
        expect(view.locator(".wa-lead b")).to_have_text(HOSTILE)
        expect(view.locator("table", has_text="Mean of frames")).not_to_contain_text("plain")
        expect(view.locator(".wa-scene")).to_contain_text("The worst 5% of pixels hold")

        last_cell = page.locator(".jp-CodeCell").last
        prompt = last_cell.locator(".jp-InputPrompt")
        first_count = prompt.inner_text()
        prompt.click()
        page.keyboard.press("Control+Enter")
        expect(prompt).not_to_have_text([first_count])
        expect(prompt).not_to_contain_text("*")
        expect(last_table).to_have_text(before, use_inner_text=True)
        expect(page.locator(".wa-lead b")).to_have_text(["plain", HOSTILE])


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
