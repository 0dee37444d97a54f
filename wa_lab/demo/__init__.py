"""The demo: a synthetic corpus, its run, and a report from each notebook."""

from __future__ import annotations

import sys
from pathlib import Path

from filelock import FileLock

from wa_lab import __version__
from wa_lab.demo.generators import draw_corpus
from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, cache_folder, write_text
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.scoring.score import score
from wa_lab.video.source import exists

_REPORTS = {
    "recalibrate": ("Recalibrate the MSE bound", "A new bound, its interval, and what it does to the ranking."),
    "leaderboard": ("Leaderboard", "Scores with intervals and motion, and why one model is ahead of another."),
    "inspect_frames": ("Inspect frames", "From the worst video's score to its frame and pixel."),
    "gap_pairs": ("Gap pairs", "The same input, two models, and the widest gaps between them."),
    "explore": ("Explore the metrics", "Controlled defects: what each metric catches, and what fools it."),
}


def score_demo(folder: Path, backend: str, *, progress: bool = True, bounds: PathLike | None = None) -> Run:
    draw_corpus(folder)
    score(folder / "videos", _run_folder(folder, backend), backend=backend, progress=progress)
    return load(_run_folder(folder, backend), manifest=folder / "manifest.jsonl", bounds=bounds)


def demo_run(bounds: PathLike | None = None) -> Run:
    """The synthetic corpus under the classical backend, made on first use and kept in the user's cache.

    ``bounds`` is a bounds file, as for ``wa.load``.

    >>> demo_run().videos.model.nunique()  # doctest: +SKIP
    5
    """
    with _lock():
        return score_demo(_cached(), "classical", progress=False, bounds=bounds)


def demo_clip(run: Run | None = None) -> Path:
    """A clip to explore: the smoothest of those that move, in ``run`` or else in the demo.

    >>> demo_clip(run).suffix
    '.mp4'
    """
    videos = (run or demo_run()).videos.dropna(subset="path")
    ranked = videos.assign(moves=(videos.magnitude > 1) & ~videos.repeating.fillna(False))
    for path in filter(exists, ranked.sort_values(["moves", "smoothness_score"], ascending=False).path):
        return Path(path)
    raise WaLabError("None of the run's videos is on this machine: name a video as clip, or their new place as root.")


def write_reports(folder: Path, backend: str) -> Path:
    """Run every notebook on a scored demo. Returns the index page."""
    from wa_lab.display.page import document
    from wa_lab.display.report import write_report

    sources = {"runs": [str(_run_folder(folder, backend))], "manifest": str(folder / "manifest.jsonl")}
    extra: dict[str, dict] = {"explore": {"backend": backend, "frames": 7}, "gap_pairs": {"review": []}}
    items = []
    for name, (title, summary) in _REPORTS.items():
        print(f"Writing the {name} report.", file=sys.stderr)
        page = write_report(name, folder / "reports" / name, sources | extra.get(name, {}))
        link = tag("a", title, href=page.relative_to(folder).as_posix())
        items.append(tag("div", tag("h4", link), tag("p", summary), cls="wa-card"))
    introduction = (
        f"Synthetic videos by five imaginary generators with known flaws, scored with the {backend} backend. "
        "The numbers show how the workbench works, and say nothing about any real model."
    )
    body = html.join([tag("h1", "wa_lab demo"), tag("div", html.lead(introduction), *items, cls="wa")])
    write_text(index := folder / "index.html", document("wa_lab demo", body))
    return index


def _run_folder(folder: Path, backend: str) -> Path:
    return folder / ("run" if backend == "classical" else f"run-{backend}")


def _cached() -> Path:
    return cache_folder() / f"demo-{__version__}"


def _lock() -> FileLock:
    """Several notebooks may ask for the demo at once."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(cache_folder() / "demo.lock")
