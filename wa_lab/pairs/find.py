"""FORWARDER: the code of these names is moving here."""

from wa_lab.pairs.api import gap_pairs as gap_pairs
from wa_lab.pairs.api import load_gap_pairs as load_gap_pairs
