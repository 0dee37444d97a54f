"""How the models of one suite stand on one value: their case means, their duels, their ranks, and who may be first.

Everything that ranks reads a ``Contest``. A *grid* is an array with a row per case and a column per model.
"""

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import MIN_CASES, ROUNDING, Floats, Intervals, duels

#: Scores count as mostly clipped where more than this share of the cases score 0.
MOSTLY = 0.5


def ranked(points: Floats, means: Floats, comparable: Any, among: int = 1) -> tuple[Intervals, dict[str, Floats]]:
    """The ``duels`` of a grid in which higher is better, and each model's ``rank`` and its range ``low`` to ``high``.

    A model ranks behind each rival that beats it on the cases they share, so failing on hard cases wins nothing. Where
    they share too few, their ``means`` decide. The range rests only on the duels that are settled.
    """
    pairs = duels(points, among=among, comparable=comparable)
    leads = np.where(pairs["cases"] >= MIN_CASES, pairs["mean"], means[:, None] - means)
    has_mean = np.isfinite(means)
    pairs["won"] = pairs["settled"] & (leads > 0)
    ranks = {
        "rank": 1 + (leads < -ROUNDING).sum(axis=1),
        "low": 1 + pairs["won"].sum(axis=0),
        "high": has_mean.sum() - pairs["won"].sum(axis=1),
    }
    return pairs, {name: np.where(has_mean, places, np.nan) for name, places in ranks.items()}


def standings(points: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranks and the pairs of ``points``, which are indexed as ``case_means`` gives them.

    The ranks have ``mean``, ``rank``, ``low`` and ``high``, by ``suite`` and ``model``. The pairs are the rows of
    ``ranking.pairwise``. Without a level ``protocol``, all models are compared.
    """
    ranks = {}
    pairs = []
    for suite, own in points.groupby("suite"):
        grid = own.droplevel("suite").unstack("case")
        models = grid.index.get_level_values("model")
        protocols = grid.index.to_frame().get("protocol", models.notna())
        means = grid.mean(axis=1).to_numpy()
        found, places = ranked(grid.to_numpy(float).T, means, _equal(protocols))
        ranks[suite] = pd.DataFrame({"mean": means} | places, models)

        model, rival = found["cases"].nonzero()
        found["difference"] = found["mean"]
        figures = {name: found[name][model, rival] for name in ("difference", "low", "high", "cases", "settled")}
        pairs.append(pd.DataFrame({"suite": suite, "model": models[model], "rival": models[rival]} | figures))
    return pd.concat(ranks, names=["suite"]), pd.concat(pairs, ignore_index=True)


def _equal(values: Any) -> Any:
    """The matrix of which two ``values`` are equal."""
    return np.equal.outer(*[np.asarray(values)] * 2)
