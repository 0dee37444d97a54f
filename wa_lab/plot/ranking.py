"""The figures of scores and their differences. Their panels are stacked, so that they read on a narrow screen."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from wa_lab.analysis.compare import Comparison
from wa_lab.analysis.intervals import ALPHA
from wa_lab.analysis.ranking import entries, remarks_on, scores_by_category, tabulate
from wa_lab.analysis.ranking import leaderboard as board_of
from wa_lab.analysis.standings import fields
from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing, pick
from wa_lab.plot.style import BLUE, GREY, PALETTE, RED, TEMPLATE, finish, model_colours, plain, some_of
from wa_lab.runs.cases import UNLABELLED, moving, prepared
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION
from wa_lab.words import TITLES, marks, with_unit

_SLOWEST = 0.01  # px a frame; a log axis has no place for 0
_MAX_BANDS = 40
_MAX_COLOURS = len(PALETTE)
_NAME_LETTERS = 40
_PANEL = ["suite", "metric"]
_GAP = 64  # pixels between two panels
_MULTIPLES = {"k": "e3", "m": "e6", "b": "e9"}
#: 500, 1.5, 1e-4 or 2k. An exponent or a multiple ends its word, so that 500_ema and 2kb keep their plain numbers.
_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:(?:e[-+]?[0-9]{1,2}|[kmb])(?![a-z0-9]))?"
#: 10,000 or 10_000, which may be two numbers as well.
_GROUPED = r"[0-9](?:,[0-9]|_0[0-9]{2}(?![0-9]))"


def leaderboard(source: Run | pd.DataFrame, metric: str | None = None, *, value: str | None = None) -> go.Figure:
    """Mean scores with their 95 % intervals. A model whose findings could overturn the verdict is marked in red.

    ``source`` is a run or its leaderboard. ``metric`` keeps one metric, and ``value`` is as for ``wa.leaderboard``.

    >>> figure = wa.plot.leaderboard(run, "smoothness")
    """
    board = board_of(source, quiet=True, value=value) if isinstance(source, Run) else source
    if board.duplicated(["suite", "model"]).any():
        raise WaLabError("This leaderboard is split by a label; draw it with wa.plot.categories(run, by=...).")
    rows = _long(board, metric).sort_values("rank", kind="stable")
    is_mixed = rows.groupby(_PANEL).status.transform("nunique") > 1
    rows["name"] = rows.model.mask(is_mixed, rows.model + " (" + rows.status + ")")
    rows["in_doubt"] = rows.doubts != ""
    rows.loc[rows.in_doubt, "name"] += " (in doubt)"
    figure = _dots(rows, remarks_on(board), color="in_doubt", color_discrete_map={True: RED, False: BLUE})
    return figure.update_layout(showlegend=False)


def categories(
    run: Run, by: str | None = None, metric: str | None = None, *, shared: bool = False, value: str | None = None
) -> go.Figure:
    """A band for each style and category of ``run``, or for each value of the label ``by``, with a dot for each model.

    Over ten models are too many to tell by colour: then the bands are theirs, and the dots are the categories.
    ``metric`` keeps one metric. ``shared`` and ``value`` are as for ``wa.leaderboard``.

    >>> figure = wa.plot.categories(run, metric="aepe")
    """
    board = scores_by_category(run, by, shared=shared, value=value)
    rows = _long(board.astype({"category": "str"}), metric)
    sizes = rows.groupby("category").scored.sum()
    rows = rows[rows.category.isin(sizes.nlargest(_MAX_BANDS).index)]
    remark = f"the {_MAX_BANDS} largest categories" if len(sizes) > _MAX_BANDS else ""
    if rows.empty:
        remark = "These videos have no labels to group them by. Load them with manifest=, or name one with by=."
    band, dot = ("model", "category") if rows.model.nunique() > _MAX_COLOURS else ("category", "model")
    rows = rows.assign(name=rows[band], dot=rows[dot].map(plain))
    look = {"color": "dot", "color_discrete_map": model_colours(run.loaded_models)}
    figure = _dots(rows, [remark, *remarks_on(board)], 5 * min(rows[dot].nunique(), _MAX_COLOURS), **look)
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
    rows = _long(board, metric).dropna(subset="motion")
    remarks = ["These sources hold no motion, which is measured with AEPE."] if rows.empty else remarks_on(board)

    videos = pd.concat(
        field.videos[["suite", "model", "case", "magnitude"]].assign(metric=own.name, mean=own.values)[own.counts]
        for field in suites
        for own in field.contests
    )
    videos = some_of(videos.merge(rows[[*_PANEL, "model", "status", "title"]])).rename(columns={"magnitude": "motion"})
    dots = pd.concat([rows.assign(size=12), videos.assign(size=1, hover=videos.model + "/" + videos.case)])
    dots = dots.assign(model=dots.model.map(plain), motion=dots.motion.clip(_SLOWEST))
    look = {"color": "model", "color_discrete_map": model_colours(run.loaded_models), "size": "size", "size_max": 12}
    figure = _panels(px.scatter, dots, 240, remarks, x="motion", y="mean", render_mode="svg", **look)
    figure.update_traces(marker_line_width=0).update_layout(xaxis_title="Motion score, as published")
    if in_pixels:
        figure.update_xaxes(type="log", dtick="D2", tickformat="~g").add_vline(
            MIN_MOTION, line_color=GREY, line_dash="dash"
        )
        figure.update_layout(xaxis_title=f"{with_unit('magnitude')}; still left of the line")
    return figure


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
    [500.0, 1000.0, 2000.0]
    """
    baselines = [pick(name, run.models, "model") for name in ([baseline] if isinstance(baseline, str) else baseline)]
    videos = prepared(run, None, value)
    videos = videos[~videos.model.isin(baselines)]
    names = _parted(videos.model.unique(), label)
    steps = _steps(videos.model, videos[label] if label in run.labels else videos.model.map(names.number), label)
    if label not in run.labels and (grouped := [name for name in names.index if re.search(_GROUPED, name)]):
        raise WaLabError(f"The {label} in {grouped[0]!r} could be one number or two. Rename the model with names=.")

    board = tabulate(fields(run, "step", value, videos=videos.assign(step=steps).dropna(subset="step")))
    board["line"] = board.model.map(names.before + "*" + names.after).astype("str").fillna("all models")
    # Models that lie at one step each are joined, unless two would then share a step.
    clashes = board.duplicated(["suite", "model"]) | board.duplicated(["suite", "line", "step"])
    board["line"] = board.line.mask(clashes.groupby(board.line).transform("any"), board.model)
    if baselines:
        levels = tabulate(fields(run.select(models=baselines), value=value))
        ends = [levels.assign(line=levels.model, step=step) for step in (steps.min(), steps.max())]
        board = pd.concat([board, *ends], ignore_index=True)

    rows = _long(board.assign(line=board.line.map(plain)), metric).sort_values("step", kind="stable")
    look = {"color": "line", "markers": True, "error_y": "above", "error_y_minus": "below"}
    figure = _panels(px.line, rows, 220, remarks_on(board), x="step", y="mean", **look)
    figure.update_traces(line_dash="dash", mode="lines", selector=lambda trace: trace.name in map(plain, baselines))
    return figure.update_layout(xaxis_title=plain(label))


