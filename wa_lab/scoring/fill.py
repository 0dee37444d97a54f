"""FORWARDER: for the old equal terms only."""

from wa_lab.metrics.settings import Settings
from wa_lab.scoring.score import score_table
from wa_lab.scoring.score import temporary_folder as temporary_folder


class Scoring:
    def __init__(self, listed, out, progress, **options):
        self.given = listed, out, progress, options

    def fill(self, replace, treatment):
        listed, out, progress, options = self.given
        self.run = score_table(listed, out, Settings.of(treatment=treatment, **options), progress)

    def load(self):
        return self.run
