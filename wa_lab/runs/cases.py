"""Which values count. Everything that ranks or calibrates asks here.

- A mean holds values of one protocol: the model's most trusted in the suite, and then its commonest.
- A case's samples are averaged first, so that every case weighs the same.
- Failed and missing videos are counted, and never averaged.

A *measurement* has the columns ``…_score``, ``…_status`` and ``…_protocol``. It is a metric, "magnitude", or ``OWN``.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.errors import LackingDataError, WaLabError, require_number
from wa_lab.metrics import RAW
from wa_lab.names import listing, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, MEASUREMENTS, NO_SUITE, video_names

UNLABELLED = "unlabelled"
#: The measurement that stands for a value of the user's choice, and the mark of what is made of it.
OWN = "own"


def labelled(videos: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """``videos`` with no suite or label missing, and with a ``category``.

    That is the user's own column, or else the benchmark's class of motion or of scene.
    """
    if "category" not in videos:
        videos = videos.assign(category=videos.motion_category.fillna(videos.scene))
    with_gaps = [name for name in (*LABELS, "category", by) if name in videos and videos[name].hasnans]
    filled = {name: videos[name].convert_dtypes().astype("str").fillna(UNLABELLED) for name in with_gaps}
    return videos.assign(suite=videos.suite.fillna(NO_SUITE), **filled)


def prepared(run: Run, by: str | None, value: str | None) -> pd.DataFrame:
    """``run.videos``, labelled, with any ``value`` as the measurement ``OWN``. A raw value keeps its protocol."""
    videos = labelled(run.videos, by and pick(by, [*run.labels, "category"], "label"))
    if value is None:
        return videos
    numeric_labels = run.videos[run.labels].select_dtypes(["number", "bool"])
    values = run.videos[pick(value, [*numeric_labels, *RAW], "numeric label or raw value")].astype(float)
    if np.isinf(values).any():
        raise WaLabError(f"{value} is infinite for {video_names(videos[np.isinf(values)])}, so it has no mean.")

    source = next((name for name, raw in MEASUREMENTS.items() if value in raw), None)
    status = pd.Series(videos[f"{source}_status"] if source else MEASURED[0], videos.index)
    return videos.assign(
        own_score=values,
        own_status=status.mask(values.isna() & status.isin(MEASURED), "not_run"),
        own_protocol=videos.get(f"{source}_protocol", OWN),
        own_error=videos.get(f"{source}_error", ""),
    )


def pooled(videos: pd.DataFrame, measurement: str, within: list[str] | None = None) -> pd.Series:
    """Which rows may share a mean with their group: those of its most trusted, and then commonest, protocol.

    A group is equal in the columns ``within``, by default in suite and model.
    """
    status, protocol = f"{measurement}_status", f"{measurement}_protocol"
    has_score = videos[f"{measurement}_score"].notna()
    if videos[protocol][has_score].nunique() <= 1:
        return has_score
    within = ["suite", "model"] if within is None else within
    usable = videos.loc[has_score, [*within, status, protocol]]
    commonest_first = usable.value_counts().reset_index()
    best_first = commonest_first.sort_values(status, key=lambda text: text.map(MEASURED.index), kind="stable")
    best = best_first.drop_duplicates(within) if within else best_first.head(1)
    of_best = usable.reset_index(names="row").merge(best)
    return pd.Series(videos.index.isin(of_best.row), videos.index)


def case_means(videos: pd.DataFrame, measurement: str, values: pd.Series) -> pd.Series:
    """The mean of ``values`` over each case's ``pooled`` samples, by suite, protocol, model and case."""
    videos = labelled(videos).assign(protocol=videos[f"{measurement}_protocol"], mean=values)
    return videos[pooled(videos, measurement)].groupby(["suite", "protocol", "model", "case"], sort=False)["mean"].mean()


def moving(run: Run, min_motion: float | None) -> Run:
    """The cases in which every model of the suite moves at least ``min_motion`` pixels a frame."""
    if min_motion is None:
        return run
    require_number("min_motion", min_motion)
    videos = labelled(run.videos)
    motion = videos.groupby(["suite", "model", "case"]).magnitude.transform("mean")
    kept = in_every_model(videos, motion >= min_motion, videos.model)
    if kept.any():
        return run.select(where=kept)
    measured = set(videos.model[motion.notna()])
    if unmeasured := [model for model in run.models if model not in measured]:
        raise LackingDataError(f"No case is left: motion, which comes with AEPE, is unknown for {listing(unmeasured)}.")
    raise LackingDataError(f"No case is left: in each, some model moves under {min_motion:g} px. Lower min_motion.")


