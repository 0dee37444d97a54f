"""Where each pair of a manifest stands under its decisions, and what the review lacks. No sentence names a model."""

import json
from collections import Counter

import msgspec
from msgspec.structs import replace

from wa_lab.host import is_reporting
from wa_lab.names import counted, listing
from wa_lab.pairs.manifest import OURS, VERSION, Decision, Manifest, Objection, Pair, Refusal
from wa_lab.words import NOTE, TITLES, Html, as_html, marks

#: Undecided pairs are proposed until a suite has this many pairs to publish in a metric.
PROPOSED = 3
PUBLISHED = ("accepted", "proposed")
#: Why a search may find no pair, by the kind of objection, and what to change.
_CAUSES = {
    "still": ("The higher side barely moves in pairs that would qualify.", "Lower min_motion to allow them."),
    "other_start": ("Pairs that would qualify fail the input check.", "See that each input image is the case's own."),
    "unreadable": ("Some videos or input images cannot be read.", "The manifest's input_checks give the causes."),
    "same_file": ("Two models have the same video file.", "Check the paths."),
    "equal_scores": ("Some models' scores are equal.", "Try the other metric."),
    **dict.fromkeys(
        ["high_too_low", "low_too_high", "narrow_gap"],
        ("Cases fail the benchmark's shortlist rule.", "To rank by gap, set shortlist to False or name two models."),
    ),
}
_REPLACED = "", "A video has been replaced in {} that you accepted. To publish such a pair, review it again."
_WITHHELD = "Withheld, since the input check now fails: {}.", "An accepted pair returns once its input image matches."
_UNVERIFIED = (
    "Nothing has checked that both videos start from the input image in {}, since the image or a video is missing.",
    "Set inputs to a folder of <case>.png files or give the manifest, and set root if the videos have moved.",
)
_ELSEWHERE = "", "The folder also holds decisions about {} whose videos this run lacks. They return with their run."


def title(metric: str) -> str:
    """The title of a metric that is named as in a manifest."""
    name = OURS.get(metric, metric)
    return TITLES.get(name, name)


def _current(manifest: Manifest, verdict: str) -> list[Decision]:
    """The decisions with this ``verdict`` whose videos the run has."""
    return [each for each in manifest.decisions if each.verdict == verdict and not (each.lapsed or each.elsewhere)]


def candidates(manifest: Manifest) -> list[Pair]:
    """What the searches found and what was accepted, each with its ``review_status`` and its note.

    An accepted pair that fails the input check is withheld. In each suite, the best undecided pairs fill up the
    accepted to three.
    """
    pairs = {pair.key: pair for found in manifest.searches.values() for pair in found.candidates}
    for accepted in _current(manifest, "accepted"):
        models = manifest.searches[accepted.pair[0]].models
        if accepted.example and (not models or accepted.models <= set(models)):
            pairs.setdefault(accepted.key, accepted.example)

    outcomes = {decision.key: (decision.verdict, decision.observation) for decision in manifest.decisions}
    listed = []
    for key, pair in pairs.items():
        verdict, note = outcomes.get(key, (None, ""))
        status = "withheld" if verdict == "accepted" and pair.input == "failed" else verdict
        listed.append(replace(pair, review_status=status or "candidate", observation=note))

    published = Counter((pair.metric, pair.suite) for pair in listed if pair.review_status == "accepted")
    for pair in listed:
        section = pair.metric, pair.suite
        if pair.review_status == "candidate" and pair.input != "failed" and published[section] < PROPOSED:
            pair.review_status = "proposed"
            published[section] += 1
    return listed


def refusals(manifest: Manifest) -> list[Refusal]:
    """The pairs that were turned down: first by the reviewer, and then by the checks."""
    refused = []
    without_pair = []  # release 1.0 kept no pair with a rejection, so its stored refusal is the only record
    for decision in _current(manifest, "rejected"):
        if pair := decision.example:
            reason = f"rejected in review: {decision.reason or 'no reason given'}"
            about = pair.metric, pair.suite, pair.sample_id, pair.high.model, pair.low.model, pair.gap
            refused.append(Refusal(*about, reason, [Objection("reviewer", detail=decision.reason)]))
        else:
            without_pair.append(decision.pair[:2])
    for refusal in manifest.rejected:
        if refusal.objections[0].kind != "reviewer" or (refusal.metric, refusal.case) in without_pair:
            refused.append(refusal)
    return refused


