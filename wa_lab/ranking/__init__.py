"""Who is ahead: leaderboards, comparisons, verdicts, and the audit of them."""
