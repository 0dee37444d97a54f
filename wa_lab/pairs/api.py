"""``wa.gap_pairs``: same-input pairs that show a metric at work, and a reviewer's decisions about them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.display.html import result_html
from wa_lab.errors import WaLabError, require_number, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.pairs import text
from wa_lab.pairs.manifest import FILE_NAME, VERSION, Decision, Manifest, Pair, Refusal, Step, manifest_name
from wa_lab.pairs.migration import read_manifest
from wa_lab.pairs.publishing import save_review
from wa_lab.pairs.review import PairInReview, Review
from wa_lab.pairs.screening import Screening
from wa_lab.pairs.search import Search
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION

_REFUSALS_SHOWN = 20


class _Row(NamedTuple):
    """A row of ``GapPairs.table``."""

    suite: str | None
    case: str
    high: str
    low: str
    high_score: float
    low_score: float
    gap: float
    rank_score: float | None
    review: str
    verified: bool
    motion_screen: str
    status: str
    provisional: bool
    observation: str
    high_sample: str
    low_sample: str

    @classmethod
    def of(cls, candidate: PairInReview) -> _Row:
        pair = candidate.pair
        return cls(
            suite=pair.suite,
            case=pair.sample_id,
            high=pair.high.model,
            low=pair.low.model,
            high_score=pair.high.normalized,
            low_score=pair.low.normalized,
            gap=pair.gap,
            rank_score=pair.rank_score,
            review=candidate.standing,
            verified=pair.input_verification.verified,
            motion_screen=pair.motion_screen,
            status=pair.high.status,
            provisional=pair.high.provisional,
            observation=candidate.observation,
            high_sample=pair.high.sample,
            low_sample=pair.low.sample,
        )


class GapPairs:
    """Candidate pairs and their review. Once there is a folder, every decision is saved to it at once.

    A decision names a case. Where a case has several pairs, it can name one of ``candidates``.

    >>> pairs = wa.gap_pairs(run, shortlist=False, min_motion=0)
    >>> pairs.reject("boat", "Too dark to judge.")
    >>> pairs.decisions.verdict.tolist()
    ['rejected']
    >>> pairs.undo("boat")
    >>> len(pairs.decisions)
    0
    """

    def __init__(self, review: Review, show_names: bool) -> None:
        self.review = review
        self.show_names = show_names

    @property
    def candidates(self) -> list[Pair]:
        """The pairs, in the order of ``table``."""
        return list(self.review.pairs)

    @property
    def table(self) -> pd.DataFrame:
        """A row per candidate, scored 0 to 1. ``review`` is accepted, proposed, candidate, rejected or withheld."""
        rows = [_Row.of(candidate) for candidate in self.review.candidates()]
        return pd.DataFrame(rows, columns=_Row._fields)

    @property
    def decisions(self) -> pd.DataFrame:
        """A row per pair that has a verdict or a note, even if it is no candidate now."""
        rows = []
        for made in self._decisions_in_force():
            models = [video.model for video in made.videos]
            rows.append((made.pair.case, models, made.verdict, made.observation, made.reason, made.date))
        return pd.DataFrame(rows, columns=["case", "models", "verdict", "observation", "reason", "date"])

    @property
    def rejected(self) -> pd.DataFrame:
        """A row per pair that a check or the reviewer turned down, with the reason."""
        return _refusal_table(self.review.refusals())

    @property
    def near_misses(self) -> pd.DataFrame:
        """A row for each of the best cases that did not make the shortlist, with the gates that it failed."""
        return _refusal_table(self.review.near_misses)

    def pair(self, case: str) -> Pair:
        """The candidate of ``case``, as ``wa.plot.pair`` takes it. Of several, the one that this search found."""
        case = pick(case, [pair.sample_id for pair in self.candidates], "candidate")
        of_case = [pair for pair in self.candidates if pair.sample_id == case]
        of_this_search = [pair for pair in of_case if self.review.could_choose(pair)]
        found = of_this_search or of_case
        if len(found) > 1:
            raise WaLabError(f"{case} has several pairs: load the manifest with metric=, or name one of .candidates.")
        return found[0]

    def accept(self, case: str | Pair, observation: str | None = None) -> None:
        """Publish the pair. An ``observation`` replaces its note."""
        steps = [] if observation is None else [Step(what="note", text=observation)]
        steps.append(Step(what="accepted"))
        self._decide(self._named(case), steps)

    def reject(self, case: str | Pair, reason: str = "") -> None:
        """Keep the pair out of the manifest's examples, so that the next one is proposed."""
        self._decide(self._named(case), [Step(what="rejected", text=reason)])

    def observe(self, case: str | Pair, observation: str) -> None:
        """Note what the pair shows, without accepting it."""
        self._decide(self._named(case), [Step(what="note", text=observation)])

    def undo(self, case: str | Pair) -> None:
        """Take back the last verdict or note about the pair. Called again, it goes further back."""
        decision = self.review.decision(case) if isinstance(case, Pair) else self._decision_on(case)
        if decision is None or not decision.in_force:
            raise WaLabError("There is no decision about this pair to undo.")
        last = decision.in_force[-1]
        self._decide(decision, [Step(what="undo", text=last.id)])

    def save(self, out: PathLike) -> Path:
        """Write the manifest and its assets into the folder ``out``, and return the manifest's path.

        The decisions and the other metrics that are there already are kept.
        """
        path = absolute(out)
        folder = path.parent if path.name == FILE_NAME else path
        for withdrawn in save_review(self.review, folder, self.show_names):
            warn(text.shortfall(withdrawn, self.review.search))
        return folder / FILE_NAME

    def _named(self, case: str | Pair) -> Pair:
        return case if isinstance(case, Pair) else self.pair(case)

    def _decisions_in_force(self) -> list[Decision]:
        return [decision for decision in self.review.decisions if decision.in_force]

    def _decision_on(self, case: str) -> Decision | None:
        """The decision on ``case``, which need not be a candidate. Of several, that on the case's candidate."""
        decisions = self._decisions_in_force()
        case = pick(case, [decision.pair.case for decision in decisions], "decided case")
        on_case = [decision for decision in decisions if decision.pair.case == case]
        if len(on_case) > 1:
            return self.review.decision(self.pair(case))
        return on_case[0]

    def _decide(self, about: Pair | Decision, steps: list[Step]) -> None:
        contested = self.review.decide(about, steps)
        if self.review.folder:
            save_review(self.review, self.review.folder, self.show_names)
        if contested:
            _, case = about.subject
            warn(f"Another review has also decided on {case}. Yours is the later; undo brings theirs back.")

    def _summary(self) -> list[str | pd.DataFrame]:
        """The sentences and the table that stand for this object in a notebook or a terminal."""
        parts: list[str | pd.DataFrame] = [text.headline(self.review), *text.caveats(self.review)]
        if self.review.pairs:
            parts.append(text.candidate_cells(self.review.candidates(), self.show_names))
            return parts
        refusals = self.review.refusals()
        if misses := refusals[:_REFUSALS_SHOWN] + self.review.near_misses:
            parts += ["The nearest misses:", text.refusal_cells(misses, self.show_names)]
        if len(refusals) > _REFUSALS_SHOWN:
            parts.append(f"The table .rejected lists all {len(refusals):,} pairs that were turned down.")
        return parts

    def __len__(self) -> int:
        return len(self.review.pairs)

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.to_string(index=False) for part in self._summary())

    def _repr_html_(self) -> str:
        return result_html(*self._summary())


