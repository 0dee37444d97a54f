"""``wa.inspect``: from a video's score to the frame and the pixel behind it."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from wa_lab.analysis.maps import VideoMaps
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.backends import BUILT_IN
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.names import pick
from wa_lab.plot.frames import cursor_at, timeline, worst_frame
from wa_lab.plot.style import model_colours
from wa_lab.runs.run import Run
from wa_lab.scoring.score import score
from wa_lab.views import html
from wa_lab.views.html import tag
from wa_lab.views.panels import REPORT_NOTE, Encoder, Panel
from wa_lab.views.player import Scene, Screen, View
from wa_lab.words import TITLES, marks, number, with_unit

_ROWS_LISTED = 200
#: A report holds this many moments of the chosen video, and a few of each of the worst videos.
_REPORT_MOMENTS, _REPORT_VIDEOS, _MOMENTS_OF_OTHERS = 12, 5, 2
_RAW = {"aepe": "aepe", "smoothness": "mse"}  # the raw value that orders videos of equal score


class Choice(NamedTuple):
    model: str
    case: str
    beside: str | None
    metric: str

    def key(self, **changes: str | None) -> str:
        return json.dumps(self._replace(**changes))  # type: ignore[arg-type]


class Moment(NamedTuple):
    """The maps at one frame: the step to the next frame, and the nearest rebuilt frame. None without that metric."""

    flow: FlowMaps | None
    rebuilt_frame: int | None
    smoothness: SmoothnessMaps | None


class Inspector(View):
    """Display it in a notebook; from a script, use ``table``, ``worst_frame`` and ``maps``."""

    def __init__(self, run: Run, choice: Choice, weights: PathLike | None, device: str | None) -> None:
        self._run, self._key, self._weights, self._device = run, choice.key(), weights, device
        self._colours = model_colours(run.models)
        self._computed: dict[tuple[str, str], Run] = {}
        self._filter = ""
        self._maps = lru_cache(6)(self._open)

    @property
    def table(self) -> pd.DataFrame:
        """``run.videos``, worst first."""
        return _worst_first(self._run.videos, self._choice.metric)

    @property
    def worst_frame(self) -> int:
        """Where the chosen video's MSE (or, when inspecting by AEPE, its AEPE) is largest."""
        video = self._maps(*self._choice[:2])
        if not video.metrics:
            raise WaLabError(video.problem)
        return _worst(video, self._choice.metric)

    def maps(self, frame: int) -> Moment:
        """The chosen video's per-pixel maps at ``frame``."""
        video = self._maps(*self._choice[:2])
        if video.problem:
            raise WaLabError(video.problem)
        if not 0 <= frame < len(video.values) - 1:
            raise WaLabError(f"Maps exist for frames 0 to {len(video.values) - 2}, not {frame}.")
        return _moment(video, frame)

    def compute(self, path: PathLike | None = None, backend: str | None = None) -> None:
        """Measure the chosen video (now at ``path``) for this inspector alone. The stored run does not change."""
        model, case = self._choice[:2]
        video = self._maps(model, case)
        if not (path := path or video.video.path) or pd.isna(path) or not Path(path).exists():
            raise WaLabError(
                f"There is no video at {path}; give its location." if pd.notna(path) else "Give the video's location."
            )
        backend = backend or _backend(video)
        options = {"weights": video.weights, "device": self._device} if backend == "official" else {}
        run = score(Path(path), model=model, case=case, backend=backend, progress=False, **options)  # type: ignore[arg-type]
        self._computed[model, case] = run.under(self._run.bounds)
        self._maps.cache_clear()
        self._refresh()

    @property
    def _choice(self) -> Choice:
        return Choice(*json.loads(self._key))

    def _open(self, model: str, case: str) -> VideoMaps:
        return VideoMaps(self._computed.get((model, case), self._run), model, case, self._weights, self._device)

    def _videos(self, choice: Choice) -> list[VideoMaps]:
        return [self._maps(model, choice.case) for model in (choice.model, choice.beside) if model]

    def _rivals(self, choice: Choice) -> list[str]:
        """The other models that have this case, best first."""
        videos = self._run.videos
        return _worst_first(
            videos[(videos.case == choice.case) & (videos.model != choice.model)], choice.metric
        ).model.tolist()[::-1]

    def _static_keys(self) -> list[str]:
        choice = self._choice
        others = self.table.head(_REPORT_VIDEOS)
        rival = choice.beside or next(iter(self._rivals(choice)), None)
        keys = [choice.key(beside=None), choice.key(beside=rival)]
        return keys + [choice.key(model=row.model, case=row.case, beside=None) for row in others.itertuples()]

    def _act(self, name: str, fields: dict[str, str]) -> None:
        if name == "filter":
            self._filter = fields["text"]
        else:
            self.compute(fields["path"].strip(), fields["backend"])

    def _screen(self, key: str, static: bool) -> Screen:
        choice = Choice(*json.loads(key))
        videos = self._videos(choice)
        first = videos[0]
        rivals = {choice.key(beside=None): "no other model"} | {
            choice.key(beside=name): name for name in self._rivals(choice)
        }
        title = tag("h4", html.model_name(choice.model, self._colours[choice.model]), " · ", choice.case)
        header = [
            self._picker(choice),
            html.bar(title, *(("beside", html.menu(rivals, key)) if len(rivals) > 1 else ())),
            html.small(tag("span", prompt, cls="wa-prompt"))
            if pd.notna(prompt := self._run.video(*choice[:2]).prompt)
            else "",
            *(
                html.note(video.problem or video.video.warning)
                for video in videos
                if video.problem or pd.notna(video.video.warning)
            ),
            _offer(first) if first.problem else "",
            html.note("These values were computed here, and are not stored in the run.")
            if choice[:2] in self._computed
            else "",
        ]
        if not first.metrics:
            return Screen(html.join(header))
        figure = timeline({video.video.model: video.values for video in videos}, self._colours, self._run.bounds)
        if first.problem:
            return Screen(html.join(header), figure)
        start, frames = _worst(first, choice.metric), list(range(len(first.values) - 1))
        if static:
            peaks = [_worst(first, metric) for metric in first.metrics]
            frames.sort(key=lambda frame: min(abs(frame - peak) for peak in peaks))
            frames = sorted(frames[: _REPORT_MOMENTS if choice[:2] == self._choice[:2] else _MOMENTS_OF_OTHERS])
        return Screen(html.join(header), figure, "Frame", {i: f"{i} → {i + 1}" for i in frames}, start, timeline=True)

    def _picker(self, choice: Choice) -> Markup:
        videos = _worst_first(self._run.videos, choice.metric)
        if self._filter:
            videos = videos[(videos.model + " " + videos.case).str.contains(self._filter, case=False, regex=False)]
        shown = videos.head(_ROWS_LISTED)
        rows = list(shown.itertuples())
        cells = {
            "Model": shown.model,
            "Case": shown.case,
            "Smoothness": [number(100 * row.smoothness_score) for row in rows],
            "Smoothness status": [marks(row.smoothness_status, row.provisional) for row in rows],
            "AEPE score": [number(100 * row.aepe_score) for row in rows],
            "AEPE status": shown.aepe_status,
            with_unit("magnitude"): [number(row.magnitude, ".2f") + _flags(row) for row in rows],
        }
        keys = [choice.key(model=row.model, case=row.case, beside=None) for row in rows]
        orders = {choice.key(metric=metric): TITLES[metric] for metric in METRICS}
        search = tag(
            "input",
            type="text",
            name="text",
            value=self._filter,
            placeholder="Part of a model or case",
            data_enter=True,
        )
        controls = (
            "Worst first by",
            html.choices(orders, choice.key()),
            search,
            tag("button", "Filter", data_act="filter"),
        )
        count = tag("span", f"{len(shown):,} of {len(self._run.videos):,} videos", cls="wa-small")
        table = html.table(pd.DataFrame(cells), self._colours, opens=keys, chosen=choice.key(beside=None), short=True)
        return html.bar(*controls, count, live=True) + table

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        flow_rows, rebuilt_rows = [], []
        for video in self._videos(Choice(*json.loads(key))):
            if video.problem:
                continue
            row, frame = video.video, min(index, len(video.values) - 2)
            name = html.model_name(row.model, self._colours[row.model])
            moment = _moment(video, frame)
            if moment.flow:
                caption = f" · AEPE score {number(100 * row.aepe_score)} ", html.status_badges(row.aepe_status)
                flow_rows.append((html.join([name, *caption]), _flow_panels(video, frame, moment.flow, static)))
            if moment.smoothness and moment.rebuilt_frame:
                caption = (
                    f" · smoothness {number(100 * row.smoothness_score)} ",
                    html.status_badges(row.smoothness_status, row.provisional),
                )
                encode = Encoder(video.frame(moment.rebuilt_frame, "smoothness"), static)
                pictures = [
                    encode.picture(f"True frame {moment.rebuilt_frame}", encode.frame),
                    encode.picture("Rebuilt", moment.smoothness.rebuilt),
                ]
                rebuilt_rows.append((html.join([name, *caption]), pictures + encode.errors(moment.smoothness)))
        return Scene(html.small(REPORT_NOTE) if static else "", flow_rows + rebuilt_rows, cursor_at(index))

    def finding(self) -> html.Html:
        """The chosen video's worst frames, in a sentence."""
        video = self._maps(*self._choice[:2])
        row = video.video
        peaks = [
            f"its {TITLES[name]} peaks at frame {worst_frame(curve)} ({curve.max():.4g}; mean {curve.mean():.4g})"
            for name in _RAW.values()
            if (curve := video.values[name].dropna()).size
        ]
        scores = (
            f"{number(100 * row.smoothness_score)} for smoothness ",
            html.status_badges(row.smoothness_status, row.provisional),
        )
        scores_2 = f" and {number(100 * row.aepe_score)} for AEPE ", html.status_badges(row.aepe_status)
        sentence = html.lead(
            tag("b", row.model),
            f" on {row.case} scores ",
            *scores,
            *scores_2,
            *([": ", " and ".join(peaks)] if peaks else []),
            ".",
        )
        return html.Html(sentence, html.synthetic_note([row.model]))

    def __repr__(self) -> str:
        return self._maps(*self._choice[:2]).problem or repr(self.finding())


