"""The demo: a synthetic corpus, its run, and a report from each notebook."""

from wa_lab.demo.showcase import demo_clip, demo_run, score_demo, write_reports

__all__ = ["demo_clip", "demo_run", "score_demo", "write_reports"]