def in_every_model(videos: pd.DataFrame, chosen: pd.Series, rivals: pd.Series) -> pd.Series:
    """Which rows are of a case that is ``chosen`` for every model of the suite that ``rivals`` names."""
    having = videos.model.where(chosen).groupby([videos.suite, videos.case]).transform("nunique")
    return having == rivals.groupby(videos.suite).transform("nunique")


# FORWARDER: all below goes with its last importer.
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from wa_lab.runs.intervals import MIN_CASES, Floats, duels

#: Points that differ only beyond this many decimals are equal.
_DECIMALS = 9
#: The place of a case that a model lacks.
_ABSENT = -1


class Standings(NamedTuple):
    """How the models of each field stand under some scores."""

    #: See ``ranks``.
    ranks: pd.DataFrame
    #: See ``_order``.
    order: pd.DataFrame


@dataclass(frozen=True, eq=False)
class CaseTable:
    """One measurement of a run, case by case. A *field* is the models of one suite, or of one suite and label."""

    #: A metric, or "magnitude".
    measurement: str
    #: Rows of ``run.videos``, labelled, whether they count or not.
    videos: pd.DataFrame
    #: Which of them enter a mean.
    counts: pd.Series
    #: The columns that tell the fields apart: the suite, and any label to split by.
    field: list[str]
    #: The cases that a manifest lists, labelled.
    expected: pd.DataFrame

    @classmethod
    def of(
        cls,
        videos: pd.DataFrame,
        measurement: str,
        *,
        by: str | None = None,
        shared: bool = False,
        expected: pd.DataFrame | None = None,
    ) -> CaseTable:
        """The table of rows of ``run.videos``.

        Args:
            videos: The rows.
            measurement: A metric, or "magnitude".
            by: A label that splits each suite into fields.
            shared: Count only the cases that all of a suite's models have. A model with no value at all is passed over.
            expected: ``run.expected``, whose cases are due from every model.
        """
        videos = labelled(videos, by)
        counts = pooled(videos, measurement, ["suite", "model"])
        if shared:
            counts &= in_every_model(videos, counts, videos.model.where(counts))
        field = ["suite", by] if by else ["suite"]
        return cls(measurement, videos, counts, field, videos.head(0) if expected is None else labelled(expected))

    @property
    def entrant(self) -> list[str]:
        """The columns that name one model in one field."""
        return [*self.field, "model"]

    def case_means(self, values: pd.Series) -> pd.Series:
        """The mean over each counted case's samples of ``values``, which has the index of ``videos``.

        The result is indexed by field, ``protocol``, ``model`` and ``case``.
        """
        case_of_video, cases = self._cases
        counted = values.to_numpy(float, na_value=np.nan)[self.counts.to_numpy()]
        if len(counted) == len(cases):  # no case has several samples
            return pd.Series(counted, cases)
        return pd.Series(counted).groupby(case_of_video).mean().set_axis(cases)

    def model_means(self, values: pd.Series) -> pd.Series:
        """The mean of ``case_means`` for each field and model."""
        return self.case_means(values).groupby(self.entrant).mean()

    @cached_property
    def points(self) -> pd.Series:
        """Each counted case's score from 0 to 100, indexed as ``case_means`` is."""
        return 100 * self.case_means(self.videos[f"{self.measurement}_score"])

    @cached_property
    def samples(self) -> pd.Series:
        """How many videos stand behind each of ``points``."""
        case_of_video, cases = self._cases
        return pd.Series(np.bincount(case_of_video, minlength=len(cases)), cases)

    @cached_property
    def duels(self) -> pd.DataFrame:
        """``intervals.duels`` of ``points``, indexed by field, ``model`` and ``rival``.

        Models of different protocols have no row. Under a label, the intervals hold for all fields at once.
        """
        return self._grids.duels(self.points.to_numpy())

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each model's mean and rank: see ``ranks``."""
        return ranks(self.points.groupby(self.entrant).mean(), self.duels)

    def standings(self, scores: pd.Series) -> Standings:
        """The ranks that the videos would give with other ``scores``, from 0 to 1, as under other bounds."""
        points = 100 * self.case_means(scores)
        entrant_of_case, entrants = self._entrants
        means = points.groupby(entrant_of_case).mean().set_axis(entrants)
        order = _order(means, self._grids.duels(points.to_numpy()))
        return Standings(_ranks_in(order, means), order)

    @cached_property
    def tally(self) -> pd.DataFrame:
        """For each field and model, how many videos are ``scored``, ``failed``, ``missing`` and ``excluded``.

        An excluded video has a value of another protocol, or one that the bounds do not score. A due case for which
        the model has no row counts as one missing video.
        """
        videos, status = self.videos, self.videos[f"{self.measurement}_status"]
        kinds = {
            "scored": self.counts,
            "failed": status == "failed",
            "missing": self._takes_part & status.isin(["missing", "not_run"]),
            "excluded": status.isin(MEASURED) & ~pooled(videos, self.measurement, ["suite", "model"]),
        }
        entrants = [videos[column] for column in self.entrant]
        tally = pd.DataFrame(kinds).groupby(entrants).sum()

        listed = videos.case.where(self._takes_part).groupby(entrants).nunique()
        due = self.due.groupby(self.field).size().reindex(listed.index.droplevel("model"), fill_value=0)
        tally["missing"] += (due.to_numpy() - listed).where(listed > 0, 0)
        return tally

    @cached_property
    def due(self) -> pd.DataFrame:
        """The field and ``case`` of all that a model should have: what any model has a row for, or a manifest lists."""
        columns = [*self.field, "case"]
        listed = [self.videos.loc[self._takes_part, columns]]
        if set(columns) <= set(self.expected):
            listed.append(self.expected[columns])
        return pd.concat(listed).drop_duplicates(ignore_index=True)

    @cached_property
    def lacking(self) -> pd.DataFrame:
        """The field, ``model`` and ``case`` of each due case that does not count for a model that takes part."""
        entrants = self.videos.loc[self._takes_part, self.entrant].drop_duplicates()
        owed = entrants.merge(self.due)
        counted = self.points.index.droplevel("protocol")
        return owed[~pd.MultiIndex.from_frame(owed).isin(counted)].reset_index(drop=True)

    @cached_property
    def _takes_part(self) -> pd.Series:
        """Which rows are of a model that has tried this measurement on any video of the suite."""
        tried = self.videos[f"{self.measurement}_status"] != "not_run"
        return tried.groupby([self.videos.suite, self.videos.model]).transform("any")

    @cached_property
    def _grids(self) -> _Grids:
        _, cases = self._cases
        return _Grids(cases)

    @cached_property
    def _entrants(self) -> tuple[np.ndarray, pd.Index]:
        """The number of each counted case's field and model, and those in that order."""
        groups = self.samples.groupby(self.entrant)
        return groups.ngroup().to_numpy(), groups.size().index

    @cached_property
    def _cases(self) -> tuple[np.ndarray, pd.Index]:
        """The number of each counted video's case, and the cases in that order."""
        protocol = f"{self.measurement}_protocol"
        columns = [*self.field, protocol, "model", "case"]
        groups = self.videos.loc[self.counts, columns].groupby(columns, sort=False)
        return groups.ngroup().to_numpy(), groups.size().index.rename({protocol: "protocol"})