def inspect(
    run: Run,
    model: str | None = None,
    case: str | None = None,
    *,
    beside: str | None = None,
    metric: str = "smoothness",
    weights: PathLike | None = None,
    device: str | None = None,
) -> Inspector:
    """Inspect one video frame by frame: by default the worst under ``metric``. ``beside`` adds a second model.

    Maps are computed with the run's own protocol; ``weights`` says where its weights are, if they have moved.
    """
    videos = _worst_first(run.videos, pick(metric, METRICS, "metric"))
    if videos.empty:
        raise WaLabError("There are no videos to inspect: published summaries hold only means.")
    if model:
        videos = videos[videos.model == pick(model, videos.model.unique(), "model with videos")]
    if case:
        videos = videos[videos.case == pick(case, videos.case.unique(), f"case of {model}" if model else "case")]
    model, case = videos.model.iloc[0], videos.case.iloc[0]
    choice = Choice(model, case, run.video(beside, case).model if beside and beside != model else None, metric)
    return Inspector(run, choice, weights or None, device or None)


def _worst_first(videos: pd.DataFrame, metric: str) -> pd.DataFrame:
    other = next(name for name in METRICS if name != metric)
    return videos.sort_values([f"{metric}_score", _RAW[metric], f"{other}_score"], ascending=[True, False, True])


