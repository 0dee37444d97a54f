"""The inspector: from a video's score to the frame and the pixel behind it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.audit import tripped
from wa_lab.analysis.maps import MAPS, Beside, Moment, VideoMaps, maker, with_partner
from wa_lab.display import panels
from wa_lab.display.outputs import NOTE
from wa_lab.display.player import Scene, Screen, View, buttons
from wa_lab.errors import LackingDataError, WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.host import is_reporting
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import BUILT_IN, Backend
from wa_lab.names import KEY, Key, natural, pick
from wa_lab.plot.frames import timeline_of
from wa_lab.plot.style import GREY
from wa_lab.runs.run import Run
from wa_lab.words import TITLES, Html, as_html, number, standing, with_unit

#: The rows of the table of videos, in JupyterLab and in a report.
_LISTED = 200
_LISTED_IN_REPORT = 30
#: A report holds the chosen video and so many of the worst, each up to these bytes, in maps of so many values.
_OTHERS_IN_REPORT = 5
_ROOM_OF_CHOSEN = 2_200_000
_ROOM_OF_OTHERS = 100_000
_MAP_VALUES = 50_000
_IN_REPORT = (
    "This page holds the worst moments of the worst videos. Its pictures are compressed, and its maps hold means of "
    "small blocks, to two digits. The notebook shows every frame and pixel."
)
#: The raw values that have a sum of which a frame has a share.
_ERRORS = ["aepe", "mse", "lpips"]
#: The band that marks the step on show. The pointer finds the nearest frame, so that a click needs no aim.
_CURSOR = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": GREY, "opacity": 0.2, "line_width": 0}
_POINTER = {"hovermode": "x", "hoverdistance": -1}

_FILTER = Html(
    '<form class="wa-bar">Worst first by {}<input type="text" name="search" value="{}" '
    'placeholder="Part of a model or case"><button>Filter</button><small>{:,} of {:,} videos</small></form>'
)
_LOCATION = Html(
    '<form class="wa-bar">Location of {}<input type="hidden" name="video" value="{}"><input type="text" name="path" '
    'value="{}" placeholder="The video\'s location" required><button>Compute per-frame values</button> with the '
    'backend <select name="backend" aria-label="Backend">{}</select></form>'
)
_OPTION = Html('<option value="{}">{}</option>')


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
        beside: A second model to show on the same case, or a model and its sample. Another video stands first.
        metric: "smoothness" or "aepe": the one that decides which videos and frames are worst.
        backend: The ``wa.Backend`` that a loaded run was scored with. Any other measures each video anew, here only.
        weights: The run's weights folder, if it has moved.
        device: Where the official networks run, such as "cuda:1".

    >>> inspector = wa.inspect(run, "model_a", "boat", beside="model_b")
    >>> bool(inspector.worst_frame == inspector.frames.mse.idxmax())
    True
    """
    metric = pick(str(metric).lower(), METRICS, "metric")
    videos = _worst_first(run, metric)
    if videos.empty:
        raise LackingDataError("There are no videos to inspect: published summaries hold only means.")
    for column, name in {"model": model, "case": case, "sample": sample}.items():
        if name not in (None, ""):
            choices = sorted(filter(None, videos[column].unique()), key=natural)
            videos = videos[videos[column] == pick(str(name), choices, column)]
    if beside:
        theirs = run.select(models=beside if isinstance(beside, str) else beside[0]).videos
        paired = videos[~videos.model.isin(theirs.model) & videos.case.isin(theirs.case)]
        videos = videos if paired.empty else paired
    keys = with_partner(run, _keys(videos.head(1))[0], beside)
    return Inspector(run, keys, metric, backend=backend, weights=weights, device=device)