_TABLES: WeakKeyDictionary[Run, dict[tuple[str, bool], CaseTable]] = WeakKeyDictionary()


def case_table(run: Run, measurement: str, *, shared: bool = False) -> CaseTable:
    """The table of all of ``run``. It is kept with the run, so a leaderboard, its verdicts and its audit share one."""
    tables = _TABLES.setdefault(run, {})
    if (measurement, shared) not in tables:
        tables[measurement, shared] = CaseTable.of(run.videos, measurement, shared=shared, expected=run.expected)
    return tables[measurement, shared]


class _Grids:
    """Where each of ``cases`` stands in the grid of its field and protocol, of cases (rows) and models (columns)."""

    def __init__(self, cases: pd.Index) -> None:
        self._field = list(cases.names[:-3])
        self._keys = [*self._field, "protocol"]
        places = pd.Series(np.arange(len(cases)), cases)
        self._among = places.groupby(self._field).ngroups if len(self._field) > 1 else 1
        self._places = {
            key: own.droplevel(self._keys).unstack("model", fill_value=_ABSENT)
            for key, own in places.groupby(self._keys)
        }

    def duels(self, points: Floats) -> pd.DataFrame:
        """``CaseTable.duels`` of ``points``, which are in the order of the cases."""
        if not self._places:
            nothing = pd.MultiIndex.from_tuples([], names=[*self._field, "model", "rival"])
            return duels(pd.DataFrame()).set_axis(nothing)
        tables = {}
        for key, places in self._places.items():
            place = places.to_numpy()
            grid = np.where(place == _ABSENT, np.nan, points[place])
            tables[key] = duels(pd.DataFrame(grid, columns=places.columns), among=self._among)
        return pd.concat(tables, names=self._keys).droplevel("protocol")