def gap_pairs(
    run: Run,
    metric: str = "smoothness",
    inputs: PathLike | None = None,
    models: Sequence[str] | None = None,
    shortlist: bool = True,
    min_motion: float = MIN_MOTION,
    *,
    screen_aepe: bool = False,
    show_names: bool = True,
    out: PathLike | None = None,
    review: PathLike | list[Path] | None = None,
) -> GapPairs:
    """Find the cases in which two models, given the same input, differ most.

    Args:
        run: The scores. A model's samples of one case are averaged, and the one nearest their mean is shown.
        metric: The metric whose gaps count.
        inputs: A folder of ``<case>.png`` (or .jpg), for cases whose image the manifest does not give.
        models: The models to consider, by default all. Naming two skips the quantile gates.
        shortlist: False skips the benchmark's quantile gates, and ranks by gap.
        min_motion: The pixels a frame that the higher side must move.
        screen_aepe: Whether ``min_motion`` holds for AEPE too.
        show_names: False keeps the models' names out of what is displayed.
        out: The folder to save in. Decisions saved there before are kept.
        review: The folder of another review, or a list of them, whose decisions about this run are taken over. It is
            only read.

    >>> wa.gap_pairs(run, shortlist=False, min_motion=0).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    metric = pick(metric, METRICS, "metric")
    require_number("min_motion", min_motion)
    if metric == "aepe" and not screen_aepe:
        min_motion = 0
    screening = Screening(min_motion, _inputs_folder(inputs))
    named = _named_models(models, run)
    other_reviews = _read_reviews(review, out)  # before the search, so that a wrong path is told at once

    search = Search(run, metric, named or run.models, screening, shortlist=shortlist and len(named) != 2)
    if warning := text.protocol_warning(search):
        warn(warning)

    pairs = GapPairs(Review.of_search(search), show_names)
    for folder, manifest in other_reviews:
        relevant = _relevant_part(manifest, folder, search, show_names)
        pairs.review.take_in(relevant, folder)
    if out:
        pairs.save(out)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open the manifest at ``path``, ours or the benchmark's, or its folder. By default every ``metric`` is read.

    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/saved")
    >>> len(wa.load_gap_pairs(saved))
    3
    """
    file = _manifest_file(path)
    manifest = read_manifest(file)
    if metric:
        metric = pick(metric, METRICS, "metric")
    return GapPairs(Review.of_manifest(manifest, file.parent, metric), manifest.visible_model_names)


