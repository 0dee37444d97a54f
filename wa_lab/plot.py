"""Every figure of the reports: a run, a table or a result in, a plain plotly figure out."""

from wa_lab.calibration.figures.evidence import clipped, sensitivity, wrap_around
from wa_lab.calibration.figures.histogram import distribution
from wa_lab.calibration.figures.rank_ranges import robustness
from wa_lab.calibration.figures.score_changes import ranks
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
