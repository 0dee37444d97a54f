"""Writing a review into a folder that others may save into too: the manifest, with its sentences, and the assets."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from wa_lab.errors import WaLabError
from wa_lab.files import naming_errors, write_text
from wa_lab.pairs import text
from wa_lab.pairs.manifest import FILE_NAME, VERSION, Decision, Manifest, Pair, Refusal
from wa_lab.pairs.migration import read_manifest
from wa_lab.pairs.review import PairInReview, Review
from wa_lab.pairs.shortfalls import Shortfall, withdrawn
from wa_lab.ranking.audit.checks import differences
from wa_lab.ranking.audit.single import flags
from wa_lab.ranking.audit.text import brief


def save_review(review: Review, folder: Path, show_names: bool) -> list[Shortfall]:
    """Merge ``review`` with what ``folder`` holds, and write the result there.

    Returns a shortfall for each accepted pair that the folder published until now, and no longer does.
    """
    file = folder / FILE_NAME
    with _locked(folder):
        earlier = read_manifest(file) if file.exists() else Manifest(version=VERSION, examples=[])
        review.take_in(earlier, folder)
        for candidate in review.candidates():
            if candidate.is_published or candidate.decision:
                add_findings(review, candidate.pair)
                review.assets.save(candidate.pair, folder)
        manifest = _updated(earlier, review, show_names)
        write_text(file, manifest.model_dump_json(indent=2) + "\n")
    review.folder = folder

    were_published = [review.decision(pair) for pair in earlier.examples if pair.metric in review.metrics]
    return withdrawn(review, [decision for decision in were_published if decision])


def add_findings(review: Review, pair: Pair) -> None:
    """Put the audit's findings on a pair. That takes a moment, so only pairs that are shown or saved get them."""
    search = review.search
    if search is None or pair.key in review.audited:
        return
    review.audited.add(pair.key)
    high = search.row_of(pair.high, pair.sample_id)
    low = search.row_of(pair.low, pair.sample_id)
    if high is None or low is None:
        return
    contrasts = differences(search.run, pair.high.model, pair.low.model, [pair.sample_id])
    # Inherited findings stay where there are none today: a table may lack the facts that an earlier run had.
    pair.high.flags = flags(high) or pair.high.flags
    pair.low.flags = flags(low) or pair.low.flags
    pair.contrasts = [brief(contrast) for contrast in contrasts] or pair.contrasts


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one review at a time read, merge and write."""
    with naming_errors(folder, "used for the review"):
        if folder.is_file():
            raise WaLabError(f"The review cannot be saved in the folder {folder}: it is a file.")
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".review.lock"):
            yield


def _updated(earlier: Manifest, review: Review, show_names: bool) -> Manifest:
    """The ``earlier`` manifest with the review's metrics rewritten. Other metrics, and unknown fields, stay."""
    examples = [_example(candidate) for candidate in review.candidates() if candidate.is_published]
    examples += [pair for pair in earlier.examples if pair.metric not in review.metrics]
    refusals = [_worded(refusal) for refusal in review.refusals()]
    refusals += [refusal for refusal in earlier.rejected if refusal.metric not in review.metrics]
    fields = {
        "version": VERSION,
        "reviewed_at": _day_of_review(examples, review.all_decisions),
        "sources": _sources(examples),
        "visible_model_names": show_names,
        "examples": examples,
        "decisions": review.all_decisions,
        "rejected": refusals,
    }
    return earlier.model_copy(update=fields)


def _example(candidate: PairInReview) -> Pair:
    """A pair as the manifest publishes it."""
    fields = {
        "review_status": candidate.standing,
        "observation": candidate.observation,
        "selection_source": _selection_source(candidate),
    }
    return candidate.pair.model_copy(update=fields)


def _selection_source(candidate: PairInReview) -> str | None:
    """How a pair was chosen, in the benchmark's terms. Those imply a review, so they wait for an acceptance."""
    pair = candidate.pair
    if candidate.standing == "proposed":
        return "proposed"
    if pair.selection_source != "proposed":
        return pair.selection_source
    if pair.alternate:
        return "reviewed_alternate_model_pair"
    return "reviewed_formal_report_pair" if pair.rank_score is None else "review_shortlist"


def _worded(refusal: Refusal) -> Refusal:
    return refusal.model_copy(update={"reason": text.reason(refusal)})


def _day_of_review(examples: list[Pair], decisions: list[Decision]) -> str | None:
    """The date of the latest acceptance, or None while no example is accepted."""
    if not any(pair.review_status == "accepted" for pair in examples):
        return None
    dates = [decision.date for decision in decisions if decision.verdict == "accepted" and decision.date]
    return max(dates, default=None)


def _sources(examples: list[Pair]) -> list[dict[str, str]]:
    """Where the examples' values were read."""
    paths = {side.report_dir for pair in examples for side in pair.sides.values() if side.report_dir}
    return [{"path": path, "description": "raw values"} for path in sorted(paths)]
