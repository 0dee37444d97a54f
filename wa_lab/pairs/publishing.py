"""Writing a review: into its own folder, where others may save too, or as the copy that lies beside a page."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from wa_lab.display.host import is_reporting
from wa_lab.errors import WaLabError, warn
from wa_lab.files import naming_errors, write_text
from wa_lab.ownership import Purpose
from wa_lab.pairs import text
from wa_lab.pairs.assets import asset_names
from wa_lab.pairs.manifest import FILE_NAME, VERSION, Decision, Manifest, Pair, Refusal, SavedSearch
from wa_lab.pairs.migration import read_manifest
from wa_lab.pairs.review import PairInReview, Review
from wa_lab.pairs.shortfalls import withdrawn
from wa_lab.ranking.audit.checks import differences
from wa_lab.ranking.audit.single import flags
from wa_lab.ranking.audit.text import brief

#: The manifest beside a page, for as long as nobody has added a decision to it.
_PAGES_COPY = Purpose("the copy of a review")


def tell_author(message: str) -> None:
    """Warn the person at work. In a report that is done in the terminal, since the page is for others."""
    if is_reporting():
        print(message, file=sys.__stderr__, flush=True)
    else:
        warn(message)


def saved_in(folder: Path) -> Manifest:
    """The manifest in ``folder``, or else an empty one."""
    file = folder / FILE_NAME
    return read_manifest(file) if os.path.exists(file) else _blank()


def replaces(folder: Path, *, has_review: bool) -> bool:
    """Whether writing to ``folder`` replaces what it holds. Only a report does: with a review, or over one's copy."""
    return (has_review or _PAGES_COPY.owns(folder / FILE_NAME)) and is_reporting()


def save_review(review: Review, folder: Path, show_names: bool) -> list[str]:
    """Merge ``review`` with what ``folder`` holds, and write the result there.

    Returns a sentence for each accepted pair of this run that the folder published until now, and no longer does.
    """
    with _locked(folder):
        earlier = saved_in(folder)
        review.take_in(earlier, folder)
        _save_assets(review, folder)
        write_text(folder / FILE_NAME, _as_json(_updated(earlier, review, review.all_decisions, show_names)))
    review.folder = folder

    were_published = [review.decision(pair) for pair in earlier.examples if pair.metric in review.metrics]
    lacks = withdrawn(review, [decision for decision in were_published if decision])
    return [text.shortfall(lack, review) for lack in lacks]


def publish_review(review: Review, folder: Path, show_names: bool) -> None:
    """Write ``review`` alone to ``folder``, in place of what is there. Decisions that would be lost are set aside."""
    file = folder / FILE_NAME
    with _locked(folder):
        earlier = saved_in(folder)
        _save_assets(review, folder)
        decisions = [decision for decision in review.decisions if not decision.lapsed]
        manifest = _updated(_blank(), review, decisions, show_names)
        manifest.input_checks = [check for check in review.checks if check.model in review.models]
        if not _PAGES_COPY.owns(file) and not _steps(earlier) <= _steps(manifest):
            _set_aside(earlier, folder)
        file.unlink(missing_ok=True)
        _PAGES_COPY.write({file: _as_json(manifest)})
        for asset in _asset_files(earlier, folder) - _asset_files(manifest, folder):
            asset.unlink()
    review.folder = folder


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
            raise WaLabError(f"The review cannot be saved in the folder {folder}: it is a file. Name a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".review.lock"):
            yield


def _blank() -> Manifest:
    return Manifest(version=VERSION, examples=[])


def _as_json(manifest: Manifest) -> str:
    return manifest.model_dump_json(indent=2) + "\n"


def _save_assets(review: Review, folder: Path) -> None:
    """Complete the evidence of each pair that is published or decided, and save its copies."""
    for candidate in review.candidates():
        if candidate.is_published or candidate.decision:
            add_findings(review, candidate.pair)
            review.assets.save(candidate.pair, folder)


def _steps(manifest: Manifest) -> set[str]:
    return {step.id for decision in manifest.decisions for step in decision.steps}


def _asset_files(manifest: Manifest, folder: Path) -> set[Path]:
    """The files under ``folder/assets`` that ``manifest`` names. Any other file is not ours."""
    named = {folder / name for name in asset_names(manifest.evidence)}
    return named.intersection(folder.glob("assets/*"))


def _set_aside(manifest: Manifest, folder: Path) -> None:
    """Copy the review in ``folder`` to a new folder within it."""
    places = (folder / f"replaced-{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    (place / "assets").mkdir(parents=True)
    for file in [folder / FILE_NAME, *_asset_files(manifest, folder)]:
        shutil.copy(file, place / file.relative_to(folder))
    tell_author(f"{folder} held other decisions, which are now in {place}. Delete that folder if they are not needed.")


def _updated(earlier: Manifest, review: Review, decisions: list[Decision], show_names: bool) -> Manifest:
    """The ``earlier`` manifest with the review's metrics rewritten. Other metrics, and unknown fields, stay."""
    examples = [_example(candidate) for candidate in review.candidates() if candidate.is_published]
    examples += [pair for pair in earlier.examples if pair.metric not in review.metrics]
    refusals = [_worded(refusal) for refusal in review.refusals()]
    refusals += [refusal for refusal in earlier.rejected if refusal.metric not in review.metrics]
    searches = {metric: saved for metric, saved in earlier.searches.items() if metric not in review.metrics}
    fields = {
        "version": VERSION,
        "reviewed_at": _day_of_review(examples, decisions),
        "sources": _sources(examples),
        "visible_model_names": show_names,
        "examples": examples,
        "decisions": decisions,
        "rejected": refusals,
        "searches": searches | _searches(review),
        "input_checks": review.checks,
    }
    return earlier.model_copy(update=fields)


def _searches(review: Review) -> dict[str, SavedSearch]:
    """The review's searches, with the candidates as they now stand."""
    searches = {}
    for metric, saved in review.searches.items():
        candidates = [pair for pair in review.pairs if pair.metric == metric]
        searches[metric] = saved.model_copy(update={"candidates": candidates})
    return searches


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
    accepted = [decision for decision in decisions if decision.verdict == "accepted" and not decision.elsewhere]
    dates = [decision.date for decision in accepted if decision.date]
    return max(dates, default=None)


def _sources(examples: list[Pair]) -> list[dict[str, str]]:
    """Where the examples' values were read."""
    paths = {side.report_dir for pair in examples for side in pair.sides.values() if side.report_dir}
    return [{"path": path, "description": "raw values"} for path in sorted(paths)]
