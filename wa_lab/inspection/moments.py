"""One moment of a video as a row of panels: its frames, and the maps that a metric makes of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.panels import ColourScale, Encoder, Panel
from wa_lab.errors import WaLabError
from wa_lab.inspection import text
from wa_lab.inspection.maps import VideoMaps
from wa_lab.inspection.reel import MeasuredFrame
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.table import key_of

#: The scale of each map, which is the same for every frame, video and model.
SCALES = {
    "flow": ColourScale(title="Forward flow", best=0, worst=16, unit="px"),
    "error": ColourScale(title="Round-trip error", best=0, worst=8, unit="px"),
    "squared_error": ColourScale(title="Squared error", best=0, worst=2000, unit="levels²"),
    "ssim": ColourScale(title="SSIM", best=1, worst=0, unit="SSIM"),
    "lpips": ColourScale(title="LPIPS", best=0, worst=0.4, unit="LPIPS"),
}


class PanelRow(NamedTuple):
    """One row of a scene."""

    caption: str
    panels: list[Panel]


def drawn(video: VideoMaps) -> list[str]:
    """Return the metrics that get a row: those with maps, or else any one, so that the frames still show."""
    with_maps = [metric for metric in video.metrics if metric in _PANELS]
    return with_maps or video.metrics[:1]


def row(video: VideoMaps, metric: str, index: int, colour: str, most: int | None, *, maps: bool = True) -> PanelRow:
    """Return the step from frame ``index``, or for smoothness the rebuilt frame there.

    ``most`` is as for ``Encoder``. Without ``maps``, empty panels keep their places and nothing is computed.
    """
    caption = [html.model_name("", colour), text.maker(key_of(video.row)), " · ", text.score(video.row, metric)]
    panels: list[Panel] = []
    if index not in video.steps:
        caption.append(html.note(f"This video has ended: its last frame is {len(video.values) - 1}."))
        return PanelRow(html.join(caption), panels)

    panels_of = _PANELS.get(metric, _frame_panels)
    try:
        for panel in panels_of(video, metric, index, most, maps):
            panels.append(panel)
    except WaLabError as error:  # as without the weights: the frames that came before it are still worth seeing
        caption.append(html.note(str(error)))
    else:
        caption.append(_value_and_map(video, metric, index, maps))
    return PanelRow(html.join(caption), panels)


def _value_and_map(video: VideoMaps, metric: str, index: int, maps: bool) -> Markup:
    """Return small print on the frame's value, and with ``maps`` on the map whose mean it is."""
    if metric not in _PANELS:
        return Markup()
    frame = index if metric == "aepe" else video.rebuilt_near(index)
    sentences = [text.value_at(video.curve(metric), frame)]
    if maps:
        errors = video.flow(frame).error if metric == "aepe" else video.rebuilt(frame).squared_error
        sentences.append(text.spread(errors))
    return html.small(" ".join(sentences))


def flow_maps(encoder: Encoder, maps: FlowMaps) -> list[Panel]:
    """Return the panels of the forward flow and of the round-trip error."""
    return [
        encoder.map(maps.flow, SCALES["flow"], f"median {maps.magnitude:.3g} px"),
        encoder.map(maps.error, SCALES["error"], f"mean {maps.aepe:.3g} px", margin=maps.crop),
    ]


def error_maps(
    encoder: Encoder, maps: SmoothnessMaps, names: tuple[str, ...] = ("squared_error", "ssim", "lpips")
) -> list[Panel]:
    """Return a panel for each of a rebuilt frame's maps ``names`` that the backend gave."""
    panels = []
    for name in names:
        values = getattr(maps, name)
        if values is not None:
            panels.append(encoder.map(values, SCALES[name], f"mean {values.mean(dtype=float):.4g}"))
    return panels


def _frame_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the two frames of a step."""
    for number in (index, index + 1):
        frame = video.frame(number, metric)
        yield Encoder(frame.pixels, most).picture(frame_title("Frame", number, frame), frame.pixels)


def _flow_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the two frames of a step, its flow and its round-trip error."""
    yield from _frame_panels(video, metric, index, most, maps)
    encoder = Encoder(video.frame(index, metric).pixels, most)
    if maps:
        yield from flow_maps(encoder, video.flow(index))
        return
    for name in ("flow", "error"):
        yield encoder.pending(SCALES[name]["title"])


def _smoothness_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the true frame, the rebuilt one, and the maps of their difference."""
    number = video.rebuilt_near(index)
    truth = video.frame(number, metric)
    encoder = Encoder(truth.pixels, most)
    yield encoder.picture(frame_title("True frame", number, truth), truth.pixels)
    if maps:
        errors = video.rebuilt(number)
        yield encoder.picture("Rebuilt", errors.rebuilt)
        yield from error_maps(encoder, errors)
        return
    yield encoder.pending("Rebuilt")
    for name in ("squared_error", "ssim"):
        yield encoder.pending(SCALES[name]["title"])
    if pd.notna(video.row.lpips):
        yield encoder.pending(SCALES["lpips"]["title"])


#: The metrics that have maps, and how each lays them out.
_PANELS = {"aepe": _flow_panels, "smoothness": _smoothness_panels}


def frame_title(name: str, number: int, frame: MeasuredFrame) -> str:
    """Return a frame's title, with its place in the file where that differs."""
    if frame.place == number:
        return f"{name} {number}"
    return f"{name} {number} ({frame.place} in the file)"
