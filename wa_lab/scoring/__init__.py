"""A corpus into a run folder: gather, plan, measure, write. ``measure`` does one clip and stores nothing."""