def _parted(models: Any, label: str) -> pd.DataFrame:
    """Each name's ``number`` after ``label``, or else in all the last, with what is ``before`` and ``after`` it."""
    names = pd.Series(models, models, dtype=object)
    for before in (rf".*{re.escape(label)}[-_ =]?", rf"(?:.*?(?>{_NUMBER}))*[^0-9]*"):
        parts = names.str.extract(f"(?i)^(?P<before>{before})(?P<number>{_NUMBER})(?P<after>.*)").dropna()
        if len(parts):
            break
    return parts


def _steps(models: pd.Series, texts: pd.Series, label: str) -> pd.Series:
    """The number that each video's text stands for. Those without one are warned of."""
    steps = pd.to_numeric(texts.astype("str").str.lower().replace(_MULTIPLES, regex=True), errors="coerce")
    if steps.isna().all():
        raise WaLabError(f"No video has a number for {label!r}, as a label or in its model's name (as in {label}_500).")
    if left_out := listing(models[steps.isna()].unique()):
        warn(f"The curve leaves out videos of {left_out}, which have no {label}. For a level line, use baseline=.")
    return steps


def difference(comparison: Comparison, metric: str | None = None) -> go.Figure:
    """A − B in all, by component and by category. A dot says which side is the higher, or is grey if that is open.

    ``comparison`` is from ``wa.compare``, and ``metric`` keeps one metric's panels.

    >>> figure = wa.plot.difference(wa.compare(run, "model_a", "model_b"))
    """
    totals, components, groups = comparison.summary, comparison.components, comparison.categories
    components = components[components.duplicated(_PANEL, keep=False)]
    groups = groups[groups.duplicated([*_PANEL, "label"], keep=False) & (groups.value != UNLABELLED)]
    groups = groups.sort_values("cases", ascending=False, kind="stable").groupby(_PANEL).head(_MAX_BANDS)
    parts = [totals.assign(value="all cases"), components.assign(value=components.component.map(TITLES)), groups]
    rows = _of_metric(pd.concat(parts).rename(columns={"difference": "mean", "value": "name"}), metric)
    rows["status"] = list(map(marks, rows.status, rows.provisional))
    rows["title"] = rows.metric.replace(TITLES) + (" score" if len(comparison.raw) else "")
    rows["hover"] = rows.cases.astype("str") + " cases"
    rows["side"] = np.select([~(rows.p < ALPHA), rows["mean"] > 0], ["not settled", "A is higher"], "B is higher")

    doubts = [f"Doubts on the lead: {phrases}" for phrases in totals.doubts.unique() if phrases]
    remarks = [comparison.notes()[0], "These values are on equal terms." if totals.equal_terms.any() else "", *doubts]
    colours = {"A is higher": BLUE, "B is higher": RED, "not settled": GREY}
    figure = _dots(rows, remarks, color="side", color_discrete_map=colours)
    return figure.add_vline(0, line_color=GREY).update_layout(xaxis_title="A − B")


