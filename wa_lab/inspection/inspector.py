"""``wa.inspect``: from a video's score to the frame and the pixel behind it."""

from __future__ import annotations

import uuid
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from wa_lab import names
from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.style import GREY, model_colours
from wa_lab.display.words import TITLES
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.inspection import moments
from wa_lab.inspection import picker as video_picker
from wa_lab.inspection.figures import curves, maker
from wa_lab.inspection.maps import Beside, RunMaps, VideoMaps, partner, worst_frames
from wa_lab.inspection.picker import Pick, keys_of, worst_first
from wa_lab.metrics import METRICS
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.names import Key
from wa_lab.runs.run import Run
from wa_lab.table import key_of

_ROWS_LISTED, _ROWS_IN_REPORT = 200, 30
#: A report holds at most so many moments, and bytes: of the chosen video with a second, and of each of the worst.
_OF_CHOSEN, _OF_OTHERS, _REPORT_VIDEOS = (12, 4_200_000), (2, 500_000), 5
#: Values in one map of a report: for the moment that it opens on, and for the others.
_OPENING_VALUES, _REPORT_VALUES = 110_000, 50_000
_REPORT_NOTE = (
    "This page holds the worst moments of the worst videos. Its pictures are compressed, and its maps hold means of "
    "small blocks, to two digits. The notebook shows every frame and pixel."
)


class Moment(NamedTuple):
    """The maps at one frame: the step to the next frame, and the nearest rebuilt frame. None without that metric."""

    flow: FlowMaps | None
    rebuilt_frame: int | None
    smoothness: SmoothnessMaps | None


