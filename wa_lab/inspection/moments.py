"""One moment of a video as rows of panels: its frames, and the maps that each metric makes of them."""

from __future__ import annotations

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.panels import SCALES, Encoder, Panel
from wa_lab.display.words import number
from wa_lab.errors import WaLabError
from wa_lab.inspection.figures import maker
from wa_lab.inspection.maps import VideoMaps
from wa_lab.metrics import METRICS
from wa_lab.table import key_of

Row = tuple[str, list[Panel]]


def scores(video: pd.Series, metric: str) -> Markup:
    """A score in words, with its marks."""
    badges = html.status_badges(video[f"{metric}_status"], METRICS[metric].has_legacy and video.provisional)
    return html.join([f"{METRICS[metric].title} score {number(100 * video[f'{metric}_score'])} ", badges])


def drawn(video: VideoMaps) -> list[str]:
    """The metrics that get a row. A video with none that has maps still shows its frames."""
    return [metric for metric in video.metrics if metric in ("aepe", "smoothness")] or video.metrics[:1]


def measured_on(video: VideoMaps) -> list[str]:
    """A sentence for each choice of frames or pixels under which the video was measured."""
    sentences = []
    for metric in drawn(video):
        choice, row = video.choice(metric), video.video
        options = [f"--{part.replace('=', ' ')}" for part in str(choice).split(",") if part]
        size = choice.size(int(row.width), int(row.height))
        if size != (choice.crop or (row.width, row.height))[:2]:
            options.append(f"--max-side {choice.max_side}")
        if options:
            sentences.append(
                f"{maker(key_of(row))} was measured with {' '.join(options)}. These are the frames that were "
                f"measured, at {size[0]}×{size[1]}, counted from 0."
            )
    return list(dict.fromkeys(sentences))


def row(video: VideoMaps, metric: str, index: int, colour: str, most: int | None, *, maps: bool = True) -> Row:
    """The step from frame ``index``, or for smoothness the rebuilt frame there. ``most`` is as for ``Encoder``."""
    caption = [html.model_name("", colour), maker(key_of(video.video)), " · ", scores(video.video, metric)]
    if index > len(video.values) - 2:
        return html.join([*caption, html.note(f"This video has ended: its last frame is {len(video.values) - 1}.")]), []
    rebuilt = metric == "smoothness"
    numbers = [video.rebuilt_near(index)] if rebuilt else [index, index + 1]
    panels: list[Panel] = []
    try:
        frames = [video.frame(i, metric) for i in numbers]
        encode = Encoder(frames[0].pixels, most)
        for i, (pixels, place) in zip(numbers, frames, strict=True):
            title = f"{'True frame' if rebuilt else 'Frame'} {i}" + (f" ({place} in the file)" if place != i else "")
            panels.append(encode.picture(title, pixels))
        if rebuilt and maps:
            errors = video.rebuilt(numbers[0])
            panels += [encode.picture("Rebuilt", errors.rebuilt), *encode.errors(errors)]
        elif rebuilt:
            names = ["squared_error", "ssim", *["lpips"] * pd.notna(video.video.lpips)]
            panels += map(encode.pending, ["Rebuilt", *(SCALES[name]["title"] for name in names)])
        elif metric == "aepe":
            panels += (
                encode.flow(video.flow(index))
                if maps
                else (encode.pending(SCALES[n]["title"]) for n in ("flow", "error"))
            )
    except WaLabError as error:  # as without the weights: the frames are still worth seeing
        caption.append(html.note(str(error)))
    return html.join(caption), panels
