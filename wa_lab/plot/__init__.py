"""Every figure of the reports: a run, a table or a result in, a plain plotly figure out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wa_lab.plot.bound import clipped as clipped
    from wa_lab.plot.bound import distribution as distribution
    from wa_lab.plot.bound import ranks as ranks
    from wa_lab.plot.bound import sensitivity as sensitivity
    from wa_lab.plot.bound import wrap_around as wrap_around
    from wa_lab.plot.frames import pair as pair
    from wa_lab.plot.frames import sweep as sweep
    from wa_lab.plot.frames import timeline as timeline
    from wa_lab.plot.ranking import categories as categories
    from wa_lab.plot.ranking import curve as curve
    from wa_lab.plot.ranking import difference as difference
    from wa_lab.plot.ranking import leaderboard as leaderboard
    from wa_lab.plot.ranking import motion as motion

_HOMES = {
    "leaderboard": "ranking",
    "categories": "ranking",
    "motion": "ranking",
    "difference": "ranking",
    "curve": "ranking",
    "wrap_around": "bound",
    "distribution": "bound",
    "sensitivity": "bound",
    "clipped": "bound",
    "ranks": "bound",
    "timeline": "frames",
    "sweep": "frames",
    "pair": "frames",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
