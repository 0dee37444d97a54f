"""FORWARDER: the code of these names is moving here."""

from wa_lab.ranking.equalize.api import equalize as equalize
