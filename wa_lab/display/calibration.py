"""FORWARDER: the code of these names is moving here."""

from wa_lab.calibration.outputs import both_leaderboards as both_leaderboards
from wa_lab.calibration.outputs import other_rules as other_rules
from wa_lab.calibration.outputs import save_calibration as save_calibration
from wa_lab.calibration.outputs import videos_to_fit as videos_to_fit
from wa_lab.calibration.slider import QuantileSlider as QuantileSlider
