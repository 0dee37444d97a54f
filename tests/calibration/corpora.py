"""Invented corpora that the tests of calibration share."""

import pandas as pd

import wa_lab as wa
from tests.made_up import corpus

#: Three models in 40 cases.
VALUES = corpus()

MODELS = list("abcdef")
#: Six models in 240 cases, as rescoring would measure them.
TRUE = corpus(cases=240, models=MODELS).assign(
    status="official",
    path=lambda rows: rows.model + "/" + rows.case,
    ssim=0.95,
    mse_wrapped=lambda rows: 105 * rows.mse / (rows.mse + 105),
)
#: The same videos in legacy reports.
OLD = TRUE.drop(columns=["mse", "mse_blend"]).assign(status="legacy")


def rescored(plan):
    """The corrected values of a plan's videos."""
    return TRUE.merge(plan[["model", "case"]]).drop(columns="mse_wrapped")


def crossing():
    """A run in which mild is ahead of wild only under MSE bounds from 103.3 to 14,822, where MSE outweighs its SSIM."""
    errors = {"wild": (2000, 1), "mild": (90, 0.99), "fine": (1, 1)}
    rows = [(model, f"c{case}", *values) for model, values in errors.items() for case in range(12)]
    return wa.load(pd.DataFrame(rows, columns=["model", "case", "mse", "ssim"]).assign(lpips=0, status="official"))


def official(table):
    """A run of a table's values, as the benchmark's networks would have given them."""
    return wa.load(table.assign(status="official"))


def by_aepe(**models):
    """A run of each model's AEPE on the cases c0, c1 and so on."""
    rows = [(model, f"c{case}", aepe) for model, values in models.items() for case, aepe in enumerate(values)]
    return official(pd.DataFrame(rows, columns=["model", "case", "aepe"]))
