"""Reading a manifest, and filling in what its writer did not store.

- The benchmark stores only the pairs that it accepted.
- Release 1.0 adds the outcome of each decision, but neither its steps nor its pair.
- Releases 1.0 and 1.1 give the reason of a refusal only in words. This is the one place that reads those.
- None of them stores its search, and the input checks stand only in the pairs and the refusals.
"""

from __future__ import annotations

import re
import uuid
from pathlib import Path

from wa_lab.pairs.manifest import Decision, Manifest, Pair, PairObjection, StartCheck, Step
from wa_lab.schema import read_json

#: How the releases began each reason. These stay as they are when today's wording changes.
_BY_REVIEWER = "rejected in review: "
_BY_CHECKS = {
    "both sides are the same file": PairObjection(kind="same_file"),
    "the higher side barely moves": PairObjection(kind="still", side="high"),
    "the higher side cannot be checked": PairObjection(kind="unreadable", side="high"),
    "the lower side cannot be checked": PairObjection(kind="unreadable", side="low"),
    "the higher side does not start from the input image": PairObjection(kind="other_start", side="high"),
    "the lower side does not start from the input image": PairObjection(kind="other_start", side="low"),
}
_FAILED_START = re.compile(r"the (high|low)er side does not start from the input image: (\d+) inliers")


def read_manifest(file: Path) -> Manifest:
    """The manifest in ``file`` as if it had been written today, whoever wrote it."""
    manifest = read_json(file, Manifest, "a gap pair manifest")
    for example in manifest.examples:
        _link_to_decisions(example, manifest)
    for decision in manifest.decisions:
        if not decision.steps:
            decision.steps = _steps_to_outcome(decision)
    for refusal in manifest.rejected:
        if not refusal.objections:
            refusal.objections = _objections_in(refusal.reason)
    if not manifest.input_checks:
        manifest.input_checks = _failed_starts(manifest) + _starts_of_pairs(manifest)
    return manifest


def _link_to_decisions(example: Pair, manifest: Manifest) -> None:
    """Give ``example`` to the decisions about it. An accepted example that has no decision gets one."""
    decisions = [decision for decision in manifest.decisions if decision.pair == example.identity]
    for decision in decisions:
        if decision.example is None:
            decision.example = example
    if not decisions and example.review_status == "accepted":
        acceptance = Decision(
            pair=example.identity,
            verdict="accepted",
            observation=example.observation,
            date=manifest.reviewed_at or "",
            example=example,
        )
        manifest.decisions.append(acceptance)


def _steps_to_outcome(decision: Decision) -> list[Step]:
    """The steps that lead to a decision's outcome. They get the same ids at every reading, so that copies merge."""
    steps = []
    if decision.observation:
        steps.append(Step(what="note", text=decision.observation, date=decision.date))
    if decision.verdict:
        steps.append(Step(what=decision.verdict, text=decision.reason, date=decision.date))
    for step in steps:
        step.id = uuid.uuid5(uuid.NAMESPACE_OID, f"{step.what} {step.text}").hex
    return steps


def _starts_of_pairs(manifest: Manifest) -> list[StartCheck]:
    checks = []
    for pair in manifest.evidence:
        both = pair.input_verification
        for side, inliers in ((pair.high, both.high_inliers), (pair.low, both.low_inliers)):
            if inliers is not None:
                check = StartCheck(
                    case=pair.sample_id,
                    model=side.model,
                    sample=side.sample,
                    sha256=side.prediction_sha256,
                    image_sha256=both.source_sha256,
                    inliers=inliers,
                )
                checks.append(check)
    return checks


def _failed_starts(manifest: Manifest) -> list[StartCheck]:
    checks = []
    for refusal in manifest.rejected:
        if "other_start" not in refusal.kinds:  # a reviewer may have written the same words
            continue
        for role, inliers in _FAILED_START.findall(refusal.reason):
            model = refusal.high if role == "high" else refusal.low
            checks.append(StartCheck(case=refusal.case, model=model, inliers=int(inliers)))
    return checks


def _objections_in(reason: str) -> list[PairObjection]:
    """The kinds of objection that a release put into ``reason``. Their figures stay in the sentence, which is kept."""
    if reason.startswith(_BY_REVIEWER):
        return [PairObjection(kind="reviewer", detail=reason.removeprefix(_BY_REVIEWER))]
    openings = [clause.partition(":")[0] for clause in reason.split("; ")]
    objections = [_BY_CHECKS[opening] for opening in openings if opening in _BY_CHECKS]
    return objections or [PairObjection(kind="unknown", detail=reason)]
