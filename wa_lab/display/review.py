"""FORWARDER: the code of these names is moving here."""

from wa_lab.pairs.cards.deck import PairReview as PairReview
from wa_lab.pairs.outputs import publish_command as publish_command
from wa_lab.pairs.outputs import saved_review as saved_review
