"""``wa.gap_pairs``: same-input pairs that show a metric at work, and a reviewer's decisions about them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.display.html import result_html
from wa_lab.errors import WaLabError, require_number, warn
from wa_lab.files import PathLike, absolute, real_path
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.pairs import text
from wa_lab.pairs.contenders import Contenders
from wa_lab.pairs.manifest import FILE_NAME, Decision, Manifest, Pair, Refusal, SearchOptions, Step, manifest_name
from wa_lab.pairs.migration import read_manifest
from wa_lab.pairs.publishing import publish_review, replaces, save_review, saved_in, tell_author
from wa_lab.pairs.review import PairInReview, Review
from wa_lab.pairs.search import Search, no_gaps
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

    def __init__(self, review: Review, show_names: bool, unlisted: Collection[str] = ()) -> None:
        self.review = review
        self.show_names = show_names
        # The keys of the pairs that this object leaves out until they are published.
        self._unlisted = unlisted

    @property
    def candidates(self) -> list[Pair]:
        """The pairs, in the order of ``table``."""
        return [candidate.pair for candidate in self._listed()]

    @property
    def table(self) -> pd.DataFrame:
        """A row per candidate, scored 0 to 1. ``review`` is accepted, proposed, candidate, rejected or withheld."""
        rows = [_Row.of(candidate) for candidate in self._listed()]
        return pd.DataFrame(rows, columns=_Row._fields)

    @property
    def gaps(self) -> pd.DataFrame:
        """A row per case that two models share, with what the benchmark's shortlist rule reads.

        ``high`` and ``low`` are its best and worst model's score, from 0 to 1, and ``q10`` to ``q90`` the quantiles
        of all scores in its suite. A review that was loaded has no run, and so no rows.
        """
        return self.review.search.gaps() if self.review.search else no_gaps()

    @property
    def decisions(self) -> pd.DataFrame:
        """A row per pair that of this run that has a verdict or a note, even if it is no candidate now."""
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
            raise WaLabError(f"{case} has several pairs. In place of the case, pass one of pairs.candidates.")
        return found[0]

    def accept(self, case: str | Pair, observation: str | None = None) -> None:
        """Publish the pair. An ``observation`` replaces its note."""
        steps = [] if observation is None else [Step(what="note", text=observation)]
        steps.append(Step(what="accepted"))
        self._decide(self._named(case), steps)

    def reject(self, case: str | Pair, reason: str = "") -> None:
        """Keep the pair out of the manifest's examples, so that the next is proposed. It keeps an earlier reason."""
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
        folder = review_folder(out)
        for withdrawn in save_review(self.review, folder, self.show_names):
            tell_author(withdrawn)
        return folder / FILE_NAME

    def _listed(self) -> list[PairInReview]:
        candidates = self.review.candidates()
        return [each for each in candidates if each.is_published or each.pair.key not in self._unlisted]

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
            warn(f"Another review has also decided on {case}. Your decision replaces theirs, which undo restores.")

    def _summary(self) -> list[str | pd.DataFrame]:
        """The sentences and the table that stand for this object in a notebook or a terminal."""
        parts: list[str | pd.DataFrame] = [text.headline(self.review), *text.caveats(self.review)]
        if self.candidates:
            parts.append(text.candidate_cells(self._listed(), self.show_names))
            return parts
        refusals = self.review.refusals()
        if misses := refusals[:_REFUSALS_SHOWN] + self.review.near_misses:
            parts += ["The nearest misses:", text.refusal_cells(misses, self.show_names)]
        if len(refusals) > _REFUSALS_SHOWN:
            parts.append(f"The table .rejected lists all {len(refusals):,} pairs that were turned down.")
        return parts

    def __len__(self) -> int:
        return len(self._listed())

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
        out: The folder to save in. Decisions saved there before are kept; those about other runs are not shown.
        review: The folder of another review, or a list of them, which is only read. If it is about this run, its
            decisions and input checks are taken over, and so is each option above that is left at its default.

    >>> wa.gap_pairs(run, shortlist=False, min_motion=0).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    metric = pick(metric, METRICS, "metric")
    require_number("min_motion", min_motion)
    options = SearchOptions(
        inputs=_inputs_folder(inputs),
        models=_named_models(models, run),
        shortlist=bool(shortlist),
        min_motion=min_motion,
        screen_aepe=bool(screen_aepe),
    )
    contenders = Contenders(run, metric)
    folder = review_folder(out) if out else None
    named = _named_reviews(review)
    own = [file for file in named if folder and real_path(file) == real_path(folder / FILE_NAME)]
    others = _reviews_about(contenders, [file for file in named if file not in own])  # saving merges the own one
    for manifest in others.values():
        options = _completed(options, manifest, contenders)
        show_names = show_names and manifest.visible_model_names

    is_page = folder is not None and not own and replaces(folder, has_review=bool(others))
    checks = [check for manifest in others.values() for check in manifest.input_checks]
    if folder and not is_page:
        checks += saved_in(folder).input_checks
    search = Search(contenders, options, checks)
    if warning := text.protocol_warning(search):
        warn(warning)

    pairs = GapPairs(Review.of_search(search), show_names)
    for other, manifest in others.items():
        pairs.review.take_in(manifest, other)
    if folder and is_page:
        publish_review(pairs.review, folder, show_names)
    elif folder:
        pairs.save(folder)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open the manifest at ``path``, ours or the benchmark's, or its folder. By default every ``metric`` is read.

    It needs neither the run nor the videos. Its ``table`` lists the pairs to publish, as they were last saved.

    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/saved")
    >>> len(wa.load_gap_pairs(saved))
    3
    """
    file = _manifest_file(path)
    manifest = read_manifest(file)
    if metric:
        metric = pick(metric, METRICS, "metric")
    review = Review.of_manifest(manifest, file.parent, metric)
    unpublished = {pair.key for pair, standing, _ in review.candidates() if standing in ("candidate", "rejected")}
    return GapPairs(review, manifest.visible_model_names, unlisted=unpublished)


def review_folder(out: PathLike) -> Path:
    """The folder to save in, which a user may also name by its manifest."""
    path = absolute(out)
    return path.parent if path.name == FILE_NAME else path


def _inputs_folder(inputs: PathLike | None) -> str | None:
    if not inputs:
        return None
    folder = absolute(inputs)
    if not folder.is_dir():
        raise WaLabError(f"The inputs folder {folder} does not exist. Name a folder of <case>.png files.")
    return str(folder)


def _named_models(models: Sequence[str] | None, run: Run) -> list[str]:
    """The models that a user named, in a list or with commas, each once. None gives an empty list."""
    if isinstance(models, str):
        models = models.split(",")
    known = run.models
    named = {pick(model, known, "model") for model in models or []}
    if len(named) == 1:
        raise WaLabError("A pair needs two models, but models names one. Name more, or leave it out to search all.")
    return sorted(named)


def _manifest_file(path: PathLike) -> Path:
    path = absolute(path)
    return path / FILE_NAME if path.is_dir() else path


def _named_reviews(review: PathLike | list[Path] | None) -> list[Path]:
    """The manifest of each review, once."""
    paths = review if isinstance(review, list) else [review]
    return list(dict.fromkeys(_manifest_file(path) for path in paths if path))


def _reviews_about(contenders: Contenders, files: list[Path]) -> dict[Path, Manifest]:
    """By their folders, those of the manifests in ``files`` that are about this run."""
    reviews = {}
    for file in files:
        if manifest := _part_about(contenders, read_manifest(file), file.parent):
            reviews[file.parent] = manifest
    return reviews


def _part_about(contenders: Contenders, manifest: Manifest, folder: Path) -> Manifest | None:
    """The part of a review that is about this metric and these videos, if any. The author is told of the rest."""
    metric = manifest_name(contenders.metric)
    relevant = []
    of_other_metrics = []
    of_other_videos = []
    for decision in manifest.decisions:
        same_metric = decision.pair.metric == metric
        if same_metric and contenders.find(decision.pair.case, decision.videos):
            relevant.append(decision)
        elif same_metric and decision.in_force:
            of_other_videos.append(decision)
        elif decision.in_force:
            of_other_metrics.append(decision)

    holds = f"The review in {folder} holds"
    if of_other_metrics:
        tell_author(f"{holds} {text.some_decisions(of_other_metrics)} about another metric. Set metric to see them.")
    if of_other_videos:
        tell_author(f"{holds} {text.some_decisions(of_other_videos)} about videos that this run lacks.")

    pairs = [pair for pair in manifest.pairs if pair.metric == metric]
    is_about_run = any(contenders.find(pair.sample_id, pair.videos) for pair in pairs)
    if not pairs and metric in manifest.searches:  # its checks refused every pair
        is_about_run = manifest.searches[metric].models == contenders.run.loaded_models
    if not is_about_run and not relevant:
        return None
    searches = manifest.searches if is_about_run else {}
    return manifest.model_copy(update={"decisions": relevant, "searches": searches})


def _completed(options: SearchOptions, manifest: Manifest, contenders: Contenders) -> SearchOptions:
    """``options``, with a review's in the place of those that are at their defaults."""
    saved = manifest.searches.get(manifest_name(contenders.metric))
    if saved is None:
        return options
    earlier = saved.options.model_dump()
    if not set(saved.options.models) <= set(contenders.models):  # one has been renamed or left out
        del earlier["models"]
    return SearchOptions(**earlier | options.model_dump(exclude_defaults=True))


def _refusal_table(refusals: list[Refusal]) -> pd.DataFrame:
    rows = [(each.suite, each.case, each.high, each.low, each.gap, text.reason(each)) for each in refusals]
    return pd.DataFrame(rows, columns=["suite", "case", "high", "low", "gap", "reason"])
