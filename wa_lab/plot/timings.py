"""Each model's error against frame."""

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from wa_lab.analysis.intervals import mean_intervals
from wa_lab.analysis.timing import Course, courses, error_title
from wa_lab.errors import LackingDataError
from wa_lab.names import listing
from wa_lab.plot.style import PALETTE, TEMPLATE, finish, model_colours, plain
from wa_lab.runs.run import Run


def timing(run: Run | pd.DataFrame, value: str = "aepe") -> go.Figure:
    """Each model's error against frame, with its 95 % interval over cases. Diamonds mark the frames of ``wa.timing``.

    Each video's error is divided by its own level first, so the curves show when models err, and not how much.

    Args:
        run: A run that wa_lab measured, or a table of frames, as for ``wa.timing``.
        value: A raw value, such as "aepe", "mse" or "ssim", or a column of the table.

    >>> figure = wa.plot.timing(run.select(models=["model_a", "model_b"]), "mse")
    >>> [trace.name for trace in figure.data]
    ['model_a', 'model_b']
    """
    all_courses = courses(run, value)
    curves = [_curve(course) for course in all_courses if len(course.logs)]
    if not curves:
        raise LackingDataError(f"No video has any error in {error_title(value)} to show.")
    points = pd.concat(curves)
    suites = points.suite.nunique()
    are_few = points.model.nunique() <= len(PALETTE)
    figure = px.line(
        points,
        x="frame",
        y="mean",
        error_y="above" if are_few else None,
        error_y_minus="below",
        color="model",
        facet_row="suite" if suites > 1 else None,
        custom_data="found",
        color_discrete_map=model_colours(run.loaded_models if isinstance(run, Run) else run.model.astype(str)),
        labels={"frame": "Frame", "mean": plain(f"{error_title(value)} ÷ the video's level")},
        log_y=True,
        markers=True,
        render_mode="svg",
        template=TEMPLATE,
    )
    for trace in figure.data:
        trace.marker.update(symbol="diamond", size=np.where(trace.customdata[:, 0], 11, 2), opacity=1, line_width=0)
        trace.error_y.update(width=0, thickness=0.6)
    figure.update_yaxes(tickformat=".2~f", ticksuffix="×")

    caption = [" and ".join(points.status.unique()), "◆ a rhythm's worst frame, or a spike"]
    if without := [course.video.model for course in all_courses if not len(course.logs)]:
        caption.append(f"no curve for {listing(without, 3)}")
    return finish(figure, 80 + 260 * suites, caption)


def _curve(course: Course) -> pd.DataFrame:
    """By frame: the geometric mean over cases, its interval, and whether a finding names the frame."""
    curve = np.exp(mean_intervals(course.logs)[["mean", "low", "high"]]).round(3).reset_index(names="frame")
    named = [frame for row in course.findings or [] for frame in row["frames"]]
    return curve.assign(
        above=curve.high - curve["mean"],
        below=curve["mean"] - curve.low,
        found=curve.frame.isin(named),
        **course.video[["suite", "model", "status"]].map(plain),
    )
