"""``wa.explore``: turn up a defect and watch the video, the maps and the scores respond."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.analysis.sweep import STRENGTHS, Experiment, Trial
from wa_lab.bounds import Bounds
from wa_lab.files import PathLike
from wa_lab.formats.cells import write_csv
from wa_lab.names import pick
from wa_lab.plot.style import GREY, RED, finish, row_labels
from wa_lab.video.decode import probe
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.source import Pixels
from wa_lab.views import html
from wa_lab.views.panels import Encoder, video_panel
from wa_lab.views.player import Scene, Screen, View
from wa_lab.words import TITLES, marks, number, with_unit

_STEPS = 8
#: The errors that the sweep shows, each with a size below which it counts as none.
_ERRORS = {"aepe": 1e-3, "mse": 1e-2, "ssim": 1e-5, "lpips": 1e-5}
_CLEAR_CHANGE = 1.25


class Explorer(View):
    """Display it in a notebook; from a script, use ``sweep``."""

    def __init__(self, experiment: Experiment, name: str, fps: float, defect: str) -> None:
        self._experiment, self._name, self._fps, self._key = experiment, name, fps, defect

    def sweep(self) -> pd.DataFrame:
        """Raw values and scores for the clean clip, then for every defect at four strengths."""
        return self._experiment.sweep()

    def finding(self) -> html.Html:
        """Which defects raise each metric's error on this clip, and which lower it."""
        ratios, clean = self._ratios(), self._experiment.clean.video
        count, height, width = self._experiment.clip.shape[:3]
        parts = []
        for name in ratios.columns.intersection(["aepe", "mse"]):
            change = ratios[name].groupby("defect", sort=False)
            caught, fooled = change.min() > 1, (change.min() < 1 / _CLEAR_CHANGE) & (clean[name] >= _ERRORS[name])
            lists = [
                ", ".join(DEFECTS[defect].label.lower() for defect in kind[kind].index) or "none"
                for kind in (caught & (change.max() > _CLEAR_CHANGE), fooled)
            ]
            parts.append(
                html.lead(
                    html.tag("b", TITLES[name]),
                    f" catches {lists[0]}. It can be ",
                    html.tag("b", "lowered"),
                    f" by {lists[1]}.",
                )
            )
        clip = (
            f"{self._name}: {count} frames of {width}×{height}. AEPE ",
            html.status_badges(clean.aepe_status),
            " smoothness ",
        )
        return html.Html(*parts, html.small(*clip, html.status_badges(clean.smoothness_status, clean.provisional)))

    def sweep_figure(self) -> go.Figure:
        """Each error under each defect, as a multiple of the clean clip's."""
        ratios, sweep = self._ratios(), self.sweep().iloc[1:]
        titles = ["1 − SSIM" if name == "ssim" else TITLES[name] for name in ratios]
        figure = make_subplots(
            1, max(1, len(titles)), shared_yaxes=True, horizontal_spacing=0.015, subplot_titles=titles
        )
        shape = len(DEFECTS), len(STRENGTHS)
        for column, name in enumerate(ratios, start=1):
            status = sweep["aepe_status" if name == "aepe" else "smoothness_status"]
            hover = sweep.amount + f"<br>{TITLES[name]} " + sweep[name].map("{:.4g}".format) + " (" + status + ")"
            figure.add_heatmap(
                x=list(STRENGTHS),
                z=np.log2(ratios[name].clip(lower=1e-3).to_numpy()).reshape(shape).tolist(),
                text=np.reshape([_times(ratio) for ratio in ratios[name]], shape).tolist(),
                hovertext=np.reshape(hover.tolist(), shape).tolist(),
                texttemplate="%{text}",
                textfont={"size": 11, "color": "#1f2430"},
                hoverinfo="text",
                coloraxis="coloraxis",
                xgap=2,
                ygap=2,
                row=1,
                col=column,
            )
        figure.update_xaxes(title_text="Strength", tickvals=STRENGTHS, showgrid=False)
        figure.update_yaxes(**row_labels(defect.label for defect in DEFECTS.values()), showgrid=False)
        key = {
            "tickvals": [-4, 0, 4],
            "ticktext": ["÷16 fooled", "no change", "×16 caught"],
            "thickness": 10,
            "outlinewidth": 0,
        }
        scale = {
            "colorscale": [[0, "#5b9bd5"], [0.5, "#f1f1f1"], [1, "#e4717f"]],
            "cmin": -4,
            "cmax": 4,
            "colorbar": key,
        }
        return finish(figure, 470, coloraxis=scale)

    def save(self, out: PathLike) -> html.Html:
        write_csv(self.sweep(), path := Path(out) / "sweep.csv")
        return html.Html(html.files_written([path]))

    def _ratios(self) -> pd.DataFrame:
        sweep = self.sweep().set_index(["defect", "strength"])
        errors, floors = sweep.assign(ssim=1 - sweep.ssim)[list(_ERRORS)].astype(float), pd.Series(_ERRORS)
        errors = errors.mask(errors < floors, 0)
        return (errors / errors.iloc[0].clip(lower=floors)).iloc[1:].dropna(axis=1, how="all")

    def _static_keys(self) -> list[str]:
        return list(DEFECTS)

    def _screen(self, key: str, static: bool) -> Screen:
        figure = make_subplots(1, 2, horizontal_spacing=0.08)
        curves = _curves(self._experiment.clean)
        for name, colour in (("clean", GREY), ("with the defect", RED)):
            for column, (x, y) in enumerate(zip(curves["x"], curves["y"], strict=True), start=1):
                figure.add_scatter(
                    x=x,
                    y=y,
                    name=name,
                    line_color=colour,
                    mode="lines+markers",
                    showlegend=column == 1,
                    row=1,
                    col=column,
                )
        for column, name in enumerate(("aepe", "mse"), start=1):
            figure.update_yaxes(title_text=with_unit(name), rangemode="tozero", col=column)
        figure.update_xaxes(title_text="Frame")
        stops = {step: DEFECTS[key].describe(step / _STEPS) for step in range(0, _STEPS + 1, 2 if static else 1)}
        header = html.bar(html.choices({name: defect.label for name, defect in DEFECTS.items()}, key))
        return Screen(header, finish(figure, 250, legend=True), "Strength", stops, _STEPS // 4)

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        experiment = self._experiment
        frames, trial = apply_defect(experiment.clip, key, index / _STEPS), experiment.trial(key, index / _STEPS)
        video, clean = trial.video, experiment.clean.video
        panels = [video_panel("Video", encode_mp4(frames, self._fps, crf=20))]
        encode, places = Encoder(frames[0], static), []
        if "aepe" in trial.values:
            step = int(trial.values["aepe"].argmax())
            panels += encode.flow(experiment.flow_meter.maps(*frames[step : step + 2]))
            places.append(f"the worst step ({step} → {step + 1})")
        if "mse" in trial.values:
            odd = 2 * int(trial.values["mse"].argmax()) + 1
            panels += encode.errors(experiment.smoothness_meter.maps(*frames[odd - 1 : odd + 2]))[:1]
            places.append(f"the worst rebuilt frame ({odd})")
        standing = {"aepe": video.aepe_status, "smoothness": marks(video.smoothness_status, video.provisional)}
        scores = [
            (
                f"{TITLES[metric]} score",
                number(100 * video[f"{metric}_score"]),
                f"clean {number(100 * clean[f'{metric}_score'])}; {mark}",
            )
            for metric, mark in standing.items()
        ]
        raw = [
            (
                with_unit(name),
                number(video[name], ".3g" if video[name] < 100 else ".0f"),
                f"clean {number(clean[name], '.3g')}",
            )
            for name in ("aepe", "mse", "ssim", "lpips", "magnitude")
            if pd.notna(clean[name])
        ]
        errors = map(html.note, video[["aepe_error", "smoothness_error"]].dropna())
        caption = f"Maps of {' and of '.join(places)}." if places else ""
        return Scene(html.join([html.tiles(*scores, *raw), *errors]), [(caption, panels)], (_curves(trial), {}, [2, 3]))

    def __repr__(self) -> str:
        return f"<Explorer of {self._name}>"


def explore(
    clip: PathLike | Pixels,
    defect: str = "flicker",
    *,
    backend: str = "classical",
    weights: PathLike | None = None,
    device: str | None = None,
    bounds: PathLike | None = None,
    frames: int = 17,
    max_side: int = 720,
) -> Explorer:
    """Try defects on a video or on uint8 RGB frames (T×H×W×3): its first ``frames``, shrunk to ``max_side``."""
    defect = pick(defect, DEFECTS, "defect")
    experiment = Experiment(
        clip,
        backend=backend,
        weights=weights or None,
        device=device or None,
        bounds=Bounds.read(bounds),
        frames=frames,
        max_side=max_side,
    )
    if isinstance(clip, np.ndarray):
        return Explorer(experiment, "frames", DEFAULT_FPS, defect)
    return Explorer(experiment, "/".join(Path(clip).absolute().parts[-2:]), probe(clip).fps or DEFAULT_FPS, defect)


def _curves(trial: Trial) -> dict[str, list[list[float]]]:
    aepe, mse = (trial.values.get(name, np.zeros(0)).tolist() for name in ("aepe", "mse"))
    return {"x": [list(range(len(aepe))), list(range(1, 2 * len(mse), 2))], "y": [aepe, mse]}


def _times(ratio: float) -> str:
    if not ratio > 0:
        return "none" if ratio == 0 else "failed"
    factor = max(ratio, 1 / ratio)
    return ("×" if ratio >= 1 else "÷") + (f"{factor:.1f}" if factor < 10 else f"{factor:.0f}")
