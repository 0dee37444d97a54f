"""The frames and per-pixel maps behind a video's values, recomputed on demand as they were measured."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError, WaLabError
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.backends import BUILT_IN, Backend, backend_of
from wa_lab.metrics.settings import Settings
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.names import Key, pick
from wa_lab.protocol import Protocol
from wa_lab.runs.run import Run
from wa_lab.scoring.measure import measure
from wa_lab.table import key_of
from wa_lab.video.choice import Choice
from wa_lab.video.decode import read_frames
from wa_lab.video.source import Pixels, exists, video_hash

_FRAME_BYTES_KEPT = 100 * 2**20
_MAPS_KEPT = _VIDEOS_KEPT = 4

#: A second video of the same case: a model, or a model and its sample.
Beside = str | tuple[str, str] | None


class Frame(NamedTuple):
    pixels: Pixels
    place: int  # in the file, before any choice of frames


class VideoMaps:
    """A row of ``run.videos`` with its rows of ``run.frames``. ``RunMaps`` makes them."""

    def __init__(self, video: pd.Series, frames: pd.DataFrame, options: dict[str, Any], known: dict[str, Any]) -> None:
        self.video, self.values, self._options, self._backends = video, frames.set_index("frame"), options, known
        #: The metrics that have per-frame values.
        self.metrics = [name for name, metric in METRICS.items() if frames[metric.components[0]].notna().any()]
        texts = {name: video[f"{name}_protocol"] for name in METRICS}
        self.protocols = {name: Protocol.parse(text) for name, text in texts.items() if pd.notna(text)}
        self.backend = next((protocol.backend for protocol in self.protocols.values()), None)
        #: Of a video that was measured here and not in the run: what to beware of, and where its values are from.
        self.caution: str | None = None
        self.remark: str | None = None
        self._streams: dict[Choice, tuple[Iterator[tuple[int, Frame]], dict[int, Frame]]] = {}
        self.flow = lru_cache(_MAPS_KEPT)(self._flow)
        self.rebuilt = lru_cache(_MAPS_KEPT)(self._rebuilt)

    @cached_property
    def problem(self) -> str | None:
        """Why there are no frames to show, and what to do."""
        video = self.video
        if pd.isna(video.path):
            return "No video is known for this row. Give its location to compute per-frame values."
        if not exists(video.path):
            return (
                f"The video is no longer at {video.path}. Load the run with root= set to where the videos are now, "
                "or give this one's location."
            )
        try:
            changed = pd.notna(video.sha256) and video_hash(video.path) != video.sha256
        except WaLabError as error:
            return str(error)
        if changed:
            return f"{video.path} has changed since it was scored. Run wa-lab score again, or compute its values here."
        if self.metrics:
            return None
        if errors := video[[f"{metric}_error" for metric in METRICS]].dropna().tolist():
            return f"This video has no per-frame values: {errors[0]}"
        return "This row has no per-frame values (imported reports store none). Score the video, or compute them here."

    def choice(self, metric: str) -> Choice:
        return Choice.of(self.protocols[metric].max_side, **Choice.options_in(self.protocols[metric]))

    def frame(self, index: int, metric: str) -> Frame:
        """A frame as ``metric`` measured it. Decoding goes on from the last frame asked for."""
        choice = self.choice(metric)
        if choice not in self._streams or index < min(self._streams[choice][1], default=0):
            self._streams[choice] = enumerate(self._measured(choice)), {}
        stream, recent = self._streams[choice]
        while index not in recent:
            if (decoded := next(stream, None)) is None:
                del self._streams[choice]
                raise WaLabError(f"{self.video.path} has no frame {index}.")
            recent[decoded[0]] = decoded[1]
            recent.pop(decoded[0] - 4 - _FRAME_BYTES_KEPT // decoded[1].pixels.nbytes, None)
        return recent[index]

    def rebuilt_near(self, index: int) -> int:
        """The rebuilt frame that the step from frame ``index`` touches, or else the last."""
        return min(index | 1, int(self.values.mse.last_valid_index()))

    def _measured(self, choice: Choice) -> Iterator[Frame]:
        places: list[int] = []

        def stored() -> Iterator[Pixels]:
            for place, pixels in enumerate(read_frames(self.video.path)):
                places[:] = [place]
                yield pixels

        fps = self.video.fps if pd.notna(self.video.fps) else None
        return (Frame(pixels, places[0]) for pixels in choice.apply(stored(), fps))

    def _flow(self, index: int) -> FlowMaps:
        """The step from frame ``index`` to the next."""
        scale = self.choice("aepe").scale(int(self.video.width), int(self.video.height))
        return self._meter("aepe").maps(*(self.frame(i, "aepe").pixels for i in (index, index + 1)), scale=scale)

    def _rebuilt(self, index: int) -> SmoothnessMaps:
        """The odd frame ``index``, rebuilt from its neighbours."""
        window = [self.frame(i, "smoothness").pixels for i in (index - 1, index, index + 1)]
        return self._meter("smoothness").maps(*window)

    def _meter(self, metric: str) -> Any:
        protocol = self.protocols[metric]
        settings = Settings.of_protocol(str(protocol), backend=self._backends.get(protocol.backend), **self._options)
        if metric not in settings.metrics:
            raise WaLabError(f"The backend {protocol.backend!r} needs {METRICS[metric].needs}= for these maps.")
        if (meter := settings.meter(metric)).weights != protocol.weights:
            raise WaLabError(
                f"This run's {metric} was measured with the weights '{protocol.weights}', but those found are "
                f"'{meter.weights}'. Pass weights= with the folder that it was scored with."
            )
        return meter


class RunMaps:
    """The videos of a run, each opened when it is asked for. The arguments are those of ``wa.inspect``."""

    def __init__(self, run: Run, backend: str | Backend | None, weights: PathLike | None, device: str | None) -> None:
        self._run, self._chosen = run, backend_of(backend).name if backend else None
        own = {each.name: each for each in (run.backend, backend) if isinstance(each, Backend)}
        self._backends: dict[str, str | Backend] = BUILT_IN | own
        folders = (entry["weights_folder"] for entry in reversed(run.provenance))
        weights = weights or next((folder for folder in folders if folder and Path(folder).is_dir()), None)
        self._options = {"weights": weights, "device": device or None}
        #: Those whose location the user gave.
        self.located: dict[Key, VideoMaps] = {}
        self._opened = lru_cache(_VIDEOS_KEPT)(self._open)

    def __getitem__(self, key: Key) -> VideoMaps:
        return self.located.get(key) or self._opened(key)

    def backends(self, key: Key) -> list[str]:
        """The names of those that can measure a video, beginning with the one to use."""
        return sorted(self._backends, key=lambda name: name != (self._chosen or self[key].backend))

    def locate(self, key: Key, path: PathLike | None, backend: str | Backend | None) -> VideoMaps:
        if pd.isna(path := path or self[key].video.path):
            raise WaLabError("Give the video's location.")
        if not exists(path := absolute(path)):
            raise WaLabError(f"There is no video at {path}; give its location.")
        if isinstance(backend, Backend):
            self._backends[backend.name], backend = backend, backend.name
        self.located[key] = self._at(key, path, pick(backend or self.backends(key)[0], self._backends, "backend"))
        return self.located[key]

    def _maps(self, video: pd.Series, frames: pd.DataFrame) -> VideoMaps:
        return VideoMaps(video, frames, self._options, self._backends)

    def _open(self, key: Key) -> VideoMaps:
        video = self._maps(self._run.video(*key), self._run.frames_of(*key))
        if self._chosen and self._chosen != video.backend and not video.problem:
            try:
                return self._at(key, video.video.path, self._chosen)
            except VideoError as error:
                video.problem = str(error)
        return video

    def _at(self, key: Key, path: PathLike, backend: str) -> VideoMaps:
        """The video at ``path``. Unless the run has its values, it is measured with the run's frames and pixels."""
        old, digest = self._run.video(*key), video_hash(path)
        stored = self._maps(pd.Series({**old, "path": str(path)}), self._run.frames_of(*key))
        if digest == old.sha256 and stored.metrics and backend == stored.backend:
            return stored
        options: dict[str, Any] = dict(self._options) if backend_of(self._backends[backend]).loads_weights else {}
        if protocol := next(iter(stored.protocols.values()), None):
            options |= {"max_side": protocol.max_side, "precision": protocol.precision, **Choice.options_in(protocol)}
        result = measure(path, self._backends[backend], bounds=self._run.bounds, **options)
        new = pd.Series({**result.values, **key._asdict(), "sha256": digest})
        video = self._maps(new, result.frames.assign(**key._asdict()))
        both = (name for name in METRIC_OF if pd.notna(old[name] + new[name]))
        held = ", ".join(f"{RAW[name].title} {old[name]:.4g} (here {new[name]:.4g})" for name in both)
        video.remark = f"These values were computed here, by the {backend} backend, and are not stored in the run."
        video.remark += f" It has {held}." if held else ""
        if pd.notna(old.sha256) and digest != old.sha256:
            video.caution = f"{path} is not the video that was scored as {key}: its contents differ."
        return video


def worst_frames(curve: pd.Series, bounds: Bounds) -> list[int]:
    """The frames that have this component, worst first."""
    higher_is_better = bounds.range_of(str(curve.name)).higher_is_better
    return curve.dropna().sort_values(ascending=higher_is_better, kind="stable").index.tolist()


def partner(run: Run, key: Key, beside: Beside) -> Key | None:
    """The video to show beside ``key``. Of a model named alone it is the same sample, or else the first."""
    if not beside:
        return None
    model, sample = beside if isinstance(beside, tuple | list) else (beside, None)
    other = key_of(run.video(model, key.case, sample))
    samples = run.videos["sample"][(run.videos.model == other.model) & (run.videos.case == key.case)]
    if sample is None and key.sample in samples.tolist():
        other = other._replace(sample=key.sample)
    return None if other == key else other
