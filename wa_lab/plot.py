"""Every figure of the reports: a run, a table or a result in, a plain plotly figure out."""

from wa_lab.calibration.figures import clipped, distribution, ranks, robustness, sensitivity, wrap_around
from wa_lab.inspection.figures.sheet import maps
from wa_lab.inspection.figures.sweeps import sweep
from wa_lab.inspection.figures.timelines import timeline
from wa_lab.inspection.figures.timings import timing
from wa_lab.pairs.figures import pair
from wa_lab.ranking.figures import categories, curve, difference, leaderboard, motion

__all__ = [
    "categories",
    "clipped",
    "curve",
    "difference",
    "distribution",
    "leaderboard",
    "maps",
    "motion",
    "pair",
    "ranks",
    "robustness",
    "sensitivity",
    "sweep",
    "timeline",
    "timing",
    "wrap_around",
]
