"""``wa.explore``: turn up a defect and watch the video, the maps and the scores respond."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import count, islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.subplots import make_subplots

from wa_lab.bounds import Bounds
from wa_lab.display import html
from wa_lab.display.panels import Encoder, video_panel
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.style import GREY, RED, finish, marked, marks_of
from wa_lab.display.words import TITLES, number, standing, with_unit
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, absolute
from wa_lab.inspection import figures, moments
from wa_lab.inspection.sweep import Experiment, Trial, errors_of, is_still
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.names import pick
from wa_lab.protocol import BENCHMARK_MAX_SIDE
from wa_lab.runs.cells import to_csv, write_csv
from wa_lab.video.arrays import as_frames
from wa_lab.video.choice import Choice
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels

_STEPS = 8
_CLEAR_CHANGE = 1.25
#: A scene of a report takes the most values a map that fit its bytes, beside a video of this side and bytes.
_SCENE_BYTES, _REPORT_VALUES, _VIDEO_SIDE, _VIDEO_BYTES = 130_000, (40_000, 25_000, 15_000, 8_000), 384, 32_000
_REPORT_NOTE = " In this page the video is compressed, and maps hold means of small blocks."


class Explorer(View):
    """Display it in a notebook; from a script, use ``sweep``."""

    def __init__(self, experiment: Experiment, fps: float, defect: str) -> None:
        self._experiment, self._fps, self._key = experiment, fps, defect
        self._metrics = [METRICS[name] for name in experiment.meters]
        self._row = lru_cache(8)(self._panels)

    def sweep(self) -> pd.DataFrame:
        """Raw values and scores for the clean clip, then for every defect at four strengths."""
        return self._experiment.sweep()

    def finding(self) -> html.Html:
        """Which defects raise each metric's error on this clip, and which lower it. A still clip cannot tell."""
        clean, (length, height, width) = self._experiment.clean.video, self._experiment.clip.shape[:3]
        scores = Markup("; ").join(moments.scores(clean, metric.name) for metric in self._metrics)
        clip = html.small(f"{self._experiment.name}: {length} frames of {width}×{height}. ", scores)
        if is_still(clean):
            why = (
                " Dropping, repeating, shuffling or freezing its frames changes little, so it cannot show what the "
                "metrics catch or what fools them. Explore a clip that moves."
            )
            return html.Html(html.lead(html.tag("b", "This clip is nearly still."), why), clip)
        sweep = self.sweep()
        ratios = errors_of(sweep)[1][1:].groupby(sweep.defect, sort=False)
        least, most, parts = ratios.min(), ratios.max(), []
        for name in least.columns.intersection([metric.components[0] for metric in self._metrics]):
            kinds = (least[name] > 1) & (most[name] > _CLEAR_CHANGE), least[name] < 1 / _CLEAR_CHANGE
            caught, fooled = (", ".join(DEFECTS[d].label.lower() for d in kind[kind].index) or "none" for kind in kinds)
            lowered = html.tag("b", "lowered")
            parts.append(
                html.lead(html.tag("b", TITLES[name]), f" catches {caught}. It can be ", lowered, f" by {fooled}.")
            )
        return html.Html(*parts, clip)

    def sweep_figure(self) -> go.Figure:
        """``wa.plot.sweep`` of the sweep."""
        return figures.sweep(self.sweep())

    def save(self, out: PathLike) -> html.Html:
        """Write ``sweep.csv`` in the folder ``out``; if that holds another sweep, ``sweep-2.csv``, and so on."""
        table = self.sweep()
        paths = (absolute(out) / (f"sweep-{i}.csv" if i > 1 else "sweep.csv") for i in count(1))
        content = to_csv(table).encode("utf-8-sig")
        write_csv(table, path := next(path for path in paths if not path.is_file() or path.read_bytes() == content))
        kept = html.small("sweep.csv holds another sweep, and is kept.") if path.name != "sweep.csv" else ""
        return html.Html(html.files_written([path]), kept)

    def _static_keys(self) -> list[str]:
        return list(DEFECTS)

    def _curves(self, trial: Trial) -> dict[str, list[list[float]]]:
        values = [trial.values.get(metric.components[0], np.zeros(0)).tolist() for metric in self._metrics]
        frames = [list(islice(count(m.first, m.stride), len(y))) for m, y in zip(self._metrics, values, strict=True)]
        return {"x": frames, "y": values}

    def _screen(self, key: str, static: bool) -> Screen:
        stops = {step: DEFECTS[key].describe(step / _STEPS) for step in range(0, _STEPS + 1, 2 if static else 1)}
        header = html.bar(html.choices({name: defect.label for name, defect in DEFECTS.items()}, key))
        return Screen(header, self._figure, "Strength", stops, _STEPS // 4)

    @cached_property
    def _figure(self) -> go.Figure:
        clean = self._experiment.clean
        figure, curves = (
            make_subplots(len(self._metrics), 1, shared_xaxes=True, vertical_spacing=0.08),
            self._curves(clean),
        )
        for name, colour in (("clean", GREY), ("with the defect", RED)):
            for row, (metric, x, y) in enumerate(zip(self._metrics, *curves.values(), strict=True), start=1):
                figure.add_scatter(x=x, y=y, name=name, line_color=colour, showlegend=row == 1, row=row, col=1)
                figure.update_yaxes(title_text=TITLES[metric.components[0]], rangemode="tozero", row=row)
        figure.update_traces(mode="lines+markers").update_xaxes(title_text="Frame", row=len(self._metrics))
        finish(figure, 90 + 100 * len(self._metrics), legend=True)
        return marked(figure, marks_of(pd.DataFrame([clean.video])), self._experiment.name.split("/"))

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        trial = self._experiment.trial(key, index / _STEPS)
        row = self._row(key if index else next(iter(DEFECTS)), index / _STEPS, static)  # at 0, all defects are one
        update: Any = self._curves(trial), {}, list(range(len(self._metrics), 2 * len(self._metrics)))
        return Scene(self._tiles(trial.video), [row], update, ahead=[index + 1] * (index < _STEPS))

    def _panels(self, defect: str, strength: float, static: bool) -> moments.Row:
        meters, values = self._experiment.meters, self._experiment.trial(defect, strength).values
        frames, places, flow, errors = apply_defect(self._experiment.clip, defect, strength), [], None, None
        if "aepe" in values:
            step = int(values["aepe"].argmax())
            flow = meters["aepe"].maps(*frames[step : step + 2])
            places.append(f"the worst step ({step} → {step + 1})")
        if "mse" in values:
            odd = 2 * int(values["mse"].argmax()) + 1
            errors = meters["smoothness"].maps(*frames[odd - 1 : odd + 2])
            places.append(f"the worst rebuilt frame ({odd})")
        video = video_panel("Video", _small_mp4(frames, self._fps) if static else encode_mp4(frames, self._fps, crf=20))
        for encode in (Encoder(frames[0], most) for most in (_REPORT_VALUES if static else [None])):
            panels = [
                video,
                *(encode.flow(flow) if flow else ()),
                *(encode.errors(errors, ("squared_error",)) if errors else ()),
            ]
            if sum(len(panel["data"]) for panel in panels) <= _SCENE_BYTES:
                break
        return f"Maps of {' and of '.join(places)}." * bool(places) + _REPORT_NOTE * static, panels

    def _tiles(self, video: pd.Series) -> Markup:
        clean, tiles = self._experiment.clean.video, []
        for name in self._experiment.meters:
            now, before = (number(100 * row[f"{name}_score"]) for row in (video, clean))
            tiles.append((f"{TITLES[name]} score", now, f"clean {before}; {standing(video, name)}"))
        for name in (name for name, value in RAW.items() if (value.scored or value.apart) and pd.notna(clean[name])):
            now, before = (number(row[name], ".3g" if row[name] < 100 else ".0f") for row in (video, clean))
            tiles.append((with_unit(name), now, f"clean {before}"))
        return html.join([html.tiles(*tiles), *map(html.note, video.filter(regex="_error$").dropna())])

    def __repr__(self) -> str:
        return f"<Explorer of {self._experiment.name}>"


def explore(
    clip: Any,
    defect: str = "flicker",
    *,
    backend: str | Backend = "classical",
    weights: PathLike | None = None,
    device: str | None = None,
    bounds: PathLike | Bounds | None = None,
    frames: int = 17,
    max_side: int = 720,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
) -> Explorer:
    """Try controlled defects on one clip, to see what each metric catches and what fools it.

    Args:
        clip: A path, an array, a tensor or a list of pictures, as ``wa.measure`` takes them.
        defect: The one to show first, such as "blur".
        backend: "classical", "official" or a ``wa.Backend``.
        weights: The official backend's weights folder.
        device: Where its networks run.
        bounds: A bounds file, or ``Bounds``, in place of the benchmark's.
        frames: How many of the first frames to use.
        max_side: Larger frames are shrunk to this.
        layout: As for ``wa.measure``.
        value_range: Likewise.

    >>> sweep = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> float(sweep.set_index(["defect", "strength"]).mse["freeze", 1.0])
    0.0
    """
    defect = pick(defect, DEFECTS, "defect")
    settings = Settings.of(backend=backend, weights=weights, device=device or None, max_side=max_side)
    if not isinstance(frames, Integral) or frames < 3:
        raise WaLabError(f"Exploring needs at least 3 frames, not {frames!r}.")
    if isinstance(clip, str | os.PathLike):
        path = absolute(clip)
        name, info, stored = "/".join(path.parts[-2:]), probe(path), read_frames(path)
        fps, side = info.fps, max(info.width, info.height)
    else:
        pixels = as_frames(clip, layout, value_range)
        name, fps, side, stored = "frames", None, max(pixels.shape[1:3]), iter(pixels)
    if len(shrunk := list(settings.choice.apply(islice(stored, frames)))) < 3:
        raise WaLabError(f"Exploring needs at least 3 frames, and the clip ({name}) has {len(shrunk)}.")
    if side <= min(max_side, BENCHMARK_MAX_SIDE):  # a cap that shrinks nothing is no part of the protocol
        settings = replace(settings, choice=Choice())
    bounds = Bounds.of(bounds)
    return Explorer(Experiment(name, np.stack(shrunk), settings, bounds), fps or DEFAULT_FPS, defect)


def _small_mp4(frames: Pixels, fps: float) -> bytes:
    small = [fit(frame, _VIDEO_SIDE, _VIDEO_SIDE) for frame in frames]
    crf, mp4 = 24, encode_mp4(small, fps, crf=24)
    while len(mp4) > _VIDEO_BYTES and crf < 51:
        crf = min(51, crf + 1 + int(5 * np.log2(len(mp4) / _VIDEO_BYTES)))  # about five steps halve the size
        mp4 = encode_mp4(small, fps, crf=crf)
    return mp4
