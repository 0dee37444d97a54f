"""One pair's card: its heading, case, findings and remarks, and the reviewer's controls."""

from __future__ import annotations

from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.words import number
from wa_lab.pairs import text
from wa_lab.pairs.manifest import InputCheck, Pair
from wa_lab.pairs.review import PairInReview

_UNDO_LABELS = {"accepted": "Undo acceptance", "rejected": "Undo rejection", "note": "Undo note"}


def card(candidate: PairInReview, media: Markup, *footer: Markup) -> Markup:
    """The card of ``candidate``, around its ``media``."""
    pair = candidate.pair
    parts = [_heading(candidate), _labels(pair), _prompt(pair)]
    if findings := text.findings(pair):
        parts.append(html.note(" ".join(findings)))
    parts.append(media)
    if candidate.observation:
        parts.append(tag("p", tag("b", "Observation: "), candidate.observation))
    if candidate.reason:
        parts.append(tag("p", tag("b", "Rejected: "), candidate.reason))
    metric = text.metric_title(pair)
    parts.append(html.small(f"Higher and lower refer to the {metric} score only, not to the videos' overall quality."))
    return tag("div", *parts, *footer, cls="wa-card")


def controls(candidate: PairInReview) -> Markup:
    """The field for a note, and the buttons. The browser sends the named fields with each click."""
    key = candidate.pair.key
    shown = candidate.observation.replace("\n", "")  # as a field has it
    field = tag(
        "input",
        type="text",
        name="text",
        value=candidate.observation,
        placeholder="What the pair shows, or why to reject it",
        data_enter=True,
        data_draft=f"{key} {candidate.reason}",  # a reason that was saved leaves the field
    )
    labels = {"observe": "Save note", "accept": "Accept", "reject": "Reject"}
    if candidate.decision and candidate.decision.in_force:
        last = candidate.decision.in_force[-1]
        labels["undo"] = _UNDO_LABELS[last.what]
    buttons = [tag("button", label, data_act=action) for action, label in labels.items()]
    return html.bar(
        tag("input", type="hidden", name="pair", value=key),
        tag("input", type="hidden", name="shown", value=shown),
        field,
        *buttons,
    )


def _heading(candidate: PairInReview) -> Markup:
    pair = candidate.pair
    title = tag("h4", f"{pair.sample_id} · {text.metric_title(pair)} gap {100 * pair.gap:.1f}")
    badges = [
        html.badge(candidate.standing, "good" if candidate.standing == "accepted" else "care"),
        html.status_badges(pair.high.status, pair.high.provisional),
        _input_badge(pair.input_verification),
    ]
    if pair.motion_screen == "unscreened":
        badges.append(html.badge("motion unscreened", "care"))
    return html.bar(title, *badges)


def _input_badge(check: InputCheck) -> Markup:
    label = f"input {check.outcome}"
    if check.outcome != "unverified":
        label += f" ({number(check.high_inliers, 'd')}, {number(check.low_inliers, 'd')} inliers)"
    return html.badge(label, "good" if check.verified else "care")


def _labels(pair: Pair) -> Markup:
    labels = {"Suite": pair.suite, "Style": pair.style, "Scene": pair.scene, "Motion": pair.motion_category}
    known = [f"{name}: {value}" for name, value in labels.items() if value]
    return html.small(" · ".join(known))


def _prompt(pair: Pair) -> Markup:
    if not pair.prompt:
        return html.small("No prompt is known; a manifest adds prompts and labels.")
    return tag("p", tag("span", pair.prompt, cls="wa-prompt", title=f"From the manifest's {pair.prompt_source}"))
