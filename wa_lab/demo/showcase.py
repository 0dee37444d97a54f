"""Scoring the demo's corpus and writing its reports, and the demo that a notebook uses when no run is named."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock
from IPython import get_ipython

from wa_lab import __version__
from wa_lab.demo.corpus import MANIFEST, draw_corpus
from wa_lab.display.outputs import note
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, cache_folder
from wa_lab.metrics.backend import backend_of
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.scoring.score import score
from wa_lab.video.source import exists
from wa_lab.words import Html

SYNTHETIC = (
    "The demo's videos are synthetic, and its generators imaginary. The numbers say nothing about any real model."
)
#: The motion, in pixels a frame, above which a clip shows well what defects do.
_CLEAR_MOTION = 1
#: How many notebooks run at once, each in a kernel of its own.
_KERNELS = 2
#: The title and the summary of each notebook's report.
_REPORTS = {
    "recalibrate": ("Recalibrate the MSE bound", "A new bound, its interval, and what it does to the ranking."),
    "leaderboard": ("Leaderboard", "Who leads, with intervals, and whether the lead is earned."),
    "diagnose": ("Smoother, or only slower?", "What remains of a lead on equal terms, and a rhythm in the errors."),
    "inspect_frames": ("Inspect frames", "From the worst video's score to its frame and pixel."),
    "gap_pairs": ("Gap pairs", "The same input, two models, and the widest gaps between them."),
    "explore": ("Explore the metrics", "Controlled defects: what each metric catches, and what fools it."),
}
_ENTRY = Html('<h3><a href="{}">{}</a></h3><p>{}</p>')
_INDEX = Html("<h1>wa_lab demo</h1><p>{} They were scored with the {} backend.</p>{}")


def score_demo(folder: Path, backend: str, *, progress: bool = True, bounds: PathLike | None = None) -> Run:
    """The run of the synthetic corpus in ``folder``. Whatever is not there yet is drawn and scored."""
    corpus, width, run = _places(folder, backend)
    draw_corpus(corpus, width, run)
    score(corpus / "videos", run, backend=backend, progress=progress)
    return load(run, manifest=corpus / MANIFEST, bounds=bounds)


def demo_run(bounds: PathLike | None = None) -> Run:
    """The synthetic corpus under the classical backend, made on first use and kept in the user's cache.

    In a notebook it says that the videos are synthetic. ``bounds`` is a bounds file, as for ``wa.load``.

    >>> demo_run().videos.model.nunique()  # doctest: +SKIP
    6
    """
    if get_ipython():
        note(SYNTHETIC)
    cache = cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "demo.lock"):  # several notebooks may ask for the demo at once
        return score_demo(cache / f"demo-{__version__}", "classical", progress=False, bounds=bounds)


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
    from wa_lab.display.page import PAGE, page
    from wa_lab.display.report import write_report

    index = folder / "index.html"
    PAGE.check(index)
    corpus, _, run = _places(folder.absolute(), backend)
    sources = {"runs": [str(run)], "manifest": str(corpus / MANIFEST)}
    own: dict[str, dict[str, Any]] = {
        "diagnose": {"model_a": "synthetic-slow", "model_b": "synthetic-morphing", "cases": 12},
        "explore": {"backend": backend, "frames": 7},
    }

    def write(notebook: str) -> Html:
        sys.stderr.write(f"Writing the {notebook} report.\n")  # in one piece, since threads write at once
        write_report(notebook, folder / "reports" / notebook, sources | own.get(notebook, {}))
        return _ENTRY.format(f"reports/{notebook}/{notebook}.html", *_REPORTS[notebook])

    with ThreadPoolExecutor(_KERNELS) as threads:
        entries = Html().join(threads.map(write, _REPORTS))
    PAGE.write({index: page("wa_lab demo", _INDEX.format(SYNTHETIC, backend, entries))})
    return index


def _places(folder: Path, backend: str) -> tuple[Path, int, Path]:
    """The corpus of a backend, the width of its frames, and its run.

    Small clips are quick to score, but SEA-RAFT needs large ones.
    """
    if backend_of(backend).name == "classical":
        return folder, 192, folder / "run"
    return folder / "large", 384, folder / f"run-{backend}"