def _inputs_folder(inputs: PathLike | None) -> Path | None:
    if not inputs:
        return None
    folder = absolute(inputs)
    if not folder.is_dir():
        raise WaLabError(f"The inputs folder {folder} does not exist.")
    return folder


def _named_models(models: Sequence[str] | None, run: Run) -> list[str]:
    """The models that a user named, in a list or with commas, each once. None gives an empty list."""
    if isinstance(models, str):
        models = models.split(",")
    known = run.models
    named = {pick(model, known, "model") for model in models or []}
    if len(named) == 1:
        raise WaLabError("A pair needs two models; name at least two, or none for all.")
    return sorted(named)


def _manifest_file(path: PathLike) -> Path:
    path = absolute(path)
    return path / FILE_NAME if path.is_dir() else path


def _read_reviews(review: PathLike | list[Path] | None, out: PathLike | None) -> list[tuple[Path, Manifest]]:
    """The folder and manifest of each review to take over. The one in ``out`` is left for saving to merge."""
    paths = review if isinstance(review, list) else [review]
    files = dict.fromkeys(_manifest_file(path) for path in paths if path)
    own = absolute(out) if out else None
    return [(file.parent, read_manifest(file)) for file in files if own not in (file, file.parent)]


def _relevant_part(manifest: Manifest, folder: Path, search: Search, show_names: bool) -> Manifest:
    """The part of another review that is about this search's metric and videos. It warns of the rest."""
    relevant = []
    of_other_metrics = []
    of_other_videos = []
    for decision in manifest.decisions:
        same_metric = decision.pair.metric == manifest_name(search.metric)
        if same_metric and search.rebuild(decision):
            relevant.append(decision)
        elif same_metric and decision.in_force:
            of_other_videos.append(decision)
        elif decision.in_force:
            of_other_metrics.append(decision)

    holds = f"The review in {folder} holds"
    if of_other_metrics:
        warn(f"{holds} {text.some_decisions(of_other_metrics)} about another metric; set metric to see them.")
    if of_other_videos:
        warn(f"{holds} {text.some_decisions(of_other_videos)} about videos that have changed or are not among these.")
    if relevant and show_names and not manifest.visible_model_names:
        warn(f"The review in {folder} hides the models' names; set show_names to false to hide them here too.")
    return Manifest(version=VERSION, examples=manifest.examples, decisions=relevant)


def _refusal_table(refusals: list[Refusal]) -> pd.DataFrame:
    rows = [(each.suite, each.case, each.high, each.low, each.gap, text.reason(each)) for each in refusals]
    return pd.DataFrame(rows, columns=["suite", "case", "high", "low", "gap", "reason"])
