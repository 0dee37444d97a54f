"""How long the inspector takes to show a moment in a real JupyterLab: unprepared, and after a pause.

python -m benchmarks.inspector [--sizes 832x480]
"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import wa_lab as wa
from benchmarks.harness import FrameSize, frame_size, parser_of
from tests.browser.lab import SESSION, jupyterlab
from tests.made_up import pan, write_video

WORST = (29, 25, 21, 17)  # frames that are dimmed, the first most
UNPREPARED = (2, 6, 10)
NEXT = (11, 12, 13)
PAUSE = 2.5  # times as long as a first view takes
# From a user's action until the browser has painted the frames, and until it has painted the maps too.
_TIME = """async ([action, argument]) => {
  const painted = () => new Promise(requestAnimationFrame);
  const all = (selector) => [...document.querySelectorAll(selector)], one = (selector) => all(selector)[0];
  const canvas = one(".wa-scene canvas"), scene = one(".wa-scene"), shown = scene.dataset.key + scene.dataset.stop;
  const slider = one(".wa-view input[type=range]"), start = performance.now();
  if (action === "slide") Object.assign(slider, { value: argument }).dispatchEvent(new Event("input"));
  if (action === "worst") all(".wa-view button").find((button) => button.textContent === "Next worst").click();
  if (action === "video") all("tr[data-open]")[argument].click();
  const drawn = () => ![undefined, canvas].includes(one(".wa-scene canvas"));
  const whole = () => scene.dataset.key + scene.dataset.stop !== shown;
  const when = async (done) => {
    while (!done()) {
      if (performance.now() - start > 30000) throw new Error(`Nothing was shown for ${action} ${argument} in 30 s.`);
      await painted();
    }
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


def make_run(folder: Path, size: FrameSize) -> Path:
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
        if pause is None:
            page.evaluate(_SETTLE)
        else:
            page.wait_for_timeout(pause)
        times.append(page.evaluate(_TIME, [action, argument]))
    return np.median(times, axis=0)


def report(page: Page) -> None:
    page.locator(".wa-scene[data-stop]").scroll_into_view_if_needed(timeout=120_000)
    times = {"a frame, unprepared": timed(page, "slide", UNPREPARED)}
    _, first_view = times["a frame, unprepared"]
    pause = PAUSE * first_view
    times["the next frame"] = timed(page, "slide", NEXT, pause)
    timed(page, "slide", WORST[:1], 0)
    times["the next worst frame"] = timed(page, "worst", WORST[1:], pause)
    times["the next worst video"] = timed(page, "video", (1, 2, 3))
    times["a video, unprepared"] = timed(page, "video", (6, 5))
    for name, (frames, maps) in times.items():
        print(f"  {name:22} frames {frames:5.0f} ms, maps {maps:5.0f} ms: {maps / first_view:.2f} of a first view")


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--sizes", nargs="+", type=frame_size, default=[frame_size("832x480")], metavar="WxH")
    sizes = parser.parse_args().sizes

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        with jupyterlab(browser, folder / "notebooks", folder / "jupyter") as lab:
            for size in sizes:
                run = make_run(folder / str(size), size)
                with lab.run_all("inspect_frames", runs=str(run)) as page:
                    print(f"{size}, classical backend")
                    report(page)


if __name__ == "__main__":
    main()
