"""What there is to say of a review, in sentences and tables. No sentence names a model."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from wa_lab.display.words import TITLES, marks, number
from wa_lab.names import counted, listing
from wa_lab.pairs.manifest import Decision, Pair
from wa_lab.pairs.review import Review
from wa_lab.video.source import exists


def featured(review: Review) -> tuple[Pair, str] | None:
    """The widest accepted pair, or else the widest proposed one, with its standing. Verified pairs come first."""
    standings = list(zip(review.candidates, review.standings(), strict=True))
    pool = [entry for entry in standings if entry[1] == "accepted"] or [e for e in standings if e[1] == "proposed"]
    return max(pool, key=lambda entry: (entry[0].input_verification.verified, entry[0].gap), default=None)


def headline(review: Review) -> str:
    if not (best := featured(review)):
        return "No pair is left to publish." if review.candidates else "No pair was found."
    pair, standing = best
    among = f"{standing} and verified" if pair.input_verification.verified else standing
    return (
        f"Among the {among} pairs, the widest {TITLES.get(pair.our_metric, pair.metric)} gap is {100 * pair.gap:.1f} "
        f"points, in {pair.sample_id} ({marks(pair.high.status, pair.high.provisional)})."
    ) + (" No pair has been accepted yet." if standing == "proposed" else "")


def caveats(review: Review) -> list[str]:
    return [*withdrawn(review, review.decisions), *_advice(review)]


def withdrawn(review: Review, decisions: list[Decision]) -> Iterator[str]:
    """Why accepted pairs among ``decisions`` are not published."""
    redone = {old.subject for old in review.decisions if old.verdict and not old.lapsed}
    for old in (old for old in decisions if old.verdict == "accepted"):
        if old.lapsed and old.subject not in redone:
            yield f"A video of the accepted pair {old.subject[1]} has changed since; review it again."
        elif not old.lapsed and old.example and old.example.input_verification.failed:
            yield (
                f"The accepted pair {old.subject[1]} now fails the input check, so it is no longer published. "
                "The decision is kept: check the input image."
            )


def _advice(review: Review) -> Iterator[str]:
    """Which of pairs, input images and videos are lacking, and what to do."""
    pairs, search = review.candidates, review.search
    if pairs and not featured(review):
        yield "Every candidate is rejected or fails the input check. Undo a rejection, or search other models."
    elif search and not pairs:
        reasons = " ".join(refusal.reason for refusal in search.refused)
        if "barely moves" in reasons:
            yield "The higher side barely moves in pairs that would qualify. Lower min_motion to allow them."
        if "input image" in reasons or "cannot be checked" in reasons:
            yield "Pairs that would qualify fail the input check. See that each input image is the case's own."
        if "same file" in reasons:
            yield "Two models have the same video file. Check the paths."
        if search.near_misses and search.shortlist:
            yield "Cases miss the benchmark's quantile gates. Set shortlist to False or name two models to skip them."
        elif search.near_misses:
            yield "The models' scores are equal on the cases that they share. Try the other metric."
        elif not reasons:
            yield f"No case has {search.metric} scores from two models. Score them alike, under the same case names."
    unverified = [pair for pair in pairs if pair.input_verification.outcome == "unverified"]
    if bare := [pair.sample_id for pair in unverified if not pair.input_verification.source_sha256]:
        remedy = "Set inputs to a folder of <case>.png files, or give the benchmark's manifest."
        if search and search.inputs:
            remedy = f"{search.inputs} has no such file as {bare[0]}.png."
        yield f"There is no input image for {_some(bare)}, so it is unverified that both videos start alike. {remedy}"
    if lost := [pair.sample_id for pair in unverified if pair.input_verification.source_sha256 or _lacks_video(pair)]:
        yield (
            f"A video is missing or has changed in {_some(lost)}. "
            "Set root to the folder where the videos are now, or score them again."
        )


def findings(pair: Pair) -> list[str]:
    """What the audit holds against a pair."""
    found = [f"The higher side {'; '.join(pair.contrasts)}."] if pair.contrasts else []
    sides = {"higher": pair.high.flags, "lower": pair.low.flags}
    return found + [f"The {name} video is flagged: {listing(flags)}." for name, flags in sides.items() if flags]


def candidate_cells(review: Review, show_names: bool) -> pd.DataFrame:
    rows = [
        {
            "Case": pair.sample_id,
            "Gap": number(100 * pair.gap),
            "Review": standing,
            "Input": pair.input_verification.outcome,
            **({"Higher": pair.high.model, "Lower": pair.low.model} if show_names else {}),
            "Status": marks(pair.high.status, pair.high.provisional),
        }
        for pair, standing in zip(review.candidates, review.standings(), strict=True)
    ]
    return pd.DataFrame(rows)


def refusal_cells(refusals: pd.DataFrame, show_names: bool) -> pd.DataFrame:
    names = {"Higher": refusals.high, "Lower": refusals.low} if show_names else {}
    cells = {"Case": refusals.case, "Gap": (100 * refusals.gap).map(number), "Reason": refusals.reason}
    return pd.DataFrame(cells | names)


def _some(cases: list[str]) -> str:
    return f"{counted(len(cases), 'pair')} ({listing(cases, 2)})"


def _lacks_video(pair: Pair) -> bool:
    sides = (pair.high_asset, pair.high.prediction_path), (pair.low_asset, pair.low.prediction_path)
    return not all(asset or (path and exists(path)) for asset, path in sides)
