"""A review in sentences and tables. No sentence names a model, so that the names can be hidden."""

from __future__ import annotations

from collections import Counter

import pandas as pd

from wa_lab.display.words import TITLES, marks, number
from wa_lab.names import counted, listing
from wa_lab.pairs.manifest import Decision, Pair, PairObjection, Refusal, Role, our_name
from wa_lab.pairs.review import PairInReview, Review
from wa_lab.pairs.search import Search
from wa_lab.pairs.shortfalls import Shortfall, ShortfallKind, shortfalls
from wa_lab.pairs.shortlist import MIN_GAP
from wa_lab.video.match import MIN_INLIERS

SIDES: dict[Role, str] = {"high": "higher", "low": "lower"}

#: The fields are filled in by ``_objection``.
_OBJECTIONS = {
    "equal_scores": "the scores are equal",
    "high_too_low": "the higher score {points:.1f} is under the 65th percentile, {limit_points:.1f}",
    "low_too_high": "the lower score {points:.1f} is over the 35th percentile, {limit_points:.1f}",
    "narrow_gap": "the gap {points:.1f} is under {min_gap} of the spread, {limit_points:.1f}",
    "same_file": "both sides are the same file",
    "still": "the {side} side barely moves: {value:.2f} px a frame, under {limit:g}",
    "other_start": "the {side} side does not start from the input image: {value:.0f} inliers, under {limit:g}",
    "unreadable": "the {side} side cannot be checked: {detail}",
    "reviewer": "rejected in review: {detail}",
    "unknown": "{detail}",
}

#: What follows a number of rejected pairs.
_GROUNDS = {
    "reviewer": "by a reviewer",
    "still": "because the higher side barely moves",
    "other_start": "because a video does not start from the input image",
    "unreadable": "because a file cannot be read",
    "same_file": "because both sides are the same file",
}

#: What a page's readers are told, and what only its author is. ``shortfall`` fills in the fields.
_SHORTFALLS: dict[ShortfallKind, tuple[str, str]] = {
    "video_replaced": (
        "",
        "A video of the accepted pair {cases} has changed, so the pair is left out. To publish it, review it again.",
    ),
    "input_now_fails": (
        "The accepted pair {cases} now fails the input check, so it is left out.",
        "Check its input image: the pair returns once it passes.",
    ),
    "all_rejected": (
        "Every candidate is rejected or fails the input check.",
        "Undo a rejection, or search other models.",
    ),
    "all_still": ("The higher side barely moves in pairs that would qualify.", "Lower min_motion to allow them."),
    "inputs_fail": (
        "Pairs that would qualify fail the input check.",
        "See that each input image is the case's own.",
    ),
    "same_files": ("Two models have the same video file.", "Check the paths."),
    "gates_missed": (
        "Cases fail the benchmark's shortlist rule.",
        "To rank by gap alone, set shortlist to False or name two models.",
    ),
    "scores_equal": ("The models' scores are equal on the cases that they share.", "Try the other metric."),
    "nothing_shared": ("No case has {metric} scores from two models.", "Score them alike, under the same case names."),
    "no_image": (
        "There is no input image for {pairs} ({cases}), so nothing has checked that both videos start from it.",
        "Set inputs to a folder that holds such files as {case}.png, or give the benchmark's manifest.",
    ),
    "no_video": (
        "A video is missing or has changed in {pairs} ({cases}).",
        "Set root to the folder where the videos are now, or score them again.",
    ),
    "other_run": (
        "",
        "The folder also holds decisions about {pairs} whose videos this run lacks ({cases}). "
        "They stay stored, and show again with their own run.",
    ),
}


def headline(review: Review) -> str:
    """The widest gap that the review would publish, or that there is none."""
    featured = review.featured()
    if featured is None:
        return "No pair is left to publish." if review.pairs else "No pair was found."
    pair = featured.pair
    among = f"{featured.standing} and verified" if pair.input_verification.verified else featured.standing
    sentence = (
        f"Among the {among} pairs, the widest {metric_title(pair)} gap is {100 * pair.gap:.1f} points, "
        f"in {pair.sample_id} ({marks(pair.high.status, pair.high.provisional)})."
    )
    if featured.standing == "proposed":
        return f"{sentence} No pair has been accepted yet."
    return sentence


def metric_title(pair: Pair) -> str:
    return _title(pair.metric)


def _title(metric: str) -> str:
    """The title of a metric that is named as in a manifest."""
    return TITLES.get(our_name(metric), metric)


