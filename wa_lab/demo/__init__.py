"""The demo: a synthetic corpus, its run, and a report from each notebook."""
