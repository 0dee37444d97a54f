"""Gap pairs as cards, with the reviewer's controls."""

from __future__ import annotations

import uuid
import warnings
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.panels import picture_url
from wa_lab.display.player import Screen, View
from wa_lab.display.style import BLUE, RED, model_colours
from wa_lab.display.words import TITLES
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.pairs import figures
from wa_lab.pairs import text as pair_words
from wa_lab.pairs.api import GapPairs
from wa_lab.pairs.manifest import Decision, Pair, Side
from wa_lab.pairs.review import PUBLISHED
from wa_lab.protocol import Protocol
from wa_lab.video.choice import Choice
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.preview import fit

_SELECTED = "selected"
_ROLES = {"high": "Higher", "low": "Lower"}
_REFUSALS_LISTED = 200
_UNDO = {"accepted": "Undo acceptance", "rejected": "Undo rejection", "note": "Undo note"}


class PairReview(View):
    """The cards of ``pairs``, with buttons to review them. What ``finding`` and ``rejected`` show follows the review.

    >>> from wa_lab import notebook
    >>> cards = notebook.PairReview(wa.gap_pairs(run, shortlist=False))
    """

    def __init__(self, pairs: GapPairs) -> None:
        self._pairs, self._review, self._key, self._id = pairs, pairs.review, _SELECTED, uuid.uuid4().hex
        self._stills: dict[tuple[str | None, int], str | None] = {}
        # What there was to say of each card's last action. These cards stay put, even if rejected, so it can be undone.
        self._touched: dict[str, list[str]] = {}

    def finding(self) -> html.Html:
        """The headline, the counts, and what is lacking."""
        return html.Html(tag("div", self._finding(), data_follows=f"{self._id}-finding"))

    def rejected(self) -> html.Html:
        """The pairs that were turned down, with the reasons."""
        return html.Html(tag("div", self._rejected(), data_follows=f"{self._id}-rejected"))

    @property
    def _colours(self) -> dict[str, str]:
        return model_colours([*self._review.models, *(v.model for pair in self._pairs.candidates for v in pair.videos)])

    def _finding(self) -> Markup:
        table, lead = self._pairs.table, html.lead(pair_words.headline(self._review))
        notes = html.join(map(html.note, pair_words.caveats(self._review)))
        if table.empty:
            misses = self._refusals(self._pairs.near_misses)
            return lead + notes + (misses and tag("p", "The nearest misses, and the gates they failed:") + misses)
        counts = table.review.value_counts()
        withheld = f", and {counts.withheld} withheld" if "withheld" in counts else ""
        tiles = html.tiles(
            ("Candidates", len(table), f"{table.verified.sum()} with a verified input"),
            ("Accepted", counts.get("accepted", 0), f"by a reviewer{withheld}"),
            ("Proposed", counts.get("proposed", 0), "not reviewed by anyone"),
            ("Rejected", len(self._pairs.rejected), "by a check or a reviewer"),
        )
        return lead + tiles + notes + html.synthetic_note(self._colours)

    def _rejected(self) -> Markup:
        return self._refusals(self._pairs.rejected) or tag("p", "No pair was rejected.")

    def _refusals(self, refusals: pd.DataFrame) -> Markup:
        if refusals.empty:
            return Markup()
        cells = pair_words.refusal_cells(refusals.head(_REFUSALS_LISTED), self._pairs.show_names)
        more = html.small(f"The manifest lists all {len(refusals):,}.") if len(refusals) > len(cells) else ""
        return html.table(cells, self._colours, model_columns=["Higher", "Lower"]) + more

    def _act(self, name: str, fields: dict[str, str]) -> None:
        if not (pair := next((pair for pair in self._pairs.candidates if pair.key == fields["pair"]), None)):
            raise WaLabError("This pair is no longer a candidate; run the cell again.")
        with warnings.catch_warnings(record=True, action="always", category=WaLabWarning) as said:
            self._decide(pair, name, fields)
        self._touched[pair.key] = [str(warning.message) for warning in said or () if warning.category is WaLabWarning]

    def _decide(self, pair: Pair, name: str, fields: dict[str, str]) -> None:
        typed = None if fields["text"] == fields["shown"] else fields["text"]  # or it would replace another's new note
        if name == "undo":
            self._pairs.undo(pair)
        elif name == "reject":
            self._pairs.reject(pair, typed or "")
        elif name == "accept":
            self._pairs.accept(pair, typed)
        elif typed is not None:
            self._pairs.observe(pair, typed)

    def _screen(self, key: str, static: bool) -> Screen:
        if not (pairs := self._pairs.candidates):
            return Screen("")
        cells, keys = pair_words.candidate_cells(self._review, self._pairs.show_names), [pair.key for pair in pairs]
        listing = html.table(
            cells,
            self._colours,
            model_columns=["Higher", "Lower"],
            opens=None if static else keys,
            chosen=key,
            short=not static,
        )
        standings = dict(zip(keys, cells.Review, strict=True))
        selected = {own for own in keys if standings[own] in PUBLISHED or (own in self._touched and not static)}
        shown = selected if key == _SELECTED else {key}
        cards = [self._card(pair, standings[pair.key], static) for pair in pairs if pair.key in shown]
        if static:
            return Screen(html.join([*cards, listing]))
        back = html.bar(
            html.choices({_SELECTED: "Accepted and proposed pairs"}, key),
            tag("span", "or click any candidate", cls="wa-small"),
        )
        elsewhere = [
            tag("template", self._finding(), data_replaces=f"{self._id}-finding"),
            tag("template", self._rejected(), data_replaces=f"{self._id}-rejected"),
        ]
        return Screen(html.join([back, listing, *cards, *elsewhere]))

    def _card(self, pair: Pair, standing: str, static: bool) -> Markup:
        self._review.audit(pair)
        decision = self._review.decision(pair) or Decision(pair=pair.identity, observation=pair.observation)
        metric, check = TITLES.get(pair.our_metric, pair.metric), pair.input_verification
        inliers = "" if check.outcome == "unverified" else f" ({check.high_inliers}, {check.low_inliers} inliers)"
        badges = [
            html.badge(standing, "good" if standing == "accepted" else "care"),
            html.status_badges(pair.high.status, pair.high.provisional),
            html.badge(f"input {check.outcome}{inliers.replace('None', '–')}", "good" if check.verified else "care"),
            html.badge("motion unscreened", "care") if pair.motion_screen == "unscreened" else "",
        ]
        labels = {"Suite": pair.suite, "Style": pair.style, "Scene": pair.scene, "Motion": pair.motion_category}
        prompt = tag("span", pair.prompt, cls="wa-prompt", title=f"From the manifest's {pair.prompt_source}")
        remarks = {"Observation: ": decision.observation, "Rejected: ": decision.reason}
        return tag(
            "div",
            html.bar(tag("h4", f"{pair.sample_id} · {metric} gap {100 * pair.gap:.1f}"), *badges),
            html.small(" · ".join(f"{name}: {value}" for name, value in labels.items() if value)),
            tag("p", prompt) if pair.prompt else html.small("No prompt is known; a manifest adds prompts and labels."),
            html.note(" ".join(findings)) if (findings := pair_words.findings(pair)) else "",
            self._pictures(pair),
            *(tag("p", tag("b", label), text) for label, text in remarks.items() if text),
            html.small(f"Higher and lower refer to the {metric} score only, not to the videos' overall quality."),
            "" if static else _controls(pair, decision) + html.join(map(html.note, self._touched.get(pair.key, []))),
            cls="wa-card",
        )

    def _pictures(self, pair: Pair) -> Markup:
        colours = [self._colours[video.model] for video in pair.videos] if self._pairs.show_names else [BLUE, RED]
        image = self._review.assets.get(pair, "input")
        picture = image and tag("img", src=html.data_url("image/jpeg", image), alt="The input image")
        above = [_figure("Input image", picture or None, "No input image")]
        above += [self._video(pair, role, colour) for role, colour in zip(_ROLES, colours, strict=True)]
        curves = figures.pair(pair, colours)
        below = [
            tag("div", data_figure=curves.to_json()) if curves.data else html.small("No per-frame values were stored.")
        ]
        below += [self._worst_frame(getattr(pair, role), name) for role, name in _ROLES.items()]
        return tag("div", *above, cls="wa-grid") + tag("div", *below, cls="wa-grid", style="margin-top: 10px")

    def _video(self, pair: Pair, role: str, colour: str) -> Markup:
        side: Side = getattr(pair, role)
        caption = html.model_name(f"{_ROLES[role]}: {100 * side.normalized:.1f}", colour)
        name = [tag("b", side.model)] if self._pairs.show_names else []  # below the video, where a long one can wrap
        facts = [] if side.magnitude is None else [f"moves {side.magnitude:.2f} px a frame"]
        if side.samples > 1 and side.sample_score is not None:
            facts += [f"mean of {side.samples} samples; this is sample {side.sample}, at {100 * side.sample_score:.1f}"]
        leads = role == "high" or not self._review.assets.get(pair, "high")
        options: dict[str, Any] = {
            "muted": True,
            "loop": True,
            "playsinline": True,
            "controls": leads,
            "autoplay": leads,
        }
        content = self._review.assets.get(pair, role)
        video = tag("video", src=html.data_url("video/mp4", content), preload="auto", **options) if content else None
        return _figure(caption, video, "The video is missing, changed or unreadable", html.join([*name, *facts], " · "))

    def _worst_frame(self, side: Side, name: str) -> Markup:
        if not side.per_frame:
            return tag("div")
        index = max(side.per_frame, key=side.per_frame.__getitem__)
        if (key := (side.prediction_path, index)) not in self._stills:
            self._stills[key] = None
            with suppress(WaLabError):
                if (video := side.video()) and "protocol" in side.details:
                    protocol = Protocol.parse(side.details["protocol"])
                    choice = Choice.of(protocol.max_side, **Choice.options_in(protocol))
                    for frame in islice(choice.apply(read_frames(video), probe(video).fps), index, index + 1):
                        self._stills[key] = picture_url(fit(frame, 640, 480), lossy=True)
        picture = (still := self._stills[key]) and tag("img", src=still, alt="The worst frame")
        return _figure(f"{name}: worst frame, {index}", picture, "Needs the original video")


def _figure(caption: str, content: str | None, absent: str, remark: str = "") -> Markup:
    shown = content or tag("div", absent, cls="wa-absent")
    return tag("figure", tag("figcaption", caption), shown, tag("div", remark, cls="wa-small"))


def _controls(pair: Pair, decision: Decision) -> Markup:
    acts = {"observe": "Save note", "accept": "Accept", "reject": "Reject"}
    if decision.in_force:
        acts["undo"] = _UNDO[decision.in_force[-1].what]
    hint = "What the pair shows, or why to reject it"
    draft = f"{pair.key} {decision.reason}"  # a reason that was saved leaves the field
    return html.bar(
        tag("input", type="hidden", name="pair", value=pair.key),
        tag("input", type="hidden", name="shown", value=decision.observation.replace("\n", "")),  # as a field has it
        tag(
            "input",
            type="text",
            name="text",
            value=decision.observation,
            placeholder=hint,
            data_enter=True,
            data_draft=draft,
        ),
        *(tag("button", label, data_act=act) for act, label in acts.items()),
    )
