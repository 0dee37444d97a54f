"""What a bound does to the order of the models.

Two models *swap* between two bounds if the one ahead changes. The swap is *settled* if their difference is settled
under either bound.
"""

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds, Range
from wa_lab.calibration.corpus import Corpus, Standings
from wa_lab.names import counted

_ENTRANT = ["suite", "model"]
#: How many bounds are tried at even steps, and how many times they reach beyond those of the rules.
_STEPS = 25
_BEYOND = 2


def ranks(corpus: Corpus, bounds: Bounds) -> pd.DataFrame:
    """Each model's ``published``, ``old`` and ``new`` score in its suite, and its ``change`` from the published.

    ``old_rank`` and ``new_rank`` have ranges, such as ``new_low`` to ``new_high``. ``move`` is the rise from the old
    rank, ``settled_move`` the part of it that is due to settled swaps, and ``published_move`` the rise from the
    published rank. A sample leaves empty the ranks that it does not settle.
    """
    standings = {"old": corpus.old, "new": corpus.under(bounds)}
    table = pd.DataFrame({"published": corpus.published["mean"]}, corpus.old[0].index)
    for age, (own, _) in standings.items():
        table[age] = own["mean"]
        table[f"{age}_rank"] = own["rank"].mask(corpus.is_sample & (own.low < own.high))
        table[[f"{age}_low", f"{age}_high"]] = own[["low", "high"]]
    table["change"] = table.new - corpus.published.fitted  # the luck of a sample is no effect of the bound
    table["move"] = table.old_rank - table.new_rank
    gains = _settled_swaps(*standings.values()).groupby(_ENTRANT).sum()
    table["settled_move"] = gains.reindex(table.index, fill_value=0).where(table.move.notna())
    all_known = table.published.notna().groupby("suite").transform("all")
    table["published_move"] = (corpus.published["rank"] - table.new_rank).where(all_known)
    table = table.assign(status=corpus.status).reset_index()
    return table.sort_values(["suite", "new_rank", "new"], ascending=[True, True, False], ignore_index=True)


def _settled_swaps(before: Standings, after: Standings) -> pd.Series:
    """For each suite, model and rival whose swap is settled, the places that the model gains by it."""
    pairs = before[1].merge(after[1], on=[*_ENTRANT, "rival"]).set_index(_ENTRANT)
    was_behind = pairs.difference_x.round(9) < 0
    is_behind = pairs.difference_y.round(9) < 0
    gains = was_behind.astype(int) - is_behind
    return gains[(pairs.settled_x | pairs.settled_y) & (gains != 0)]


@np.errstate(invalid="ignore")
def tau(old: pd.Series, new: pd.Series) -> float:
    """Kendall's τ-b of two columns of ranks. Importing scipy's would take longer than a calibration."""
    orders = [np.sign(np.subtract.outer(own, own)).ravel() for own in (old.to_numpy(), new.to_numpy())]
    return float(np.corrcoef(orders)[0, 1]) if len(old) > 1 else np.nan


def bounds_around(marked: list[float], old: Range) -> list[float]:
    """In ascending order, the ``marked`` bounds and round ones around them, whose errors rise by equal ratios."""
    errors = abs(np.subtract(marked, old.best))
    steps = np.geomspace(errors.min() / _BEYOND, errors.max() * _BEYOND, _STEPS)
    return sorted({*marked, *(old.best + old.worse * float(f"{error:.2g}") for error in steps)})


def robustness(corpus: Corpus, tried: dict[float, Bounds], chosen: float) -> pd.DataFrame:
    """A row per ``bound`` tried, ``suite`` and ``model``, with its ``mean``, ``rank`` and range ``low`` to ``high``.

    ``swaps`` says whether the model is in a settled swap from the ``chosen`` bound. The order ``holds`` under the
    bounds around that one, up to the first under which any model is.
    """
    reference = corpus.under(tried[chosen])
    tables = {}
    for bound, bounds in tried.items():
        own, pairs = corpus.under(bounds)
        tables[bound] = own.assign(swaps=own.index.isin(_settled_swaps(reference, (own, pairs)).index))
    table = pd.concat(tables, names=["bound"]).reset_index()
    broken = table.groupby("bound").swaps.any()
    stretch = broken.cumsum()
    return table.assign(holds=table.bound.map(~broken & (stretch == stretch[chosen])))


def robustness_note(table: pd.DataFrame, title: str, chosen: float, old: float) -> str:
    """The table of ``robustness`` in words."""
    settled = (table.low - 1).groupby(table.bound).sum().astype(int)
    if not settled.any():
        return "These videos settle the order of no two models, so there is no order for another bound to change."
    held = table.bound[table.holds]
    return (
        f"{title} bounds from {table.bound.min():.5g} to {table.bound.max():.5g} were tried. Those from "
        f"{held.min():.5g} to {held.max():.5g} reverse no pair of models that they or the new bound settle. "
        f"The new bound settles {counted(settled[chosen], 'pair')}, and the old one {settled[old]:,}."
    )