def _worst(video: VideoMaps, metric: str) -> int:
    return worst_frame(video.values[_RAW[metric if metric in video.metrics else video.metrics[0]]])


def _moment(video: VideoMaps, frame: int) -> Moment:
    flow = video.flow(frame) if "aepe" in video.metrics else None
    if "smoothness" not in video.metrics:
        return Moment(flow, None, None)
    odd = min(frame | 1, int(video.values.mse.last_valid_index()))
    return Moment(flow, odd, video.rebuilt(odd))


def _flow_panels(video: VideoMaps, frame: int, maps: FlowMaps, static: bool) -> list[Panel]:
    encode = Encoder(video.frame(frame, "aepe"), static)
    return [encode.picture(f"Frame {i}", video.frame(i, "aepe")) for i in (frame, frame + 1)] + encode.flow(maps)


def _flags(row: pd.Series) -> str:
    return "".join(f" {flag}" for flag in ("still", "repeating") if pd.notna(on := getattr(row, flag)) and on)


def _backend(video: VideoMaps) -> str:
    protocols = video.video[[f"{metric}_protocol" for metric in METRICS]].dropna()
    return "classical" if any(protocol.startswith("classical/") for protocol in protocols) else "official"


def _offer(video: VideoMaps) -> Markup:
    path = tag(
        "input",
        type="text",
        name="path",
        value=video.video.path if pd.notna(video.video.path) else "",
        placeholder="The video's location",
    )
    backends = tag(
        "select", *(tag("option", name, selected=name == _backend(video)) for name in BUILT_IN), name="backend"
    )
    return html.bar(path, "backend", backends, tag("button", "Compute per-frame values", data_act="compute"), live=True)
