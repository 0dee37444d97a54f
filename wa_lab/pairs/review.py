"""A review: the candidates that one run gave, and the decisions about them.

A folder may hold decisions about other runs too. A review carries those along, so that saving loses none, but never
shows them.
"""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from wa_lab.pairs.assets import Assets
from wa_lab.pairs.contenders import Contenders
from wa_lab.pairs.inheritance import inherit
from wa_lab.pairs.manifest import (
    FILE_NAME,
    Decision,
    Manifest,
    Pair,
    PairObjection,
    Refusal,
    SavedSearch,
    StartCheck,
    Step,
    manifest_name,
)
from wa_lab.pairs.migration import read_manifest
from wa_lab.pairs.recognition import Fingerprint, same_videos
from wa_lab.pairs.search import Search

#: Undecided pairs are proposed until a suite has this many pairs to publish in a metric.
PROPOSED = 3

#: A pair is "withheld" if it was accepted, but now fails the input check or has had a video replaced.
Standing = Literal["accepted", "proposed", "candidate", "rejected", "withheld"]


class PairInReview(NamedTuple):
    """A pair, and where it stands in the review."""

    pair: Pair
    standing: Standing
    decision: Decision | None

    @property
    def is_published(self) -> bool:
        return self.standing in ("accepted", "proposed")

    @property
    def observation(self) -> str:
        return self.decision.observation if self.decision else self.pair.observation

    @property
    def reason(self) -> str:
        """Why the reviewer rejected the pair, if they did and said why."""
        return self.decision.reason if self.decision else ""


