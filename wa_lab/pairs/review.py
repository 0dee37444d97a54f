"""``wa.gap_pairs``: candidate pairs and the log of decisions about them, in a folder that several people may share."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from msgspec.structs import asdict, replace

from wa_lab.errors import WaLabError, require_number, warn
from wa_lab.files import PathLike, absolute, naming_errors, read_json, write_text
from wa_lab.host import is_reporting
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.ownership import Purpose
from wa_lab.pairs.copies import Copies, read_copies, write_copies
from wa_lab.pairs.manifest import (
    FILE_NAME,
    THEIRS,
    VERSION,
    Decision,
    Found,
    Manifest,
    Pair,
    Refusal,
    Step,
    read_manifest,
)
from wa_lab.pairs.search import Search
from wa_lab.pairs.shortlist import QUANTILES
from wa_lab.pairs.standing import PUBLISHED, as_json, candidates, refusals, summary
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION
from wa_lab.words import as_html, marks

#: The manifest beside a page, for as long as nobody has added a decision to it.
PAGES_COPY = Purpose("the copy of a review")
_GAP_COLUMNS = ["suite", "case", "high", "low", "gap", *QUANTILES, "status", "provisional", "rank_score", "passes"]
#: The columns of ``GapPairs.table``, each with the attribute of a pair that it holds.
_COLUMNS = {
    "suite": "suite",
    "case": "sample_id",
    "high": "high.model",
    "low": "low.model",
    "high_score": "high.normalized",
    "low_score": "low.normalized",
    "gap": "gap",
    "rank_score": "rank_score",
    "review": "review_status",
    "verified": "input",
    "motion_screen": "motion_screen",
    "status": "high.status",
    "provisional": "high.provisional",
    "observation": "observation",
    "high_sample": "high.sample",
    "low_sample": "low.sample",
}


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

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.copies: Copies = {}
        self.show_names = manifest.visible_model_names
        #: Where each decision is saved.
        self.folder: Path | None = None
        #: Whether ``candidates`` and ``table`` leave out the pairs that are not to be published.
        self.published_only = False
        #: A review that was loaded has none.
        self.search: Search | None = None

    @property
    def gaps(self) -> pd.DataFrame:
        """A row per case that two models share, with its widest gap, its suite's quantiles and its rating."""
        if not self.search:
            return pd.DataFrame(columns=_GAP_COLUMNS, dtype=float)
        return self.search.gaps.assign(suite=self.search.gaps.section)[_GAP_COLUMNS].sort_index()

    @property
    def candidates(self) -> list[Pair]:
        """The pairs, in the order of ``table``."""
        unlisted = ("candidate", "rejected") if self.published_only else ()
        return [pair for pair in candidates(self.manifest) if pair.review_status not in unlisted]

    @property
    def table(self) -> pd.DataFrame:
        """A row per candidate, scored 0 to 1. ``review`` is accepted, proposed, candidate, rejected or withheld."""
        table = pd.DataFrame(map(attrgetter(*_COLUMNS.values()), self.candidates), columns=list(_COLUMNS))
        return table.assign(verified=table.verified == "verified")

    @property
    def decisions(self) -> pd.DataFrame:
        """A row per pair of this run that has a verdict or a note, even if it is no candidate now."""
        rows = [asdict(each) | {"case": each.pair[1], "models": sorted(each.models)} for each in self._in_force()]
        return pd.DataFrame(rows, columns=["case", "models", "verdict", "observation", "reason", "date"])

    @property
    def rejected(self) -> pd.DataFrame:
        """A row per pair that a check or the reviewer turned down, with the reason."""
        return _refusal_table(refusals(self.manifest))

    @property
    def near_misses(self) -> pd.DataFrame:
        """A row for each of the best cases that did not make the shortlist, with the gates that it failed."""
        return _refusal_table([miss for found in self.manifest.searches.values() for miss in found.near_misses])

    def pair(self, case: str | Pair) -> Pair:
        """The candidate of ``case``, as ``wa.plot.pair`` takes it. Of several, the one that the search found."""
        if isinstance(case, Pair):
            return case
        pairs = candidates(self.manifest)
        case = pick(case, [pair.sample_id for pair in pairs], "candidate")
        of_case = [pair for pair in pairs if pair.sample_id == case]
        found, *others = [pair for pair in of_case if pair.selection_rank] or of_case
        if others:
            raise WaLabError(f"{case} has several pairs. In place of the case, pass one of pairs.candidates.")
        return found

    def decision(self, case: str | Pair) -> Decision:
        """The log of the pair, with its ``steps``."""
        return self.manifest.decision_on(self.pair(case))

    def accept(self, case: str | Pair, observation: str | None = None) -> None:
        """Publish the pair. An ``observation`` replaces its note."""
        self._decide(self.decision(case), note=observation, accepted="")

    def reject(self, case: str | Pair, reason: str = "") -> None:
        """Keep the pair out of the manifest's examples, so that the next is proposed. It keeps an earlier reason."""
        self._decide(self.decision(case), rejected=reason)

    def observe(self, case: str | Pair, observation: str) -> None:
        """Note what the pair shows, without accepting it."""
        self._decide(self.decision(case), note=observation)

    def undo(self, case: str | Pair) -> None:
        """Take back the last verdict or note about the pair. Called again, it goes further back."""
        decisions = [each for each in self._in_force() if each.pair[1] == case]  # it need not be a candidate
        if len(decisions) != 1:
            decisions = [each for each in self._in_force() if each.key == self.pair(case).key]
        if not decisions:
            raise WaLabError("There is no decision about this pair to undo.")
        self._decide(decisions[0], undo=decisions[0].in_force[-1].id)

    def save(self, out: PathLike) -> Path:
        """Write the manifest and its assets into the folder ``out``, and return the manifest's path.

        The other metrics that are there are kept, and the decisions merge: of two about one pair, the later holds.
        """
        file = manifest_file(out)
        with _locked(file.parent):
            stored = _stored_in(file)
            self.take_in(stored, file.parent)
            ours = self._with_copies(file.parent)
            others = stored.only(stored.searches.keys() - ours.searches.keys())
            whole = replace(
                ours,
                decisions=ours.decisions + others.decisions,
                rejected=ours.rejected + others.rejected,
                searches=others.searches | ours.searches,
            )
            write_text(file, as_json(whole))
        self.folder = file.parent
        return file

    def publish(self, out: PathLike) -> None:
        """Write this review alone to ``out``, as the copy beside a page. It replaces such a copy, but no review."""
        file = manifest_file(out)
        with _locked(file.parent):
            if not PAGES_COPY.owns(file) and _stored_in(file).decisions:
                raise WaLabError(f"{file.parent} holds a review, which was left as it is. Publish to another folder.")
            text = as_json(self._with_copies(file.parent))
            file.unlink(missing_ok=True)
            PAGES_COPY.write({file: text})
        self.folder = file.parent

    def cells(self, table: pd.DataFrame) -> pd.DataFrame:
        """``table``, ``rejected`` or ``near_misses`` as they are shown: in points, and without hidden names."""
        if "status" in table:
            table = table.assign(status=list(map(marks, table.status, table.provisional)))
        names = ["high", "low"] if self.show_names else []
        table = table.filter(["case", "gap", *names, "review", "verified", "status", "reason"])
        return table.assign(gap=(100 * table.gap.astype(float)).round(1))

    def take_in(self, other: Manifest, folder: Path) -> None:
        """Add the steps, input checks and copies of the review that is stored in ``folder`` to ours."""
        read_copies(_evidence(other), folder, self.copies)
        self.manifest.take_in(other)
        if self.search:
            self.search.settle()

    def _in_force(self) -> list[Decision]:
        return [decision for decision in self.manifest.decisions if decision.in_force and not decision.elsewhere]

    def _decide(self, decision: Decision, **texts: str | None) -> None:
        """Log a step for each of ``texts`` that changes the decision as the folder now has it, and save."""
        if self.folder:
            self.take_in(_stored_in(self.folder / FILE_NAME), self.folder)
        # A step follows all that its reviewer has seen, even where another's clock runs ahead.
        now = max([datetime.now(UTC).isoformat(), *(step.date for step in decision.steps)])
        what: Any
        for what, text in texts.items():
            repeats_note = what == "note" and text == decision.observation
            repeats_verdict = what == decision.verdict and text in ("", decision.reason)
            if text is not None and not repeats_note and not repeats_verdict:
                decision.add([Step(what, str(text), now, uuid.uuid4().hex)])
        if self.folder:
            self.save(self.folder)

    def _with_copies(self, folder: Path) -> Manifest:
        """Our manifest, once each pair that is published or decided has its web copies in ``folder``."""
        decided = {decision.key for decision in self.manifest.decisions if decision.steps}
        wanted = decided | {pair.key for pair in candidates(self.manifest) if pair.review_status in PUBLISHED}
        for found in self.manifest.searches.values():
            for pair in found.candidates:
                if pair.key in decided:
                    self.manifest.decision_on(pair)
        for pair in _evidence(self.manifest):
            if pair.key in wanted:
                write_copies(pair, folder, self.copies)
        return replace(self.manifest, visible_model_names=bool(self.show_names))

    def __len__(self) -> int:
        return len(self.candidates)

    def __repr__(self) -> str:
        table = self.cells(self.table).to_string(index=False) if len(self) else ""
        return f"{summary(self.manifest)!r}\n{table}"

    def _repr_html_(self) -> str:
        return as_html(summary(self.manifest), self.cells(self.table))._repr_html_()


