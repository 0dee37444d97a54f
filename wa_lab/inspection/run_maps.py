"""The videos of a run, opened for inspection: where the run has them, or from where the user says they are."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import pandas as pd

from wa_lab.errors import VideoError, WaLabError
from wa_lab.files import PathLike, absolute
from wa_lab.inspection.maps import Equipment, Remeasuring, VideoMaps, VideoProblem
from wa_lab.metrics import METRIC_OF
from wa_lab.metrics.backends import BUILT_IN, Backend, backend_of
from wa_lab.names import Key, pick
from wa_lab.protocol import Protocol
from wa_lab.runs.run import Run, weights_folder
from wa_lab.scoring.measure import measure
from wa_lab.video.choice import Choice
from wa_lab.video.source import exists, video_hash

_VIDEOS_KEPT = 4


class RunMaps:
    """Opens each video when it is asked for. The arguments are those of ``wa.inspect``."""

    def __init__(self, run: Run, backend: str | Backend | None, weights: PathLike | None, device: str | None) -> None:
        self._run = run
        self._chosen = backend_of(backend) if backend else None
        given = {each.name: each for each in (run.backend, self._chosen) if each}
        self._equipment = Equipment(BUILT_IN | given, weights or weights_folder(run), device or None)
        #: Returns a video from where the run has it, whatever location was given since.
        self.unlocated = lru_cache(_VIDEOS_KEPT)(self._open)
        #: The videos whose location the user gave.
        self.located: dict[Key, VideoMaps] = {}

    def __getitem__(self, key: Key) -> VideoMaps:
        return self.located.get(key) or self.unlocated(key)

    def backend_names(self, key: Key) -> list[str]:
        """Return the names of the backends that can measure a video, beginning with the one to use."""
        preferred = self._chosen.name if self._chosen else self[key].backend_name
        return sorted(self._equipment.backends, key=lambda name: name != preferred)

    def locate(self, key: Key, path: PathLike | None, backend: str | Backend | None) -> VideoMaps:
        """Take the video ``key`` from ``path`` from now on, and return it."""
        path = path or self[key].row.path
        if pd.isna(path):
            raise WaLabError(f"The run names no file for {key}. Give the video's path.")
        path = absolute(path)
        if not exists(path):
            raise WaLabError(f"There is no video at {path}. Give the path at which {key} is now.")
        known = self._equipment.backends
        if isinstance(backend, Backend):
            known[backend.name] = backend
        else:
            backend = known[pick(backend or self.backend_names(key)[0], known, "backend")]
        self.located[key] = self._open_at(key, path, backend)
        return self.located[key]

    def _open(self, key: Key) -> VideoMaps:
        """Return the video as the run has it, or measured anew if the user chose another backend than the run's."""
        stored = VideoMaps(self._run.video(*key), self._run.frames_of(*key), self._equipment)
        if not self._chosen or _was_measured_by(stored, self._chosen) or stored.problem:
            return stored
        try:
            return self._open_at(key, stored.row.path, self._chosen)
        except VideoError as error:
            stored.problem = VideoProblem("unreadable", stored.row.path, str(error))
            return stored

    def _open_at(self, key: Key, path: PathLike, backend: Backend) -> VideoMaps:
        """Return the video at ``path``. Unless the run has its values, it is measured with the run's options."""
        old = pd.Series({**self._run.video(*key), "path": str(path)})
        stored = VideoMaps(old, self._run.frames_of(*key), self._equipment)
        digest = video_hash(path)
        is_another_video = pd.notna(old.sha256) and digest != old.sha256
        is_the_scored_video = pd.notna(old.sha256) and not is_another_video
        if is_the_scored_video and stored.metrics and _was_measured_by(stored, backend):
            return stored

        result = measure(path, backend, bounds=self._run.bounds, **self._options(backend, stored.protocol))
        new = pd.Series({**result.values, **key._asdict(), "sha256": digest})
        in_both = {name: old[name] for name in METRIC_OF if pd.notna(old[name]) and pd.notna(new[name])}
        remeasuring = Remeasuring(backend.name, in_both, is_another_video)
        return VideoMaps(new, result.frames.assign(**key._asdict()), self._equipment, remeasuring)

    def _options(self, backend: Backend, protocol: Protocol | None) -> dict[str, Any]:
        """Return the options of ``wa.measure`` that keep to the frames, pixels and precision of ``protocol``."""
        options: dict[str, Any] = {"weights": self._equipment.weights}
        if backend.uses_device:
            options["device"] = self._equipment.device
        if protocol:
            options |= {"max_side": protocol.max_side, "precision": protocol.precision}
            options |= Choice.options_in(protocol)
        return options


def _was_measured_by(video: VideoMaps, backend: Backend) -> bool:
    return video.backend_name == backend.name
