"""The pictures on a card: the input image and both videos, above their curves and worst frames."""

from __future__ import annotations

from itertools import islice

from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.panels import picture_url
from wa_lab.errors import WaLabError
from wa_lab.pairs import figures
from wa_lab.pairs.assets import Assets
from wa_lab.pairs.manifest import Pair, Role, Side
from wa_lab.pairs.text import SIDES
from wa_lab.protocol import Protocol
from wa_lab.video.choice import Choice
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.shrink import fit


class Media:
    """The pictures of one review's cards. Each worst frame is decoded only once."""

    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self._stills: dict[tuple[str | None, int], str | None] = {}

    def grid(self, pair: Pair, colours: list[str], show_names: bool) -> Markup:
        """Two rows of three pictures. The ``colours`` are those of the higher and the lower side."""
        high_colour, low_colour = colours
        above = [
            self._input_image(pair),
            self._video(pair, "high", high_colour, show_names),
            self._video(pair, "low", low_colour, show_names),
        ]
        below = [_curves(pair, colours), self._worst_frame(pair, "high"), self._worst_frame(pair, "low")]
        return tag("div", *above, cls="wa-grid") + tag("div", *below, cls="wa-grid", style="margin-top: 10px")

    def _input_image(self, pair: Pair) -> Markup:
        if jpeg := self._assets.get(pair, "input"):
            picture = tag("img", src=html.data_url("image/jpeg", jpeg), alt="The input image")
        else:
            picture = html.absent("No input image")
        return html.captioned("Input image", picture)

    def _video(self, pair: Pair, role: Role, colour: str, show_names: bool) -> Markup:
        side = pair.sides[role]
        if mp4 := self._assets.get(pair, role):
            leads = role == "high" or not self._assets.get(pair, "high")
            player = html.video(mp4, leads)
        else:
            player = html.absent("The video is missing, changed or unreadable")
        caption = html.model_name(f"{SIDES[role].capitalize()}: {100 * side.normalized:.1f}", colour)
        return html.captioned(caption, player, _remark(side, show_names))

    def _worst_frame(self, pair: Pair, role: Role) -> Markup:
        side = pair.sides[role]
        if not side.per_frame:
            return tag("div")
        worst = max(side.per_frame, key=lambda frame: side.per_frame[frame])
        key = (side.prediction_path, worst)
        if key not in self._stills:
            self._stills[key] = _still(side, worst)
        url = self._stills[key]
        picture = tag("img", src=url, alt="The worst frame") if url else html.absent("Needs the original video")
        return html.captioned(f"{SIDES[role].capitalize()}: worst frame, {worst}", picture)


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


def _still(side: Side, index: int) -> str | None:
    """The data URL of a frame, counted among those that were measured; None without the original video."""
    video = side.video()
    if video is None or "protocol" not in side.details:
        return None
    try:
        choice = Choice.of_protocol(Protocol.parse(side.details["protocol"]))
        measured = choice.apply(read_frames(video), probe(video).fps)
        frame = next(islice(measured, index, None), None)
    except WaLabError:
        return None
    return None if frame is None else picture_url(fit(frame, 640, 480), lossy=True)
