"""FORWARDER: the code of these names is moving here."""

from wa_lab.inspection.figures.timings import timing as timing
