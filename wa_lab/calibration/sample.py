"""FORWARDER: the code of these names is moving here."""

from wa_lab.calibration.api import plan as plan
