"""A workbench for the WorldAtlas benchmark's Optical Flow AEPE and Motion Smoothness.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wa_lab.errors import WaLabError, WaLabWarning

if TYPE_CHECKING:
    from wa_lab.analysis.audit import audit as audit
    from wa_lab.analysis.calibrate import calibrate as calibrate
    from wa_lab.analysis.compare import compare as compare
    from wa_lab.analysis.gap_pairs import gap_pairs as gap_pairs
    from wa_lab.analysis.gap_pairs import load_gap_pairs as load_gap_pairs
    from wa_lab.analysis.leaderboard import leaderboard as leaderboard
    from wa_lab.analysis.plan import plan as plan
    from wa_lab.analysis.verify import verify as verify
    from wa_lab.metrics.backends import Backend as Backend
    from wa_lab.metrics.settings import release as release
    from wa_lab.runs.load import load as load
    from wa_lab.scoring.measure import measure as measure
    from wa_lab.scoring.score import score as score
    from wa_lab.views.explorer import explore as explore
    from wa_lab.views.inspector import inspect as inspect

__version__ = "1.1.0"
_HOMES = {
    "Backend": "metrics.backends",
    "audit": "analysis.audit",
    "calibrate": "analysis.calibrate",
    "compare": "analysis.compare",
    "explore": "views.explorer",
    "gap_pairs": "analysis.gap_pairs",
    "inspect": "views.inspector",
    "leaderboard": "analysis.leaderboard",
    "load": "runs.load",
    "load_gap_pairs": "analysis.gap_pairs",
    "measure": "scoring.measure",
    "plan": "analysis.plan",
    "release": "metrics.settings",
    "score": "scoring.score",
    "verify": "analysis.verify",
}
__all__ = ["WaLabError", "WaLabWarning", "plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("wa_lab.plot")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
