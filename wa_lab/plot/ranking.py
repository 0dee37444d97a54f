"""FORWARDER: the code of these names is moving here."""

from wa_lab.ranking.figures import categories as categories
from wa_lab.ranking.figures import curve as curve
from wa_lab.ranking.figures import difference as difference
from wa_lab.ranking.figures import leaderboard as leaderboard
from wa_lab.ranking.figures import motion as motion
