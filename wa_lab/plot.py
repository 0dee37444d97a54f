"""Every figure of the reports: a run, a table or a result in, a plain plotly figure out."""

from wa_lab.calibration.figures import clipped, distribution, ranks, sensitivity, wrap_around
from wa_lab.inspection.figures import sweep, timeline
from wa_lab.pairs.figures import pair
from wa_lab.ranking.figures import categories, curve, difference, leaderboard, motion

__all__ = [
    "categories",
    "clipped",
    "curve",
    "difference",
    "distribution",
    "leaderboard",
    "motion",
    "pair",
    "ranks",
    "sensitivity",
    "sweep",
    "timeline",
    "wrap_around",
]
