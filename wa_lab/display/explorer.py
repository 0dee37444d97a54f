"""The explorer: turn up a defect, and watch the video, the maps and the scores respond."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.analysis.sweep import CLEAN, DOSES, Dose, Experiment, errors_and_ratios, is_still
from wa_lab.bounds import Bounds
from wa_lab.display import panels
from wa_lab.display.outputs import receipt
from wa_lab.display.player import Scene, Screen, View, buttons, points, score
from wa_lab.errors import WaLabError, require_whole
from wa_lab.files import PathLike, absolute, user_path
from wa_lab.host import is_reporting
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.names import pick
from wa_lab.plot.frames import SHOWN, curves
from wa_lab.plot.style import GREY, RED
from wa_lab.protocol import BENCHMARK_MAX_SIDE
from wa_lab.runs.csv import to_csv, write_csv
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice
from wa_lab.video.defects import DEFECTS
from wa_lab.video.encode import DEFAULT_FPS, encode_mp4
from wa_lab.video.read import fit
from wa_lab.video.source import Pixels
from wa_lab.words import NOTE, TITLES, Html, as_html, marks_of, with_unit

_FEWEST_FRAMES = 3
#: An error has clearly changed when it is multiplied or divided by this.
_CLEAR_CHANGE = 1.25
#: The slider's last stop, which is full strength. A report has every second stop.
_LAST_STOP = 8
#: The maps on show, of the worst step and the worst rebuilt frame.
_MAPS = {"aepe": ("flow", "error"), "smoothness": ("squared_error",)}
#: In a report: the values of a map, and the longer side and the bytes of a video.
_MAP_VALUES = 25_000
_VIDEO_SIDE = 384
_VIDEO_BYTES = 45_000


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
        layout: "THWC", "TCHW" or "CTHW", where the shape of an array does not tell.
        value_range: The values of black and white, such as ``(-1, 1)``, where they are not 0 and 1.

    >>> sweep = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> float(sweep.set_index(["defect", "strength"]).mse["freeze", 1.0])
    0.0
    """
    defect = pick(defect, DEFECTS, "defect")
    require_whole("frames", frames, _FEWEST_FRAMES)
    settings = Settings.of(backend=backend, weights=weights, device=device or None, max_side=max_side)
    name = "/".join(absolute(clip).parts[-2:]) if isinstance(clip, str | os.PathLike) else "frames"
    source = Clip.of(clip, settings.choice, layout, value_range)
    pixels = np.stack(list(islice(source.frames(), frames)))
    if len(pixels) < _FEWEST_FRAMES:
        raise WaLabError(f"Exploring needs at least {_FEWEST_FRAMES} frames, and the clip ({name}) has {len(pixels)}.")
    if source.scale == (1, 1) and max(pixels.shape[1:3]) <= BENCHMARK_MAX_SIDE:
        settings = replace(settings, choice=Choice())  # a cap that shrinks nothing is no part of the protocol
    experiment = Experiment(name, pixels, settings, Bounds.of(bounds))
    return Explorer(experiment, float(source.facts["fps"] or DEFAULT_FPS), defect)


