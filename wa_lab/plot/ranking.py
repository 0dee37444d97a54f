"""The figures of scores and their differences. Their panels are stacked, so that they read on a narrow screen."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from html import unescape
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from wa_lab.analysis.compare import Comparison
from wa_lab.analysis.intervals import ALPHA, MIN_CASES
from wa_lab.analysis.ranking import is_of_own_value, remarks_on, scores_by_category, standing, tabulate, values_in
from wa_lab.analysis.ranking import leaderboard as board_of
from wa_lab.analysis.standings import fields, split
from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing, pick
from wa_lab.plot.style import BLUE, GREY, RED, TEMPLATE, finish, model_colours, plain, some_of
from wa_lab.runs.cases import UNLABELLED, moving, pooled, prepared
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION
from wa_lab.words import TITLES, marks, with_unit

_SLOWEST = 0.01  # px a frame; a log axis has no place for 0
_MAX_BANDS = 40
_MAX_COLOURS = 12
_GAP = 64  # pixels between two panels
_MULTIPLES = {"k": "e3", "m": "e6", "b": "e9"}
#: 500, 1.5, 1e-4 or 2k. An exponent or a multiple ends its word, so that 500_ema and 2kb keep their plain numbers.
_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:(?:e[-+]?[0-9]{1,2}|[kmb])(?![a-z0-9]))?"
#: 10,000 or 10_000, which may be two numbers as well.
_GROUPED = r"[0-9](?:,[0-9]|_0[0-9]{2}(?![0-9]))"


def leaderboard(source: Run | pd.DataFrame, metric: str | None = None, *, value: str | None = None) -> go.Figure:
    """Mean scores with their 95 % intervals. A model whose findings could overturn the verdict is a red cross.

    ``source`` is a run or its leaderboard. ``metric`` keeps one metric, and ``value`` is as for ``wa.leaderboard``.

    >>> figure = wa.plot.leaderboard(run, "smoothness")
    """
    board = board_of(source, quiet=True, value=value) if isinstance(source, Run) else source
    if board.duplicated(["suite", "model"]).any():
        raise WaLabError("This leaderboard is split by a label; draw it with wa.plot.categories(run, by=...).")
    rows = _long(board, metric)
    is_mixed = rows.groupby("panel").status.transform("nunique") > 1
    rows["name"] = rows.model.mask(is_mixed, rows.model + " (" + rows.status + ")")
    rows["audit"] = np.where(rows.doubts == "", "not in doubt", "in doubt")
    colours = {"in doubt": RED, "not in doubt": BLUE}
    shapes = {"in doubt": "x", "not in doubt": "circle"}
    figure = _dots(
        rows, _caption(board, rows), color="audit", color_discrete_map=colours, symbol="audit", symbol_map=shapes
    )
    return figure.update_layout(showlegend=bool(rows.doubts.any()))


def categories(
    run: Run, by: str | None = None, metric: str | None = None, *, shared: bool = False, value: str | None = None
) -> go.Figure:
    """A band for each style and category of ``run``, or for each value of the label ``by``, with a dot for each model.

    Over twelve models are too many to tell by colour: then the bands are theirs, and the dots are the categories.
    ``metric`` keeps one metric. ``shared`` and ``value`` are as for ``wa.leaderboard``.

    >>> figure = wa.plot.categories(run, metric="aepe")
    """
    board = scores_by_category(run, by, shared=shared, value=value)
    rows = _long(board.astype({"category": "str"}), metric, "category")
    sizes = rows.groupby("category").scored.sum()
    rows = rows[rows.category.isin(sizes.nlargest(_MAX_BANDS).index)]
    caption = [*_caption(board, rows), f"the {_MAX_BANDS} largest categories" if len(sizes) > _MAX_BANDS else ""]
    if rows.empty:
        caption = ["These videos have no labels to group them by. Load them with manifest=, or name one with by=."]
    band, dot = ("model", "category") if rows.model.nunique() > _MAX_COLOURS else ("category", "model")
    rows = rows.assign(name=rows[band], dot=rows[dot].map(plain))
    colours = model_colours(run.loaded_models) if dot == "model" else {}
    figure = _dots(rows, caption, 5 * min(rows[dot].nunique(), _MAX_COLOURS), color="dot", color_discrete_map=colours)
    return figure.update_layout(scattermode="group", scattergap=0.3)


def motion(
    run: Run,
    metric: str | None = None,
    *,
    min_motion: float | None = None,
    shared: bool = False,
    value: str | None = None,
) -> go.Figure:
    """The scores of ``run`` against motion: small dots are videos and large ones are models.

    ``metric`` keeps one metric. ``min_motion``, ``shared`` and ``value`` are as for ``wa.leaderboard``. Where all means
    are published, they stand at their motion score.

    >>> figure = wa.plot.motion(run, "smoothness")
    """
    suites = fields(moving(run, min_motion), None, value, shared)
    board = tabulate(suites)
    in_pixels = board.magnitude.notna().any()
    board["motion"] = board.magnitude if in_pixels else board.magnitude_score
    rows = _long(board, metric, "motion").dropna(subset="motion").assign(size=12)
    caption = _caption(board, rows) or ["These sources hold no motion beside their scores. It is measured with AEPE."]
    for panel, own in rows.groupby("panel"):
        if min(own[["mean", "motion"]].nunique()) >= MIN_CASES:
            correlation = own["mean"].rank().corr(own.motion.rank())
            caption.append(f"{unescape(panel)} against motion: rank correlation {correlation:+.2f}")

    videos = pd.concat(
        field.videos[["suite", "model", "case"]].assign(
            metric=own.name, mean=own.values, motion=field.videos.magnitude
        )[own.counts]
        for field in suites
        for own in field.contests
    )
    videos = some_of(videos.merge(rows[["suite", "metric", "panel"]].drop_duplicates())).assign(size=1)
    dots = pd.concat([rows, videos.assign(hover=(videos.model + "/" + videos.case).map(plain))])
    dots = dots.assign(model=dots.model.map(plain), motion=dots.motion.clip(_SLOWEST))
    look = {"color": "model", "color_discrete_map": model_colours(run.loaded_models), "size": "size", "size_max": 12}
    figure = _panels(px.scatter, dots, 240, caption, x="motion", y="mean", log_x=in_pixels, render_mode="svg", **look)
    if in_pixels:
        figure.add_vline(MIN_MOTION, line={"color": GREY, "dash": "dash", "width": 1})
    title = f"{with_unit('magnitude')}; still left of the line" if in_pixels else "Motion score, as published"
    return figure.update_layout(xaxis_title=title).update_traces(marker_line_width=0)


def curve(
    run: Run,
    label: str = "step",
    metric: str | None = None,
    *,
    baseline: str | Sequence[str] = (),
    value: str | None = None,
) -> go.Figure:
    """The scores of ``run`` against the numeric ``label``, or else against the number in names such as ``step_2k``.

    Models whose names differ only in that number form one line. ``metric`` keeps one metric, and ``value`` is as for
    ``wa.leaderboard``. ``baseline`` names one or several models that have no step. Each is a dashed level line.

    >>> steps = wa.load("runs/first", names={"model_a": "step_500", "model_b": "step_1000", "model_c": "step_2k"})
    >>> wa.plot.curve(steps, "step").data[0].x.tolist()
    [500, 1000, 2000]
    """
    baselines = [pick(name, run.models, "model") for name in ([baseline] if isinstance(baseline, str) else baseline)]
    videos = prepared(run, None, value)
    videos = videos[~videos.model.isin(baselines)]
    names = _parted(videos.model.unique(), label)
    texts = videos[label] if label in run.labels else videos.model.map(names.number)
    steps = pd.to_numeric(texts.astype("str").str.lower().replace(_MULTIPLES, regex=True), errors="coerce")
    if steps.isna().all():
        raise WaLabError(f"No video has a number for {label!r}, as a label or in its model's name (as in {label}_500).")
    if label not in run.labels and (grouped := [name for name in names.index if re.search(_GROUPED, name)]):
        raise WaLabError(f"The {label} in {grouped[0]!r} could be one number or two. Rename the model with names=.")
    if steps.hasnans:
        models = listing(videos.model[steps.isna()].unique())
        warn(f"The curve leaves out videos of {models}: they have no {label}. For a level line, pass one as baseline=.")

    board = tabulate(split(run, videos.assign(step=steps)[steps.notna()], "step", value, pooled))
    # Models that lie at one step each are joined, unless two would then share a step.
    lines = board.model.map(names.before + "*" + names.after).fillna("all models")
    is_apart = board.duplicated(["suite", "model"], keep=False) | board.assign(line=lines).duplicated(
        ["suite", "line", "step"]
    )
    is_apart = is_apart.groupby(lines).transform("any") | (board.model.groupby(lines).transform("nunique") == 1)
    board["line"] = lines.mask(is_apart, board.model)
    if baselines:
        levels = tabulate(fields(run.select(models=baselines), value=value))
        ends = [levels.assign(line=levels.model, step=step) for step in (steps.min(), steps.max())]
        board = pd.concat([board, *ends], ignore_index=True)

    rows = _long(board, metric, "line", "step").sort_values("step", kind="stable")
    rows = rows.assign(line=rows.line.map(plain))
    look = {"color": "line", "markers": True, "error_y": "above", "error_y_minus": "below"}
    figure = _panels(px.line, rows, 220, _caption(board, rows), x="step", y="mean", **look)
    figure.update_traces(line_dash="dash", mode="lines", selector=lambda trace: trace.name in map(plain, baselines))
    return figure.update_layout(xaxis_title=plain(label))


def _parted(models: Iterable[str], label: str) -> pd.DataFrame:
    """Each name's ``number`` after ``label``, or if none has one there its last, and what is ``before`` and ``after``."""
    names = pd.Series(models, models, dtype="str")
    for before in (rf".*{re.escape(label)}[-_ =]?", rf"(?:.*?(?>{_NUMBER}))*[^0-9]*"):
        parts = names.str.extract(f"(?i)^(?P<before>{before})(?P<number>{_NUMBER})(?P<after>.*)").dropna()
        if len(parts):
            break
    return parts


