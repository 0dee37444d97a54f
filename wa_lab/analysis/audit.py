"""The audit's names under the address that release 1.1 gave them."""

from wa_lab.ranking.audit.api import audit, contrasts, flags

__all__ = ["audit", "contrasts", "flags"]
from wa_lab.ranking.audit.single import tripped as tripped
