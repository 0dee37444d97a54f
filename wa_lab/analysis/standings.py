"""How the models of one suite stand on one value: their case means, their duels, their ranks, and who may be first.

Everything that ranks reads a ``Contest``. A *grid* is an array with a row per case and a column per model. As
DataFrames, grids would double the time of a small contest, and a leaderboard that is split by a label has hundreds.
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

#: Scores count as mostly clipped where more than this share of the cases score 0.
MOSTLY = 0.5
#: The statuses of a mean, most trusted first.
_TRUST = (*MEASURED, "published")
#: The mark of the user's own value is never "official", but says what else it rests on.
_OWN_MARKS = {"official": OWN, "proxy": f"{OWN}, proxy", "legacy": f"{OWN}, legacy"}
#: The folders in the text of an error, which no page may show.
_FOLDERS = r"""(^|[\s'"])(?:[A-Z]:)?[/\\].*[/\\]"""


class Field:
    """The videos of one suite, or of one suite and label, and the arithmetic that turns their columns into grids.

    ``key`` has the suite and any label by the names of their columns. ``videos`` are their rows of ``run.videos``.
    ``whole`` says that they are all the suite's cases, so that its published means go with them.
    """

    contests: list["Contest"]

    def __init__(self, run: Run, key: dict[str, Any], videos: pd.DataFrame, whole: bool = False) -> None:
        self.run = run
        self.key = key
        self.videos = videos
        published = run.published[whole & (run.published.suite == key.get("suite"))]
        listed = videos.case.head(0)
        if run.expected is not None and key and set(key) <= set(expected := labelled(run.expected)):
            listed = expected.case[expected[list(key)].eq(key).all(axis=1)]
        case_numbers, self.cases = pd.concat([videos.case, listed]).factorize()
        model_numbers, self.models = pd.concat([videos.model, published.model]).factorize()
        self.case_of = case_numbers[: len(videos)]
        self.model_of = model_numbers[: len(videos)]
        self._published = {(measure, model): figures for _, model, measure, *figures in published.to_numpy()}
        self.is_listed = self.cases.isin(listed)
        #: The grid of the numbers of videos.
        self.sizes = self.total(None)
        protocols = (text for name in METRICS for text in videos[f"{name}_protocol"].dropna().unique())
        self.equal_terms = any("+equal" in text for text in protocols)  # release 1.2 added a digest to it

    def total(self, values: Any) -> Any:
        """The grid of the sums of ``values``, one for each video, or of the videos if it is None."""
        shape = len(self.cases), len(self.models)
        cells = self.case_of * shape[1] + self.model_of
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

    def count(self, chosen: Any) -> Any:
        """How many of each model's videos are ``chosen``."""
        return np.bincount(self.model_of[chosen], minlength=len(self.models))

    @np.errstate(invalid="ignore")
    def mean(self, values: Any, chosen: Any = True) -> Floats:
        """The grid of the means of the ``chosen`` and known ``values``, with NaN where there are none."""
        values = np.asarray(values, float)
        known = np.isfinite(values) & chosen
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
    """One value of a field's models: a metric's score in points, or the user's own value ``name`` as it is.

    ``columns`` are the leaderboard's for this value, each with an item per model. Models go by their number.
    """

    #: The rows of ``wa.audit`` for this value, once ``audit.examined`` has looked.
    findings: list[dict[str, Any]]

    def __init__(self, field: Field, measurement: str, name: str, among: int = 1) -> None:
        self.field = field
        self.measurement = measurement
        self.name = name
        self.is_score = measurement in METRICS
        #: 1 if higher is better, and −1 if lower is.
        self.sign = 1 if self.is_score or name == "ssim" else -1

        # For each video
        parts = "score", "status", "protocol", "pooled", "counts"
        score, status, protocol, usable, counts = (field.videos[f"{measurement}_{part}"].array for part in parts)
        self.counts = counts = np.asarray(counts)
        self.values = np.asarray(score, float) * (1 if measurement == OWN else 100)
        measured = self.is_measured = status.isin(MEASURED)
        failed = self.is_failed = status == "failed"
        self.is_excluded = measured & ~np.asarray(usable)
        was_run = status != "not_run"

        # Grids. A case is due from each model that takes part, if any of them has a row for it or a manifest lists it.
        self.points = field.mean(self.values, counts)
        self.takes_part = field.count(was_run) > 0
        rows = field.sizes * self.takes_part
        self.due = np.maximum(rows, np.outer(rows.any(axis=1) | field.is_listed, self.takes_part))
        self.tried = field.total(measured | failed)

        # For each model. One video speaks for it: one that counts, or else the one that got furthest.
        order = np.lexsort([was_run, failed, measured, counts])
        speaker = np.full(len(field.models), -1)
        speaker[field.model_of[order]] = order
        mark = status.take(speaker, allow_fill=True, fill_value="not_run")
        published, published_count = field.published(measurement)
        is_published = np.isfinite(np.fmax(published, field.published(f"{measurement}_error_ref")[0]))
        is_published &= ~mark.isin(MEASURED)
        mark[is_published] = "published"
        intervals = column_intervals(self.points)
        cases = intervals["cases"]
        self.means = np.where(is_published, published, intervals["mean"])
        protocols = protocol.take(np.where(cases, speaker, -1), allow_fill=True)
        codes, _ = protocols.factorize()
        self.alike = codes[:, None] == codes
        self.duels, (rank, best, worst) = ranked(self.sign * self.points, self.sign * self.means, self.alike, among)
        self.share_at_zero = self.is_score * (self.points == 0).sum(axis=0) / cases.clip(1)
        can_be_provisional = self.is_score and METRICS[name].has_legacy
        self.provisional = can_be_provisional & (field.count(field.videos.provisional & counts) > 0)

        def standing(model: int) -> tuple[float, ...]:
            return _TRUST.index(mark[model]), best[model], rank[model], -self.sign * self.means[model]

        in_order = sorted(np.flatnonzero(np.isfinite(self.means)).tolist(), key=standing)
        #: The models that may be first, beginning with the front runner: the best of the most trusted.
        self.contenders = [model for model in in_order if best[model] <= best[in_order[0]]]

        ends = (0, 100) if self.is_score else (None, None)
        self.columns: dict[str, Any] = {
            "low": intervals["low"].clip(*ends),
            "high": intervals["high"].clip(*ends),
            "rank": rank,
            "rank_low": best,
            "rank_high": worst,
            "status": np.array([_OWN_MARKS.get(word, word) for word in mark] if measurement == OWN else mark, object),
            "scored": np.where(is_published, np.nan_to_num(published_count), field.count(counts)).astype(int),
            "cases": cases,
            "failed": field.count(failed),
            "missing": (self.due - self.tried).sum(axis=0).astype(int),
            "excluded": field.count(self.is_excluded),
            "clipped": field.count(counts & (self.values == 0) & self.is_score),
            "protocol": protocols,
            "doubts": "",
        }

    def cause(self, models: Any) -> str:
        """The first reason that is stored for why a video of ``models`` has no score."""
        errors = self.field.videos[f"{self.measurement}_error"][np.isin(self.field.model_of, models)].dropna()
        return re.sub(_FOLDERS, r"\1", next(iter(errors), "no cause is stored"))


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
    for key in sorted(groups, key=lambda key: [natural(part) if isinstance(part, str) else part for part in key]):
        field = Field(run, dict(zip(columns, key, strict=False)), groups[key], whole)
        among = len(groups) if by else 1  # under a label, the ranks hold for all fields at once
        field.contests = [Contest(field, measurement, name, among) for measurement, name in names.items()]
        parts.append(field)
    return parts


def ranked(points: Floats, means: Floats, comparable: Any = True, among: int = 1) -> tuple[Intervals, Floats]:
    """The ``duels`` of a grid in which higher is better, and three rows: each model's rank, its best and its worst.

    A model ranks behind each rival that beats it on the cases they share, so failing on hard cases wins nothing. Where
    they share too few, their ``means`` decide. The range rests only on the duels that are settled, and so ``won``.
    """
    pairs = duels(points, among=among, comparable=comparable)
    leads = np.where(pairs["cases"] >= MIN_CASES, pairs["mean"], means[:, None] - means)
    won = pairs["won"] = pairs["settled"] & (leads > 0)
    has_mean = np.isfinite(means)
    ranks = 1 + (leads < -ROUNDING).sum(axis=1), 1 + won.sum(axis=0), has_mean.sum() - won.sum(axis=1)
    return pairs, np.where(has_mean, ranks, np.nan)


def standings(points: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranks and the pairs of any ``points`` by suite, model and case, in which higher is better.

    The ranks have ``mean``, ``rank``, ``low`` and ``high``, by ``suite`` and ``model``. The pairs have a row for each
    ``suite``, ``model`` and ``rival`` that share a case, with ``difference`` and the rest of their ``duels``.
    """
    ranks, pairs = {}, {}
    for suite, own in points.groupby("suite"):
        grid = own.droplevel("suite").unstack("model")
        found, places = ranked(grid.to_numpy(float), grid.mean().to_numpy())
        ranks[suite] = pd.DataFrame(places.T, grid.columns, ["rank", "low", "high"]).assign(mean=grid.mean())
        everyone = pd.MultiIndex.from_product([grid.columns, grid.columns])
        pairs[suite] = pd.DataFrame({name: matrix.ravel() for name, matrix in found.items()}, everyone)
    table = pd.concat(pairs, names=["suite", "model", "rival"]).rename(columns={"mean": "difference"})
    return pd.concat(ranks, names=["suite"]), table[table.cases > 0].reset_index()
