"""The benchmark's files, in and out: reports, summaries, settings and case ids. It takes and gives tables."""
