"""Scoring the demo's corpus and writing its reports, and the demo that a notebook uses when no run is named."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from markupsafe import Markup

from wa_lab import __version__
from wa_lab.demo.generators import LARGE, MANIFEST, SMALL, VIDEOS, draw_corpus
from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, cache_folder
from wa_lab.metrics.backends import CLASSICAL, backend_of
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.scoring.score import score
from wa_lab.video.source import exists

#: The motion, in pixels a frame, above which a clip shows well what defects do.
_CLEAR_MOTION = 1
#: How many notebooks run at once, each in a kernel of its own.
_KERNELS = 2


class _Report(NamedTuple):
    notebook: str
    title: str
    summary: str


class _Places(NamedTuple):
    corpus: Path
    size: tuple[int, int]
    run: Path


_REPORTS = (
    _Report("recalibrate", "Recalibrate the MSE bound", "A new bound, its interval, and what it does to the ranking."),
    _Report("leaderboard", "Leaderboard", "Who leads, with intervals, and whether the lead is earned."),
    _Report(
        "diagnose", "Smoother, or only slower?", "A lead that vanishes on equal terms, and a rhythm in the errors."
    ),
    _Report("inspect_frames", "Inspect frames", "From the worst video's score to its frame and pixel."),
    _Report("gap_pairs", "Gap pairs", "The same input, two models, and the widest gaps between them."),
    _Report("explore", "Explore the metrics", "Controlled defects: what each metric catches, and what fools it."),
)


def score_demo(folder: Path, backend: str, *, progress: bool = True, bounds: PathLike | None = None) -> Run:
    """The run of the synthetic corpus in ``folder``. Whatever is not there yet is drawn and scored."""
    places = _places(folder, backend)
    draw_corpus(places.corpus, places.size)
    score(places.corpus / VIDEOS, places.run, backend=backend, replace=True, progress=progress)
    return load(places.run, manifest=places.corpus / MANIFEST, bounds=bounds)


def demo_run(bounds: PathLike | None = None) -> Run:
    """The synthetic corpus under the classical backend, made on first use and kept in the user's cache.

    ``bounds`` is a bounds file, as for ``wa.load``.

    >>> demo_run().videos.model.nunique()  # doctest: +SKIP
    5
    """
    cache = cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "demo.lock"):  # several notebooks may ask for the demo at once
        return score_demo(cache / f"demo-{__version__}", CLASSICAL.name, progress=False, bounds=bounds)


def demo_clip(run: Run | None = None) -> Path:
    """A clip to explore: the smoothest of those that move, in ``run`` or else in the demo.

    >>> demo_clip(run).suffix
    '.mp4'
    """
    if run is None:
        run = demo_run()
    videos = run.videos.dropna(subset="path")
    moves = (videos.magnitude > _CLEAR_MOTION) & ~videos.repeating.fillna(False)
    best_first = videos.assign(moves=moves).sort_values(["moves", "smoothness_score"], ascending=False)
    for path in best_first.path:
        if exists(path):
            return Path(path)
    raise WaLabError(
        "None of the run's videos is on this machine. Set clip to a video file, or root to the folder where the "
        "videos are now."
    )


def write_reports(folder: Path, backend: str) -> Path:
    """Run every notebook on the scored demo in ``folder``. Returns the index page."""
    # These load papermill and nbconvert, which a notebook that only wants the demo's run need not wait for.
    from wa_lab.display.page import PAGE, document
    from wa_lab.display.report import write_report

    index = folder / "index.html"
    PAGE.check(index)

    def write(report: _Report) -> Markup:
        sys.stderr.write(f"Writing the {report.notebook} report.\n")  # in one piece, since threads write at once
        parameters = _parameters(report.notebook, folder, backend)
        page = write_report(report.notebook, folder / "reports" / report.notebook, parameters)
        return _card(report, page.relative_to(folder))

    with ThreadPoolExecutor(_KERNELS) as threads:
        cards = list(threads.map(write, _REPORTS))
    PAGE.write({index: document("wa_lab demo", _index_body(cards, backend))})
    return index


def _places(folder: Path, backend: str) -> _Places:
    """Each backend has its own run, so that their values never meet, and clips of a size that it can measure."""
    if backend_of(backend) is CLASSICAL:
        return _Places(folder, SMALL, folder / "run")
    return _Places(folder / "large", LARGE, folder / f"run-{backend}")


def _parameters(notebook: str, folder: Path, backend: str) -> dict[str, Any]:
    places = _places(folder, backend)
    sources = {"runs": [str(places.run)], "manifest": str(places.corpus / MANIFEST)}
    own: dict[str, dict[str, Any]] = {
        "diagnose": {"model_a": "synthetic-frozen", "model_b": "synthetic-morphing", "cases": 12},
        "explore": {"backend": backend, "frames": 7},
    }
    return sources | own.get(notebook, {})


def _card(report: _Report, page: Path) -> Markup:
    link = tag("a", report.title, href=page.as_posix())
    return tag("div", tag("h4", link), tag("p", report.summary), cls="wa-card")


def _index_body(cards: list[Markup], backend: str) -> Markup:
    introduction = html.lead(
        f"Synthetic videos by five imaginary generators with known flaws, scored with the {backend} backend. "
        "The numbers show how the workbench works, and say nothing about any real model."
    )
    return html.join([tag("h1", "wa_lab demo"), tag("div", introduction, *cards, cls="wa")])
