"""How long the inspector takes to show a frame in a real JupyterLab: the first time, and when seen before.

python -m benchmarks.inspector
"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import wa_lab as wa
from tests.made_up import pan
from tests.views.lab import jupyterlab

TARGET_MS = 200
# From moving the slider until the browser has painted the scene.
_TIME_A_MOVE = """async (index) => {
  const slider = document.querySelector(".wa input[type=range]"), scene = document.querySelector(".wa-scene");
  const start = performance.now(), painted = () => new Promise(requestAnimationFrame);
  slider.value = index;
  slider.dispatchEvent(new Event("input"));
  while (scene.dataset.index !== String(index)) await painted();
  await painted();
  return performance.now() - start;
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, browser = Path(scratch), playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with jupyterlab(browser, folder / "notebooks", folder / "jupyter") as lab:
            for width, height in ((832, 480), (1280, 720)):
                run = folder / str(width)
                wa.score(pan(frames=17, noise=2, size=(width, height)), run, backend="classical", progress=False)
                with lab.run_all("inspect_frames", runs=str(run)) as page:
                    page.locator(".wa-scene[data-index]").scroll_into_view_if_needed()
                    first, again = ([page.evaluate(_TIME_A_MOVE, i) for i in range(16)] for _ in range(2))
                print(
                    f"{width}×{height}: first {np.median(first):.0f} ms; seen before {np.median(again):.0f} ms "
                    f"(slowest {max(again):.0f}), {np.median(again) / TARGET_MS:.2f} of the target of {TARGET_MS} ms"
                )


if __name__ == "__main__":
    main()
