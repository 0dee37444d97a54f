"""FORWARDER: the code of these names is moving here."""

from wa_lab.pairs.figures import pair as pair