def difference(comparison: Comparison, metric: str | None = None) -> go.Figure:
    """A − B in all, by component and by category. A dot says which side is the higher, or is grey if that is open.

    ``comparison`` is from ``wa.compare``, and ``metric`` keeps one metric's panels.

    >>> figure = wa.plot.difference(wa.compare(run, "model_a", "model_b"))
    """
    totals, components, groups = comparison.summary, comparison.components, comparison.categories
    components = components[components.duplicated(["suite", "metric"], keep=False)]
    groups = groups[groups.duplicated(["suite", "metric", "label"], keep=False) & (groups.value != UNLABELLED)]
    groups = groups.sort_values("cases", ascending=False, kind="stable").groupby(["suite", "metric"]).head(_MAX_BANDS)
    parts = [
        totals.assign(name="all cases"),
        components.assign(name="from " + components.component.map(TITLES).astype("str")),
    ]
    rows = pd.concat([*parts, groups.assign(name=groups.value)], ignore_index=True).rename(
        columns={"difference": "mean"}
    )
    rows["status"] = list(map(marks, rows.status, rows.provisional))
    rows["side"] = np.where(rows.p < ALPHA, np.where(rows["mean"] > 0, "A is higher", "B is higher"), "not settled")
    rows = _in_panels(rows.assign(hover=rows.cases.astype("str") + " cases"), metric, ", A − B")
    caption = [comparison.notes()[0], *_marks(rows), *(f"In doubt: {text}" for text in totals.doubts.unique() if text)]
    colours = {"A is higher": BLUE, "B is higher": RED, "not settled": GREY}
    return _dots(rows, caption, color="side", color_discrete_map=colours).add_vline(0, line={"color": GREY, "width": 1})


