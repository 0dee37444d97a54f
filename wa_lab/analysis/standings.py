"""How the models of one suite stand on one value: their case means, their duels, their ranks, and who may be first.

Everything that ranks reads a ``Contest``. A *grid* is an array with a row per case and a column per model.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import MIN_CASES, ROUNDING, Floats, Intervals, column_intervals, duels
from wa_lab.metrics import METRICS
from wa_lab.names import natural
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import OWN, UNLABELLED, in_every_model, labelled, pooled, prepared
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE
from wa_lab.words import TITLES

#: Scores count as mostly clipped where more than this share of the cases score 0.
MOSTLY = 0.5
#: The statuses of a mean, most trusted first.
_TRUST = (*MEASURED, "published")
#: The folders in the text of an error, which no page may show.
_FOLDERS = r"""(^|[\s'"])(?:[A-Z]:)?[/\\].*[/\\]"""


class Field:
    """The videos of one suite, or of one suite and label, and the arithmetic that turns their columns into grids.

    ``key`` has the suite and any label by the names of their columns. ``videos`` are their rows of ``run.videos``.
    ``whole`` says that they are all the suite's cases, so that its published means go with them.
    """

    def __init__(self, run: Run, key: dict[str, Any], videos: pd.DataFrame, whole: bool = False) -> None:
        self.run = run
        self.key = key
        self.videos = videos
        self.contests: list[Contest] = []
        #: What the audit has found, once ``audit.examined`` has looked.
        self.findings: list[dict[str, Any]] = []
        published = run.published[whole & (run.published.suite == key.get("suite"))]
        listed = videos.case.head(0)
        if run.expected is not None and key and set(key) <= set(expected := labelled(run.expected)):
            listed = expected.case[(expected[list(key)] == list(key.values())).all(axis=1)]
        case_numbers, self.cases = pd.concat([videos.case, listed]).factorize()
        model_numbers, self.models = pd.concat([videos.model, published.model]).factorize()
        self.case_of = case_numbers[: len(videos)]
        self.model_of = model_numbers[: len(videos)]
        self.is_listed = self.cases.isin(listed)
        self._published = {(measure, model): figures for _, model, measure, *figures in published.to_numpy()}

        protocols = {text for name in METRICS for text in videos[f"{name}_protocol"].unique()}
        self.equal_terms = any("+equal" in str(text) for text in protocols)  # release 1.2 added a digest to it

    def total(self, values: Any) -> Any:
        """The grid of the sums of ``values``, one for each video."""
        shape = len(self.cases), len(self.models)
        cells = self.case_of * shape[1] + self.model_of
        return np.bincount(cells, np.asarray(values, float), shape[0] * shape[1]).reshape(shape)

    @np.errstate(invalid="ignore")
    def mean(self, values: Any, chosen: Any = True) -> Floats:
        """The grid of the means of the ``chosen`` and known ``values``, with NaN where there are none."""
        values = np.asarray(values, float)
        known = np.isfinite(values) & np.asarray(chosen)
        return self.total(np.where(known, values, 0)) / self.total(known)

    def scale(self) -> pd.Series:
        """What brings each video's pixels to those of its case's smallest. A larger video seems to move more."""
        side = np.maximum(self.videos.width, self.videos.height)
        return (side.groupby(self.case_of).transform("min") / side).fillna(1)

    def published(self, measure: str) -> Floats:
        """Two rows: each model's published mean in points, and the number of videos behind it."""
        figures = [self._published.get((measure, model), (None, None)) for model in self.models]
        return np.array(figures, float).reshape(-1, 2).T * [[100], [1]]


class Contest:
    """One value of a field's models: a metric's score in points, or the user's own value ``name`` as it is."""

    def __init__(self, field: Field, measurement: str, name: str, among: int = 1) -> None:
        videos = field.videos
        status = videos[f"{measurement}_status"]
        self.field = field
        self.measurement = measurement
        self.name = name
        self.title = TITLES.get(name, name)
        self.is_score = measurement in METRICS
        #: The most that a mean or a difference can be.
        self.limit = 100 if self.is_score else np.inf
        #: 1 if higher is better, and −1 if lower is.
        self.sign = 1 if self.is_score or name == "ssim" else -1

        # For each video
        self.counts = videos[f"{measurement}_counts"].to_numpy()
        self.is_measured = status.isin(MEASURED).to_numpy()
        self.is_failed = (status == "failed").to_numpy()
        self.is_excluded = self.is_measured & ~videos[f"{measurement}_pooled"].to_numpy()
        is_tried = (status != "not_run").to_numpy()

        # Grids
        self.values = videos[f"{measurement}_score"].to_numpy(float) * (1 if measurement == OWN else 100)
        self.points = field.mean(self.values, self.counts)
        self.scored = field.total(self.counts)
        self.tried = field.total(self.is_measured | self.is_failed)
        self.takes_part = field.total(is_tried).any(axis=0)
        rows = field.total(np.ones(len(videos))) * self.takes_part
        #: A case is due from each model that takes part, if any of them has a row for it or a manifest lists it.
        self.due = np.maximum(rows, np.outer(rows.any(axis=1) | field.is_listed, self.takes_part))

        # For each model. One video speaks for it: one that counts, or else the one that got furthest.
        order = np.lexsort([is_tried, self.is_failed, self.is_measured, self.counts])
        speaker = np.full(len(field.models), -1)
        speaker[field.model_of[order]] = order
        words = videos[[f"{measurement}_status", f"{measurement}_protocol"]].reset_index(drop=True)
        self.status, self.protocol = words.reindex(speaker).to_numpy(object, na_value="").T
        self.intervals = column_intervals(self.points)
        self.has_points = self.intervals["cases"] > 0
        self.share_at_zero = self.is_score * (self.points == 0).sum(axis=0) / self.intervals["cases"].clip(1)

        published, self.published_count = field.published(measurement)
        has_published = np.isfinite(np.fmax(published, field.published(f"{measurement}_error_ref")[0]))
        self.is_published = has_published & ~np.isin(self.status, MEASURED)
        self.status = np.select([self.is_published, speaker < 0], ["published", "not_run"], self.status)
        self.means = np.where(self.is_published, published, self.intervals["mean"])
        self.alike = self.protocol[:, None] == self.protocol
        self.duels, self.ranks = ranked(self.sign * self.points, self.sign * self.means, self.alike, among)

    def contenders(self) -> list[int]:
        """The models that may be first, beginning with the front runner: the best of the most trusted."""
        low, high, rank = (self.ranks[name] for name in ("low", "high", "rank"))

        def standing(model: int) -> tuple[float, ...]:
            trust = _TRUST.index(self.status[model])
            return trust, high[model] > 1, low[model], rank[model], -self.sign * self.means[model]

        models = sorted(np.flatnonzero(np.isfinite(self.means)).tolist(), key=standing)
        return [model for model in models if low[model] <= low[models[0]]]

    def cause(self, models: Any) -> str:
        """The first reason that is stored for why a video of ``models``, given by number, has no score."""
        errors = self.field.videos[f"{self.measurement}_error"][np.isin(self.field.model_of, models)]
        return re.sub(_FOLDERS, r"\1", next(iter(errors.dropna()), ""))

    def doubts(self) -> list[dict[str, Any]]:
        """The field's findings that could overturn this verdict."""
        return [row for row in self.field.findings if self.name in row["overturns"]]

    def provisional(self) -> Any:
        """Whether a provisional score is in each model's mean."""
        can_be = self.is_score and METRICS[self.name].has_legacy
        return can_be & self.field.total(self.field.videos.provisional & self.counts).any(axis=0)

    def marks(self) -> list[str]:
        """Each model's status. That of the user's own value is never "official", but says what else it rests on."""
        if self.measurement != OWN:
            return list(self.status)
        own = {status: f"{OWN}, {status}" for status in MEASURED} | {"official": OWN}
        return [own.get(status, status) for status in self.status]


def fields(
    run: Run, by: str | None = None, value: str | None = None, shared: bool = False, videos: pd.DataFrame | None = None
) -> list[Field]:
    """The fields of a run, each with a contest for every metric or else for ``value``. See ``wa.leaderboard``.

    ``videos`` are rows that ``prepared`` gave, in place of all.
    """
    videos = prepared(run, by, value) if videos is None else videos
    names = {OWN: value} if value else {name: name for name in METRICS}
    for name in (*names, "magnitude"):
        usable = pooled(videos, name)
        counts = usable & in_every_model(videos, usable, videos.model.where(usable)) if shared else usable
        videos = videos.assign(**{f"{name}_pooled": usable, f"{name}_counts": counts})

    whole = not (by or value or shared)
    columns = ["suite", by] if by else ["suite"]
    groups = {(suite,): videos.head(0) for suite in run.published.suite if whole} | dict(iter(videos.groupby(columns)))
    groups = groups or {(NO_SUITE, UNLABELLED): videos}  # so that a table of nothing has its columns
    parts = []
    for key in sorted(groups, key=_naturally):
        field = Field(run, dict(zip(columns, key, strict=False)), groups[key], whole)
        among = len(groups) if by else 1  # under a label, the ranks hold for all fields at once
        field.contests = [Contest(field, measurement, name, among) for measurement, name in names.items()]
        parts.append(field)
    return parts


def _naturally(key: tuple[Any, ...]) -> list[Any]:
    return [natural(part) if isinstance(part, str) else part for part in key]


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
    """The ranks and the pairs of any ``points`` by suite, model and case, in which higher is better.

    The ranks have ``mean``, ``rank``, ``low`` and ``high``, by ``suite`` and ``model``. The pairs have a row for each
    ``suite``, ``model`` and ``rival`` that share a case, with ``difference`` and the rest of their ``duels``.
    """
    ranks = {}
    pairs = []
    for suite, own in points.groupby("suite"):
        grid = own.droplevel("suite").unstack("model")
        found, places = ranked(grid.to_numpy(float), grid.mean().to_numpy(), comparable=True)
        ranks[suite] = pd.DataFrame({"mean": grid.mean()} | places)
        model, rival = found["cases"].nonzero()
        figures = {name: matrix[model, rival] for name, matrix in found.items()}
        names = {"suite": suite, "model": grid.columns[model], "rival": grid.columns[rival]}
        pairs.append(pd.DataFrame(names | figures))
    return pd.concat(ranks, names=["suite"]), pd.concat(pairs, ignore_index=True).rename(columns={"mean": "difference"})
