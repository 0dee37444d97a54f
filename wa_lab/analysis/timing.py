"""FORWARDER: the code of these names is moving here."""

from wa_lab.inspection.api import timing as timing
