"""A browser, a JupyterLab and the runs that pages are made of. All tests share them."""

import functools
import json
import os
import shutil
from pathlib import Path

import imageio.v3 as iio
import pytest
from playwright.sync_api import expect, sync_playwright

import wa_lab as wa
from tests.browser.browsing import CASE, HOSTILE, PROMPT
from tests.browser.lab import jupyterlab
from tests.commands import run_command
from tests.made_up import pan, write_video

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """The folder in which notebooks find the demo. One that ``WA_LAB_CACHE`` names spares drawing it anew."""
    folder = Path(os.environ.get("WA_LAB_CACHE") or tmp_path_factory.mktemp("cache 缓存"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WA_LAB_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def demo(cache):
    """The demo's run."""
    from wa_lab import notebook

    return notebook.demo_run()


@pytest.fixture(scope="session")
def demo_report(demo, tmp_path_factory):
    """Gives the page of ``wa-lab report NAME WORD...`` on the demo. Each is written once, with its files beside it."""

    @functools.cache
    def page_of(name, *words):
        out = tmp_path_factory.mktemp(name)
        status, _, complaint = run_command("report", name, "--out", out, *words)
        assert status == 0, complaint
        return out / f"{name}.html"

    return page_of


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A run whose model name and prompt would do harm as markup, mathematics or formulas."""
    folder = tmp_path_factory.mktemp("users {text} 文本")
    for model, noise in ((HOSTILE, 0), ("plain", 7)):
        write_video(folder / "videos" / model / f"{CASE}.mp4", pan(frames=5, noise=noise))
    iio.imwrite(folder / "input.png", pan()[0])
    row = {"sample_id": CASE, "path": "input.png", "prompt_target": PROMPT, "style": PROMPT}
    (folder / "manifest.jsonl").write_text(json.dumps(row))
    wa.score(folder / "videos", folder / "run", backend="classical", progress=False)
    return folder


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the first is the lighter
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """Opens pages with the network off. None may ask for anything, raise an error or run a user's text."""
    context = browser.new_context(offline=True)
    trouble = []

    def on_console(message):
        if message.type == "error":
            trouble.append(message.text)

    def on_dialog(dialog):
        trouble.append("a user's script ran")
        dialog.dismiss()

    def on_request(request):
        if request.url.startswith("http"):
            trouble.append(request.url)

    def open_page(path, width=1280, theme="light"):
        page = context.new_page()
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", on_console)
        page.on("dialog", on_dialog)
        page.on("request", on_request)
        page.goto(Path(path).as_uri(), timeout=120_000)
        return page

    yield open_page
    context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def lab(browser, cache, tmp_path_factory):
    """One JupyterLab for all tests."""
    with jupyterlab(browser, tmp_path_factory.mktemp("notebooks"), tmp_path_factory.mktemp("jupyter")) as started:
        yield started