def ranks(means: pd.Series, duels: pd.DataFrame) -> pd.DataFrame:
    """The ``mean`` and ``rank`` of each model in its field, and the range of ranks from ``low`` to ``high``.

    A model ranks behind each rival that beats it on the cases they share, so failing on hard cases wins nothing. Where
    they share too few, their ``means`` decide. The range rests only on the ``duels`` that are settled.
    """
    return _ranks_in(_order(means, duels), means)


def _order(means: pd.Series, duels: pd.DataFrame) -> pd.DataFrame:
    """A row per field, ``model`` and ``rival``, even for a model against itself.

    ``lead`` is 1 where the model is ahead, −1 where it is behind and 0 where they are level. ``settled`` says whether
    their duel shows that. Two models whose duel does not are *tied*.
    """
    means = means.dropna()
    model, rival, pairs = _pairs_in_fields(means.index)
    paired = duels.reindex(pairs)
    outcome = paired.outcome.to_numpy(float, na_value=0)
    values = means.to_numpy(float)

    shares_enough = paired.cases.to_numpy(float) >= MIN_CASES
    difference = np.where(shares_enough, paired["mean"].to_numpy(float), values[model] - values[rival])
    settled = outcome != 0
    lead = np.where(settled, outcome, np.sign(difference.round(_DECIMALS)))
    return pd.DataFrame({"lead": lead, "settled": settled}, pairs)


def _pairs_in_fields(entrants: pd.MultiIndex) -> tuple[np.ndarray, np.ndarray, pd.MultiIndex]:
    """For every two ``entrants`` of one field: the model's place, the rival's place, and an index of the pairs."""
    *field_codes, model_codes = entrants.codes
    places_by_field = defaultdict(list)
    for place, field in enumerate(zip(*field_codes, strict=True)):
        places_by_field[field].append(place)
    model_parts = [np.empty(0, int)]
    rival_parts = [np.empty(0, int)]
    for places in places_by_field.values():
        model_parts.append(np.repeat(places, len(places)))
        rival_parts.append(np.tile(places, len(places)))
    model = np.concatenate(model_parts)
    rival = np.concatenate(rival_parts)

    pairs = pd.MultiIndex(
        levels=[*entrants.levels, entrants.levels[-1]],
        codes=[*(codes[model] for codes in entrants.codes), model_codes[rival]],
        names=[*entrants.names, "rival"],
        verify_integrity=False,
    )
    return model, rival, pairs


def _ranks_in(order: pd.DataFrame, means: pd.Series) -> pd.DataFrame:
    means = means.dropna()
    place = means.index.get_indexer(order.index.droplevel("rival"))
    lead = order.lead.to_numpy()
    settled = order.settled.to_numpy()

    def rivals(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(place[chosen], minlength=len(means))

    behind = lead < 0
    surely_ahead = (lead > 0) & settled
    columns = {
        "mean": means,
        "rank": 1 + rivals(behind),
        "low": 1 + rivals(behind & settled),
        "high": rivals(~surely_ahead),  # this counts the model itself
    }
    return pd.DataFrame(columns).sort_index()


def moves(before: Standings, after: Standings) -> pd.Series:
    """How many places each model rises, among the models that both have.

    A swap between two models that are tied both ``before`` and ``after`` is no move.
    """
    old, new = leads(before, after)
    gained = (old < 0).astype(int) - (new < 0).to_numpy()
    return gained.groupby(old.index.names[:-1]).sum()


def leads(before: Standings, after: Standings) -> tuple[pd.Series, pd.Series]:
    """The ``lead`` of each pair ``before`` and ``after``. A pair that is tied both times keeps its order."""
    old, new = before.order.align(after.order, join="inner")
    either_is_settled = old.settled.to_numpy() | new.settled.to_numpy()  # as arrays, which need no aligning again
    return old.lead, pd.Series(np.where(either_is_settled, new.lead, old.lead), old.index)
