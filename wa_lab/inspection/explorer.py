"""The explorer: turn up a defect, and watch the video, the maps and the scores respond."""

from __future__ import annotations

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.panels import Encoder, Panel, video_panel
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.words import TITLES, number, standing, with_unit
from wa_lab.files import PathLike, absolute
from wa_lab.inspection import text
from wa_lab.inspection.figures import sweeps
from wa_lab.inspection.figures.timelines import SHOWN_VALUES
from wa_lab.inspection.judging import judge
from wa_lab.inspection.moments import PanelRow, error_maps, flow_maps
from wa_lab.inspection.sweep import CLEAN, Dose, Experiment
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.smoothness import SMOOTHNESS, SmoothnessMaps
from wa_lab.runs.csv_output import to_csv, write_csv
from wa_lab.video.defects import DEFECTS
from wa_lab.video.preview import encode_mp4
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels

#: The slider's last stop, which is full strength. A report has every second stop.
_LAST_STOP = 8
_FIRST_SHOWN = 2
#: A scene of a report may take so many bytes. Its maps hold the first of these numbers of values that fits.
_SCENE_BYTES = 130_000
_MAP_VALUES = (40_000, 25_000, 15_000, 8_000)
#: The longer side and the bytes of a scene's video in a report.
_VIDEO_SIDE = 384
_VIDEO_BYTES = 32_000
_WORST_CRF = 51


class Explorer(View):
    """Display it in a notebook; from a script, use ``sweep``."""

    def __init__(self, experiment: Experiment, fps: float, defect: str) -> None:
        self._experiment = experiment
        self._fps = fps
        self._key = defect
        self._row = lru_cache(8)(self._make_row)

    def sweep(self) -> pd.DataFrame:
        """Raw values and scores for the clean clip, then for every defect at four strengths."""
        return self._experiment.sweep()

    def finding(self) -> html.Html:
        """Which defects raise each metric's error on this clip, and which lower it. A still clip cannot tell."""
        verdict = judge(self._experiment)
        return html.Html(text.sweep_verdict(verdict), text.clean_clip(self._experiment))

    def sweep_figure(self) -> go.Figure:
        """``wa.plot.sweep`` of the sweep."""
        return sweeps.sweep(self.sweep())

    def save(self, out: PathLike) -> html.Html:
        """Write ``sweep.csv`` in the folder ``out``; if that holds another sweep, ``sweep-2.csv``, and so on."""
        table = self.sweep()
        path = _path_for(table, absolute(out))
        write_csv(table, path, "a sweep")
        if path.name == "sweep.csv":
            return html.Html(html.files_written([path]))
        why = html.small(f"This sweep is in {path.name}, because sweep.csv holds another one, which is kept.")
        return html.Html(html.files_written([path]), html.for_author(why))

    def __repr__(self) -> str:
        return f"<Explorer of {self._experiment.name}>"

    # A screen is a defect, and a scene is one strength of it.

    def _static_keys(self) -> list[str]:
        return list(DEFECTS)

    @cached_property
    def _figure(self) -> go.Figure:
        return sweeps.trial_curves(self._experiment)

    def _screen(self, key: str, static: bool) -> Screen:
        indices = range(0, _LAST_STOP + 1, 2 if static else 1)
        stops = {index: DEFECTS[key].describe(index / _LAST_STOP) for index in indices}
        labels = {name: defect.label for name, defect in DEFECTS.items()}
        header = html.bar(html.choices(labels, key))
        return Screen(header, self._figure, label="Strength", stops=stops, start=_FIRST_SHOWN)

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        dose = Dose(key, index / _LAST_STOP) if index else CLEAN
        trial = self._experiment.trial(*dose)
        return Scene(
            html=self._tiles(trial.video),
            rows=[self._row(dose, static)],
            update=sweeps.trial_update(self._experiment, trial),
            ahead=[index + 1] if index < _LAST_STOP else [],
        )

    def _make_row(self, dose: Dose, static: bool) -> PanelRow:
        """Return the damaged video, and the maps of its worst step and its worst rebuilt frame."""
        meters = self._experiment.meters
        values = self._experiment.trial(*dose).values
        frames = self._experiment.frames(dose)
        places = []
        flow = None
        if "aepe" in values:
            step = int(values["aepe"].argmax())
            flow = meters["aepe"].maps(frames[step], frames[step + 1])
            places.append(f"the worst step ({step} → {step + 1})")
        errors = None
        if "mse" in values:
            odd = SMOOTHNESS.frame_of(int(values["mse"].argmax()))
            errors = meters["smoothness"].maps(frames[odd - 1], frames[odd], frames[odd + 1])
            places.append(f"the worst rebuilt frame ({odd})")

        caption = f"Maps of {' and of '.join(places)}." if places else ""
        if static:
            return PanelRow(f"{caption} {text.EXPLORER_IN_REPORT}", _report_panels(frames, self._fps, flow, errors))
        video = video_panel("Video", encode_mp4(frames, self._fps, crf=20))
        return PanelRow(caption, [video, *_map_panels(Encoder(frames[0]), flow, errors)])

    def _tiles(self, video: pd.Series) -> Markup:
        """Return each score and raw value beside the clean clip's, and a note for each metric that failed."""
        clean = self._experiment.clean.video
        tiles = []
        for metric in self._experiment.meters:
            points = number(100 * video[f"{metric}_score"])
            clean_points = number(100 * clean[f"{metric}_score"])
            tiles.append((f"{TITLES[metric]} score", points, f"clean {clean_points}; {standing(video, metric)}"))
        for name in SHOWN_VALUES:
            if pd.notna(clean[name]):
                tiles.append((with_unit(name), _short(video[name]), f"clean {_short(clean[name])}"))
        notes = [html.note(error) for error in video.filter(regex="_error$").dropna()]
        return html.join([html.tiles(*tiles), *notes])


