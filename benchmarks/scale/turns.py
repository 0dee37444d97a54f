"""Two trials that take turns."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

#: Ten times the work may take this many times as long.
MOST_TIME_RATIO = 11

Figures = dict[str, float]


def best_in_turns(title: str, trials: dict[str, Callable[[], Figures]], rounds: int) -> pd.DataFrame:
    """Print and return the least of each figure, with a column for each trial and the second's ratio to the first."""
    results: dict[str, list[Figures]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial())

    table = pd.DataFrame({name: pd.DataFrame(figures).min() for name, figures in results.items()})
    first, second = trials
    table["ratio"] = table[second] / table[first]
    print(f"\n{title}: seconds of CPU time, and memory")
    print(table.to_string(float_format="{:.2f}".format), flush=True)
    return table
