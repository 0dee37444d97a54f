"""The inspector in a report's page: what it reads out, and what it says about the video on show."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.display.viewing import canvases, page_of
from tests.made_up import pan, run_of, write_video
from wa_lab.display import inspector as inspector_module

WIDTH, HEIGHT = 402, 201  # a report holds blocks of 2×2, and the last are cut off
LONG = "一个名字很长的模型_with_a_very_long_name_v2"
HOLD = wa.Backend("hold", interpolate=lambda before, after: before)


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
    """Point near a pixel of a panel. Returns its value in words, and the pixel that was hit."""
    figure = page.locator("figure", has_text=title).first
    box = figure.locator("> canvas").bounding_box()
    position = {"x": (x + 0.5) / WIDTH * box["width"], "y": (y + 0.5) / HEIGHT * box["height"]}
    figure.locator("> canvas").hover(position=position)
    pixel = re.search(r"Pixel x (\d+), y (\d+)", page.locator(".wa-scene").inner_text())
    return figure.locator("output").inner_text(), int(pixel[1]), int(pixel[2])


def test_a_readout_is_the_mean_of_the_block_under_the_pointer(shown, open_report):
    inspector, path = shown
    page = open_report(path)
    flow, _, rebuilt = inspector.maps(1)
    expect(page.locator(".wa-scene")).to_have_attribute("data-stop", "1")
    maps = {"Squared error": (rebuilt.squared_error, 0), "Round-trip": (flow.error, 15), "Forward": (flow.flow, 0)}
    for title, (values, margin) in maps.items():
        expect(page.locator("figure", has_text=title).first).to_contain_text("values are means of 2×2 px")
        for place in np.random.default_rng(0).integers(20, 180, (3, 2)).tolist():
            text, x, y = readout(page, title, *place)
            left, top = ((side - margin) // 2 * 2 for side in (x, y))
            expected = np.ravel(values[top : top + 2, left : left + 2].mean(axis=(0, 1)))
            read = [float(part) for part in text.rpartition(" ")[0].split(",")]
            assert read == pytest.approx(expected, rel=0.06, abs=1e-3)
    assert readout(page, "Round-trip", 5, 100)[0] == "cropped"
    assert readout(page, "Rebuilt", 100, 100)[0].startswith("RGB ≈ ")

    pixels = np.sort(rebuilt.squared_error, axis=None)
    share = pixels[-len(pixels) // 20 :].sum() / pixels.sum()
    expect(page.locator(".wa-scene")).to_contain_text(f"at frame 1. The worst 5% of pixels hold {share:.0%} of it.")


def test_two_videos_of_unequal_length_on_a_phone(shown, open_report):
    page = open_report(shown[1], width=390)
    expect(canvases(page)).to_have_count(16)
    expect(page.locator(".legendtext")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("slider", name="Frame").press("End")
    expect(page.locator(".wa-scene")).to_have_attribute("data-stop", "3")
    expect(page.get_by_text("This video has ended: its last frame is 2.")).to_have_count(2)
    page.locator("tr[data-open]", has_text="longer").click()
    expect(page.locator(".wa-lead b")).to_have_text("longer")
    expect(page.locator("tr[aria-selected=true]")).to_contain_text("longer")


@pytest.mark.parametrize(("room", "count"), [(0, 0), (10**7, 4)])
def test_next_worst_skips_no_frame_and_a_single_frame_has_no_slider(monkeypatch, tmp_path, open_report, room, count):
    clip = pan(frames=13, size=(96, 64))
    clip[[3, 7, 11]] //= 2
    monkeypatch.setattr(inspector_module, "_ROOM_OF_CHOSEN", room)
    inspector = wa.inspect(wa.score(clip, backend=HOLD, progress=False))
    page = open_report(page_of(inspector, tmp_path))
    expect(canvases(page)).to_have_count(4)
    expect(page.get_by_role("slider")).to_be_visible(visible=bool(count))
    for frame in inspector.frames.mse.nlargest(count).index:
        expect(page.locator(".wa-scene")).to_have_attribute("data-stop", str(frame))
        page.get_by_role("button", name="Next worst").click()


@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
def test_videos_without_frames_say_why_and_name_no_folder(tmp_path, open_report):
    folder = tmp_path / "My Project/v"
    for case in ("here", "gone", "changed"):
        write_video(folder / f"m/{case}.mp4", pan(frames=3, speed=len(case), size=(96, 64)))
    write_video(folder / "m/short.mp4", pan(frames=2, size=(96, 64)))
    (folder / "m/broken.mp4").write_bytes(b"not a video")
    wa.score(folder, tmp_path / "run", backend="classical", progress=False)
    moved = shutil.move(folder, tmp_path / "Elsewhere")
    run = wa.load(tmp_path / "run", root=moved)
    (moved / "m/gone.mp4").unlink()
    write_video(moved / "m/changed.mp4", pan(frames=3, size=(96, 64)))

    path = page_of(wa.inspect(run), tmp_path)
    assert not re.search("My Project|Elsewhere", path.read_text("utf-8"))
    page = open_report(path)
    expected = {"gone": "no longer at", "changed": "has changed", "broken": "broken.mp4", "short": "Frame 1"}
    for case, words in expected.items():
        page.locator("tr[data-open]", has_text=case).click()
        expect(page.locator(".wa-lead")).to_contain_text(f"m on {case} has")
        expect(page.locator(".wa-scene")).to_contain_text(words)
        expect(page.locator("input[type=text], .wa-alert:visible")).to_have_count(0)


def test_imported_rows_and_a_backend_that_is_not_at_hand(tmp_path, open_report):
    imported = run_of(tmp_path, [{"model": "m", "case": "nameless", "aepe": 0.1}])
    page = open_report(page_of(wa.inspect(imported, metric="aepe"), tmp_path))
    expect(page.locator(".wa-scene")).to_contain_text("names no video file")

    wa.score(pan(frames=3, size=(96, 64)), tmp_path / "run", backend=HOLD, progress=False)
    page = open_report(page_of(wa.inspect(wa.load(tmp_path / "run")), tmp_path))
    expect(page.locator(".wa-scene")).to_contain_text("backend=")
    expect(canvases(page)).to_have_count(1)  # the frame is still worth seeing
