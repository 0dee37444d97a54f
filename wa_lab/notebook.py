"""What the notebooks use beside ``wa``."""

from wa_lab.analysis.ranking import scores_by_category
from wa_lab.demo import demo_clip, demo_run
from wa_lab.display.calibration import QuantileSlider, both_leaderboards, other_rules, save_calibration, videos_to_fit
from wa_lab.display.outputs import if_possible, note, save, say, setup, table
from wa_lab.display.review import PairReview, publish_command, saved_review
from wa_lab.display.tables import findings, headline, scores
from wa_lab.display.videos import videos
from wa_lab.host import is_reporting, progress

__all__ = [
    "PairReview",
    "QuantileSlider",
    "both_leaderboards",
    "demo_clip",
    "demo_run",
    "findings",
    "headline",
    "if_possible",
    "is_reporting",
    "note",
    "other_rules",
    "progress",
    "publish_command",
    "save",
    "save_calibration",
    "saved_review",
    "say",
    "scores",
    "scores_by_category",
    "setup",
    "table",
    "videos",
    "videos_to_fit",
]
