"""Loading many reports, and one long table, in turns with a checkout of release 1.2."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import ROOT, Target
from benchmarks.scale.analysis import Corpus, session
from benchmarks.scale.turns import best_in_turns
from tests.made_up import corpus as made_up

TABLE_MODELS = 50
MOST_RATIO = 0.5


def reports(corpus: Corpus, against: Path, rounds: int) -> Iterator[Target]:
    ratios = _ratios(f"{corpus.models * corpus.cases:,} rows of reports", corpus.reports, against, rounds)
    yield Target("time to load the reports", ratios["load"], most=MOST_RATIO)


def table(folder: Path, rows: int, against: Path, rounds: int) -> Iterator[Target]:
    """The table has benchmark ids, seven raw values to six decimals, a status and a label."""
    file = folder / "values.csv"
    one_model = made_up(cases=rows // TABLE_MODELS, models=["model"]).assign(status="official").round(6)
    models = [one_model.assign(model=f"invented-{number}", step=500 * number) for number in range(TABLE_MODELS)]
    pd.concat(models).sample(frac=1, random_state=0).to_csv(file, index=False)
    ratios = _ratios(f"A table of {rows:,} rows", file, against, rounds)
    yield Target("time to load the table", ratios["load"], most=MOST_RATIO)
    yield Target("memory to load the table", ratios["peak GB"], most=MOST_RATIO)


def _ratios(title: str, source: Path, against: Path, rounds: int) -> pd.Series:
    checkouts = {"the other checkout": against, "this": ROOT}
    trials = {name: partial(session, source, checkout, "--load-only") for name, checkout in checkouts.items()}
    return best_in_turns(title, trials, rounds).ratio
