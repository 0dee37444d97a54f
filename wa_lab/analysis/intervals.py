"""FORWARDER: the code of these names is moving here."""

from wa_lab.runs.intervals import ALPHA as ALPHA
from wa_lab.runs.intervals import MIN_CASES as MIN_CASES
from wa_lab.runs.intervals import Floats as Floats
from wa_lab.runs.intervals import cases_needed as cases_needed
from wa_lab.runs.intervals import duels as duels
from wa_lab.runs.intervals import mean_intervals as mean_intervals
from wa_lab.runs.intervals import ratio_interval as ratio_interval
