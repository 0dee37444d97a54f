"""The demo: a synthetic corpus, its run, and a report from each notebook."""

from wa_lab.demo.showcase import demo_clip as demo_clip
from wa_lab.demo.showcase import demo_run as demo_run
