"""The inspector: from a video's score to the frame and the pixel behind it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.audit import tripped
from wa_lab.analysis.maps import MAPS, Beside, Moment, VideoMaps, held, keys_of, maker, with_partner
from wa_lab.display import panels
from wa_lab.display.player import Scene, Screen, View, buttons, points, score
from wa_lab.errors import LackingDataError, WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.host import is_reporting
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import BUILT_IN, Backend
from wa_lab.names import KEY, Key, natural, pick
from wa_lab.plot.frames import timeline_of
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.words import NOTE, TITLES, Html, as_html, number, with_unit

#: The rows of the table of videos, in JupyterLab and in a report.
_LISTED = 200
_LISTED_IN_REPORT = 30
#: A report holds the chosen video and so many of the worst, each up to these bytes and moments.
_OTHERS_IN_REPORT = 5
_ROOM_OF_CHOSEN = 2_200_000
_ROOM_OF_OTHERS = 100_000
_MOMENTS = 12
#: The values of one map in a report.
_MAP_VALUES = 50_000
_IN_REPORT = Html(
    "<small>This page holds the worst moments of the worst videos. Its pictures are compressed, and its maps hold "
    "means of small blocks, to two digits. The notebook shows every frame and pixel.</small>"
)

_FILTER = Html(
    '<form class="wa-bar">Worst first by {}<input type="text" name="search" value="{}" '
    'placeholder="Part of a model or case"><button>Filter</button><small>{:,} of {:,} videos</small></form>'
)
_LOCATION = Html(
    '<form class="wa-bar">Location of {}<input type="hidden" name="video" value="{}"><input type="text" name="path" '
    'value="{}" placeholder="The video\'s location" required><button>Compute per-frame values</button> with the '
    'backend <select name="backend" aria-label="Backend">{}</select></form>'
)
_TITLE = Html(
    '<div class="wa-bar"><h4>{} · {}</h4> beside <select data-menu aria-label="Beside">{}</select></div>'
    '<small class="wa-prompt">{}</small>'
)
_FINDING = Html('<p class="wa-lead" style="font-size: 1.1em"><b>{}</b> on {} has {}</p>')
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
    keys = with_partner(run, key_of(videos.iloc[0]), beside)
    return Inspector(run, keys, metric, backend=backend, weights=weights, device=device)


class Inspector(View):
    """Display it in a notebook, and pick videos there.

    Its attributes and methods are about the video that ``wa.inspect`` opened, whatever is picked, so a cell that uses
    them follows only its parameters.
    """

    def __init__(self, run: Run, keys: list[Key], metric: str, **options: Any) -> None:
        self._run = run
        self._metric = metric
        self._keys = keys
        self._key = _screen_key(metric, *keys)
        self._search = ""
        self._ranked = cache(partial(_worst_first, run))
        self._options = options
        self._unlocated = lru_cache(4)(lambda key: VideoMaps(run, key, **options))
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
        if not self._opened.curves:  # the values of a video that has moved are still known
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
        if self._opened.caution:
            warn(self._opened.caution)
        self._player.send({"refresh": True})

    def finding(self) -> Html:
        """The video's scores and worst frames, in a sentence.

        >>> wa.inspect(run, "model_a", "boat").finding()  # doctest: +ELLIPSIS
        model_a on boat has Smoothness score ...
        """
        return _finding(self._opened, self._metric) + _remarks(self._opened)

    def __repr__(self) -> str:
        return repr(self.finding())

    def _locate(self, key: Key, path: PathLike, backend: str | Backend | None) -> VideoMaps:
        if pd.isna(path):
            raise WaLabError(f"The run names no file for {key}. Give the video's path.")
        options = self._options | ({"backend": backend} if backend else {})
        self._located[key] = VideoMaps(self._run, key, path, **options)
        return self._located[key]

    def _submit(self, fields: dict[str, str]) -> None:
        if "search" in fields:
            self._search = fields["search"]
        else:
            self._locate(Key(*json.loads(fields["video"])), fields["path"].strip(), fields["backend"])

    # A screen is a metric, with one video or two.

    def _shown(self, key: str) -> tuple[str, list[VideoMaps]]:
        metric, *names = json.loads(key)
        keys = map(Key._make, names)
        return metric, [self._located.get(each) or self._unlocated(each) for each in keys]

    def _rivals(self, metric: str, key: Key) -> list[Key]:
        """Return the other videos of a case, best first."""
        videos = self._ranked(metric)
        of_case = videos[videos.case == key.case].sort_values(f"{metric}_score", ascending=False, kind="stable")
        return [rival for rival in keys_of(of_case) if rival != key]

    def _rooms(self) -> dict[str, float]:
        first, *others = self._keys + self._rivals(self._metric, self._keys[0])
        alone = [first, *keys_of(self.table.head(_OTHERS_IN_REPORT))]  # the first shares the pair's pictures
        rooms: dict[str, float] = {_screen_key(self._metric, first, *others[:1]): _ROOM_OF_CHOSEN}
        for key in alone:
            rooms.setdefault(_screen_key(self._metric, key), _ROOM_OF_OTHERS)
        return rooms

    def _screen(self, key: str) -> Screen:
        metric, videos = self._shown(key)
        first = videos[0]
        ranked = self._ranked(metric)
        names = ranked.model + " " + ranked.case + " " + ranked["sample"]
        found = ranked[names.str.contains(self._search, case=False, regex=False)]
        listed = found.head(_LISTED_IN_REPORT if is_reporting() else _LISTED)
        orders = buttons({_screen_key(name, *(video.key for video in videos)): TITLES[name] for name in METRICS})
        controls = "" if is_reporting() else _FILTER.format(orders, self._search, len(listed), len(ranked))
        screen: Screen = {
            "html": as_html(controls, _video_list(listed, metric), self._heading(metric, videos)),
            "listed": [_screen_key(metric, each) for each in keys_of(listed)],
            "chosen": _screen_key(metric, first.key),
            "label": "Frame",
            "stops": [""],
            "order": [0],
        }
        if measured := [video for video in videos if video.curves]:
            screen["figure"] = timeline_of(self._run, measured)
        if not first.problem():
            steps = range(max(len(video.values) for video in measured) - 1)
            worst = first.worst_frames(metric)
            peaks = [first.worst_frames(each)[0] for each in first.curves]
            order = list(dict.fromkeys([worst[0], *peaks, *worst, *steps]))
            screen.update(stops=[f"{step} → {step + 1}" for step in steps], order=order[:_MOMENTS], ranked=worst)
        return screen

    def _heading(self, metric: str, videos: list[VideoMaps]) -> Html:
        """Return the first video's name, the menu of those to show beside it, and what is known of them."""
        key = videos[0].key
        menu = _OPTION.format(_screen_key(metric, key), "no other video")
        for rival in self._rivals(metric, key):
            menu += _OPTION.format(_screen_key(metric, key, rival), maker(rival))
        title = _TITLE.format(maker(key), key.case, menu, self._run.video(*key).dropna().get("prompt", ""))
        return title + _finding(videos[0], metric) + Html().join(map(_remarks, videos))

    # A scene is one step of its videos.

    def _preview(self, key: str, stop: int) -> Scene:
        return self._scene(key, stop, with_maps=False)

    def _scene(self, key: str, stop: int, with_maps: bool = True) -> Scene:
        _, videos = self._shown(key)
        problems = {video: video.problem() for video in videos}
        notes = [f"{maker(video.key)}: {problem}" for video, problem in problems.items() if problem]
        rows = [
            self._row(video, metric, stop, with_maps, notes)
            for metric, video in product(METRICS, videos)
            if metric in video.curves and not problems[video]
        ]
        asked = [video for video in videos if problems[video] or video.key in self._located]
        footer = _IN_REPORT if is_reporting() else Html().join(map(_location, asked))
        return {"html": _as_notes(notes) + footer, "rows": rows, "passing": bool(notes)}

    def _row(
        self, video: VideoMaps, metric: str, stop: int, with_maps: bool, notes: list[str]
    ) -> tuple[str, list[panels.Panel]]:
        """Return the caption and the panels of one metric of one video. What goes wrong is added to ``notes``."""
        size = "{measured_width:.0f}×{measured_height:.0f}".format_map(video.row)
        rate = number(video.row.measured_fps, ".3g")
        caption = f"{maker(video.key)} · {size} at {rate} fps · {score(video.row, metric)}. "
        last = len(video.values) - 1
        if stop >= last:
            return f"{caption}This video has ended: its last frame is {last}.", []
        frame = video.valued(metric, stop)
        curve = video.curves[metric]
        caption += f"{TITLES[curve.name]} is {curve[frame]:.4g} at frame {frame}. "
        most = _MAP_VALUES if is_reporting() or not with_maps else None
        shown = []
        try:  # as without the weights: the frames are still worth seeing
            for each in [frame, frame + 1] if metric == "aepe" else [frame]:
                shown.append(panels.picture(*video.picture(metric, each), most))
            if with_maps and metric in MAPS:
                spread, maps = self._maps(video, metric, frame, most)
                return caption + spread, shown + maps
        except WaLabError as error:
            notes.append(video.without_folder(error))
        return caption, shown


