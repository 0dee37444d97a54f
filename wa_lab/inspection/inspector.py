"""The inspector: from a video's score to the frame and the pixel behind it."""

from __future__ import annotations

import json
from collections.abc import Collection
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple, TypeVar

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.style import model_colours
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.inspection import moments, picker, text
from wa_lab.inspection.figures import timelines
from wa_lab.inspection.maps import Moment, VideoMaps
from wa_lab.inspection.moments import PanelRow
from wa_lab.inspection.order import keys_of, metrics_from, worst_first
from wa_lab.inspection.picker import Pick
from wa_lab.inspection.run_maps import RunMaps
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends import Backend
from wa_lab.names import Key
from wa_lab.runs.run import Run

Item = TypeVar("Item")


class _Room(NamedTuple):
    """The most that a report holds of one screen."""

    moments: int
    size: int  # in bytes


_ROOM_OF_CHOSEN = _Room(moments=12, size=4_200_000)  # with the video beside it
_ROOM_OF_OTHERS = _Room(moments=2, size=500_000)
#: A report also holds so many of the worst videos.
_OTHERS_IN_REPORT = 5
#: The rows of the table of videos.
_ROWS_LISTED = 200
_ROWS_IN_REPORT = 30
#: The values in one map of a report, and in one of the moment that it opens on.
_REPORT_VALUES = 50_000
_OPENING_VALUES = 110_000


