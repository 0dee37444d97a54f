"""Checkpoints along a numeric label, such as the training step: where each lies, and which form one line."""

from __future__ import annotations

import re

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing
from wa_lab.ranking.leaderboard import tabulate
from wa_lab.runs.run import Run

_MULTIPLES = {"k": 10**3, "m": 10**6, "b": 10**9}
#: 500, 1.5, 1e-4 or 2k. An exponent or a multiple ends its word, so that 500_ema and 2kb keep their plain numbers.
_NUMBER = r"(?P<number>[0-9]+(?:\.[0-9]+)?(?:(?:e[-+]?[0-9]{1,2}|[kmb])(?![a-z0-9]))?)"
#: 10,000 or 10_000, which may be two numbers as well.
_GROUPED = re.compile(r"[0-9]+(?:,[0-9]+|_0[0-9]{2}(?![0-9]))+")


def checkpoint_board(run: Run, label: str, baselines: list[str]) -> pd.DataFrame:
    """The leaderboard by ``step``, with the ``line`` that each row is on.

    The step is the value of ``label``, or else the number in the model's name. Videos without one are warned of.
    The models named in ``baselines`` come last, with their means over all their videos, and no step.
    """
    videos = run.videos[~run.videos.model.isin(baselines)]
    numbers = _numbers_in([model for model in run.models if model not in baselines], label)
    if label in run.labels:
        texts = videos[label]
    else:
        _refuse_grouped_digits(numbers, label)
        texts = videos.model.map({model: found["number"] for model, found in numbers.items()})

    steps = pd.to_numeric(texts.map({text: _value(text) for text in texts.dropna().unique()}))
    if steps.isna().all():
        raise WaLabError(f"No video has a number for {label!r}, as a label or in its model's name (as in {label}_500).")
    if steps.hasnans:
        models = listing(videos.model[steps.isna()].unique())
        warn(
            f"The curve leaves out videos of {models}: they have no {label}. "
            "To draw a model as a level line, pass it as baseline=."
        )
    board = tabulate(run, videos.assign(step=steps)[steps.notna()], by="step", whole=False, ranked=False)
    board = board.assign(line=_lines(board, numbers))
    if not baselines:
        return board
    levels = tabulate(run, run.videos[run.videos.model.isin(baselines)], ranked=False)
    levels = levels[levels.model.isin(baselines)]  # other models' published means come with them
    return pd.concat([board, levels.assign(line=levels.model)], ignore_index=True)


def _numbers_in(names: list[str], label: str) -> dict[str, re.Match[str]]:
    """The number after ``label`` in each name that has one there; or if none has, the last number of each name."""
    after_label = re.compile(rf"{re.escape(label)}[-_ =]?{_NUMBER}", re.IGNORECASE)
    numbers = {name: found for name in names if (found := after_label.search(name))}
    if numbers:
        return numbers
    every_number = {name: list(re.finditer(_NUMBER, name, re.IGNORECASE)) for name in names}
    return {name: found[-1] for name, found in every_number.items() if found}


def _refuse_grouped_digits(numbers: dict[str, re.Match[str]], label: str) -> None:
    for model, found in numbers.items():
        spans = [grouped.span() for grouped in _GROUPED.finditer(model)]
        if any(start <= found.start("number") < end for start, end in spans):
            raise WaLabError(
                f"The {label} in the name {model!r} could be one number or two. "
                f"Give the videos a label called {label!r}, or rename the model with names=."
            )


def _value(text: object) -> float | None:
    """The number that a label or a part of a name stands for, if it is one."""
    written = str(text).strip().lower()
    if re.fullmatch(_NUMBER, written) and written[-1] in _MULTIPLES:
        return pd.to_numeric(written[:-1]) * _MULTIPLES[written[-1]]
    return pd.to_numeric(written, errors="coerce")


def _lines(board: pd.DataFrame, numbers: dict[str, re.Match[str]]) -> pd.Series:
    """The name of each row's line. Models that lie at one step each are joined, unless two share a step.

    Those whose names differ only in their number form a line. Where no name has a number, all form one.
    """
    at_one_step = board.groupby("model").step.nunique() == 1
    families = {}
    for model, found in numbers.items():
        if at_one_step.get(model):
            families[model] = f"{model[: found.start('number')]}*{model[found.end('number') :]}"
    lines = board.model.replace(families)
    if at_one_step.all() and not families:
        lines[:] = "all models"

    clashes = board.assign(line=lines).duplicated(["suite", "line", "step"]).groupby(lines).transform("any")
    alone = board.model.groupby(lines).transform("nunique") == 1
    return lines.mask(clashes | alone, board.model)
