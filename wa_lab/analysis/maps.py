"""The frames and per-pixel maps behind one video's values, worked out on demand as they were measured."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.analysis.timing import in_file
from wa_lab.errors import LackingDataError, VideoError, WaLabError, quoted, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import backend_of
from wa_lab.names import KEY, Key
from wa_lab.protocol import Protocol
from wa_lab.runs.run import Run, weights_folder
from wa_lab.scoring.measure import measure
from wa_lab.scoring.steps import meter_for, scored_file
from wa_lab.table import key_of
from wa_lab.video.choice import Choice
from wa_lab.video.read import chosen_frames, read_frames
from wa_lab.video.source import Pixels, video_hash
from wa_lab.words import number

#: A second video of the same case: a model, or a model and its sample.
Beside = str | tuple[str, str] | None

#: Each map's title, its best and worst value, and its unit. They are the same for every frame, video and model.
SCALES = {
    "flow": ("Forward flow", 0, 16, "px"),
    "error": ("Round-trip error", 0, 8, "px"),
    "squared_error": ("Squared error", 0, 2000, "levels²"),
    "ssim": ("SSIM", 1, 0, ""),
    "lpips": ("LPIPS", 0, 0.4, ""),
}
#: The metrics that have maps, and the attributes of their steps that hold them.
MAPS = {"aepe": ("flow", "error"), "smoothness": ("squared_error", "ssim", "lpips")}
#: The frames that were decoded last are kept: a few, and as many more as fit in these bytes.
_FRAMES_KEPT = 4
_BYTES_KEPT = 100_000_000


class Moment(NamedTuple):
    """The maps at one frame, as ``wa.flows`` and ``wa.rebuilds`` give them. They are None without their metric."""

    flow: Any
    rebuilt_frame: int | None
    smoothness: Any


class VideoMaps:
    """One video of a run. The options are those of ``wa.inspect``, and ``path`` is where the video is now.

    It is measured anew, with the run's options, if the run's values are not those of this file and this backend.
    """

    def __init__(self, run: Run, key: Key, path: PathLike | None = None, **options: Any) -> None:
        self.key = key
        self.row = run.video(*key).copy()
        #: If it was measured anew: a warning where the file is not the one that was scored, and a remark that says so.
        self.caution = self.remark = ""
        self.step = lru_cache(8)(self._step)
        self._bounds = run.bounds
        given = {name: option for name, option in options.items() if option}
        self._options: dict[str, Any] = {"backend": run.backend, "weights": weights_folder(run)} | given
        self._kept: dict[Choice, dict[int, Pixels]] = defaultdict(dict)
        self._decoders: dict[Choice, Iterator[tuple[int, Pixels]]] = {}
        self._take(run.frames_of(*key))

        texts = self.row[[f"{metric}_protocol" for metric in METRICS]].dropna()
        protocol = next(map(Protocol.parse, texts), None)
        self.backend_name = protocol.backend if protocol else "official"
        is_other_backend = "backend" in given and backend_of(given["backend"]).name != self.backend_name
        if path:
            self.row["path"] = str(absolute(path))
        is_other_file = path and (self.problem() or pd.isna(self.row.sha256))
        if is_other_file or (is_other_backend and not self.problem()):
            self._measure(protocol)

    def _take(self, frames: pd.DataFrame) -> None:
        self.values = frames.set_index("frame")
        curves = {name: self.values[metric.components[0]].dropna() for name, metric in METRICS.items()}
        #: For each metric that has per-frame values, those by which it orders frames.
        self.curves = {name: curve for name, curve in curves.items() if len(curve)}

    def _measure(self, protocol: Protocol | None) -> None:
        stored = self.row
        backend = backend_of(self._options["backend"] or self.backend_name)
        options: dict[str, Any] = self._options | {"backend": backend}
        if not backend.is_official:
            options["device"] = None
        if protocol:
            options.update(Choice.options_in(protocol), max_side=protocol.max_side, precision=protocol.precision)
        result = measure(stored.path, bounds=self._bounds, **options)
        names = self.key._asdict()
        self.row = pd.Series({**result.values, **names, "sha256": video_hash(stored.path)})
        self._take(result.frames.assign(**names))
        self.backend_name = backend.name
        self.remark = (
            f"These values were computed here, by the {backend.name} backend, and are not stored. "
            f"The run has AEPE {number(stored.aepe, '.4g')} and MSE {number(stored.mse, '.4g')}."
        )
        if pd.notna(stored.sha256) and stored.sha256 != self.row.sha256:
            name = Path(stored.path).name
            self.caution = f"{name} is not the video that was scored as {self.key}, so these are not its values."

    def worst_frames(self, metric: str) -> list[int]:
        """Return the frames, worst first under ``metric``, or under another if the video lacks that."""
        curve = self.curves.get(metric, next(iter(self.curves.values())))
        higher_is_better = self._bounds.range_of(curve.name).higher_is_better
        return curve.sort_values(ascending=higher_is_better, kind="stable").index.tolist()

    def problem(self) -> str:
        """Return why there are no frames to show, or nothing if there are. It names no folder: a page may show it."""
        try:
            scored_file(self.row)
        except WaLabError as error:
            return self.without_folder(error)
        if self.curves:
            return ""
        errors = self.row[[f"{metric}_error" for metric in METRICS]].dropna()
        cause = next(iter(errors), "imported reports store none. Score the video.")
        return f"It has no per-frame values: {self.without_folder(cause)}"

    def without_folder(self, error: object) -> str:
        """Return an error about this video from the file's name on, wherever the file was when it was made."""
        name = Path(str(self.row.path)).name.partition("*")[0]
        _, found, rest = str(error).rpartition(os.sep + name)
        return name + rest if found else rest

    def check(self) -> None:
        """Raise the ``problem``, if there is one."""
        if problem := self.problem():
            raise LackingDataError(f"There are no maps of {self.key}. {problem}")

    def picture(self, metric: str, frame: int) -> tuple[str, Pixels]:
        """Return a frame's name, with its place in the file where that is another, and the frame."""
        place = in_file(frame, self.row[f"{metric}_protocol"], self.row.fps)
        title = f"Frame {frame}" if place == frame else f"Frame {frame} ({place} in the file)"
        return title, self._frame(metric, frame)

    def _frame(self, metric: str, wanted: int) -> Pixels:
        """Return a frame as ``metric`` measured it. Decoding goes on from the last, and begins again to go far back."""
        choice = Choice.of_protocol(Protocol.parse(self.row[f"{metric}_protocol"]))
        kept = self._kept[choice]
        if wanted in kept:
            return kept[wanted]
        self.check()
        if wanted < min(kept, default=math.inf):
            kept.clear()
            self._decoders[choice] = enumerate(chosen_frames(choice, read_frames(self.row.path), self.row.fps))
        for place, pixels in self._decoders[choice]:
            kept[place] = pixels
            kept.pop(place - _FRAMES_KEPT - _BYTES_KEPT // pixels.nbytes, None)
            if place == wanted:
                return pixels
        kept.clear()
        raise VideoError(f"Decoding {self.key} ended before frame {wanted}. Try again.")

    def valued(self, metric: str, frame: int) -> int:
        """Return the first frame from ``frame`` on that has a value of ``metric``, or else the last."""
        frames = self.curves[metric].index
        return int(min(frames[frames >= frame], default=frames[-1]))

    def _step(self, metric: str, frame: int) -> Any:
        """Return the record of ``wa.flows`` or ``wa.rebuilds`` at a frame that has a value."""
        settings, meter = meter_for(self.row, metric, **self._options)
        start = frame - meter.metric.first
        window = [self._frame(metric, start + place) for place in range(meter.metric.window)]
        scale = settings.choice.scale(self.row.width, self.row.height)
        return replace(next(meter.steps(window, scale)), frame=frame)

    def moment(self, frame: int) -> Moment:
        """Return the step from ``frame`` to the next, and the rebuilt frame that this step touches."""
        self.check()
        last = len(self.values) - 2
        if not (isinstance(frame, Integral) and 0 <= frame <= last):
            raise WaLabError(f"{self.key} has no maps at frame {quoted(frame)}. Choose from frames 0 to {last}.")
        flow, rebuild = (self.step(name, self.valued(name, frame)) if name in self.curves else None for name in MAPS)
        return Moment(flow, rebuild and rebuild.frame, rebuild)


def held(step: Any, names: tuple[str, ...]) -> list[str]:
    """Return those of the maps ``names`` that a step has. It may be None, and then has none."""
    return [name for name in names if getattr(step, name, None) is not None]


def keys_of(videos: pd.DataFrame) -> list[Key]:
    """Return the key of each row."""
    return list(map(Key._make, videos[KEY].to_numpy()))


def maker(key: Key) -> str:
    """Return what tells a video from the others of its case: its model, and its sample if it has one."""
    return f"{key.model} (sample {key.sample})" if key.sample else key.model


def with_partner(run: Run, key: Key, beside: Beside) -> list[Key]:
    """Return ``key`` and the video to show beside it: the same sample of another model, or else its first other one."""
    if not beside:
        return [key]
    model, *sample = [beside] if isinstance(beside, str) else beside
    named = key_of(run.video(model, key.case, *sample))
    theirs = run.videos[(run.videos.model == named.model) & (run.videos.case == key.case)]
    others = [other for other in ([named] if sample else keys_of(theirs)) if other != key]
    if not others:
        warn(f"{key} is shown alone, since beside names that same video. Name another model or sample.")
    return [key, *sorted(others, key=lambda other: other.sample != key.sample)][:2]