def _maps(video: VideoMaps, metric: str, frame: int, most: int | None) -> tuple[str, list[panels.Panel]]:
    """Return how much of a frame's error lies in its worst pixels, and the panels that the metric makes."""
    step = video.step(metric, frame)
    shown = [panels.picture("Rebuilt", step.rebuilt, most)] if metric == "smoothness" else []
    shown += [panels.of_map(step, name, most) for name in held(step, MAPS[metric])]
    errors = np.sort(step.error if metric == "aepe" else step.squared_error, axis=None)
    if not errors.any():
        return "No pixel has any error.", shown
    return f"The worst 5% of pixels hold {errors[-len(errors) // 20 :].sum() / errors.sum():.0%} of it.", shown


def _worst_first(run: Run, metric: str) -> pd.DataFrame:
    """Return ``run.videos``, worst first. Equal scores go by the first raw value, and then by the other scores."""
    component = METRICS[metric].components[0]
    ascending = {f"{metric}_score": True, component: run.bounds.range_of(component).higher_is_better}
    ascending |= {f"{other}_score": True for other in METRICS}
    return run.videos.sort_values(list(ascending), ascending=list(ascending.values()))


def _screen_key(metric: str, *videos: Key) -> str:
    return json.dumps([metric, *videos])


def _metrics_from(first: str) -> list[str]:
    return list(dict.fromkeys([first, *METRICS]))


