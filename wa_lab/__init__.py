"""A workbench for the WorldAtlas benchmark's Optical Flow AEPE and Motion Smoothness.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wa_lab.errors import WaLabError, WaLabWarning

if TYPE_CHECKING:
    from wa_lab.analysis.calibrate import calibrate
    from wa_lab.analysis.compare import compare
    from wa_lab.analysis.gap_pairs import gap_pairs, load_gap_pairs
    from wa_lab.analysis.leaderboard import leaderboard
    from wa_lab.runs.load import load
    from wa_lab.runs.score import score
    from wa_lab.views.explorer import explore
    from wa_lab.views.inspector import inspect

__version__ = "1.0.0"
__all__ = [
    "WaLabError",
    "WaLabWarning",
    "calibrate",
    "compare",
    "explore",
    "gap_pairs",
    "inspect",
    "leaderboard",
    "load",
    "load_gap_pairs",
    "score",
]

_HOMES = {
    "calibrate": "analysis.calibrate",
    "compare": "analysis.compare",
    "explore": "views.explorer",
    "gap_pairs": "analysis.gap_pairs",
    "inspect": "views.inspector",
    "leaderboard": "analysis.leaderboard",
    "load": "runs.load",
    "load_gap_pairs": "analysis.gap_pairs",
    "score": "runs.score",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wa_lab' has no attribute {name!r}")
    return getattr(import_module(f"wa_lab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
