"""How long the inspector takes to show a moment in a real JupyterLab: unprepared, and after a pause.

python -m benchmarks.inspector [WIDTHxHEIGHT ...]
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import wa_lab as wa
from tests.browser.lab import SESSION, jupyterlab
from tests.made_up import pan, write_video

WORST = (29, 25, 21, 17)  # frames that are dimmed, the first most
UNPREPARED, NEXT = (2, 6, 10), (11, 12, 13)
PAUSE = 2.5  # first views
# From a user's action until the browser has painted the frames, and until it has painted the maps too.
_TIME = """async ([action, argument]) => {
  const painted = () => new Promise(requestAnimationFrame);
  const all = (selector) => [...document.querySelectorAll(selector)], one = (selector) => all(selector)[0];
  const canvas = one(".wa-scene canvas"), scene = one(".wa-scene"), index = scene.dataset.index;
  const slider = one(".wa input[type=range]"), start = performance.now();
  if (action === "slide") Object.assign(slider, { value: argument }).dispatchEvent(new Event("input"));
  if (action === "worst") all(".wa button").find((button) => button.textContent === "Next worst").click();
  if (action === "video") all("tr[data-open]")[argument].click();
  const drawn = () => ![undefined, canvas].includes(one(".wa-scene canvas"));
  const whole = () => one(".wa-scene[data-index]") && (one(".wa-scene") !== scene || scene.dataset.index !== index);
  const when = async (done) => {
    while (!done()) await painted();
    await painted();
    return performance.now() - start;
  };
  return Promise.all([when(drawn), when(whole)]);
}"""
_SETTLE = f"""async () => {{
  let last = performance.now();
  const kernel = {SESSION}.session.kernel;
  kernel.statusChanged.connect(() => {{ last = performance.now(); }});
  while (kernel.status !== "idle" || performance.now() - last < 700) await new Promise((done) => setTimeout(done, 50));
}}"""


def make_run(folder: Path, size: tuple[int, int]) -> Path:
    clip = pan(frames=31, speed=1, noise=2, size=size)
    for rank in range(6):
        write_video(folder / f"videos/m/other_{rank}.mp4", clip[rank : rank + 3])
    for rank, frame in enumerate(WORST):
        clip[frame] = clip[frame] * (0.4 + 0.1 * rank)
    write_video(folder / "videos/m/flashing.mp4", clip)
    wa.score(folder / "videos", folder / "run", backend="classical", progress=False)
    return folder / "run"


def timed(page: Page, action: str, arguments: tuple[int, ...], pause: float | None = None) -> np.ndarray:
    """The median milliseconds to frames and to maps. Without ``pause``, each action waits until the kernel rests."""
    times = []
    for argument in arguments:
        page.evaluate(_SETTLE) if pause is None else page.wait_for_timeout(pause)
        times.append(page.evaluate(_TIME, [action, argument]))
    return np.median(times, axis=0)


def report(page: Page) -> None:
    def show(name: str, times: np.ndarray) -> None:
        ratio = f"{times[1] / first[1]:.2f} of a first view"
        print(f"  {name:22} frames {times[0]:5.0f} ms, maps {times[1]:5.0f} ms: {ratio}", flush=True)

    page.locator(".wa-scene[data-index]").scroll_into_view_if_needed(timeout=120_000)
    show("a frame, unprepared", first := timed(page, "slide", UNPREPARED))
    show("the next frame", timed(page, "slide", NEXT, PAUSE * first[1]))
    timed(page, "slide", WORST[:1], 0)
    show("the next worst frame", timed(page, "worst", WORST[1:], PAUSE * first[1]))
    show("the next worst video", timed(page, "video", (1, 2, 3)))
    show("a video, unprepared", timed(page, "video", (6, 5)))


def main(sizes: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, browser = Path(scratch), playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with jupyterlab(browser, folder / "notebooks", folder / "jupyter") as lab:
            for size in sizes:
                width, height = map(int, size.split("x"))
                run = make_run(folder / size, (width, height))
                with lab.run_all("inspect_frames", runs=str(run)) as page:
                    print(f"{width}×{height}, classical backend")
                    report(page)


if __name__ == "__main__":
    main(sys.argv[1:] or ["832x480"])