class Inspector(View):
    """Display it in a notebook, and pick videos there.

    Its attributes and methods are about the video that ``wa.inspect`` opened, whatever is picked, so a cell that uses
    them follows only its parameters.
    """

    def __init__(self, run: Run, keys: list[Key], metric: str, **options: Any) -> None:
        self._run = run
        self._metric = metric
        self._key = _screen_key(metric, *keys)
        self._search = ""
        self._ranked = cache(partial(_worst_first, run))
        self._open = partial(VideoMaps, run, **options)
        self._unlocated = lru_cache(4)(self._open)
        self._located: dict[Key, VideoMaps] = {}
        self._opened = self._unlocated(keys[0])
        self._maps = lru_cache(64 if is_reporting() else 8)(_maps)

    @property
    def table(self) -> pd.DataFrame:
        """``run.videos``, worst first."""
        return self._ranked(self._metric).copy()

    @property
    def video(self) -> pd.Series:
        """The video's row of ``run.videos``."""
        return self._opened.row.copy()

    @property
    def frames(self) -> pd.DataFrame:
        """The video's rows of ``run.frames``, indexed by frame."""
        return self._opened.values.copy()

    @property
    def worst_frame(self) -> int:
        """Where the video's MSE (or, when inspecting by AEPE, its AEPE) is largest."""
        if not self._opened.metrics:  # the values of a video that has moved are still known
            self._opened.check()
        return self._opened.worst_frames(self._metric)[0]

    def maps(self, frame: int) -> Moment:
        """The video's per-pixel maps at ``frame``. The mean of each is that frame's raw value.

        >>> flow, rebuilt_frame, smoothness = wa.inspect(run).maps(0)
        >>> rebuilt_frame, smoothness.squared_error.ndim
        (1, 2)
        """
        return self._opened.moment(frame)

    def compute(self, path: PathLike | None = None, backend: str | Backend | None = None) -> None:
        """Take the video from ``path``, and measure it if its per-frame values are not known. The run does not change.

        It is measured with the run's own options, and by its backend unless ``backend`` names another. A file that is
        not the one that was scored draws a warning.

        >>> wa.inspect(run, "model_a", "boat").compute("videos/model_a/boat.mp4")
        """
        self._opened = self._locate(self._opened.key, path or self._opened.row.path, backend)
        if caution := _another_file(self._opened):
            warn(caution)
        self._player.send({"refresh": True})

    def finding(self) -> Html:
        """The video's scores and worst frames, in a sentence.

        >>> wa.inspect(run, "model_a", "boat").finding()  # doctest: +ELLIPSIS
        model_a on boat has Smoothness score ...
        """
        return _finding(self._opened, self._metric) + _as_notes(_remarks(self._opened))

    def __repr__(self) -> str:
        return repr(self.finding())

    def _locate(self, key: Key, path: PathLike, backend: str | Backend | None) -> VideoMaps:
        if pd.isna(path):
            raise WaLabError(f"The run names no file for {key}. Give the video's path.")
        self._located[key] = self._open(path=path, key=key, **{"backend": backend} if backend else {})
        return self._located[key]

    def _submit(self, search: str = "", video: str = "", path: str = "", backend: str = "") -> None:  # type: ignore[override]
        if video:
            self._locate(Key(*json.loads(video)), path.strip(), backend)
        else:
            self._search = search

    # A screen is a metric, with one video or two.

    def _shown(self, key: str) -> tuple[str, list[VideoMaps]]:
        metric, *names = json.loads(key)
        keys = map(Key._make, names)
        return metric, [self._located.get(each) or self._unlocated(each) for each in keys]

    def _rivals(self, metric: str, key: Key) -> list[Key]:
        """Return the other videos of a case, best first."""
        videos = self._ranked(metric)
        of_case = videos[videos.case == key.case].sort_values(f"{metric}_score", ascending=False, kind="stable")
        return [rival for rival in _keys(of_case) if rival != key]

    def _rooms(self) -> dict[str, float]:
        metric, videos = self._shown(self._key)
        first, *others = [video.key for video in videos] + self._rivals(metric, videos[0].key)
        rooms = {_screen_key(metric, first, *others[:1]): _ROOM_OF_CHOSEN}
        for key in (first, *_keys(self._ranked(metric).head(_OTHERS_IN_REPORT))):
            rooms.setdefault(_screen_key(metric, key), _ROOM_OF_OTHERS)  # the first shares the pair's pictures
        return dict(rooms)

    def _screen(self, key: str, static: bool) -> Screen:
        metric, videos = self._shown(key)
        first = videos[0]
        measured = [video for video in videos if video.metrics]
        screen: Screen = {"html": self._header(metric, videos, static), "label": "Frame", "stops": [""], "order": [0]}
        if measured:
            figure = timeline_of(self._run, measured)
            screen["figure"] = figure.update_layout(_POINTER).add_shape(_CURSOR, x0=0, x1=0)
        if not first.problem():
            steps = range(max(len(video.values) for video in measured) - 1)
            worst = [frame for frame in first.worst_frames(metric) if frame in steps]
            peaks = [worst[0], *(first.worst_frames(each)[0] for each in first.metrics), *worst[:3]]
            nearest = sorted(steps, key=lambda step: abs(step - worst[0]))
            order = [step for step in dict.fromkeys(peaks + nearest) if step in steps]
            screen.update(stops=[f"{step} → {step + 1}" for step in steps], order=order[:12], ranked=worst)
        return screen

    def _header(self, metric: str, videos: list[VideoMaps], static: bool) -> Html:
        key = videos[0].key
        ranked = self._ranked(metric)
        names = ranked.model + " " + ranked.case + " " + ranked["sample"]
        found = ranked[names.str.contains(self._search, case=False, regex=False)]
        listed = found.head(_LISTED_IN_REPORT if static else _LISTED)
        orders = buttons({_screen_key(name, *(video.key for video in videos)): TITLES[name] for name in METRICS})
        controls = Html() if static else _FILTER.format(orders, self._search, len(listed), len(ranked))

        menu = _OPTION.format(_screen_key(metric, key), "no other video")
        for rival in self._rivals(metric, key):
            menu += _OPTION.format(_screen_key(metric, key, rival), maker(rival))
        title = Html(
            '<div class="wa-bar"><h4>{} · {}</h4> beside <select data-menu aria-label="Beside">{}</select></div>'
        )
        prompt = videos[0].stored.prompt
        notes = [f"{maker(video.key)}: {remark}" for video in videos for remark in _remarks(video)]
        if len({round(video.row.measured_fps, 1) for video in videos if pd.notna(video.row.measured_fps)}) > 1:
            notes.append("The videos differ in frame rate, so equal frames are not equal times.")
        return as_html(
            controls + _video_list(listed, metric, key),
            title.format(maker(key), key.case, menu),
            Html('<small class="wa-prompt">{}</small>').format(prompt) if pd.notna(prompt) else "",
            _finding(videos[0], metric),
            _as_notes(notes),
            _shares(videos),
        )

    # A scene is one step of its videos.

    def _preview(self, key: str, stop: int) -> Scene:
        return self._scene(key, stop, static=False, with_maps=False)

    def _scene(self, key: str, stop: int, static: bool, with_maps: bool = True) -> Scene:
        metric, videos = self._shown(key)
        problems = {video: video.problem() for video in videos}
        notes = [f"{maker(video.key)}: {problem}" for video, problem in problems.items() if problem]
        rows = []
        for name in METRICS:
            for video in videos:
                if name in video.metrics and not problems[video]:
                    rows.append(self._row(video, name, stop, _MAP_VALUES if static else None, with_maps, notes))
        scene = {"html": _as_notes(notes), "rows": rows, "passing": bool(notes)}
        if static:
            return scene | {"html": scene["html"] + Html("<small>{}</small>").format(_IN_REPORT)}

        for video in videos:
            if problems[video] or video.key in self._located:
                scene["html"] += _location(video)
        listed = [_screen_key(metric, each) for each in _keys(self._ranked(metric).head(_LISTED))]
        next_video = _after(listed, _screen_key(metric, videos[0].key))
        next_worst = [] if problems[videos[0]] else _after(videos[0].worst_frames(metric), stop)
        return scene | {"ahead": [stop + 1, *next_worst, stop + 2, stop - 1, *next_video]}

    def _row(
        self, video: VideoMaps, metric: str, stop: int, most: int | None, with_maps: bool, notes: list[str]
    ) -> tuple[str, list[panels.Panel]]:
        """Return the caption and the panels of one metric of one video. What goes wrong is added to ``notes``."""
        caption = f"{maker(video.key)} · {_score(video, metric)}. "
        last = len(video.values) - 1
        if stop >= last:
            return f"{caption}This video has ended: its last frame is {last}.", []
        frame = video.valued(metric, stop)
        curve = video.curve(metric)
        caption += f"{TITLES[str(curve.name)]} is {curve[frame]:.4g} at frame {frame}. "
        shown = []
        try:  # as without the weights: the frames are still worth seeing
            for each in range(frame, frame + (2 if metric == "aepe" else 1)):
                shown.append(panels.picture(video.title(metric, each), video.frame(metric, each), most))
            if with_maps and metric in MAPS:
                spread, maps = self._maps(video, metric, frame, most)
                return caption + spread, shown + maps
        except WaLabError as error:
            notes.append(video.without_folder(error))
        return caption, shown


