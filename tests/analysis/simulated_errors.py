"""Synthetic per-frame errors whose noise is like that of real clips."""

import numpy as np
import pandas as pd

import wa_lab as wa

#: Of the logarithm of AEPE within a real clip: the median correlation of neighbours, and the median standard
#: deviation, with the standard deviation of its logarithm between clips. benchmarks/timing.py measures them.
CORRELATION = 0.21
SPREAD = 0.21
SPREAD_VARIES = 0.67


def noise(rng, cases=12, steps=48, correlation=CORRELATION):
    """Cases × steps of errors with no pattern. Each case has a level and a spread of its own."""
    logs = rng.normal(size=(cases, steps))
    for step in range(1, steps):
        logs[:, step] = correlation * logs[:, step - 1] + np.sqrt(1 - correlation**2) * logs[:, step]
    spreads = SPREAD * rng.lognormal(0, SPREAD_VARIES, (cases, 1))
    levels = rng.lognormal(-2.5, 0.8, (cases, 1))
    return levels * np.exp(spreads * logs)


def rhythm(period, first, ratio=1.5, steps=48):
    return np.where(np.arange(steps) % period == first, ratio, 1)


def spike(place, ratio=1.5, steps=48):
    return np.where(np.arange(steps) == place, ratio, 1)


def drift(ratio=1.5, steps=48):
    return np.geomspace(1, ratio, steps)


def table_of(**models):
    """A table of frames, given each model's errors as cases × steps. They stand in the column ``mine``."""
    stacked = {model: pd.DataFrame(errors).stack() for model, errors in models.items()}
    return pd.concat(stacked, names=["model", "case", "frame"]).rename("mine").reset_index()


def found_in(errors):
    """What is found in cases × steps of errors: a rhythm's period and frame, a spike's first and last frame, drift."""
    found = []
    for row in wa.timing(table_of(m=errors), "mine").itertuples():
        details = {"rhythm": (row.period, row.frame), "spike": (row.frame, row.last_frame), "drift": ()}
        found.append((row.kind, *details[row.kind]))
    return found
