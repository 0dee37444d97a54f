"""What a review lacks, and why: accepted pairs that are not published, any pair at all, input images or videos."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wa_lab.pairs.manifest import Decision, Pair
from wa_lab.pairs.review import Review
from wa_lab.video.source import exists

ShortfallKind = Literal[
    # An accepted pair is not published:
    "video_replaced",
    "input_now_fails",
    # There is nothing to publish:
    "all_rejected",
    "all_still",
    "inputs_fail",
    "same_files",
    "gates_missed",
    "scores_equal",
    "nothing_shared",
    # Pairs are unverified:
    "no_image",
    "no_video",
    # Decisions are stored that are no part of the review:
    "other_run",
]


class Shortfall(NamedTuple):
    """One thing that a review lacks, and the ``cases`` concerned where it is about some."""

    kind: ShortfallKind
    cases: Sequence[str] = ()


def shortfalls(review: Review) -> list[Shortfall]:
    """All that ``review`` lacks, the gravest first."""
    found = withdrawn(review, review.decisions)
    if review.pairs and review.featured() is None:
        found.append(Shortfall("all_rejected"))
    if review.searches and not review.pairs:
        found += _why_none_was_found(review)
    found += _why_unverified(review.pairs)
    if review.decisions_elsewhere:
        found.append(Shortfall("other_run", [decision.pair.case for decision in review.decisions_elsewhere]))
    return found


def withdrawn(review: Review, decisions: list[Decision]) -> list[Shortfall]:
    """A shortfall for each accepted pair among ``decisions`` that is not published."""
    reviewed_again = {decision.subject for decision in review.decisions if decision.verdict and not decision.lapsed}
    found = []
    for decision in decisions:
        if decision.verdict != "accepted" or decision.elsewhere:
            continue
        if decision.lapsed:
            if decision.subject not in reviewed_again:
                found.append(Shortfall("video_replaced", [decision.pair.case]))
        elif decision.example and decision.example.input_verification.failed:
            found.append(Shortfall("input_now_fails", [decision.pair.case]))
    return found


def _why_none_was_found(review: Review) -> list[Shortfall]:
    objections = {kind for refusal in review.refusals() for kind in refusal.kinds}
    found = []
    if "still" in objections:
        found.append(Shortfall("all_still"))
    if "other_start" in objections or "unreadable" in objections:
        found.append(Shortfall("inputs_fail"))
    if "same_file" in objections:
        found.append(Shortfall("same_files"))
    gates = {kind for miss in review.near_misses for kind in miss.kinds}
    if gates:
        found.append(Shortfall("scores_equal" if gates == {"equal_scores"} else "gates_missed"))
    return found or [Shortfall("nothing_shared")]


def _why_unverified(pairs: list[Pair]) -> list[Shortfall]:
    without_image = []
    without_video = []
    for pair in pairs:
        if pair.input_verification.outcome != "unverified":
            continue
        has_image = bool(pair.input_verification.source_sha256)
        if not has_image:
            without_image.append(pair.sample_id)
        if has_image or not _has_videos(pair):
            without_video.append(pair.sample_id)
    found = [Shortfall("no_image", without_image), Shortfall("no_video", without_video)]
    return [shortfall for shortfall in found if shortfall.cases]


def _has_videos(pair: Pair) -> bool:
    """Whether each side has a web copy, or else its original."""
    for asset, side in ((pair.high_asset, pair.high), (pair.low_asset, pair.low)):
        if not asset and not (side.prediction_path and exists(side.prediction_path)):
            return False
    return True
