"""FORWARDER: the code of these names is moving here."""

from wa_lab.calibration.figures.evidence import clipped as clipped
from wa_lab.calibration.figures.evidence import sensitivity as sensitivity
from wa_lab.calibration.figures.evidence import wrap_around as wrap_around
from wa_lab.calibration.figures.histogram import distribution as distribution
from wa_lab.calibration.figures.rank_ranges import robustness as robustness
from wa_lab.calibration.figures.score_changes import ranks as ranks