def _long(board: pd.DataFrame, metric: str | None, *more: str) -> pd.DataFrame:
    """A leaderboard with a row for each mean, and the columns ``more``."""
    parts = ["low", "high", "rank", "scored", "doubts"]
    tables = []
    for name in values_in(board) or ["aepe"]:
        own = {"mean": board[name]} | {part: board[f"{name}_{part}"] for part in parts}
        table = board[["suite", "model", *more]].assign(metric=name, status=standing(board, name), **own)
        tables.append(table if more else table.sort_values("rank", kind="stable"))
    rows = pd.concat(tables, ignore_index=True).dropna(subset="mean")
    rows["hover"] = [plain(f"{row.model}: {row.scored:,} videos, {row.status}") for row in rows.itertuples()]
    return _in_panels(rows, metric, "" if is_of_own_value(board) else " score")


def _in_panels(rows: pd.DataFrame, metric: str | None, suffix: str) -> pd.DataFrame:
    """The ``rows`` of one ``metric`` or of all, with the title of their ``panel`` and the lengths of their bars."""
    if metric:
        rows = rows[rows.metric == pick(metric, rows.metric.unique(), "metric")]
    suites = rows.suite + ": " if rows.suite.nunique() > 1 else ""
    panels = suites + rows.metric.replace(TITLES).astype("str") + suffix
    return rows.assign(panel=panels.map(plain), above=rows.high - rows["mean"], below=rows["mean"] - rows.low)


