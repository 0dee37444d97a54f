"""FORWARDER: the code of these names is moving here."""

from wa_lab.ranking.api import latex as latex
from wa_lab.ranking.outputs import findings as findings
from wa_lab.ranking.outputs import scores as scores
from wa_lab.ranking.outputs import scores_by_category as scores_by_category
from wa_lab.ranking.text.headline import headline as headline