def _maps(video: VideoMaps, metric: str, frame: int, most: int | None) -> tuple[str, list[panels.Panel]]:
    """Return how much of a frame's error lies in its worst pixels, and the panels that the metric makes."""
    step = video.step(metric, frame)
    shown = panels.maps(step, MAPS[metric], most)
    if metric == "smoothness":
        shown.insert(0, panels.picture("Rebuilt", step.rebuilt, most))
    errors = np.sort(step.error if metric == "aepe" else step.squared_error, axis=None)
    if not errors.any():
        return "No pixel has any error.", shown
    share = errors[-len(errors) // 20 :].sum(dtype=float) / errors.sum(dtype=float)
    return f"The worst 5% of pixels hold {share:.0%} of it.", shown


def _worst_first(run: Run, metric: str) -> pd.DataFrame:
    """Return ``run.videos``, worst first. Equal scores go by the first raw value, and then by the other scores."""
    component = METRICS[metric].components[0]
    ascending = {f"{metric}_score": True, component: run.bounds.range_of(component).higher_is_better}
    ascending |= {f"{other}_score": True for other in METRICS}
    return run.videos.sort_values(list(ascending), ascending=list(ascending.values()))


def _keys(videos: pd.DataFrame) -> list[Key]:
    return list(map(Key._make, videos[KEY].itertuples(index=False)))


def _screen_key(metric: str, *videos: Key) -> str:
    return json.dumps([metric, *videos])


def _after(items: list[Any], item: object) -> list[Any]:
    """Return the item that follows ``item``, if any does. After one that is not there comes the first."""
    place = items.index(item) + 1 if item in items else 0
    return items[place : place + 1]


def _metrics_from(first: str) -> list[str]:
    return list(dict.fromkeys([first, *METRICS]))


def _video_list(videos: pd.DataFrame, metric: str, chosen: Key) -> Html:
    """Return a table in which a click on a row opens that video."""
    cells = {name.title(): list(videos[name]) for name in KEY if any(videos[name])}
    for name in _metrics_from(metric):
        cells[f"{TITLES[name]} score"] = [number(100 * score) for score in videos[f"{name}_score"]]
        cells[f"{TITLES[name]} status"] = [standing(row, name) for row in videos.itertuples()]
    cells[with_unit("magnitude")] = [number(value, ".2f") for value in videos.magnitude]
    flags = tripped(videos)
    cells["Flags"] = [", ".join(flags.columns[row]) for row in flags.to_numpy(bool)]

    row = Html('<tr tabindex="0" data-open="{}" aria-selected="{}"><td>{}</td></tr>')
    rows = Html().join(
        row.format(_screen_key(metric, key), json.dumps(key == chosen), Html("</td><td>").join(texts))
        for key, *texts in zip(_keys(videos), *cells.values(), strict=True)
    )
    table = Html('<div class="wa-list"><table><thead><tr><th>{}</th></tr></thead><tbody>{}</tbody></table></div>')
    return table.format(Html("</th><th>").join(cells), rows)


def _location(video: VideoMaps) -> Html:
    """Return the field for where a video is now."""
    others = [_OPTION.format(name, name) for name in BUILT_IN if name != video.backend_name]
    backends = Html().join([_OPTION.format("", video.backend_name), *others])
    path = video.row.path if pd.notna(video.row.path) else ""
    return _LOCATION.format(str(video.key), json.dumps(video.key), path, backends)


def _score(video: VideoMaps, metric: str) -> str:
    return f"{TITLES[metric]} score {number(100 * video.row[f'{metric}_score'])} ({standing(video.row, metric)})"


def _finding(video: VideoMaps, first_metric: str) -> Html:
    metrics = _metrics_from(first_metric)
    text = f"on {video.key.case} has {' and '.join(_score(video, metric) for metric in metrics)}."
    for metric in metrics:
        if metric in video.metrics:
            curve = video.curve(metric)
            frame = video.worst_frames(metric)[0]
            text += f" Its {TITLES[str(curve.name)]} is worst at frame {frame} ({curve[frame]:.4g}; mean {curve.mean():.4g})."
    return Html('<p class="wa-lead" style="font-size: 1.1em"><b>{}</b> {}</p>').format(maker(video.key), text)


def _another_file(video: VideoMaps) -> str:
    """Return a warning if the video's file is not the one that was scored."""
    if pd.isna(video.stored.sha256) or video.stored.sha256 == video.row.sha256:
        return ""
    name = Path(video.row.path).name
    return f"{name} is not the video that was scored as {video.key}, so these values are not that model's."


def _remarks(video: VideoMaps) -> Iterator[str]:
    """Yield what a viewer should know of a video's values and frames."""
    row = video.row
    if caution := _another_file(video):
        yield caution
    if row is not video.stored:
        stored = video.stored[_ERRORS].dropna()
        values = "".join(f" The run's {TITLES[str(name)]} is {value:.4g}." for name, value in stored.items())
        yield f"These values were computed here, by the {video.backend_name} backend, and are not stored.{values}"
    for choice in dict.fromkeys(map(video.choice, video.metrics)):
        width, height = choice.size(int(row.width), int(row.height))
        if str(choice) or width != row.width:
            yield f"These are the frames that were measured ({str(choice) or 'all'}), at {width}×{height}, counted from 0."
    if pd.notna(row.warning):
        yield row.warning


def _as_notes(sentences: Iterable[str]) -> Html:
    return Html().join(map(NOTE.format, dict.fromkeys(sentences)))


def _shares(videos: list[VideoMaps]) -> pd.DataFrame | str:
    """Return a table of how the frames of each video make up its errors."""
    rows = []
    for video in videos:
        for name, errors in video.values[_ERRORS].dropna(axis=1, how="all").items():
            share = f"{errors.max() / errors.sum():.0%}" if errors.any() else "–"
            rows.append([maker(video.key), TITLES[str(name)], errors.mean(), errors.median(), errors.idxmax(), share])
    columns = ["Video", "Error", "Mean of frames", "Median", "Worst frame", "Its share"]
    return pd.DataFrame(rows, columns=columns) if rows else ""
