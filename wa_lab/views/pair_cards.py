"""Gap pairs as cards, with the reviewer's controls."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup

from wa_lab.analysis.gap_pairs import GapPairs
from wa_lab.analysis.pair_manifest import Pair, Side
from wa_lab.errors import WaLabError
from wa_lab.plot.style import BLUE, RED, finish, model_colours
from wa_lab.video.decode import read_frames
from wa_lab.video.preview import fit
from wa_lab.views import html
from wa_lab.views.html import tag
from wa_lab.views.panels import picture_url
from wa_lab.views.player import Screen, View
from wa_lab.words import TITLES, marks, number, with_unit

_SELECTED = "selected"
_ROLES = {"high": "Higher", "low": "Lower"}
_REFUSALS_LISTED = 200


class PairReview(View):
    """The page of the ``gap_pairs`` notebook. Displayed, it is the table of candidates and their cards."""

    def __init__(self, pairs: GapPairs) -> None:
        self._pairs, self._key = pairs, _SELECTED
        named = {side.model for pair in pairs._candidates for side in (pair.high, pair.low)}
        self._colours = model_colours(named | set(pairs._models))
        self._stills: dict[tuple[str | None, int], str | None] = {}

    def finding(self) -> html.Html:
        table, refused = self._pairs.table, len(self._pairs.rejected)
        if table.empty:
            advice = "On a small corpus, set shortlist to False or name two models, which skips the quantile gates."
            return html.Html(html.lead(tag("b", "No pair was found. "), advice), self._misses())
        counts, widest = table.review.value_counts(), table.loc[table.gap.idxmax()]
        return html.Html(
            html.lead(
                "The widest gap on one input is ",
                tag("b", f"{100 * widest.gap:.1f} points"),
                f", in {widest.case} ",
                html.status_badges(widest.status, widest.provisional),
            ),
            html.tiles(
                ("Candidates", len(table), f"{table.verified.sum()} with a verified input"),
                ("Accepted", counts.get("accepted", 0), "by a reviewer"),
                ("Proposed", counts.get("proposed", 0), "not reviewed by anyone"),
                ("Rejected", refused, "by a check or a reviewer"),
            ),
            html.synthetic_note(self._colours),
        )

    def rejected(self) -> html.Html:
        """The pairs that were turned down, with the reasons. Run it again after reviewing."""
        return html.Html(self._refusals(self._pairs.rejected) or tag("p", "No pair was rejected."))

    def _misses(self) -> Markup:
        misses = self._refusals(self._pairs.near_misses)
        return tag("p", "The nearest misses, and the gates they failed:") + misses if misses else Markup()

    def _refusals(self, refusals: pd.DataFrame) -> Markup:
        if refusals.empty:
            return Markup()
        shown = refusals.head(_REFUSALS_LISTED)
        cells = {"Case": shown.case, **self._names(shown), "Gap": (100 * shown.gap).map(number), "Reason": shown.reason}
        more = html.small(f"The manifest lists all {len(refusals):,}.") if len(refusals) > len(shown) else ""
        return html.table(pd.DataFrame(cells), self._colours) + more

    def _names(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {label: table[role] for role, label in _ROLES.items()} if self._pairs.show_names else {}

    def _act(self, name: str, fields: dict[str, str]) -> None:
        case, text = fields["case"], fields["text"]
        if name == "reject":
            self._pairs.reject(case, text)
        else:
            (self._pairs.accept if name == "accept" else self._pairs.observe)(case, text)

    def _screen(self, key: str, static: bool) -> Screen:
        table, reviews = self._pairs.table, self._pairs._reviews()
        if table.empty:
            return Screen("")
        keys = [f"{pair.metric} {pair.sample_id}" for pair, _ in reviews]
        cells = {
            "Case": table.case,
            **self._names(table),
            "Gap": (100 * table.gap).map(number),
            "Status": list(map(marks, table.status, table.provisional)),
            "Input": table.verified.map({True: "verified", False: "unverified"}),
            "Review": table.review,
        }
        listing = html.table(
            pd.DataFrame(cells), self._colours, opens=None if static else keys, chosen=key, short=not static
        )
        back = html.bar(
            html.choices({_SELECTED: "Accepted and proposed pairs"}, key),
            tag("span", "or click any candidate", cls="wa-small"),
            live=True,
        )
        cards = [
            self._card(pair, review)
            for own, (pair, review) in zip(keys, reviews, strict=True)
            if own == key or (key == _SELECTED and review in ("accepted", "proposed"))
        ]
        return Screen(html.join([back, *cards, listing] if static else [back, listing, *cards]))

    def _card(self, pair: Pair, review: str) -> Markup:
        metric, check = TITLES.get(pair.our_metric, pair.metric), pair.input_verification
        verified = f"input verified ({check.high_inliers}, {check.low_inliers} inliers)"
        badges = [
            html.badge(review, "good" if review == "accepted" else "care"),
            html.status_badges(pair.high.status, pair.high.provisional),
            html.badge(verified, "good") if check.verified else html.badge("input unverified", "care"),
            {"passed": "", "unscreened": html.badge("motion unscreened", "care"), "off": ""}[pair.motion_screen],
        ]
        labels = {"Suite": pair.suite, "Style": pair.style, "Scene": pair.scene, "Motion": pair.motion_category}
        prompt = (
            (tag("span", pair.prompt, cls="wa-prompt"), tag("span", f" ({pair.prompt_source})", cls="wa-small"))
            if pair.prompt
            else ()
        )
        observation = self._pairs._observation(pair)
        colours = (
            {role: self._colours[getattr(pair, role).model] for role in _ROLES}
            if self._pairs.show_names
            else {"high": BLUE, "low": RED}
        )
        image = self._asset(pair, "input", "image/jpeg")
        grid = [
            _figure("Input image", image and tag("img", src=image, alt="The input image"), "No input image"),
            *(self._video(pair, role, colours[role]) for role in _ROLES),
            _curves(pair, colours),
            *(self._worst_frame(getattr(pair, role)) for role in _ROLES),
        ]
        controls = html.bar(
            tag("input", type="hidden", name="case", value=pair.sample_id),
            tag(
                "input",
                type="text",
                name="text",
                value=observation,
                placeholder="What the pair shows, or why to reject it",
                data_enter=True,
            ),
            *(
                tag("button", label, data_act=act)
                for act, label in (("observe", "Save note"), ("accept", "Accept"), ("reject", "Reject"))
            ),
            live=True,
        )
        return tag(
            "div",
            html.bar(tag("h4", f"{pair.sample_id} · {metric} gap {100 * pair.gap:.1f}"), *badges),
            html.small(" · ".join(f"{name}: {value}" for name, value in labels.items() if value)),
            tag("p", *prompt) if prompt else html.small("No prompt is known; a manifest adds prompts and labels."),
            tag("div", *grid, cls="wa-grid"),
            tag("p", tag("b", "Observation: "), observation) if observation else "",
            html.small(f"Higher and lower refer to the {metric} score only, not to the videos' overall quality."),
            controls,
            cls="wa-card",
        )

    def _asset(self, pair: Pair, role: str, kind: str) -> str | None:
        content = self._pairs._asset(pair, role)
        return html.data_url(kind, content) if content else None

    def _video(self, pair: Pair, role: str, colour: str) -> Markup:
        side: Side = getattr(pair, role)
        name = f"{_ROLES[role]}: {100 * side.normalized:.1f}" + (f" · {side.model}" if self._pairs.show_names else "")
        motion = tag("output", "" if side.magnitude is None else f"{side.magnitude:.2f} px/frame")
        source = self._asset(pair, role, "video/mp4")
        leads = role == "high" or not self._pairs._asset(pair, "high")
        video = source and tag(
            "video", src=source, muted=True, loop=True, playsinline=True, preload="auto", controls=leads, autoplay=leads
        )
        return _figure(html.model_name(name, colour) + motion, video, "The video is missing or has changed")

    def _worst_frame(self, side: Side) -> Markup:
        if not side.per_frame:
            return Markup("<div></div>")
        index = max(side.per_frame, key=side.per_frame.__getitem__)
        if (key := (side.prediction_path, index)) not in self._stills:
            self._stills[key] = None
            with suppress(WaLabError):
                for frame in islice(read_frames(video), index, index + 1) if (video := side.video()) else ():
                    self._stills[key] = picture_url(fit(frame, 640, 480), lossy=True)
        still = self._stills[key]
        return _figure(f"Worst frame: {index}", still and tag("img", src=still, alt="The worst frame"), "No video")


def _figure(caption: str, content: str | None, absent: str) -> Markup:
    return tag("figure", tag("figcaption", caption), content or tag("div", absent, cls="wa-absent"))


def _curves(pair: Pair, colours: dict[str, str]) -> Markup:
    figure = go.Figure()
    for role, label in _ROLES.items():
        if values := getattr(pair, role).per_frame:
            figure.add_scatter(
                x=list(values), y=list(values.values()), name=label, line_color=colours[role], mode="lines+markers"
            )
    if not figure.data:
        return tag("div", "No per-frame values were stored.", cls="wa-small")
    axes = {
        "xaxis_title": "Frame",
        "yaxis_title": with_unit("aepe" if pair.our_metric == "aepe" else "mse"),
        "yaxis_rangemode": "tozero",
    }
    return tag(
        "div",
        data_figure=finish(figure, 240, legend=True, margin={"l": 50, "r": 8, "t": 28, "b": 36}, **axes).to_json(),
    )
