"""The player in a real JupyterLab: slow pages, slow maps, errors, moved videos, reloads and restarts."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.browsing import saves_svg
from tests.browser.lab import SESSION, wait_until_idle, write_notebook
from tests.display.viewing import canvases
from tests.made_up import pan, write_video

# A widget's code takes longer to load than anywidget waits.
SLOW_PAGE = """
const address = URL.createObjectURL;
const delay = "await new Promise((done) => setTimeout(done, 2500));";
const slowed = (blob) => new Blob([delay, blob], { type: blob.type });
URL.createObjectURL = (blob) => address(blob.type === "text/javascript" ? slowed(blob) : blob);"""
# Files in the folder make the flow wait or fail, and it logs its calls.
NOTEBOOK = """
import time
from pathlib import Path
import wa_lab as wa
from wa_lab.nets import classical

def flow(first, second):
    while Path(folder, "wait").exists():
        time.sleep(0.02)
    if Path(folder, "fail").exists():
        raise RuntimeError("<b>out of memory</b>")
    with Path(folder, "log").open("a") as log:
        log.write(".")
    return classical.flow(first, second)

run = wa.score(f"{folder}/videos", f"{folder}/run", backend=wa.Backend("watched", flow=flow), progress=False)
Path(folder, "log").write_text("")
inspector = wa.inspect(run, "m", "first", metric="aepe")
inspector"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("player")
    flash = pan(frames=15, size=(96, 64))
    flash[0] = flash[0, ::-1]
    flash[1] = flash[1, :, ::-1]
    write_video(folder / "videos/m/first.mp4", flash)
    write_video(folder / "videos/m/second.mp4", pan(frames=3, size=(96, 64)))
    return folder


@pytest.fixture(scope="module")
def page(lab, folder):
    """One slow page, which the tests use in turn."""
    write_notebook(lab.folder / "player.ipynb", f"folder = {str(folder)!r}", NOTEBOOK)
    with lab.run_all("player", SLOW_PAGE) as page:
        expect(canvases(page)).to_have_count(4)
        yield page


def go_to(page, stop):
    page.get_by_role("slider").fill(str(stop))


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').catch(() => {})")


def settle(page, folder):
    """Wait until the player has worked ahead."""
    calls = None
    while calls != (calls := (folder / "log").read_text()):
        page.wait_for_timeout(700)
    wait_until_idle(page)


def test_the_first_figure_of_a_page_shows_and_saves_as_svg(page):
    expect(page.locator(".wa-figure .point")).to_have_count(2 * 14)
    assert saves_svg(page.locator(".wa-figure"))


def test_it_works_ahead_and_shows_frames_before_their_maps(page, folder):
    scene = page.locator(".wa-scene")
    settle(page, folder)
    (folder / "wait").touch()
    following = int(scene.get_attribute("data-stop")) + 1
    go_to(page, following)
    expect(scene).to_have_attribute("data-stop", str(following))  # although no flow can be computed now
    (folder / "wait").unlink()
    settle(page, folder)

    (folder / "wait").touch()
    go_to(page, 12)
    expect(scene).to_contain_text("Frame 13")
    expect(scene.get_by_text("computing…")).to_have_count(2)
    (folder / "wait").unlink()
    expect(scene).to_have_attribute("data-stop", "12")
    expect(canvases(page)).to_have_count(4)
    settle(page, folder)


def test_an_error_ends_the_wait_is_shown_and_is_not_kept(page, folder):
    (folder / "fail").touch()
    go_to(page, 8)
    expect(page.locator(".wa-alert")).to_contain_text("RuntimeError('<b>out of memory</b>')")
    expect(page.locator(".wa-view.busy")).to_have_count(0)
    (folder / "fail").unlink()
    page.get_by_role("slider").dispatch_event("input")
    expect(page.locator(".wa-scene")).to_have_attribute("data-stop", "8")
    expect(page.locator(".wa-alert")).to_be_hidden()
    settle(page, folder)


def test_a_video_that_moves_while_it_is_shown_gets_the_notice_and_the_field(page, folder):
    scene = page.locator(".wa-scene")
    shutil.move(folder / "videos/m/first.mp4", folder / "moved.mp4")
    go_to(page, 5)
    expect(scene).to_contain_text("first.mp4 is no longer at its place")
    field = page.get_by_placeholder("The video's location")
    for path, words in (("absent.mp4", "absent.mp4"), ("videos/m/second.mp4", "is not the video that was scored")):
        field.fill(str(folder / path))
        field.press("Enter")
        expect(page.locator(".wa-view")).to_contain_text(words)
    field.fill(f" {folder}/moved.mp4 ")
    page.get_by_role("button", name="Compute per-frame values").click()
    expect(page.locator(".wa-view")).not_to_contain_text("is not the video")
    expect(canvases(page)).to_have_count(4)
    shutil.copy(folder / "moved.mp4", folder / "videos/m/first.mp4")


def test_filtering_keeps_the_video_and_the_typing(page):
    go_to(page, 3)
    field = page.get_by_placeholder("Part of a model")
    for text, count in (("nothing", 0), ("SEC", 1)):
        field.fill(text)
        field.press("Enter")
        expect(page.get_by_text(f"{count} of 2 videos")).to_be_visible()
        expect(page.locator(".wa-list tbody tr")).to_have_count(count)
        expect(field).to_be_focused()
    expect(page.locator(".wa-scene")).to_have_attribute("data-stop", "3")


def test_the_figure_outlasts_a_look_at_another_tab(page):
    figure = page.locator(".wa-figure .main-svg").first
    before = figure.bounding_box()
    page.evaluate("async () => { window.other = await jupyterapp.commands.execute('launcher:create') }")
    expect(figure).to_be_hidden()
    page.set_viewport_size({"width": 1340, "height": 900})
    page.evaluate("other.dispose()")
    page.evaluate("jupyterapp.commands.execute('docmanager:open', { path: 'player.ipynb' }).then(() => {})")
    expect(figure).to_have_attribute("width", str(round(before["width"] - 100)))
    assert figure.bounding_box()["height"] == before["height"]


def test_a_reload_finds_the_view_as_it_was(page):
    page.locator("tr[data-open]", has_text="second").click()
    expect(page.locator(".wa-lead")).to_contain_text("m on second")
    for stop in (0, 1):
        go_to(page, stop)
        expect(page.locator(".wa-scene")).to_have_attribute("data-stop", str(stop))
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    expect(page.locator(".wa-lead")).to_contain_text("m on second")
    expect(page.locator(".wa-scene")).to_have_attribute("data-stop", "1")
    expect(page.locator(".wa-figure .point")).to_have_count(2 * 2)


def test_a_view_that_lost_its_kernel_says_so(page):
    advice = page.get_by_text("If it does not show, choose Run > Run All Cells.")
    expect(advice).to_be_attached()
    expect(advice).to_be_hidden()
    page.evaluate(f"{SESSION}.restartKernel()")
    expect(page.locator(".wa-alert")).to_contain_text("Run > Run All Cells")
    expect(page.locator(".wa-view > [inert]")).to_have_count(1)
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    expect(advice).to_be_visible()
    wait_until_idle(page)