class Inspector(View):
    """Display it in a notebook. Its attributes and methods are about the video that is picked there."""

    def __init__(self, run: Run, pick: Pick, maps: RunMaps) -> None:
        self._run, self._key, self._maps = run, pick.text(), maps
        self._colours, self._id, self._filter = model_colours(run.models), uuid.uuid4().hex, ""
        self._ranked = cache(lambda metric: worst_first(run, metric))
        self._live_row, self._report_row = lru_cache(8)(self._row), cache(self._row)
        self._built = lru_cache(4)(self._build)

    @property
    def table(self) -> pd.DataFrame:
        """``run.videos``, worst first."""
        return self._ranked(self._pick.metric).copy()

    @property
    def video(self) -> pd.Series:
        """The video's row of ``run.videos``."""
        return self._maps[self._pick.video].video

    @property
    def frames(self) -> pd.DataFrame:
        """The video's rows of ``run.frames``, indexed by frame."""
        return self._maps[self._pick.video].values.copy()

    @property
    def worst_frame(self) -> int:
        """Where the video's MSE (or, when inspecting by AEPE, its AEPE) is largest."""
        if not (worst := self._worst(self._pick.video, self._pick.metric)):
            raise WaLabError(self._maps[self._pick.video].problem)
        return worst[0]

    def maps(self, frame: int) -> Moment:
        """The video's per-pixel maps at ``frame``. The mean of each is that frame's raw value.

        >>> flow, rebuilt_frame, smoothness = wa.inspect(run).maps(0)
        >>> rebuilt_frame, smoothness.squared_error.ndim
        (1, 2)
        """
        video = self._maps[self._pick.video]
        if video.problem:
            raise WaLabError(video.problem)
        if frame not in range(len(video.values) - 1):
            raise WaLabError(f"Maps exist for frames 0 to {len(video.values) - 2}, not {frame!r}.")
        flow = video.flow(int(frame)) if "aepe" in video.metrics else None
        odd = video.rebuilt_near(int(frame)) if "smoothness" in video.metrics else None
        return Moment(flow, odd, video.rebuilt(odd) if odd else None)

    def compute(self, path: PathLike | None = None, backend: str | Backend | None = None) -> None:
        """Take the video from ``path``, and measure it if its per-frame values are not known. The run does not change.

        It is measured with the run's own options, and by its backend unless ``backend`` names another. A file that is
        not the one that was scored draws a warning.

        >>> wa.inspect(run, "model_a", "boat").compute("videos/model_a/boat.mp4")
        """
        if caution := self._locate(path, backend).caution:
            warn(caution)
        self._refresh()

    def finding(self) -> html.Html:
        """The video's scores and worst frames, in a sentence that follows the pick.

        >>> print(wa.inspect(run, "model_a", "boat").finding())  # doctest: +ELLIPSIS
        model_a on boat has Smoothness score ...
        """
        return html.Html(tag("div", self._sentence(self._pick), data_follows=self._id))

    @property
    def _pick(self) -> Pick:
        return Pick.parse(self._key)

    def _videos(self, pick: Pick) -> list[VideoMaps]:
        return [self._maps[key] for key in (pick.video, pick.beside) if key]

    def _locate(self, path: PathLike | None, backend: str | Backend | None) -> VideoMaps:
        video = self._maps.locate(self._pick.video, path, backend)
        for kept in (self._live_row, self._report_row, self._built):
            kept.cache_clear()
        return video

    def _worst(self, key: Key, metric: str) -> list[int]:
        """A video's frames, worst first under ``metric``, or under another if it lacks that."""
        video = self._maps[key]
        own = metric if metric in video.metrics else next(iter(video.metrics), metric)
        return worst_frames(video.values[METRICS[own].components[0]], self._run.bounds)

    def _rivals(self, pick: Pick) -> list[Key]:
        """The other videos of this case, best first."""
        videos = self._ranked(pick.metric)
        videos = videos[videos.case == pick.video.case].sort_values(
            f"{pick.metric}_score", ascending=False, kind="stable"
        )
        return [key for key in keys_of(videos) if key != pick.video]

    def _sentence(self, pick: Pick) -> Markup:
        video = self._maps[pick.video]
        metrics = sorted(METRICS, key=lambda name: name != pick.metric)
        scores = [moments.scores(video.video, name) for name in metrics]
        peaks = []
        for name in (name for name in metrics if name in video.metrics):
            curve, frame = video.values[METRICS[name].components[0]], self._worst(pick.video, name)[0]
            peaks.append(
                f"its {TITLES[curve.name]} is worst at frame {frame} ({curve[frame]:.4g}; mean {curve.mean():.4g})"
            )
        whose = tag("b", maker(pick.video)), f" on {pick.video.case} has "
        sentence = html.lead(*whose, Markup(" and ").join(scores), ": " * bool(peaks), " and ".join(peaks), ".")
        return sentence + html.synthetic_note([pick.video.model])

    def _static_keys(self) -> list[str]:
        pick = self._pick
        worst = [pick.text(video=key, beside=None) for key in keys_of(self._ranked(pick.metric).head(_REPORT_VIDEOS))]
        return [pick.text(beside=None), self._paired().text(), *worst]

    def _paired(self) -> Pick:
        pick = self._pick
        return pick._replace(beside=pick.beside or next(iter(self._rivals(pick)), None))

    def _act(self, name: str, fields: dict[str, str]) -> None:
        if name == "filter":
            self._filter = fields["text"]
            self._built.cache_clear()
        else:
            self._locate(fields["path"].strip(), fields["backend"])

    def _screen(self, key: str, static: bool) -> Screen:
        return self._built(Pick.parse(key), static)

    def _build(self, pick: Pick, static: bool) -> Screen:
        videos, header = self._videos(pick), self._header(pick, static)
        if not (measured := [(video.video, video.values) for video in videos if video.metrics]):
            return Screen(header)
        figure = curves(measured, self._colours, self._run.bounds)
        cursor = {"type": "rect", "x0": 0, "x1": 0, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
        figure.layout.shapes = [cursor | {"fillcolor": GREY, "opacity": 0.2, "line_width": 0}, *figure.layout.shapes]
        if videos[0].problem:
            return Screen(header, figure)
        steps, worst = self._steps(pick), self._worst(pick.video, pick.metric)
        stops = {i: f"{i} → {i + 1}" for i in (sorted(self._in_report(pick)) if static else steps) if i in steps}
        return Screen(header, figure, "Frame", stops, worst[0], timeline=True, ranked=[i for i in worst if i in stops])

    def _steps(self, pick: Pick) -> range:
        return range(max((len(video.values) for video in self._videos(pick) if not video.problem), default=0) - 1)

    def _in_report(self, pick: Pick) -> list[int]:
        """The moments nearest the worst frames, as many as there is room for."""
        chosen = pick.video == self._pick.video
        pick, (count, room) = (self._paired(), _OF_CHOSEN) if chosen else (pick, _OF_OTHERS)
        metrics = sorted(self._maps[pick.video].metrics, key=lambda name: name != pick.metric)
        peaks = [self._worst(pick.video, metric)[0] for metric in metrics]
        nearest = sorted(self._steps(pick), key=lambda i: (i != peaks[0], min(abs(i - peak) for peak in peaks)))[:count]
        data: set[str] = set()
        for held, frame in enumerate(nearest):
            data |= {panel["data"] for _, panels in self._rows(pick, frame, True) for panel in panels}
            if held and sum(map(len, data)) > room:
                return nearest[:held]
        return nearest

    def _header(self, pick: Pick, static: bool) -> Markup:
        videos, listed = self._videos(pick), _ROWS_IN_REPORT if static else _ROWS_LISTED
        first, notes = videos[0], []
        for video in videos:
            notes += [video.problem, video.caution, video.remark, video.video.warning]
            notes += [] if video.problem else moments.measured_on(video)
        if len(rates := {f"{rate:.3g}" for video in videos if pd.notna(rate := video.video.measured_fps)}) > 1:
            notes.append(f"The videos run at {' and '.join(sorted(rates))} fps, so equal frames are not equal times.")
        prompt, asks = self._run.video(*pick.video).prompt, first.problem or pick.video in self._maps.located
        return html.join(
            [
                tag("template", self._sentence(pick), data_replaces=self._id),
                video_picker.picker(self._ranked(pick.metric), pick, self._filter, self._colours, listed),
                video_picker.title(pick, self._rivals(pick), self._colours),
                html.small(tag("span", prompt, cls="wa-prompt")) if pd.notna(prompt) else "",
                *(html.note(text) for text in dict.fromkeys(notes) if isinstance(text, str)),
                video_picker.location(first.video, self._maps.backends(pick.video)) if asks else "",
            ]
        )

    def _row(self, key: Key, metric: str, index: int, most: int | None, maps: bool = True) -> moments.Row:
        return moments.row(self._maps[key], metric, index, self._colours[key.model], most, maps=maps)

    def _rows(self, pick: Pick, index: int, static: bool, maps: bool = True) -> list[moments.Row]:
        most = None if maps and not static else _REPORT_VALUES
        if static and pick.video == self._pick.video and index == self._worst(pick.video, pick.metric)[0]:
            most = _OPENING_VALUES
        row = self._row if not maps else self._report_row if static else self._live_row
        shown = [(key, video) for key in (pick.video, pick.beside) if key and not (video := self._maps[key]).problem]
        return [
            row(key, metric, index, most, maps)
            for metric in METRICS
            for key, video in shown
            if metric in moments.drawn(video)
        ]

    def _preview(self, key: str, index: int) -> Scene:
        return Scene("", self._rows(Pick.parse(key), index, False, maps=False), _cursor(index))

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        pick = Pick.parse(key)
        if static:
            return Scene(html.small(_REPORT_NOTE), self._rows(pick, index, True), _cursor(index))
        worst, listed = self._worst(pick.video, pick.metric), keys_of(self._ranked(pick.metric).head(_ROWS_LISTED))
        frames = [index + 1, _after(worst, index), index + 2, index - 1]
        ahead = [
            *filter(self._steps(pick).__contains__, frames),
            pick.text(video=_after(listed, pick.video), beside=None),
        ]
        return Scene("", self._rows(pick, index, False), _cursor(index), ahead=ahead)

    def __repr__(self) -> str:
        return self._maps[self._pick.video].problem or repr(self.finding())


def inspect(
    run: Run,
    model: str | None = None,
    case: str | None = None,
    *,
    sample: str | None = None,
    beside: Beside = None,
    metric: str = "smoothness",
    backend: str | Backend | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
) -> Inspector:
    """Inspect a run's videos frame by frame. Maps are computed when shown, with each video's own protocol.

    Args:
        run: What ``wa.score`` or ``wa.load`` returned.
        model: With ``case`` and ``sample``, the video to open first. Of several that fit, it is the worst.
        case: A case's name.
        sample: A sample's name, where a case has several.
        beside: A second model to show on the same case, or a model and its sample.
        metric: The one that decides which videos and frames are worst.
        backend: The ``wa.Backend`` that a loaded run was scored with. Any other measures each video anew, here only.
        weights: The run's weights folder, if it has moved.
        device: Where the official networks run, such as "cuda:1".

    >>> inspector = wa.inspect(run, "model_a", "boat", beside="model_b")
    >>> bool(inspector.worst_frame == inspector.frames.mse.idxmax())
    True
    """
    videos = worst_first(run, names.pick(metric, METRICS, "metric"))
    if videos.empty:
        raise WaLabError("There are no videos to inspect: published summaries hold only means.")
    whats = "model with videos", f"case of {model}" if model else "case", "sample"
    for column, name, what in zip(names.KEY, (model, case, sample), whats, strict=True):
        if name not in (None, ""):
            choices = sorted(filter(None, videos[column].unique()), key=names.natural)
            videos = videos[videos[column] == names.pick(str(name), choices, what)]
    if beside and not case:  # then the worst of those that have a second video
        shared = run.select(models=beside if isinstance(beside, str) else beside[0]).videos
        videos = paired if len(paired := videos[videos.case.isin(shared.case)]) else videos
    key = key_of(videos.iloc[0])
    return Inspector(run, Pick(key, partner(run, key, beside), metric), RunMaps(run, backend, weights, device))


def _after(items: list[Any], item: Any) -> Any:
    return items[(items.index(item) + 1) % len(items)] if item in items else items[0]


def _cursor(index: int) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
    return {}, {"shapes[0].x0": index, "shapes[0].x1": index + 1}, []
