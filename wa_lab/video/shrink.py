"""FORWARDER: import these names from their final places."""

from wa_lab.video.read import fit as fit
from wa_lab.video.read import resize as resize
