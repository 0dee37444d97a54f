"""The sections of the ``leaderboard`` notebook."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path

import pandas as pd

from wa_lab.analysis.compare import Comparison, compare
from wa_lab.analysis.leaderboard import UNLABELLED, labelled, leaderboard, tabulate, where_all_move
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.formats.cells import write_csv
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.plot import ranking as figures
from wa_lab.plot.style import model_colours
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION
from wa_lab.views import html
from wa_lab.views.html import Html, tag
from wa_lab.views.leaderboard_text import flag_counts, leaderboard_cells
from wa_lab.views.player import Screen, View
from wa_lab.words import TITLES, interval_in_words, marks, number

_CASES_LISTED = 5


class Tabs(View):
    """Screens chosen by buttons."""

    def __init__(self, screens: dict[str, Screen]) -> None:
        self._screens = screens or {"": Screen(tag("p", "These sources hold nothing for this section."))}
        self._key = next(iter(self._screens))

    def _static_keys(self) -> list[str]:
        return list(self._screens)

    def _screen(self, key: str, static: bool) -> Screen:
        screen = self._screens[key]
        buttons = html.bar(html.choices({name: name for name in self._screens}, key)) if len(self._screens) > 1 else ""
        return Screen(html.join([buttons, screen.html]), screen.figure)


class LeaderboardPage:
    def __init__(self, run: Run, min_motion: float = MIN_MOTION) -> None:
        self._run, self._min_motion, self._colours = run, min_motion, model_colours(run.models)
        self._board = leaderboard(run)
        self._suites = dict(list(self._board.groupby("suite")))

    def finding(self) -> Html:
        sentences = []
        for suite, board in self._suites.items():
            for metric in METRICS:
                ranked = board.dropna(subset=metric).sort_values(metric, ascending=False)
                if ranked.empty:
                    continue
                best = ranked.iloc[0]
                status = html.status_badges(best[f"{metric}_status"], metric == "smoothness" and best.provisional)
                caveat = (flags := flag_counts(best)) and f", but its videos include {flags}"
                runner_up = (
                    f", ahead of {ranked.model.iloc[1]} at {ranked[metric].iloc[1]:.1f}" if len(ranked) > 1 else ""
                )
                sentences.append(
                    html.lead(
                        f"{TITLES[metric]}{f' in {suite}' if len(self._suites) > 1 else ''}: ",
                        tag("b", best.model),
                        f" leads with {best[metric]:.1f}{runner_up}{caveat}. ",
                        status,
                    )
                )
        return Html(*sentences or [html.lead("No video has a score.")], html.synthetic_note(self._run.models))

    def scores(self) -> View:
        return Tabs(
            {
                suite: Screen(self._table(board), figures.scores(board, self._colours))
                for suite, board in self._suites.items()
            }
        )

    def categories(self) -> View:
        boards = self._by_category.groupby("suite")
        return Tabs({suite: Screen("", figures.by_category(board, self._colours)) for suite, board in boards})

    def motion(self) -> View:
        """Score against motion, over all cases and over those in which every model moves."""
        screens = {}
        for suite, board in self._suites.items():
            videos = labelled(self._run.videos).query("suite == @suite")
            prefix = f"{suite}: " if len(self._suites) > 1 else ""
            if board.magnitude_score.notna().any():
                screens[f"{prefix}All cases"] = self._motion_screen(board, videos)
            if videos.magnitude.notna().any():
                moving = where_all_move(videos, self._min_motion)
                screens[f"{prefix}Only cases where every model moves"] = self._motion_screen(
                    tabulate(self._run, moving, whole=False), moving
                )
        return Tabs(screens)

    def comparison(self, model_a: str | None = None, model_b: str | None = None) -> View:
        """Two models on their shared cases: by default the leaders among those that share any."""
        named = [pick(model, self._run.models, "model") for model in (model_a, model_b) if model]
        videos = self._run.videos
        shared = videos[videos.case.duplicated(keep=False)]
        ranked = self._board.model[self._board.model.isin(shared.model.unique())]
        first = [*named, *ranked][:1]
        rivals = shared.model[shared.case.isin(shared.case[shared.model.isin(first)])].unique()
        models = list(dict.fromkeys([*named, *first, *ranked[ranked.isin(rivals)], *ranked]))
        return ComparisonView(self._run, models, self._colours) if len(models) > 1 else Tabs({})

    def save(self, out: PathLike) -> Html:
        tables = {
            Path(out) / "leaderboard.csv": self._board,
            Path(out) / "leaderboard_by_category.csv": self._by_category,
        }
        for path, table in tables.items():
            write_csv(table, path)
        return Html(html.files_written(tables))

    @cached_property
    def _by_category(self) -> pd.DataFrame:
        boards = [
            tabulate(self._run, self._run.videos, by=label).rename(columns={label: "category"})
            for label in ("style", "category")
        ]
        board = pd.concat(boards, ignore_index=True)
        return board[board.category != UNLABELLED]

    def _table(self, board: pd.DataFrame) -> str:
        return html.table(leaderboard_cells(board).drop(columns="Suite"), self._colours)

    def _motion_screen(self, board: pd.DataFrame, videos: pd.DataFrame) -> Screen:
        if board.empty:
            return Screen(tag("p", f"In no case does every model move {self._min_motion:g} px a frame or more."))
        correlations = " and ".join(
            f"{both[metric].corr(both.magnitude_score, 'spearman'):+.2f} for {TITLES[metric]} ({len(both)} models)"
            for metric in METRICS
            if len(both := board.dropna(subset=[metric, "magnitude_score"])) > 2
            and both[[metric, "magnitude_score"]].nunique().min() > 1
        )
        cases = f"{videos.case.nunique():,} cases. " if len(videos) else ""
        summary = tag("p", cases, correlations and f"The rank correlation of score with motion is {correlations}.")
        table = tag("details", tag("summary", "The leaderboard on these cases"), self._table(board))
        return Screen(summary + table, figures.against_motion(board, videos, self._colours))


class ComparisonView(View):
    """A screen for each ordered pair of models. A report holds the first against the next few."""

    def __init__(self, run: Run, models: list[str], colours: dict[str, str]) -> None:
        self._run, self._models, self._colours, self._key = run, models, colours, json.dumps(models[:2])

    def _static_keys(self) -> list[str]:
        return [json.dumps([self._models[0], other]) for other in self._models[1:5]]

    def _screen(self, key: str, static: bool) -> Screen:
        a, b = json.loads(key)
        menus = html.bar(
            "A",
            html.menu({json.dumps([model, b]): model for model in self._models if model != b}, key),
            "B",
            html.menu({json.dumps([a, model]): model for model in self._models if model != a}, key),
        )
        try:
            comparison = compare(self._run, a, b)
        except WaLabError as error:
            return Screen(menus + html.note(str(error)))
        figure = tag("div", data_figure=figures.differences(comparison, self._colours).to_json())
        return Screen(
            html.join(
                [menus, _totals(comparison), figure, html.small("The cases that make the gap:"), _cases(comparison)]
            )
        )


def _totals(comparison: Comparison) -> str:
    tiles = []
    for row in comparison.summary.round(1).itertuples():
        label = f"{TITLES[row.metric]}, A − B on {row.cases:,} shared cases"
        remark = f"{interval_in_words((row.low, row.high))}; {marks(row.status, row.provisional)}"
        tiles.append((label, f"{row.difference:+.1f}", remark))
    return html.tiles(*tiles)


def _cases(comparison: Comparison) -> str:
    rows = [
        (
            *(TITLES[row.metric], row.case, number(row.a), number(row.b), f"{row.contribution:+.2f}"),
            *(
                f"{number(row.magnitude_a, '.2f')} / {number(row.magnitude_b, '.2f')}",
                marks(row.status, row.provisional),
            ),
        )
        for row in comparison.cases.groupby("metric").head(_CASES_LISTED).itertuples()
    ]
    return html.table(
        pd.DataFrame(rows, columns=["Metric", "Case", "A", "B", "Adds to the gap", "Motion A / B (px)", "Status"])
    )
