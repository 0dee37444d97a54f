"""The sections of the ``recalibrate`` notebook."""

from __future__ import annotations

import warnings
from functools import cache
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from wa_lab.analysis.calibrate import Calibration, calibrate, kendall_tau
from wa_lab.analysis.rules import RULES
from wa_lab.analysis.snippets import MIGRATION_NOTE
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.files import PathLike
from wa_lab.formats.cells import write_csv
from wa_lab.plot import bound as figures
from wa_lab.plot.style import model_colours
from wa_lab.table import NO_SUITE
from wa_lab.views import html
from wa_lab.views.calibration_text import agreement_in_words, rank_cells, rule_in_words
from wa_lab.views.html import Html, tag
from wa_lab.views.leaderboard_text import leaderboard_cells
from wa_lab.views.player import Scene, Screen, View
from wa_lab.words import TITLES, interval_in_words, with_unit


class CalibrationPage:
    def __init__(self, result: Calibration) -> None:
        self._result, self._colours = result, model_colours(result.corpus.run.models)

    def finding(self) -> Html:
        result = self._result
        origin, clipped = result.bounds.range_of(result.component).calibration, result.clipped.iloc[0]
        assert origin is not None
        title = TITLES[result.component]
        return Html(
            html.lead(
                f"On this corpus the {title} bound should be ",
                tag("b", f"{result.bound:.4g}"),
                f" ({interval_in_words(result.interval)}), in place of {result.old_bound:g}. ",
                html.status_badges(result.status),
            ),
            html.tiles(
                (
                    f"Bound on {with_unit(result.component)}",
                    f"{result.old_bound:.4g} → {result.bound:.4g}",
                    interval_in_words(result.interval),
                ),
                (
                    "Videos clipped",
                    f"{clipped.before:.1%} → {clipped.after:.1%}",
                    f"of {origin.videos:,} videos in {origin.cases:,} cases",
                ),
                (
                    "Models that change rank",
                    f"{(result.ranks.move != 0).sum()} of {len(result.ranks)}",
                    f"Kendall's τ {agreement_in_words(result.kendall_tau)}",
                ),
            ),
            html.small(
                f"{rule_in_words(result)} Protocol {result.bounds.protocol_of(result.metric)}; "
                f"corpus {origin.fingerprint[:12]}; {origin.resamples:,} resamples of cases, seed {origin.seed}."
            ),
            html.synthetic_note(origin.models),
        )

    def wrap_around(self) -> go.Figure | Html:
        videos = self._result.corpus.run.videos.dropna(subset=["mse", "mse_wrapped"])
        if videos.empty:
            return Html(tag("p", "These sources do not hold both forms of MSE for any video; runs of wa-lab score do."))
        return figures.wrapped_against_corrected(videos, self._colours)

    def slider(self) -> View:
        return QuantileSlider(self._result, self._colours)

    def sensitivity(self) -> go.Figure:
        return figures.sensitivity(self._result, self._colours)

    def clipped(self) -> go.Figure:
        return figures.clipped_shares(self._result.clipped, self._colours)

    def rules(self) -> Html:
        """What each rule gives on this corpus."""
        result, rows = self._result, []
        origin = result.bounds.range_of(result.component).calibration
        assert origin is not None
        for rule, meaning in RULES.items():
            try:
                with warnings.catch_warnings(action="ignore", category=WaLabWarning):
                    options = {"resamples": origin.resamples, "seed": origin.seed}
                    other = calibrate(result.corpus.run, result.component, rule, **options)
            except WaLabError as error:
                rows.append((rule, meaning, "–", str(error), "–"))
            else:
                share = other.bounds.range_of(other.component).clips(other.corpus.videos[other.component]).mean()
                name = f"{rule} {other.q:g}" if other.q else rule
                rows.append((name, meaning, f"{other.bound:.4g}", interval_in_words(other.interval), f"{share:.1%}"))
        return Html(
            html.table(
                pd.DataFrame(rows, columns=["Rule", "The bound is", f"Bound ({result.status})", "Certainty", "Clipped"])
            )
        )

    def leaderboards(self) -> Html:
        result = self._result
        ranks = html.table(rank_cells(result, result.ranks), self._colours)
        boards = {"old": result.old_leaderboard, "new": result.new_leaderboard}
        details = (
            tag(
                "details",
                tag("summary", f"The {age} leaderboard, with intervals"),
                html.table(leaderboard_cells(board), self._colours),
            )
            for age, board in boards.items()
        )
        return Html(ranks, *details)

    def save(self, out: PathLike) -> Html:
        """Write the bounds file and the tables behind this page, and show the benchmark's snippets."""
        result, folder = self._result, Path(out)
        bounds, *snippets = result.save(folder / "bounds.json")
        names = ("sensitivity", "leave_one_out", "clipped", "ranks", "old_leaderboard", "new_leaderboard")
        for name in names:
            table = getattr(result, name)
            write_csv(table if "leaderboard" in name else table.assign(status=result.status), folder / f"{name}.csv")
        parts = [html.files_written([bounds, *snippets, *(folder / f"{name}.csv" for name in names)])]
        if not snippets:
            return Html(
                *parts,
                tag(
                    "p",
                    f"This {result.status} bound is only for values measured the same way, not for the benchmark.",
                ),
            )
        shown = (html.small(path.name) + tag("pre", path.read_text(encoding="utf-8")) for path in snippets)
        return Html(*parts, html.note(MIGRATION_NOTE), *shown)


class QuantileSlider(View):
    """A screen for each suite, and a scene for each quantile."""

    def __init__(self, result: Calibration, colours: dict[str, str]) -> None:
        self._result = result
        self._figures = {
            suite: figures.BoundFigure(result, suite, colours)
            for suite in sorted(result.ranks.suite.unique()) or [NO_SUITE]
        }
        self._key = next(iter(self._figures))
        self._ranks_at = cache(result.ranks_at)

    def _static_keys(self) -> list[str]:
        return list(self._figures)

    def _screen(self, key: str, static: bool) -> Screen:
        quantiles = self._result.sensitivity.q
        suites = (
            html.bar("Ranks in", html.choices({suite: suite for suite in self._figures}, key))
            if len(self._figures) > 1
            else ""
        )
        start = int((quantiles - (self._result.q or 0.95)).abs().idxmin())
        return Screen(
            suites, self._figures[key].figure(), "Quantile", {i: f"q = {q:g}" for i, q in quantiles.items()}, start
        )

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        row = self._result.sensitivity.iloc[index]
        ranks = self._ranks_at(row.bound)
        own = ranks[ranks.suite == key]
        interval = interval_in_words((row.low, row.high))
        summary = f" ({interval}) clips {row.clipped:.1%} of the videos. Rank changes: {(own.move != 0).sum()}; "
        summary += f"Kendall's τ {agreement_in_words(kendall_tau(own))}. "
        sentence = tag("p", "Bound ", tag("b", f"{row.bound:.4g}"), summary, html.status_badges(self._result.status))
        return Scene(sentence, update=self._figures[key].update(row.bound, row.low, row.high, ranks))
