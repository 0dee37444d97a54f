"""A ranking in words: ``sentences`` for verdicts and comparisons, and ``board`` for the leaderboard as text."""

from wa_lab.ranking.text.board import leaderboard_cells, leaderboard_latex, leaderboard_markdown, leaderboard_text

__all__ = ["leaderboard_cells", "leaderboard_latex", "leaderboard_markdown", "leaderboard_text"]
