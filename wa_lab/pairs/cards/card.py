"""One pair's card: its heading, case, findings, pictures and remarks, and the reviewer's controls."""

from __future__ import annotations

from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.words import number
from wa_lab.pairs import figures, text
from wa_lab.pairs.assets import Assets
from wa_lab.pairs.manifest import InputCheck, Pair, Role, Side
from wa_lab.pairs.review import PairInReview

_UNDO_LABELS = {"accepted": "Undo acceptance", "rejected": "Undo rejection", "note": "Undo note"}


def card(candidate: PairInReview, pictures: Markup, *footer: Markup) -> Markup:
    """The card of ``candidate``, around its ``pictures``."""
    pair = candidate.pair
    parts = [_heading(candidate), _labels(pair), _prompt(pair)]
    if findings := text.findings(pair):
        parts.append(html.note(" ".join(findings)))
    parts.append(pictures)
    if candidate.observation:
        parts.append(tag("p", tag("b", "Observation: "), candidate.observation))
    if candidate.reason:
        parts.append(tag("p", tag("b", "Rejected: "), candidate.reason))
    metric = text.metric_title(pair)
    parts.append(html.small(f"Higher and lower refer to the {metric} score only, not to the videos' overall quality."))
    return tag("div", *parts, *footer, cls="wa-card")


def media(pair: Pair, assets: Assets, colours: list[str], show_names: bool) -> Markup:
    """The input image and both videos, above their curves and worst frames. The higher side's colour comes first."""
    high_colour, low_colour = colours
    above = [
        html.captioned("Input image", _picture(assets.get(pair, "input"), "The input image", "No input image")),
        _video(pair, "high", assets, high_colour, show_names),
        _video(pair, "low", assets, low_colour, show_names),
    ]
    below = [_curves(pair, colours), _worst_frame(pair, "high", assets), _worst_frame(pair, "low", assets)]
    return tag("div", *above, cls="wa-grid") + tag("div", *below, cls="wa-grid", style="margin-top: 10px")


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
        return Markup()
    return tag("p", tag("span", pair.prompt, cls="wa-prompt", title=f"From the manifest's {pair.prompt_source}"))


def _picture(jpeg: bytes | None, description: str, when_absent: str) -> Markup:
    if not jpeg:
        return html.absent(when_absent)
    return tag("img", src=html.data_url("image/jpeg", jpeg), alt=description)


def _video(pair: Pair, role: Role, assets: Assets, colour: str, show_names: bool) -> Markup:
    side = pair.sides[role]
    if mp4 := assets.get(pair, role):
        leads = role == "high" or not assets.get(pair, "high")
        player = html.video(mp4, leads)
    else:
        player = html.absent("The video is missing, changed or unreadable")
    caption = html.model_name(f"{text.SIDES[role].capitalize()}: {100 * side.normalized:.1f}", colour)
    return html.captioned(caption, player, _remark(side, show_names))


def _worst_frame(pair: Pair, role: Role, assets: Assets) -> Markup:
    worst = pair.sides[role].worst_frame
    if worst is None:
        return tag("div")
    jpeg = assets.get(pair, "high_frame" if role == "high" else "low_frame")
    picture = _picture(jpeg, "The worst frame", "No picture was saved")
    return html.captioned(f"{text.SIDES[role].capitalize()}: worst frame, {worst}", picture)


def _remark(side: Side, show_names: bool) -> Markup:
    """What stands below a video. The model's name is there, where a long one can wrap."""
    parts: list[str] = []
    if show_names:
        parts.append(tag("b", side.model))
    if side.magnitude is not None:
        parts.append(f"moves {side.magnitude:.2f} px a frame")
    if side.samples > 1 and side.sample_score is not None:
        parts.append(f"mean of {side.samples} samples; this is sample {side.sample}, at {100 * side.sample_score:.1f}")
    return html.join(parts, " · ")


def _curves(pair: Pair, colours: list[str]) -> Markup:
    figure = figures.pair(pair, colours)
    if not figure.data:
        return html.small("No per-frame values were stored.")
    return tag("div", data_figure=figure.to_json())