def _long(board: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """The ``entries`` of a leaderboard that have a mean."""
    rows = entries(board).dropna(subset="mean").reset_index(drop=True)
    rows["hover"] = rows.model + ", " + rows.scored.astype("str") + " videos"
    return _of_metric(rows, metric)


def _of_metric(rows: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    return rows[rows.metric == pick(metric, rows.metric.unique(), "metric")] if metric and len(rows) else rows


def _dots(rows: pd.DataFrame, remarks: list[str], least_height: int = 0, **look: Any) -> go.Figure:
    """Each ``mean`` with its interval, in a band for its ``name``."""
    names = ["<br>".join(map(plain, textwrap.wrap(name, _NAME_LETTERS))) for name in rows.name]
    rows = rows.assign(name=names)
    orders = [own.unique()[::-1] for _, own in rows.groupby(_PANEL).name]
    band = max([least_height, *(26 + 16 * name.count("<br>") for name in names)])
    bars = {"error_x": "above", "error_x_minus": "below", "orientation": "h"}
    figure = _panels(
        px.scatter, rows, band * max(map(len, orders), default=0), remarks, x="mean", y="name", **bars, **look
    )
    for row, order in enumerate(reversed(orders), start=1):  # facets are numbered from the bottom
        figure.update_yaxes(type="category", categoryarray=order, row=row)
    return figure.update_traces(marker_size=8, error_x_width=0)


def _panels(
    draw: Callable[..., go.Figure], rows: pd.DataFrame, height: int, remarks: list[str], **look: Any
) -> go.Figure:
    """What ``draw`` makes of ``rows``, in a panel of that ``height`` for each suite and metric, under their marks."""
    if rows.empty:
        return finish(go.Figure(layout={"xaxis_visible": False, "yaxis_visible": False}), 60, remarks or ["No scores."])
    rows = rows.sort_values(_PANEL, kind="stable")
    panels = rows.suite + ": " + rows.title if rows.suite.nunique() > 1 else rows.title
    bars = {"above": rows.high - rows["mean"], "below": rows["mean"] - rows.low}
    rows = rows.assign(panel=panels.map(plain), hover=rows.hover.map(plain), **bars)

    total = panels.nunique() * (height + _GAP)
    facets = {"facet_col": "panel", "facet_col_wrap": 1, "facet_row_spacing": _GAP / total}
    figure = draw(rows, hover_name="hover", template=TEMPLATE, **facets, **look)
    figure.for_each_annotation(lambda title: title.update(text=title.text.removeprefix("panel=")))
    figure.update_xaxes(matches=None, showticklabels=True, title_text="").update_yaxes(matches=None, title_text="")
    figure.update_traces(hovertemplate="%{hovertext}<br>%{x}, %{y}<extra></extra>")
    if len({trace.name for trace in figure.data}) > _MAX_COLOURS:  # colours repeat, so only hovering tells the names
        figure.update_layout(showlegend=False)
    statuses = [
        f"{TITLES.get(name, name)}: {' and '.join(own.unique())}" for name, own in rows.groupby("metric").status
    ]
    return finish(figure, total + 30, [*statuses, *remarks])
