"""Candidate pairs and the decisions about them, kept in step with a folder that others may save into too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from wa_lab.errors import WaLabError, warn
from wa_lab.files import write_text
from wa_lab.pairs.assets import Assets
from wa_lab.pairs.manifest import (
    FILE_NAME,
    VERSION,
    Decision,
    Manifest,
    Pair,
    Refusal,
    Step,
    read_manifest,
    same_videos,
)
from wa_lab.pairs.search import Search

PROPOSED = 3
PUBLISHED = ("accepted", "proposed")
_BY_REVIEWER = "rejected in review: "


class Review:
    """The candidates of some ``metrics``, from a search or from a manifest. It holds every metric's decisions."""

    def __init__(
        self, metrics: set[str], candidates: list[Pair], refused: list[Refusal], search: Search | None = None
    ) -> None:
        self.metrics, self.candidates, self.search = metrics, candidates, search
        self.models = search.run.models if search else sorted({v.model for pair in candidates for v in pair.videos})
        self.folder: Path | None = None
        self.assets = Assets()
        self.were_published: list[Decision] = []  # the decisions about the examples that the last save replaced
        self._refused = refused
        self._decisions: list[Decision] = []
        self._audited: set[str] = set()

    @property
    def decisions(self) -> list[Decision]:
        return [decision for decision in self._decisions if decision.subject[0] in self.metrics]

    def decision(self, about: Pair | Decision) -> Decision | None:
        """The decision about the same videos: under the same names if there is one, else under earlier names."""
        own = [decision for decision in self._decisions if decision.subject == about.subject]
        matches = (old for models in ([], self.models) for old in own if same_videos(old.videos, about.videos, models))
        return next(matches, None)

    def standings(self) -> list[str]:
        """Each candidate's standing. The best undecided ones fill up the accepted to three."""
        standings: list[str] = []
        for pair in self.candidates:
            decision = self.decision(pair) or Decision(pair=pair.identity)
            held_back = decision.verdict == "accepted" and (decision.lapsed or pair.input_verification.failed)
            standings.append("withheld" if held_back else decision.verdict or "candidate")
        groups = [(pair.suite, pair.metric) for pair in self.candidates]
        taken = Counter(group for group, standing in zip(groups, standings, strict=True) if standing == "accepted")
        for i, pair in enumerate(self.candidates):
            if standings[i] == "candidate" and not pair.input_verification.failed and taken[groups[i]] < PROPOSED:
                taken[groups[i]] += 1
                standings[i] = "proposed"
        return standings

    def refusals(self) -> list[Refusal]:
        """The reviewer's, and then the checks'."""
        rejections, unseen = [], set()
        for decision in (decision for decision in self.decisions if decision.verdict == "rejected"):
            if pair := decision.example:
                about: dict[str, Any] = {
                    "metric": pair.metric,
                    "suite": pair.suite,
                    "case": pair.sample_id,
                    "gap": pair.gap,
                }
                reason = _BY_REVIEWER + (decision.reason or "no reason given")
                rejections.append(Refusal(**about, high=pair.high.model, low=pair.low.model, reason=reason))
            else:  # release 1.0 kept the gap only in its list of refusals
                unseen.add(decision.subject)
        kept = (
            old for old in self._refused if (old.metric, old.case) in unseen or not old.reason.startswith(_BY_REVIEWER)
        )
        return [*rejections, *kept]

    def is_searched(self, pair: Pair) -> bool:
        return self.search is not None and {pair.high.model, pair.low.model} <= set(self.search.models)

    def audit(self, pair: Pair) -> None:
        if self.search and pair.key not in self._audited:
            self.search.audit(pair)
            self._audited.add(pair.key)

    def decide(self, about: Pair | Decision, steps: list[Step], show_names: bool) -> None:
        """Add those ``steps`` that change the decision as the folder now has it, and save."""
        seen = {step.id for decision in self._decisions for step in decision.steps}
        try:
            if self.folder and (self.folder / FILE_NAME).exists():
                self.take_in(read_manifest(self.folder / FILE_NAME), self.folder)
        finally:  # should the folder be unreadable, the decision can still be saved elsewhere
            if not (decision := self.decision(about)):
                self._decisions.append(
                    decision := Decision(pair=about.identity if isinstance(about, Pair) else about.pair)
                )
            contested = any(step.id not in seen for step in decision.steps)
            state = {("note", decision.observation), (decision.verdict, decision.reason)}
            decision.add(*(step for step in steps if (step.what, step.text) not in state))
            self._refresh_examples()
        if self.folder:
            self.save(self.folder, show_names)
        if contested:
            warn(f"Another review has also decided on {about.subject[1]}. Yours is the later; undo brings theirs back.")

    def take_in(self, manifest: Manifest, folder: Path) -> None:
        """Merge the decisions and evidence of ``manifest`` with ours. Its accepted pairs join the candidates."""
        first = folder not in self.assets.folders
        self.assets.folders += [folder] * first
        records = [*(old.example for old in manifest.decisions if old.example), *manifest.examples]
        ours, self._decisions = self._decisions, list(manifest.decisions)
        for mine in ours:
            if saved := self.decision(mine):
                saved.add(*mine.steps)
            else:
                self._decisions.append(mine)
        joined = [pair for decision in self.decisions if (pair := self._find(decision, first))]
        for pair in (*joined, *self.candidates):
            earlier = (old for old in records if old.subject == pair.subject)
            if old := next((old for old in earlier if same_videos(old.videos, pair.videos, self.models)), None):
                pair.inherit(old, self.models, recheck=first or pair in joined)
        # A reviewed pair takes its case's place, unless it fails the input check or its models were not searched.
        taken = {
            pair.subject for pair in joined if first and self.is_searched(pair) and not pair.input_verification.failed
        }
        others = [pair for pair in self.candidates if pair.subject not in taken or self.decision(pair)]
        self.candidates = sorted(joined + others, key=lambda pair: not pair.input_verification.verified)
        self._refresh_examples()

    def save(self, folder: Path, show_names: bool) -> Path:
        with _locked(folder):
            file = folder / FILE_NAME
            earlier = read_manifest(file) if file.exists() else Manifest(version=VERSION, examples=[])
            self.take_in(earlier, folder)
            self.were_published = [old for old in map(self.decision, earlier.examples) if old and old in self.decisions]
            examples = []
            for pair, standing in zip(self.candidates, self.standings(), strict=True):
                if standing in PUBLISHED or self.decision(pair):
                    self.audit(pair)
                    self.assets.save(pair, folder)
                examples += [self._published(pair, standing)] if standing in PUBLISHED else []
            examples += [pair for pair in earlier.examples if pair.metric not in self.metrics]
            dates = [decision.date for decision in self._decisions if decision.verdict == "accepted"]
            reports = sorted(
                {side.report_dir for pair in examples for side in (pair.high, pair.low) if side.report_dir}
            )
            reviewed = any(pair.review_status == "accepted" for pair in examples)
            fields = {
                "version": VERSION,
                "reviewed_at": max(dates, default="") or None if reviewed else None,
                "sources": [{"path": report, "description": "raw values"} for report in reports],
                "visible_model_names": show_names,
                "examples": examples,
                "decisions": self._decisions,
                "rejected": self.refusals() + [old for old in earlier.rejected if old.metric not in self.metrics],
            }
            write_text(file, earlier.model_copy(update=fields).model_dump_json(indent=2) + "\n")
        self.folder = folder
        return file

    def _find(self, decision: Decision, first: bool) -> Pair | None:
        """The pair of ``decision``, if it is no candidate and should be.

        It should if it was accepted, or if a candidate shows other samples of the same two models.
        """
        rivals = [pair for pair in self.candidates if pair.subject == decision.subject]
        present = any(self.decision(pair) is decision for pair in rivals)
        pair, sampled = None, first and any(max(pair.high.samples, pair.low.samples) > 1 for pair in rivals)
        if self.search and not present and (decision.verdict == "accepted" or sampled):
            pair = self.search.rebuild(decision)
        if self.search and first:
            decision.lapsed = not (present or pair) and (decision.lapsed or self.search.replaced(decision))
        if present or decision.lapsed:
            return None
        if decision.verdict == "accepted":
            return pair or decision.example
        return pair if pair and _models(pair) in map(_models, rivals) else None

    def _refresh_examples(self) -> None:
        """Bring the decisions' names and evidence up to date."""
        for pair in self.candidates:
            if decision := self.decision(pair):
                decision.pair, decision.example = pair.identity, pair

    def _published(self, pair: Pair, standing: str) -> Pair:
        source, decision = pair.selection_source, self.decision(pair)
        if standing == "proposed":
            source = "proposed"
        elif source == "proposed":
            direct = "review_shortlist" if pair.rank_score is not None else "reviewed_formal_report_pair"
            source = "reviewed_alternate_model_pair" if pair.alternate else direct
        note = (decision or pair).observation
        return pair.model_copy(update={"review_status": standing, "observation": note, "selection_source": source})


def _models(pair: Pair) -> set[str]:
    return {pair.high.model, pair.low.model}


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One review at a time reads, merges and writes."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".review.lock"):
            yield
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise WaLabError(f"The review cannot be saved in the folder {folder}: {cause}.") from None
