"""Every reason to distrust a ranking. The audit reads ``run.videos``, and never changes a score."""
