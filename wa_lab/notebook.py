"""What the notebooks use beside ``wa``: their pages, and the demo when no run is named."""

from wa_lab.demo import demo_clip, demo_run
from wa_lab.views.calibration_page import CalibrationPage
from wa_lab.views.html import show_warnings_as_notes
from wa_lab.views.leaderboard_page import LeaderboardPage
from wa_lab.views.pair_cards import PairReview

__all__ = ["CalibrationPage", "LeaderboardPage", "PairReview", "demo_clip", "demo_run", "show_warnings_as_notes"]
