"""A browser, a JupyterLab and the runs that pages are made of. All tests share them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import pytest
from playwright.sync_api import expect, sync_playwright

import wa_lab as wa
from tests.browser.browsing import CASE, HOSTILE, PROMPT
from tests.browser.lab import jupyterlab
from tests.made_up import pan, write_video

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache 缓存")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WA_LAB_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def demo(cache, drawn):
    """``wa-lab demo``, run where the notebooks look for the demo, so that it is scored only once."""
    folder = shutil.copytree(drawn, cache / f"demo-{wa.__version__}", dirs_exist_ok=True)
    done = subprocess.run([sys.executable, "-m", "wa_lab", "demo", "--out", folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (folder / "printed.txt").write_text(done.stdout + done.stderr, encoding="utf-8")
    return folder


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

    def open_page(path, width=1280):
        page = context.new_page()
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
