"""One moment of a video as a row of panels: its frames, and the maps that a metric makes of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from wa_lab.display import html
from wa_lab.display.panels import SCALES, Encoder, Panel
from wa_lab.errors import WaLabError
from wa_lab.inspection import text
from wa_lab.inspection.maps import VideoMaps
from wa_lab.inspection.reel import MeasuredFrame
from wa_lab.table import key_of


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
    return PanelRow(html.join(caption), panels)


def _frame_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the two frames of a step."""
    for number in (index, index + 1):
        frame = video.frame(number, metric)
        yield Encoder(frame.pixels, most).picture(_title("Frame", number, frame), frame.pixels)


def _flow_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the two frames of a step, its flow and its round-trip error."""
    yield from _frame_panels(video, metric, index, most, maps)
    encoder = Encoder(video.frame(index, metric).pixels, most)
    if maps:
        yield from encoder.flow(video.flow(index))
        return
    for name in ("flow", "error"):
        yield encoder.pending(SCALES[name]["title"])


def _smoothness_panels(video: VideoMaps, metric: str, index: int, most: int | None, maps: bool) -> Iterator[Panel]:
    """Yield the true frame, the rebuilt one, and the maps of their difference."""
    number = video.rebuilt_near(index)
    truth = video.frame(number, metric)
    encoder = Encoder(truth.pixels, most)
    yield encoder.picture(_title("True frame", number, truth), truth.pixels)
    if maps:
        errors = video.rebuilt(number)
        yield encoder.picture("Rebuilt", errors.rebuilt)
        yield from encoder.errors(errors)
        return
    yield encoder.pending("Rebuilt")
    for name in ("squared_error", "ssim"):
        yield encoder.pending(SCALES[name]["title"])
    if pd.notna(video.row.lpips):
        yield encoder.pending(SCALES["lpips"]["title"])


#: The metrics that have maps, and how each lays them out.
_PANELS = {"aepe": _flow_panels, "smoothness": _smoothness_panels}


def _title(name: str, number: int, frame: MeasuredFrame) -> str:
    if frame.place == number:
        return f"{name} {number}"
    return f"{name} {number} ({frame.place} in the file)"