def as_json(manifest: Manifest) -> str:
    """The text of a manifest's file, with the fields that follow from its searches and decisions."""
    examples = [pair for pair in candidates(manifest) if pair.review_status in PUBLISHED]
    for pair in examples:
        pair.selection_source = _selection_source(pair)
    paths = {side.report_dir for pair in examples for side in pair.sides.values() if side.report_dir}
    whole = replace(
        manifest,
        version=VERSION,
        reviewed_at=max((decision.date for decision in _current(manifest, "accepted")), default=None),
        sources=manifest.sources or [{"path": path, "description": "raw values"} for path in sorted(paths)],
        examples=examples,
        decisions=[decision for decision in manifest.decisions if decision.steps],
        rejected=refusals(manifest),
    )
    return json.dumps(msgspec.to_builtins(whole), indent=2, ensure_ascii=False) + "\n"


def _selection_source(pair: Pair) -> str | None:
    """How a pair was chosen, in the benchmark's terms. Those imply a review, so they wait for an acceptance."""
    if pair.review_status == "proposed":
        return "proposed"
    if pair.selection_source != "proposed":
        return pair.selection_source
    if pair.alternate:
        return "reviewed_alternate_model_pair"
    return "reviewed_formal_report_pair" if pair.rank_score is None else "review_shortlist"


def summary(manifest: Manifest) -> Html:
    """The headline, and a note for each thing that the review lacks. A report's readers get no advice."""
    notes = [fact if is_reporting() else f"{fact} {advice}" for fact, advice in lacks(manifest)]
    return as_html(_headline(manifest), *(NOTE.format(note) for note in notes if note))


def _headline(manifest: Manifest) -> str:
    """The widest gap among the accepted pairs, or else among the proposed. Verified pairs come first."""
    pairs = candidates(manifest)
    published = [pair for pair in pairs if pair.review_status in PUBLISHED]
    if not published:
        return "No pair is left to publish." if pairs else "No pair was found."
    pair = max(published, key=lambda pair: (pair.review_status == "accepted", pair.input == "verified", pair.gap))
    return (
        f"Among the {pair.review_status} and {pair.input} pairs, the widest {title(pair.metric)} gap is "
        f"{100 * pair.gap:.1f} points, in {pair.sample_id} ({marks(pair.high.status, pair.high.provisional)})."
    )


def lacks(manifest: Manifest) -> list[tuple[str, str]]:
    """For each thing that the review lacks: what a page's readers are told, if anything, and what its author is."""
    pairs = candidates(manifest)
    found = []
    if not pairs:
        turned_down = manifest.rejected + [miss for search in manifest.searches.values() for miss in search.near_misses]
        kinds = {each.kind for refusal in turned_down for each in refusal.objections}
        found = list(dict.fromkeys(cause for kind, cause in _CAUSES.items() if kind in kinds))
        found = found or [
            ("No case has scores of one protocol from two models.", "Score them alike, under the same case names.")
        ]

    decided = [decision for decision in manifest.decisions if decision.in_force]
    reviewed = [decision.pair[:2] for decision in decided if decision.verdict and not decision.lapsed]
    replaced = [each for each in decided if each.verdict == "accepted" and each.lapsed]
    concerned = {
        _REPLACED: [decision.pair[1] for decision in replaced if decision.pair[:2] not in reviewed],
        _WITHHELD: [pair.sample_id for pair in pairs if pair.review_status == "withheld"],
        _UNVERIFIED: [pair.sample_id for pair in pairs if pair.input == "unverified"],
        _ELSEWHERE: [decision.pair[1] for decision in decided if decision.elsewhere],
    }
    for (fact, advice), cases in concerned.items():
        if cases:
            which = f"{counted(len(cases), 'pair')} ({listing(cases, 2)})"
            found.append((fact.format(which), advice.format(which)))
    return found