def _short(value: float) -> str:
    return number(value, ".3g" if value < 100 else ".0f")


def _path_for(table: pd.DataFrame, folder: Path) -> Path:
    """Return the first of sweep.csv, sweep-2.csv, … that is free or holds this very sweep."""
    content = to_csv(table).encode("utf-8-sig")
    path = folder / "sweep.csv"
    count = 1
    while path.is_file() and path.read_bytes() != content:
        count += 1
        path = folder / f"sweep-{count}.csv"
    return path


def _map_panels(encoder: Encoder, flow: FlowMaps | None, errors: SmoothnessMaps | None) -> list[Panel]:
    panels = []
    if flow:
        panels += flow_maps(encoder, flow)
    if errors:
        panels += error_maps(encoder, errors, ("squared_error",))
    return panels


def _report_panels(frames: Pixels, fps: float, flow: FlowMaps | None, errors: SmoothnessMaps | None) -> list[Panel]:
    """Return a small video and the finest maps that fit a scene of a report, or else the coarsest."""
    video = video_panel("Video", _small_mp4(frames, fps))
    for most in _MAP_VALUES:
        panels = [video, *_map_panels(Encoder(frames[0], most), flow, errors)]
        if sum(len(panel["data"]) for panel in panels) <= _SCENE_BYTES:
            break
    return panels


def _small_mp4(frames: Pixels, fps: float) -> bytes:
    """Return the frames as a video that is shrunk, and compressed until it fits a report."""
    small = [fit(frame, _VIDEO_SIDE, _VIDEO_SIDE) for frame in frames]
    crf = 24
    mp4 = encode_mp4(small, fps, crf=crf)
    while len(mp4) > _VIDEO_BYTES and crf < _WORST_CRF:
        halvings = np.log2(len(mp4) / _VIDEO_BYTES)
        crf = min(_WORST_CRF, crf + 1 + int(5 * halvings))  # about five steps halve the size
        mp4 = encode_mp4(small, fps, crf=crf)
    return mp4
