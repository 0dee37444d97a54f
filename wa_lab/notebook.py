"""What the notebooks use beside ``wa``: ways to say things, and the demo when no run is named."""

from wa_lab.calibration.outputs import (
    both_leaderboards,
    other_rules,
    save_calibration,
    videos_to_fit,
)
from wa_lab.calibration.slider import QuantileSlider
from wa_lab.compat import CalibrationPage, LeaderboardPage, show_warnings_as_notes
from wa_lab.demo.showcase import demo_clip, demo_run
from wa_lab.display.outputs import if_possible, note, say, setup, table
from wa_lab.display.side_by_side import videos
from wa_lab.pairs.cards.deck import PairReview
from wa_lab.pairs.outputs import publish_command, saved_review, usual_reviews
from wa_lab.ranking.outputs import findings, save, scores, scores_by_category
from wa_lab.ranking.text.headline import headline

__all__ = [
    "CalibrationPage",
    "LeaderboardPage",
    "PairReview",
    "QuantileSlider",
    "both_leaderboards",
    "demo_clip",
    "demo_run",
    "findings",
    "headline",
    "if_possible",
    "note",
    "other_rules",
    "publish_command",
    "save",
    "save_calibration",
    "saved_review",
    "say",
    "scores",
    "scores_by_category",
    "setup",
    "show_warnings_as_notes",
    "table",
    "usual_reviews",
    "videos",
    "videos_to_fit",
]