class Review:
    """The pairs of some metrics, either from a search that was just made or as a manifest stores them.

    Args:
        metrics: As a manifest names them.
        pairs: The candidates.
        refused: The pairs that the checks turned down.
        searches: What is stored of each metric's search. Earlier releases stored nothing.
    """

    def __init__(
        self, metrics: set[str], pairs: list[Pair], refused: list[Refusal], searches: dict[str, SavedSearch]
    ) -> None:
        self.metrics = metrics
        self.pairs = pairs
        self.searches = searches
        self._refused = refused
        #: The search itself, with its run. A review that was read from a manifest has none.
        self.search: Search | None = None
        #: The run's models, by which a renamed one is recognized.
        self.models = list(dict.fromkeys(model for saved in searches.values() for model in saved.models))
        #: Where each decision is saved.
        self.folder: Path | None = None
        self.assets = Assets()
        #: The decisions about every metric and run.
        self.all_decisions: list[Decision] = []
        #: The keys of the pairs that have been given the audit's findings.
        self.audited: set[str] = set()
        self._saved_checks: dict[tuple[str, Fingerprint], StartCheck] = {}

    @classmethod
    def of_search(cls, search: Search) -> Review:
        metric = manifest_name(search.metric)
        saved = SavedSearch(options=search.options, models=search.run.loaded_models, near_misses=search.near_misses)
        review = cls({metric}, search.found, search.refused, {metric: saved})
        review.search = search
        return review

    @classmethod
    def of_manifest(cls, manifest: Manifest, folder: Path, metric: str | None) -> Review:
        """The review that is saved in ``folder``, of one of our metrics or by default of all that it holds."""
        metrics = {manifest_name(metric)} if metric else manifest.metrics
        pairs = [pair for pair in manifest.pairs if pair.metric in metrics]
        refused = [refusal for refusal in manifest.rejected if refusal.metric in metrics]
        searches = {name: saved for name, saved in manifest.searches.items() if name in metrics}
        review = cls(metrics, pairs, refused, searches)
        review.models = review.models or sorted({model for pair in pairs for model in pair.models})
        review.all_decisions = manifest.decisions
        review.folder = folder
        review._gather(manifest, folder)
        return review

    # Where things stand

    @property
    def decisions(self) -> list[Decision]:
        """The decisions about this review's metrics and run."""
        return [decision for decision in self._of_our_metrics() if not decision.elsewhere]

    @property
    def decisions_elsewhere(self) -> list[Decision]:
        """The verdicts and notes that are only carried along, since the run lacks their videos."""
        return [decision for decision in self._of_our_metrics() if decision.elsewhere and decision.in_force]

    def _of_our_metrics(self) -> list[Decision]:
        return [decision for decision in self.all_decisions if decision.pair.metric in self.metrics]

    @property
    def near_misses(self) -> list[Refusal]:
        """The best cases that failed the search's gates."""
        return [miss for saved in self.searches.values() for miss in saved.near_misses]

    @property
    def checks(self) -> list[StartCheck]:
        """The input check of each video that was ever checked. Those that our search made replace the saved ones."""
        made = self.search.screening.made if self.search else []
        return list((self._saved_checks | _by_video(made)).values())

    def decision(self, about: Pair | Decision) -> Decision | None:
        """The decision about the same videos: under the same names if there is one, else under earlier names."""
        of_case = [decision for decision in self.all_decisions if decision.subject == about.subject]
        for models in ([], self.models):  # without today's models, none is taken for renamed
            for decision in of_case:
                if same_videos(decision.videos, about.videos, models):
                    return decision
        return None

    def candidates(self) -> list[PairInReview]:
        """Each pair with its standing. In each suite, the best undecided ones fill up the accepted to three."""
        decided = [_as_decided(pair, self.decision(pair)) for pair in self.pairs]
        published = Counter(_section(candidate.pair) for candidate in decided if candidate.is_published)
        candidates = []
        for candidate in decided:
            section = _section(candidate.pair)
            eligible = candidate.standing == "candidate" and not candidate.pair.input_verification.failed
            if eligible and published[section] < PROPOSED:
                published[section] += 1
                candidate = candidate._replace(standing="proposed")
            candidates.append(candidate)
        return candidates

    def featured(self) -> PairInReview | None:
        """The widest accepted pair, or else the widest proposed one. Verified pairs come first."""

        def merit(candidate: PairInReview) -> tuple[bool, bool, float]:
            return candidate.standing == "accepted", candidate.pair.input_verification.verified, candidate.pair.gap

        published = [candidate for candidate in self.candidates() if candidate.is_published]
        return max(published, key=merit, default=None)

    def refusals(self) -> list[Refusal]:
        """The pairs that were turned down: first by the reviewer, and then by the checks."""
        rejections = [decision for decision in self.decisions if decision.verdict == "rejected" and not decision.lapsed]
        refusals = [_rejection(decision.example, decision.reason) for decision in rejections if decision.example]
        # Release 1.0 kept no pair with a rejection, so its entry among the refusals is the only record of the gap.
        without_pair = {decision.subject for decision in rejections if decision.example is None}
        for refusal in self._refused:
            if "reviewer" not in refusal.kinds or (refusal.metric, refusal.case) in without_pair:
                refusals.append(refusal)
        return refusals

    def could_choose(self, pair: Pair) -> bool:
        """Whether the search could have chosen ``pair``: it had both models, and the input check does not fail."""
        if self.search is None or pair.input_verification.failed:
            return False
        return pair.models <= set(self.search.models)

    # Deciding

    def decide(self, about: Pair | Decision, steps: list[Step]) -> bool:
        """Add those ``steps`` that change the decision as the folder now has it. Nothing is saved.

        Returns whether another review has decided on the same pair since this one last read the folder.
        """
        seen = {step.id for decision in self.all_decisions for step in decision.steps}
        try:
            if self.folder and (self.folder / FILE_NAME).exists():
                self.take_in(read_manifest(self.folder / FILE_NAME), self.folder)
        finally:  # should the folder be unreadable, the decision can still be saved elsewhere
            decision = self.decision(about) or self._begin_decision(about)
            contested = any(step.id not in seen for step in decision.steps)
            changes = [step for step in steps if decision.is_changed_by(step)]
            decision.add(*changes)
            self._update_examples()
        return contested

    def _begin_decision(self, about: Pair | Decision) -> Decision:
        decision = Decision(pair=about.identity if isinstance(about, Pair) else about.pair)
        self.all_decisions.append(decision)
        return decision

    def _update_examples(self) -> None:
        """Bring the decisions' names and evidence up to date."""
        for pair in self.pairs:
            if decision := self.decision(pair):
                decision.pair = pair.identity
                decision.example = pair
                decision.elsewhere = False

    # Merging

    def take_in(self, manifest: Manifest, folder: Path) -> None:
        """Merge the decisions and evidence of ``manifest``, which lies in ``folder``, with ours."""
        self._merge_decisions(manifest.decisions)
        if self.search:
            for decision in self._of_our_metrics():
                self._locate(decision, self.search.contenders)
        self._gather(manifest, folder)

    def _merge_decisions(self, saved: list[Decision]) -> None:
        """Start from the ``saved`` decisions, and add our steps after theirs.

        Another run may have saved them, so their ``elsewhere`` is not ours. A decision that we know keeps our mark,
        and a new one can be about our run only if it names our models.
        """
        ours = self.all_decisions
        self.all_decisions = list(saved)
        for decision in self._of_our_metrics():
            if any(video.model not in self.models for video in decision.videos):
                decision.elsewhere = True
        for decision in ours:
            theirs = self.decision(decision)
            if theirs is None:
                self.all_decisions.append(decision)
                continue
            theirs.add(*decision.steps)
            if decision.pair.metric in self.metrics:
                theirs.elsewhere = decision.elsewhere

    def _locate(self, decision: Decision, contenders: Contenders) -> None:
        """Settle whether the run has the videos of ``decision``, others in their place, or neither."""
        case = decision.pair.case
        is_here = self._has_pair_of(decision) or contenders.find(case, decision.videos) is not None
        decision.lapsed = not is_here and contenders.has_replaced(case, decision.videos)
        decision.elsewhere = not is_here and not decision.lapsed

    def _has_pair_of(self, decision: Decision) -> bool:
        return any(pair.subject == decision.subject and self.decision(pair) is decision for pair in self.pairs)

    def _gather(self, manifest: Manifest, folder: Path) -> None:
        """Let the decided pairs that we lack join ours, and give all of them the evidence in ``manifest``.

        At the first reading of a folder, our search is newer than what is saved there. At any later one it is older.
        """
        first_reading = folder not in self.assets.folders
        if first_reading:
            self.assets.folders.append(folder)

        joining = []
        for decision in self.decisions:
            if pair := self._pair_to_join(decision, first_reading):
                joining.append(pair)

        evidence = manifest.evidence
        for pair in joining:
            self._inherit(pair, evidence, freshly_checked=True)
        for pair in self.pairs:
            self._inherit(pair, evidence, freshly_checked=first_reading)
        self._saved_checks |= _by_video(manifest.input_checks)

        if first_reading:
            self._make_way_for(joining)
        self.pairs = sorted(joining + self.pairs, key=lambda pair: not pair.input_verification.verified)
        self._update_examples()

    def _pair_to_join(self, decision: Decision, first_reading: bool) -> Pair | None:
        """The pair of ``decision``, if it is not among ours and should be.

        It should be if it was accepted, or if a new search shows other samples of the same two models.
        """
        if decision.lapsed or self._has_pair_of(decision):
            return None
        if decision.verdict == "accepted":
            return self.search.rebuild(decision) if self.search else decision.example
        if not (self.search and first_reading):
            return None
        of_case = [pair for pair in self.pairs if pair.subject == decision.subject]
        with_samples = [pair.models for pair in of_case if pair.high.samples > 1 or pair.low.samples > 1]
        rebuilt = self.search.rebuild(decision) if with_samples else None
        return rebuilt if rebuilt and rebuilt.models in with_samples else None

    def _inherit(self, pair: Pair, saved_pairs: list[Pair], *, freshly_checked: bool) -> None:
        for saved in saved_pairs:
            if saved.subject == pair.subject and same_videos(saved.videos, pair.videos, self.models):
                inherit(pair, saved, self.models, freshly_checked=freshly_checked)
                return

    def _make_way_for(self, joining: list[Pair]) -> None:
        """Drop each undecided pair whose case has a reviewed one that this search could have chosen."""
        taken = {pair.subject for pair in joining if self.could_choose(pair)}
        self.pairs = [pair for pair in self.pairs if pair.subject not in taken or self.decision(pair)]


def _as_decided(pair: Pair, decision: Decision | None) -> PairInReview:
    """A pair with the standing that its decision alone gives it."""
    if decision is None or decision.verdict is None:
        return PairInReview(pair, "candidate", decision)
    if decision.verdict == "accepted" and (decision.lapsed or pair.input_verification.failed):
        return PairInReview(pair, "withheld", decision)
    return PairInReview(pair, decision.verdict, decision)


def _by_video(checks: list[StartCheck]) -> dict[tuple[str, Fingerprint], StartCheck]:
    return {(check.case, check.fingerprint): check for check in checks}


def _section(pair: Pair) -> tuple[str | None, str]:
    return pair.suite, pair.metric


def _rejection(pair: Pair, reason: str) -> Refusal:
    return Refusal(
        metric=pair.metric,
        suite=pair.suite,
        case=pair.sample_id,
        high=pair.high.model,
        low=pair.low.model,
        gap=pair.gap,
        objections=[PairObjection(kind="reviewer", detail=reason)],
    )
