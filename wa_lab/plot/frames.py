"""FORWARDER: the code of these names is moving here."""

from wa_lab.inspection.figures.sheet import maps as maps
from wa_lab.inspection.figures.sweeps import sweep as sweep
from wa_lab.inspection.figures.timelines import timeline as timeline