def _marks(rows: pd.DataFrame) -> list[str]:
    return [f"{TITLES.get(name, name)}: {' and '.join(own.unique())}" for name, own in rows.groupby("metric").status]


def _caption(board: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    return [*_marks(rows), *remarks_on(board)]


def _dots(rows: pd.DataFrame, caption: list[str], least_height: int = 0, **look: Any) -> go.Figure:
    """Each ``mean`` with its interval, in a band for its ``name``."""
    names = ["<br>".join(map(plain, textwrap.wrap(name, 26))) for name in rows.name]
    rows = rows.assign(name=names)
    band = max([least_height, *(24 + 14 * name.count("<br>") for name in names)])
    height = band * max(rows.groupby("panel").name.nunique(), default=0)
    bars = {"error_x": "above", "error_x_minus": "below", "orientation": "h"}
    figure = _panels(px.scatter, rows, height, caption, x="mean", y="name", **bars, **look)
    for axis, (_, own) in zip(reversed(list(figure.select_yaxes())), rows.groupby("panel", sort=False), strict=False):
        axis.update(type="category", categoryarray=own.name.unique()[::-1])
    return figure.update_traces(marker_size=8, error_x_width=0)


def _panels(
    draw: Callable[..., go.Figure], rows: pd.DataFrame, height: int, caption: list[str], **look: Any
) -> go.Figure:
    """What ``draw`` makes of ``rows``, with a panel of that ``height`` for each ``panel`` and the ``caption`` above."""
    if rows.empty:
        return finish(
            go.Figure(layout={"xaxis_visible": False, "yaxis_visible": False}),
            100,
            caption or ["No video has a score."],
        )
    total = rows.panel.nunique() * (height + _GAP)
    facets = {"facet_col": "panel", "facet_col_wrap": 1, "facet_row_spacing": _GAP / total}
    figure = draw(rows, hover_name="hover", template=TEMPLATE, **facets, **look)
    figure.for_each_annotation(lambda title: title.update(text=title.text.removeprefix("panel=")))
    figure.update_xaxes(matches=None, showticklabels=True, title_text="").update_yaxes(matches=None, title_text="")
    figure.update_traces(hovertemplate="%{hovertext}<br>%{x}, %{y}<extra></extra>")
    return finish(figure, total + 30, caption)
