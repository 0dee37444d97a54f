"""FORWARDER: the code of these names is moving here."""

from wa_lab.calibration.verify.api import verify as verify
