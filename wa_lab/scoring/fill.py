"""Scoring a corpus into a run folder. Running it again does only what is missing, failed or changed."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from wa_lab.errors import warn
from wa_lab.metrics.settings import Settings
from wa_lab.names import counted, listing, natural
from wa_lab.scoring.discover.gather import Gathered
from wa_lab.scoring.jobs import Job
from wa_lab.scoring.planner import Planner
from wa_lab.scoring.workers.start import open_pool
from wa_lab.store.folder import RunFolder
from wa_lab.store.records import Result
from wa_lab.store.shards import Shard

_FAILURES_KEPT = 10
_MODELS_NAMED = 12
_LOG_SECONDS = 30
_COUNTS = "{n_fmt}/{total_fmt} videos, {rate_noinv_fmt}, {remaining} left{postfix}"


@dataclass
class Summary:
    """Counts of videos. One that fails on either metric counts as failed."""

    scored: int = 0
    kept: int = 0  # had every value already
    failed: int = 0
    failures: list[str] = field(default_factory=list)  # the first few, as "model/case: reason"

    def add(self, job: Job, results: list[Result]) -> None:
        reasons = dict.fromkeys(result.error for result in results if result.error is not None)
        self.scored += not reasons
        self.failed += bool(reasons)
        if reasons and len(self.failures) < _FAILURES_KEPT:
            self.failures.append(f"{job.video.key}: {'; '.join(reasons)}")


def score_into(
    corpus: Gathered,
    folder: Path,
    settings: Settings,
    *,
    shard: str | None = None,
    ray: str | None = None,
    replace: bool = False,
    prune: bool = False,
    progress: bool = True,
) -> Summary:
    """The options are those of ``wa.score``. Nothing is created in ``folder`` until a worker has its weights."""
    share, say = Shard.parse(shard), _print if progress else lambda message: None
    RunFolder(folder).check_destination()
    models = announce(corpus, say)
    try:
        with open_pool(settings, ray) as pool:
            ready = pool.start()
            devices = dict.fromkeys(meter["device"] for meter in ready.provenance["meters"].values())
            say(f"Measuring on {listing(devices)}.")
            protocols = {metric: str(settings.protocol(metric, name)) for metric, name in ready.weights.items()}
            with RunFolder(folder).writer(protocols, share, models) as writer:
                corpus.keep_frames()
                with RunFolder(folder).holdings() as stored:
                    planner = Planner(folder, stored, say)
                    plan = planner.plan(corpus.videos, settings.metrics, share, replace=replace, prune=prune)
                    writer.begin(ready.provenance, planner.newest, plan.own, plan.others)
                if share.of > 1:
                    say(f"Shard {share} takes {plan.kept + len(plan.jobs):,} of them.")
                if plan.kept:
                    say(f"{plan.kept:,} already scored, {len(plan.jobs):,} to do.")
                summary = Summary(kept=plan.kept)
                with _progress_bar(len(plan.jobs), shown=progress) as bar:
                    for job, results in pool.measure(plan.jobs):
                        sha256 = next((r.facts["sha256"] for r in results if r.facts), job.sha256)
                        writer.write(planner.record(job)._replace(sha256=sha256), results)
                        summary.add(job, results)
                        bar.set_postfix_str(f"{summary.failed} failed", refresh=False)
                        bar.update()
    except KeyboardInterrupt:
        _print(f"Stopped. Finished videos are kept in {folder}: run the same command again to go on.")
        raise
    return summary


def announce(corpus: Gathered, say: Callable[[str], None] | None = None) -> list[str]:
    """Say what was found, and warn of what was left out. Returns the models."""
    counts = Counter(video.key.model for video in corpus.videos)
    models = sorted(counts, key=natural)
    listed = listing((f"{model} ({counts[model]:,})" for model in models), _MODELS_NAMED)
    (say or _print)(f"Found {counted(counts.total(), 'video')} of {counted(len(models), 'model')}: {listed}.")
    for sentence in corpus.left_out:
        warn(sentence)
    return models


def _print(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _progress_bar(total: int, *, shown: bool) -> tqdm:
    """A bar in terminals and notebooks, and a line now and then in log files."""
    live = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return tqdm(
        total=total,
        unit=" videos",
        postfix="0 failed",
        bar_format="{percentage:3.0f}%|{bar}| " + _COUNTS if live else _COUNTS + "\n",
        mininterval=0.1 if live else _LOG_SECONDS,
        miniters=1,
        smoothing=0,  # the mean rate: videos differ too much for a recent one to predict the rest
        disable=not shown or not total,
    )