def manifest_file(path: PathLike) -> Path:
    """The manifest of a review that is named by its folder or by that file."""
    path = absolute(path)
    return path if path.name == FILE_NAME or path.is_file() else path / FILE_NAME


def _stored_in(file: Path) -> Manifest:
    """What is stored in a ``file`` that is about to be written. The benchmark's own manifest is never rewritten."""
    if not file.is_file():
        return Manifest(version=VERSION, examples=[])
    manifest = read_manifest(file)
    if "decisions" not in read_json(file, dict, "a gap pair manifest"):
        raise WaLabError(f"{file} was not written by wa_lab, and is left as it is. Save the review in another folder.")
    return manifest


def _evidence(manifest: Manifest) -> list[Pair]:
    """Every record of a pair in ``manifest``."""
    decided = [decision.example for decision in manifest.decisions if decision.example]
    return [pair for found in manifest.searches.values() for pair in found.candidates] + decided


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one review at a time read, merge and write."""
    with naming_errors(folder, "used as the folder of a review"):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".review.lock"):
            yield


def _refusal_table(refused: list[Refusal]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, refused), columns=["suite", "case", "high", "low", "gap", "reason"])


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
    review: PathLike | None = None,
) -> GapPairs:
    """Find the cases in which two models, given the same input, differ most.

    Args:
        run: The scores. A model's samples of one case are averaged, and the one nearest their mean is shown.
        metric: The metric whose gaps count.
        inputs: A folder of ``<case>.png`` (or .jpg). They come before the images that the manifest gives.
        models: The models to consider, by default all. Naming two skips the quantile gates.
        shortlist: False skips the benchmark's quantile gates, and ranks by gap.
        min_motion: The pixels a frame that the higher side must move.
        screen_aepe: Whether ``min_motion`` holds for AEPE too.
        show_names: False keeps the models' names out of what is displayed.
        out: The folder to save in. Decisions saved there before are kept; those about other runs are not shown.
        review: The folder of another review, which is only read. Its decisions and input checks are merged in.

    >>> wa.gap_pairs(run, shortlist=False, min_motion=0).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    metric = pick(metric, METRICS, "metric")
    name = THEIRS.get(metric, metric)
    require_number("min_motion", min_motion)
    if inputs and not absolute(inputs).is_dir():
        raise WaLabError(f"The inputs folder {absolute(inputs)} does not exist. Name a folder of <case>.png files.")
    options = {
        "inputs": str(absolute(inputs)) if inputs else None,
        "models": _named_models(models, run),
        "shortlist": bool(shortlist),
        "min_motion": float(min_motion),
        "screen_aepe": bool(screen_aepe),
    }

    pairs = GapPairs(Manifest(searches={name: Found()}, visible_model_names=show_names, version=VERSION, examples=[]))
    # A report replaces the copy that lies beside its page, and never adds one review to another.
    is_page = out and is_reporting() and (review or PAGES_COPY.owns(manifest_file(out)))
    if out and not is_page:
        pairs.take_in(_stored_in(manifest_file(out)), manifest_file(out).parent)
    if review:
        other = read_manifest(manifest_file(review))
        pairs.take_in(other, manifest_file(review).parent)
        pairs.show_names &= other.visible_model_names
        if any(decision.pair[0] != name for decision in other.decisions):
            warn("The review also holds decisions about another metric. Open it without runs to see them all.")

    pairs.search = Search(run, metric, options, pairs.manifest)
    if out and is_page:
        pairs.publish(out)
    elif out:
        pairs.save(out)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open the manifest at ``path``, ours or the benchmark's, or its folder. By default every ``metric`` is read.

    It needs neither the run nor the videos, and writes nothing. Its ``table`` lists the pairs to publish.

    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/saved")
    >>> len(wa.load_gap_pairs(saved))
    3
    """
    file = manifest_file(path)
    manifest = read_manifest(file)
    if metric:
        manifest = manifest.only([THEIRS.get(pick(metric, METRICS, "metric"), metric)])
    pairs = GapPairs(manifest)
    read_copies(_evidence(manifest), file.parent, pairs.copies)
    pairs.folder = file.parent
    pairs.published_only = True
    return pairs


def _named_models(models: Sequence[str] | None, run: Run) -> list[str]:
    """The models that a user named, in a list or with commas, each once."""
    if isinstance(models, str):
        models = models.split(",")
    named = {pick(model, run.models, "model") for model in models or []}
    if len(named) == 1:
        raise WaLabError("A pair needs two models, but models names one. Name more, or leave it out to search all.")
    return sorted(named)