class Explorer(View):
    """Display it in a notebook; from a script, use ``sweep``."""

    def __init__(self, experiment: Experiment, fps: float, defect: str) -> None:
        self._experiment = experiment
        self._fps = fps
        self._key = defect
        self._row = lru_cache(len(DOSES) if is_reporting() else 0)(self._panels)
        self._clean = experiment.table(CLEAN).iloc[0]
        if experiment.trial(CLEAN)[0].empty:
            raise WaLabError(f"{experiment.name} cannot be explored: {_errors(self._clean)[0]}.")

    def sweep(self) -> pd.DataFrame:
        """Raw values and scores for the clean clip, then for every defect at four strengths."""
        self._experiment.for_each_dose(self._experiment.trial, "Measuring the defects")
        return self._experiment.table(*DOSES).copy()

    def finding(self) -> Html:
        """Which defects raise each metric's error on this clip, and which lower it. A still clip cannot tell."""
        length, height, width, _ = self._experiment.clip.shape
        scores = " and ".join(score(self._clean, name) for name in self._experiment.meters)
        clip = Html("<small>{}: {} frames of {}×{}, with {}.</small>")
        remark = clip.format(self._experiment.name, length, width, height, scores)
        if is_still(self._clean):
            still = "This clip is nearly still, so it cannot show what the metrics catch. Explore a clip that moves."
            return as_html(still, remark)

        sweep = self.sweep()
        _, ratios = errors_and_ratios(sweep)
        by_defect = ratios.groupby(sweep.defect, sort=False)
        rises = by_defect.max() > _CLEAR_CHANGE
        falls = by_defect.min() < 1 / _CLEAR_CHANGE
        sentence = Html('<p style="font-size: 1.1em"><b>{}</b> catches {}. It can be <b>lowered</b> by {}.</p>')
        sentences = [
            sentence.format(TITLES[name], _defects(rises[name], falls[name]), _defects(falls[name], rises[name]))
            for name in (metric.components[0] for metric in METRICS.values())
            if name in ratios
        ]
        return as_html(*sentences, remark)

    def save(self, out: PathLike) -> Html:
        """Write ``sweep.csv`` in the folder ``out``; if that holds another sweep, ``sweep-2.csv``, and so on."""
        table = self.sweep()
        path = user_path(out) / "sweep.csv"
        count = 1
        while path.is_file() and path.read_bytes() != to_csv(table).encode("utf-8-sig"):
            count += 1
            path = path.with_name(f"sweep-{count}.csv")
        write_csv(table, path, "a sweep")
        return receipt([path], [self._experiment.name])

    def __repr__(self) -> str:
        return f"<Explorer of {self._experiment.name}>"

    # A screen is a defect, and a scene is one strength of it.

    def _rooms(self) -> dict[str, float]:
        self._experiment.for_each_dose(self._row, "Drawing the defects")
        return dict.fromkeys(DEFECTS, math.inf)

    @cached_property
    def _figure(self) -> go.Figure:
        """The clean clip's curves, each followed by one that a scene replaces."""
        values, _ = self._experiment.trial(CLEAN)
        tracks = [("clean", GREY, values), ("with the defect", RED, values)]
        return curves(tracks, marks_of(pd.DataFrame([self._clean])))

    def _screen(self, key: str) -> Screen:
        labels = {name: defect.label for name, defect in DEFECTS.items()}
        return {
            "html": Html('<div class="wa-bar">{}</div>').format(buttons(labels)),
            "figure": self._figure,
            "label": "Strength",
            "stops": [DEFECTS[key].describe(stop / _LAST_STOP) for stop in range(_LAST_STOP + 1)],
            "order": [2, 0, 4, 6, 8],
        }

    def _scene(self, key: str, stop: int) -> Scene:
        dose = (key, stop / _LAST_STOP) if stop else CLEAN
        values, _ = self._experiment.trial(dose)
        doses = DOSES if is_reporting() else (CLEAN, dose)  # one table scores many rows as quickly as two
        both = self._experiment.table(*doses).iloc[[0, doses.index(dose)]]
        names = self._clean[SHOWN].dropna().index
        cells = pd.DataFrame({"Clip": ["clean", "with the defect"]})
        for metric in self._experiment.meters:
            cells[f"{TITLES[metric]} score"] = [points(row, metric) for row in both.itertuples()]
        cells[list(map(with_unit, names))] = both[names].to_numpy()
        new_curves = [values[name].dropna() for name in names]
        data = {"x": [curve.index for curve in new_curves], "y": new_curves, "marker.size": 5, "marker.symbol": 0}
        return {
            "html": as_html(cells, *map(NOTE.format, _errors(both.iloc[1]))),
            "rows": [self._row(dose)],
            "update": [data, {}, list(range(1, 2 * len(names), 2))],
        }

    def _panels(self, dose: Dose) -> tuple[str, list[panels.Panel]]:
        """Return the damaged video, and the maps of its worst step and its worst rebuilt frame."""
        values, _ = self._experiment.trial(dose)
        frames = self._experiment.frames(dose)
        most = _MAP_VALUES if is_reporting() else None
        mp4 = _small_mp4(frames, self._fps) if most else encode_mp4(frames, self._fps, crf=20)
        shown = [{"kind": "video", "title": "Video", "data": mp4}]
        caption = "In this page the video is compressed, and maps hold means of small blocks. " if most else ""
        for name, maps in _MAPS.items():
            metric = METRICS[name]
            curve = values[metric.components[0]].dropna()
            if len(curve):
                start = int(curve.idxmax()) - metric.first
                step = next(self._experiment.meters[name].steps(frames[start:][: metric.window]))
                shown += [panels.of_map(step, each, most) for each in maps]
                caption += f"{TITLES[curve.name]} is mapped where it is worst, at frame {curve.idxmax()}. "
        return caption, shown


def _errors(video: pd.Series) -> list[str]:
    return video.filter(regex="_error$").dropna().tolist()


def _defects(has_effect: pd.Series, has_opposite: pd.Series) -> str:
    """Return the defects that have an effect at any strength."""
    labels = [
        DEFECTS[name].label.lower() + (" (at some strengths)" if has_opposite[name] else "")
        for name in has_effect.index[has_effect]
    ]
    return ", ".join(labels) or "none"


def _small_mp4(frames: Pixels, fps: float) -> bytes:
    """Return the frames as a video that is shrunk, and compressed until it fits a report."""
    small = [fit(frame, _VIDEO_SIDE, _VIDEO_SIDE) for frame in frames]
    for crf in (28, 40, 51):
        mp4 = encode_mp4(small, fps, crf=crf)
        if len(mp4) <= _VIDEO_BYTES:
            break
    return mp4