def _video_list(videos: pd.DataFrame, metric: str) -> Html:
    cells = videos[[name for name in KEY if name != "sample" or any(videos[name])]].rename(columns=str.title)
    for name in _metrics_from(metric):
        cells[TITLES[name]] = [points(row, name) for row in videos.itertuples()]
    cells[with_unit("magnitude")] = videos.magnitude.round(2)
    flags = tripped(videos)
    cells["Flags"] = [", ".join(flags.columns[row]) for row in flags.to_numpy(bool)]
    return Html('<div class="wa-list">{}</div>').format(as_html(cells, rows=None))


def _location(video: VideoMaps) -> Html:
    """Return the field for where a video is now."""
    backends = _OPTION.format("", video.backend_name)
    for name in sorted(BUILT_IN.keys() - {video.backend_name}):
        backends += _OPTION.format(name, name)
    return _LOCATION.format(video.key, json.dumps(video.key), video.row.dropna().get("path", ""), backends)


def _finding(video: VideoMaps, first_metric: str) -> Html:
    metrics = _metrics_from(first_metric)
    text = " and ".join(score(video.row, metric) for metric in metrics) + "."
    for metric in metrics:
        if metric in video.curves:
            curve = video.curves[metric]
            frame = video.worst_frames(metric)[0]
            values = f"{curve[frame]:.4g}; mean {curve.mean():.4g}, median {curve.median():.4g}"
            text += f" Its {TITLES[curve.name]} is worst at frame {frame} ({values})."
    return _FINDING.format(maker(video.key), video.key.case, text)


def _remarks(video: VideoMaps) -> Html:
    texts = [video.caution, video.remark, video.row.dropna().get("warning")]
    return _as_notes(f"{maker(video.key)}: {text}" for text in texts if text)


def _as_notes(sentences: Iterable[str]) -> Html:
    return Html().join(map(NOTE.format, dict.fromkeys(sentences)))