def caveats(review: Review, *, advice: bool = True) -> list[str]:
    """A sentence or two for each thing that the review lacks. The readers of a page get no ``advice``."""
    worded = [shortfall(lack, review, advice=advice) for lack in shortfalls(review)]
    return [sentences for sentences in worded if sentences]


def shortfall(lack: Shortfall, review: Review, *, advice: bool = True) -> str:
    """What is lacking, and with ``advice`` what to do about it."""
    fact, remedy = _SHORTFALLS[lack.kind]
    template = f"{fact} {remedy}".strip() if advice else fact
    return template.format(
        pairs=counted(len(lack.cases), "pair"),
        cases=listing(lack.cases, 2),
        case=lack.cases[0] if lack.cases else "",
        metric=listing([our_name(metric) for metric in sorted(review.metrics)]),
    )


def method(review: Review) -> list[str]:
    """How the candidates were chosen, as far as the review stores that."""
    sentences = []
    for metric, saved in review.searches.items():
        options = saved.options
        among = f" among {len(options.models)} chosen models" if options.models else ""
        if options.has_gates:
            order = "by the benchmark's shortlist rule, which prefers a wide gap between typical scores"
        else:
            order = "by their gap"
        sentences.append(f"The {_title(metric)} pairs{among} were ranked {order}.")
        if least := options.least_motion(our_name(metric)):
            sentences.append(f"The higher side must move {least:g} px a frame, since a still video wins for nothing.")
    sentences.append(
        f"A pair is verified if both first frames match the input image, with at least {MIN_INLIERS} SIFT inliers."
    )
    return sentences


def rejections(refusals: list[Refusal]) -> str:
    """How many pairs were rejected on each ground. A pair counts under its first."""
    if not refusals:
        return "No pair was rejected."
    grounds = Counter(_GROUNDS.get(refusal.kinds[0], "on other grounds") for refusal in refusals)
    counts = [f"{count:,} {ground}" for ground, count in grounds.most_common()]
    return f"Rejected: {'; '.join(counts)}."


def reason(refusal: Refusal) -> str:
    """Why a pair was turned down. A refusal that was read from a manifest keeps its own words."""
    return refusal.reason or "; ".join(_objection(objection) for objection in refusal.objections)


def _objection(objection: PairObjection) -> str:
    value = objection.value or 0
    limit = objection.limit or 0
    return _OBJECTIONS[objection.kind].format(
        side=SIDES[objection.side] if objection.side else "",
        value=value,
        limit=limit,
        points=100 * value,
        limit_points=100 * limit,
        min_gap=MIN_GAP,
        detail=objection.detail or "no reason given",
    )


def protocol_warning(search: Search) -> str | None:
    """That a search could compare nothing, or left videos out; None if it compared all."""
    if not search.compared:
        return f"No case has {search.metric} scores of one protocol from two models. Score the models alike."
    if search.left_out:
        videos = counted(search.left_out, "video")
        return f"Left out {videos} whose {search.metric} was measured under another protocol. Score them alike."
    return None


def some_decisions(decisions: list[Decision]) -> str:
    """``2 decisions (boat, cat)``."""
    cases = [decision.pair.case for decision in decisions]
    return f"{counted(len(cases), 'decision')} ({listing(cases, 3)})"


def findings(pair: Pair) -> list[str]:
    """A sentence for each thing that the audit holds against a pair."""
    sentences = []
    if pair.contrasts:
        sentences.append(f"The higher side {'; '.join(pair.contrasts)}.")
    for role, side in pair.sides.items():
        if side.flags:
            sentences.append(f"The {SIDES[role]} video is flagged: {listing(side.flags)}.")
    return sentences


def candidate_cells(candidates: list[PairInReview], show_names: bool) -> pd.DataFrame:
    """A row of text for each candidate."""
    rows = []
    for pair, standing, _ in candidates:
        row = {
            "Case": pair.sample_id,
            "Gap": number(100 * pair.gap),
            "Review": standing,
            "Input": pair.input_verification.outcome,
        }
        if show_names:
            row |= {"Higher": pair.high.model, "Lower": pair.low.model}
        row["Status"] = marks(pair.high.status, pair.high.provisional)
        rows.append(row)
    return pd.DataFrame(rows)


def refusal_cells(refusals: list[Refusal], show_names: bool) -> pd.DataFrame:
    """A row of text for each refusal."""
    rows = []
    for refusal in refusals:
        row = {"Case": refusal.case, "Gap": number(100 * refusal.gap), "Reason": reason(refusal)}
        if show_names:
            row |= {"Higher": refusal.high, "Lower": refusal.low}
        rows.append(row)
    return pd.DataFrame(rows)
