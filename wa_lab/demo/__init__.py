"""The demo: a synthetic corpus, its run, and a report from each notebook."""

from wa_lab.demo.showcase import demo_clip as demo_clip
from wa_lab.demo.showcase import demo_run as demo_run
from wa_lab.demo.showcase import score_demo as score_demo
from wa_lab.demo.showcase import write_reports as write_reports
