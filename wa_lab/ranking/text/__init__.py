"""A ranking in words: ``sentences`` for verdicts, ``board`` and ``comparison`` for tables, ``typeset`` for markup."""

from wa_lab.ranking.text.board import leaderboard_cells, leaderboard_latex, leaderboard_markdown, leaderboard_text
from wa_lab.ranking.text.comparison import comparison_latex, comparison_markdown, comparison_text

__all__ = [
    "comparison_latex",
    "comparison_markdown",
    "comparison_text",
    "leaderboard_cells",
    "leaderboard_latex",
    "leaderboard_markdown",
    "leaderboard_text",
]
