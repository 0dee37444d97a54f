"""FORWARDER: the code of these names is moving here."""

from wa_lab.ranking.api import leaderboard as leaderboard