class Inspector(View):
    """Display it in a notebook, and pick videos there.

    Its attributes and methods are about the video that ``wa.inspect`` opened, whatever is picked, so a cell that uses
    them follows only its parameters.
    """

    def __init__(self, run: Run, pick: Pick, maps: RunMaps) -> None:
        self._run = run
        self._maps = maps
        self._first = pick
        self._key = pick.text()
        self._search = ""
        self._colours = model_colours(run.loaded_models)
        #: ``run.videos``, worst first under a metric.
        self._ranked = cache(lambda metric: worst_first(run, metric))
        self._live_row = lru_cache(8)(self._make_row)
        self._report_row = cache(self._make_row)
        self._kept_screen = lru_cache(4)(self._make_screen)

    @property
    def table(self) -> pd.DataFrame:
        """``run.videos``, worst first."""
        return self._ranked(self._first.metric).copy()

    @property
    def video(self) -> pd.Series:
        """The video's row of ``run.videos``."""
        return self._checked().row.copy()

    @property
    def frames(self) -> pd.DataFrame:
        """The video's rows of ``run.frames``, indexed by frame."""
        return self._checked().values.copy()

    @property
    def worst_frame(self) -> int:
        """Where the video's MSE (or, when inspecting by AEPE, its AEPE) is largest."""
        if not self._opened.metrics:  # the values of a video that has moved are still known
            self._raise_any_problem()
        return self._checked().worst_frames(self._first.metric, self._run.bounds)[0]

    def maps(self, frame: int) -> Moment:
        """The video's per-pixel maps at ``frame``. The mean of each is that frame's raw value.

        >>> flow, rebuilt_frame, smoothness = wa.inspect(run).maps(0)
        >>> rebuilt_frame, smoothness.squared_error.ndim
        (1, 2)
        """
        self._raise_any_problem()
        if frame not in self._opened.steps:
            raise WaLabError(text.no_such_frame(self._opened, frame))
        return self._checked().moment(int(frame))

    def compute(self, path: PathLike | None = None, backend: str | Backend | None = None) -> None:
        """Take the video from ``path``, and measure it if its per-frame values are not known. The run does not change.

        It is measured with the run's own options, and by its backend unless ``backend`` names another. A file that is
        not the one that was scored draws a warning.

        >>> wa.inspect(run, "model_a", "boat").compute("videos/model_a/boat.mp4")
        """
        self._opened = self._locate(self._first.video, path, backend)
        self._checked()
        self._refresh()

    def finding(self) -> html.Html:
        """The video's scores and worst frames, in a sentence.

        >>> print(wa.inspect(run, "model_a", "boat").finding())  # doctest: +ELLIPSIS
        model_a on boat has Smoothness score ...
        """
        cautions = [html.note(sentence) for sentence in text.not_the_runs(self._opened)]
        return html.Html(self._summary(self._opened, self._first.metric), *cautions)

    def __repr__(self) -> str:
        if self._opened.problem:
            return text.problem(self._opened.problem)
        return repr(self.finding())

    # The video of the attributes

    @cached_property
    def _opened(self) -> VideoMaps:
        """The video that ``wa.inspect`` opened. Only ``compute`` replaces it."""
        return self._maps.unlocated(self._first.video)

    def _checked(self) -> VideoMaps:
        """Return the opened video, with a warning if its file is not the one that was scored."""
        if caution := text.another_video(self._opened):
            warn(caution)
        return self._opened

    def _raise_any_problem(self) -> None:
        if self._opened.problem:
            raise WaLabError(text.problem(self._opened.problem))

    # The videos on show, and their frames

    @property
    def _pick(self) -> Pick:
        return Pick.parse(self._key)

    def _locate(self, key: Key, path: PathLike | None, backend: str | Backend | None) -> VideoMaps:
        video = self._maps.locate(key, path, backend)
        self._live_row.cache_clear()
        self._report_row.cache_clear()
        self._kept_screen.cache_clear()
        return video

    def _rivals(self, pick: Pick) -> list[Key]:
        """Return the other videos of this case, best first."""
        videos = self._ranked(pick.metric)
        of_case = videos[videos.case == pick.video.case]
        best_first = of_case.sort_values(f"{pick.metric}_score", ascending=False, kind="stable")
        return [key for key in keys_of(best_first) if key != pick.video]

    def _worst_steps(self, pick: Pick) -> list[int]:
        return self._maps[pick.video].worst_steps(pick.metric, self._run.bounds)

    def _steps(self, pick: Pick) -> range:
        """Return the steps of the longer of the videos that have frames to show."""
        videos = [self._maps[key] for key in pick.videos]
        steps = [video.steps for video in videos if not video.problem]
        return max(steps, key=len, default=range(0))

    def _summary(self, video: VideoMaps, first_metric: str) -> Markup:
        metrics = metrics_from(first_metric)
        measured = [metric for metric in metrics if metric in video.metrics]
        worst = {metric: video.worst_frames(metric, self._run.bounds)[0] for metric in measured}
        return text.summary(video, metrics, worst)

    # A screen is a pick.

    def _act(self, name: str, fields: dict[str, str]) -> None:
        """Answer one of the header's two buttons: filter the table, or take a video from a location."""
        if name == "filter":
            self._search = fields["text"]
            self._kept_screen.cache_clear()
        else:
            key = Key(*json.loads(fields["video"]))
            self._locate(key, fields["path"].strip(), fields["backend"])

    def _screen(self, key: str, static: bool) -> Screen:
        return self._kept_screen(Pick.parse(key), static)

    def _make_screen(self, pick: Pick, static: bool) -> Screen:
        header = self._header(pick, static)
        videos = [self._maps[key] for key in pick.videos]
        tracks = [timelines.Track(video.row, video.values) for video in videos if video.metrics]
        if not tracks:
            return Screen(header)
        figure = timelines.curves(tracks, self._colours, self._run.bounds)
        timelines.add_cursor(figure)
        if videos[0].problem:
            return Screen(header, figure)

        steps = self._steps(pick)
        shown = sorted(self._steps_in_report(pick)) if static else steps
        stops = {index: f"{index} → {index + 1}" for index in shown if index in steps}
        worst = self._worst_steps(pick)
        ranked = self._ranked_in_report(pick, stops) if static else worst
        return Screen(header, figure, label="Frame", stops=stops, start=worst[0], timeline=True, ranked=ranked)

    def _header(self, pick: Pick, static: bool) -> Markup:
        videos = [self._maps[key] for key in pick.videos]
        rows = _ROWS_IN_REPORT if static else _ROWS_LISTED
        parts = [
            picker.video_list(self._ranked(pick.metric), pick, self._search, self._colours, rows),
            picker.title(pick, self._rivals(pick), self._colours),
        ]
        prompt = self._run.video(*pick.video).prompt
        if pd.notna(prompt):
            parts.append(html.small(tag("span", prompt, cls="wa-prompt")))
        parts.append(self._summary(videos[0], pick.metric))
        parts += [html.note(sentence) for sentence in text.notes(videos, folders=not static)]
        for key, video in zip(pick.videos, videos, strict=True):
            if not static and (video.problem or key in self._maps.located):
                parts.append(picker.location(video.row, self._maps.backend_names(key)))
        parts.append(text.means(videos))
        return html.join(parts)

    # A scene is one step of it.

    def _preview(self, key: str, index: int) -> Scene:
        """Return the frames of a step at once, compressed and without their maps."""
        rows = [
            self._make_row(video, metric, index, _REPORT_VALUES, maps=False)
            for video, metric in self._layout(Pick.parse(key))
        ]
        return Scene(rows=rows, update=timelines.cursor_at(index))

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        pick = Pick.parse(key)
        cursor = timelines.cursor_at(index)
        if static:
            return Scene(html.small(text.INSPECTOR_IN_REPORT), rows=self._report_rows(pick, index), update=cursor)
        rows = [self._live_row(video, metric, index, None) for video, metric in self._layout(pick)]
        return Scene(rows=rows, update=cursor, ahead=self._likely_next(pick, index))

    def _layout(self, pick: Pick) -> list[tuple[Key, str]]:
        """Return the video and the metric of each row. The two videos' rows of one metric stand together."""
        shown = [key for key in pick.videos if not self._maps[key].problem]
        drawn = {key: moments.drawn(self._maps[key]) for key in shown}
        return [(key, metric) for metric in METRICS for key in shown if metric in drawn[key]]

    def _make_row(self, key: Key, metric: str, index: int, most: int | None, maps: bool = True) -> PanelRow:
        return moments.row(self._maps[key], metric, index, self._colours[key.model], most, maps=maps)

    def _likely_next(self, pick: Pick, index: int) -> list[int | str]:
        """Return the steps that the user is likely to look at next, and then the screen of the next worst video."""
        next_worst = _after(self._worst_steps(pick), index)
        steps = self._steps(pick)
        likely = [step for step in (index + 1, next_worst, index + 2, index - 1) if step in steps]
        listed = keys_of(self._ranked(pick.metric).head(_ROWS_LISTED))
        next_video = _after(listed, pick.video)
        return [*likely, pick.alone(next_video)]

    # A report holds a selection of screens and scenes.

    def _static_keys(self) -> list[str]:
        pick = self._pick
        worst = keys_of(self._ranked(pick.metric).head(_OTHERS_IN_REPORT))
        others = [pick.alone(key) for key in worst]
        return [pick.alone(pick.video), self._paired().text(), *others]

    def _paired(self) -> Pick:
        """Return the pick with a second video: its own, or else the best other one of its case."""
        pick = self._pick
        if pick.beside:
            return pick
        rivals = self._rivals(pick)
        return pick._replace(beside=rivals[0]) if rivals else pick

    def _steps_in_report(self, pick: Pick) -> list[int]:
        """Return the steps that matter most, as many as there is room for, and at least one."""
        room = _ROOM_OF_OTHERS
        if pick.video == self._pick.video:  # both its screens hold the same steps, and so share their pictures
            pick = self._paired()
            room = _ROOM_OF_CHOSEN
        held: list[int] = []
        assets: set[str] = set()
        for step in self._by_interest(pick)[: room.moments]:
            for row in self._report_rows(pick, step):
                assets.update(panel["data"] for panel in row.panels)
            size = sum(len(asset) for asset in assets)
            if held and size > room.size:
                break
            held.append(step)
        return held

    def _by_interest(self, pick: Pick) -> list[int]:
        """Return each metric's worst step, then those that are worse than the mean, then the nearest to a worst."""
        video = self._maps[pick.video]
        peaks = [video.worst_steps(metric, self._run.bounds)[0] for metric in metrics_from(pick.metric)]
        bad = video.bad_steps(pick.metric, self._run.bounds)
        nearest_first = sorted(self._steps(pick), key=lambda step: min(abs(step - peak) for peak in peaks))
        return list(dict.fromkeys([*peaks, *bad, *nearest_first]))

    def _ranked_in_report(self, pick: Pick, held: Collection[int]) -> list[int]:
        """Return the steps of "Next worst". They end before the first that is not ``held``, so that none is skipped."""
        bad = self._maps[pick.video].bad_steps(pick.metric, self._run.bounds)
        ranked = list(takewhile(lambda step: step in held, bad))
        return ranked if len(ranked) > 1 else []

    def _report_rows(self, pick: Pick, index: int) -> list[PanelRow]:
        """Return the rows of a step in a report. The moment that the page opens on has finer maps."""
        is_opening = pick.video == self._pick.video and index == self._worst_steps(pick)[0]
        most = _OPENING_VALUES if is_opening else _REPORT_VALUES
        return [self._report_row(video, metric, index, most) for video, metric in self._layout(pick)]


def _after(items: list[Item], item: Item) -> Item:
    """Return the item that follows ``item``. After the last, and after one that is not there, comes the first."""
    if item not in items:
        return items[0]
    return items[(items.index(item) + 1) % len(items)]
