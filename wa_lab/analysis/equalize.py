"""Equal terms: two models' videos, brought to one size, length, speed, sharpness and contrast, and measured again.

Slowing the faster video would invent frames, and smooth its faults away. So the slower one skips frames instead, and
every frame that is measured is one that its model made. A model's samples of a case are treated alike, by their mean.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, permutations, product
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import msgspec
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from wa_lab import host
from wa_lab.analysis.audit import contrasts
from wa_lab.analysis.compare import two_models
from wa_lab.analysis.intervals import MIN_CASES
from wa_lab.errors import LackingDataError, VideoError, require_whole, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import Backend, backend_of
from wa_lab.metrics.settings import Settings
from wa_lab.names import counted, listing
from wa_lab.protocol import Protocol
from wa_lab.runs.cases import labelled, pooled
from wa_lab.runs.run import Run, weights_folder
from wa_lab.scoring.clip import Clip
from wa_lab.scoring.score import score_table, temporary_folder
from wa_lab.scoring.steps import meter_for
from wa_lab.table import CASE_FACTS, own_labels, video_names
from wa_lab.video.choice import Choice, scaled_size
from wa_lab.video.describe import THUMBNAIL, Travel, averaged, sharpness_of
from wa_lab.video.encode import DEFAULT_FPS, write_lossless
from wa_lab.video.read import resize
from wa_lab.video.source import Pixels, exists, to_pixels, video_hash

#: Goes into the protocol. Raise it with any change to the pixels of the copies, so that old and new never pool.
_METHOD = 2
#: The ratio of speeds below which no frame is skipped, and that beyond which the case is set aside.
_NEAR_ENOUGH = 1.15
_TOO_SLOW = 4
#: A case is also set aside if the speeds of its copies still differ by this ratio, as when one video starts late.
_STILL_UNEQUAL = 2.5
#: Speeds under this, in longer sides a step, count as equal.
_STANDSTILL = 5e-5
#: Sharpness and contrast are matched on at most this many frames of each video.
_STILLS = 9
#: The widest blur, as σ over the longer side.
_WIDEST_BLUR = 1 / 32
#: What is listed of a copy.
_COLUMNS = ["sample", "path", "equal_speed", "equal_blur", "equal_contrast"]

Size = tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class EqualizedRun(Run):
    """What ``wa.equalize`` returns: a run of two models' copies, which remembers their originals."""

    #: The videos of all drawn cases, as first scored. The column ``set_aside`` says why a case has no copies.
    original: Run = field(kw_only=True)


def equalize(
    run: Run,
    model_a: str | None = None,
    model_b: str | None = None,
    cases: int = 30,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    backend: Backend | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
    progress: bool = True,
) -> EqualizedRun:
    """Measure two models on equal terms, and return the ``Run``, whose values are ``proxy``.

    In each case, the slower video skips frames until it is as fast as the other, and both are brought down to the
    lesser size, length, sharpness and contrast. ``wa.compare`` of the result says how much of a lead remains.
    docs/reference/equal-terms.md has the limits.

    Args:
        run: What ``wa.score`` or ``wa.load`` returned. It does not change.
        model_a: The first model; by default as in ``wa.compare``.
        model_b: The second model; by default as in ``wa.compare``.
        cases: How many shared cases to draw from each suite.
        seed: The seed of the draw. With one seed, a larger sample contains a smaller one.
        out: A folder that keeps the copies and their values, in a run folder for each pair of models. Calling again
            with it measures only what is missing. Without it they last until Python exits.
        backend: Your own ``wa.Backend``, if the run was scored with one and then loaded from its folder.
        weights: A folder of weights; by default the one that the run was scored with.
        device: The device for the official backend, such as "cuda:1".
        progress: False hides the progress, but not the warnings.

    >>> equal = wa.equalize(run, "model_a", "model_b", cases=3, progress=False)
    >>> wa.compare(equal).summary[["metric", "cases", "status"]].values.tolist()
    [['aepe', 3, 'proxy'], ['smoothness', 3, 'proxy']]
    """
    require_whole("cases", cases, MIN_CASES)
    require_whole("seed", seed, 0)
    both = run.select(models=two_models(run, model_a, model_b))
    backend = backend_of(backend) if backend else run.backend
    options: dict[str, Any] = {"backend": backend, "weights": weights or weights_folder(run)}
    shared, protocols = _shared(labelled(both.videos), options)
    settings = Settings.of_protocol(min(protocols.values()), metrics=list(protocols), device=device, **options)
    drawn = _draw(shared, cases, seed)
    out = absolute(out or temporary_folder())

    copies = []
    set_aside = {}
    for case, videos in host.progress(drawn.groupby("case"), "Equal terms", unit="case", disable=not progress):
        try:
            copies += _copies(videos, settings.choice, out / "copies")
        except LackingDataError as lack:
            set_aside[case] = str(lack)
        except VideoError:
            set_aside[case] = "a file cannot be read"
    originals = both._raw.loc[drawn.index]
    reasons = drawn.case.map(set_aside).astype("str")
    original = replace(both, _raw=originals.assign(set_aside=reasons).reset_index(drop=True))
    _tell_of(set_aside, original)

    listed = pd.DataFrame(copies, columns=["row", *_COLUMNS]).set_index("row").round(3)
    listed = listed.join(originals[["model", "case", *CASE_FACTS, *own_labels(originals)]]).reset_index(drop=True)
    # A copy holds only the chosen frames and pixels, and depends on the other model, so its protocol names both.
    treatment = f"{_digest(_METHOD, both.models, settings.choice)}+equal_terms"
    settings = replace(settings, choice=Choice(settings.choice.max_side), treatment=treatment)
    folder = out / _digest(treatment, protocols, *shared.sha256)
    scored = score_table(listed, folder, settings, progress).select(cases=listed.case)  # it may hold another draw too

    # Bounds for the originals' protocol hold for their copies too, or a lead could not be set beside itself.
    bounds = msgspec.structs.replace(both.bounds, protocols={})
    equal = replace(scored, bounds=bounds, _selected_from=both._selected_from)
    return EqualizedRun(**vars(equal), original=original)


def _digest(*parts: object) -> str:
    """A short name for ``parts``, which is the same in every process."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:12]


def _of_both(videos: pd.DataFrame, *alike: str) -> pd.DataFrame:
    """The videos of the cases that both models have, with the same values in the columns ``alike``."""
    return videos[videos.groupby(["suite", "case", *alike]).model.transform("nunique") == 2]


def _shared(videos: pd.DataFrame, options: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The scored videos of two models' shared cases, and the protocol of each metric that can be measured again."""
    protocols = {}
    settings = set()
    rows = set()
    for name, metric in METRICS.items():
        scored = _of_both(videos.dropna(subset=f"{name}_score"), f"{name}_protocol")
        if scored.empty:
            continue
        scored = scored[pooled(scored, name, [])]
        first = scored.iloc[0]
        if Protocol.parse(first[f"{name}_protocol"]).is_of(metric.version):
            protocols[name] = first[f"{name}_protocol"]
            own, _ = meter_for(first, name, device="cpu", **options)  # it refuses other weights than the run's
            settings.add((own.backend.name, own.precision, own.choice))
            rows.update(scored.index)
        else:
            warn(f"{metric.title} cannot be measured again: it is legacy, unstated or on equal terms already.")
    if len(settings) != 1:
        raise LackingDataError("Equal terms need two models' videos of the same cases, scored with one set of options.")
    return videos.loc[sorted(rows)], protocols


def _draw(videos: pd.DataFrame, cases: int, seed: int) -> pd.DataFrame:
    """The videos of so many cases of each suite. Which of two cases is drawn first depends on no other case."""
    is_there = videos.path.map(exists, na_action="ignore").eq(True)
    if missing := video_names(videos[~is_there]):
        warn(f"Equal terms leave out videos whose file is missing: {missing}. If they have moved, load with root=.")
    videos = _of_both(videos[is_there])
    lots = videos.case.map(lambda case: _digest(seed, case))
    return videos[lots.groupby(videos.suite).rank(method="dense") <= cases]


def _tell_of(set_aside: dict[str, str], original: Run) -> None:
    """Warn of the cases that were set aside. If too few are left, refuse, and say how the models differ."""
    reasons = listing((f"{case} ({reason})" for case, reason in set_aside.items()), most=2)
    message = f"Set aside {counted(len(set_aside), 'case')}: {reasons}." if set_aside else ""
    left = original.videos.case.nunique() - len(set_aside)
    if left < MIN_CASES:
        pairs = permutations(original.models, 2)
        traits = "".join(f"{a} {phrase} in the drawn cases. " for a, b in pairs for phrase in contrasts(original, a, b))
        raise LackingDataError(f"No equal terms exist: they need {MIN_CASES} cases, and have {left}. {traits}{message}")
    if message:
        warn(message)


def _copies(videos: pd.DataFrame, choice: Choice, folder: Path) -> list[list[Any]]:
    """Write the copies of one case's videos, unless present. Each gives its original's row and ``_COLUMNS``."""
    hashes = videos.path.map(video_hash)
    if (videos.sha256.fillna(hashes) != hashes).any():
        raise LackingDataError("a file has changed since it was scored")
    clips = videos.path.map(lambda path: Clip.of(Path(path), choice))
    facts = pd.DataFrame([clip.facts for clip in clips])
    size = facts.measured_width.min(), facts.measured_height.min()
    fps = facts.measured_fps.fillna(DEFAULT_FPS).min()

    thumbnails = clips.map(lambda clip: [resize(grey.astype(np.float32), *THUMBNAIL) for grey in _greys(clip, size)])
    speed_ups, picks = _at_one_speed(thumbnails.groupby(videos.model).agg(list), size)
    stills = {}
    for model, own in clips.groupby(videos.model):
        scattered = np.random.default_rng(0).permutation(picks[model].ravel())  # so that no rhythm can bias them
        stills[model] = [grey for clip in own for grey in _greys(clip, size, scattered[:_STILLS])]
    blurs, gains = _to_one_look(stills)

    copies = []
    for row, model, sample in videos[["model", "sample"]].itertuples():
        grey = np.mean(stills[model])
        faded_levels = to_pixels(grey + gains[model] * (np.arange(256) - grey))
        for start, numbers in enumerate(picks[model]):
            name = f"{sample}+{start}" if start else sample
            path = folder / f"{_digest(_METHOD, choice, *videos.model, *hashes, model, name)}.avi"
            if not path.exists():
                frames = _frames(clips[row], size, numbers)
                write_lossless(path, (faded_levels[_blurred(frame, blurs[model])] for frame in frames), fps)
            copies.append([row, name, str(path), speed_ups[model], blurs[model], gains[model]])
    return copies


def _frames(clip: Clip, size: Size, numbers: np.ndarray | None = None) -> Iterator[Pixels]:
    """A clip's frames, or those with these ``numbers``, shrunk until they just cover ``size`` and cut to its middle."""
    width, height = size
    for number, frame in enumerate(islice(clip.frames(), None if numbers is None else max(numbers) + 1)):
        if numbers is None or number in numbers:
            high, wide, _ = frame.shape
            wide, high = scaled_size(wide, high, max(width / wide, height / high))
            yield resize(frame, wide, high)[(high - height) // 2 :, (wide - width) // 2 :][:height, :width]


def _greys(clip: Clip, size: Size, numbers: np.ndarray | None = None) -> Iterator[np.ndarray]:
    return (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in _frames(clip, size, numbers))


def _at_one_speed(thumbnails: pd.Series, size: Size) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Each model's speed-up, and a row of frame numbers for each of its copies, given its videos' ``thumbnails``."""

    def speed(model: str, picks: np.ndarray) -> float:
        speeds = []
        for video, numbers in product(thumbnails[model], picks):
            travel = Travel(*size)
            for number in numbers:
                travel.add(video[number])
            speeds.append(travel.speed() or 0)
        return max(fmean(speeds), _STANDSTILL)

    whole = thumbnails.map(lambda videos: np.arange(min(map(len, videos)))[None])
    (least, slow), (most, fast) = sorted((speed(model, whole[model]), model) for model in whole.index)
    ratio = most / least if most >= _NEAR_ENOUGH * least else 1
    if ratio > _TOO_SLOW:
        raise LackingDataError(f"{slow} is too slow")
    skipping = _skipping(whole[slow].size, ratio)[:, : whole[fast].size]
    picks = {slow: skipping, fast: whole[fast][:, : skipping.shape[1]]}
    least, most = sorted(map(speed, picks, picks.values()))
    if most > _STILL_UNEQUAL * least:
        raise LackingDataError("the speeds are too unsteady to be matched")
    return {slow: ratio, fast: 1}, picks


def _skipping(length: int, ratio: float) -> np.ndarray:
    """Rows of frame numbers that play a video ``ratio`` times as fast. Each window takes two equal steps.

    One row alone could step over a rhythm, so each of the first frames begins one.
    """
    starts = np.arange(min(math.ceil(ratio), length - 2 * round(ratio)))
    if not starts.size:
        raise LackingDataError("too few frames would be left")
    places = np.arange(length)
    before, after = np.rint(ratio * np.array([places // 2, (places + 1) // 2])).astype(int)
    reach = places if ratio == 1 else 2 * after
    return starts[:, None] + (before + after)[reach + starts[-1] < length]


def _to_one_look(stills: dict[str, list[np.ndarray]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each model's blur, and the share of its contrast that stays, under which both are as soft and pale as either."""
    least_sharpness = min(_sharpness(own, 0) for own in stills.values())
    blurs = {}
    spreads = {}
    for model, own in stills.items():
        blurs[model] = _blur_for(own, least_sharpness)
        spreads[model] = fmean(averaged(_blurred(still, blurs[model])).std() for still in own)
    return blurs, {model: min(spreads.values()) / own if own else 1 for model, own in spreads.items()}


def _blur_for(stills: list[np.ndarray], sharpness: float) -> float:
    """The σ that brings ``stills`` down to ``sharpness``, or the widest if none does."""

    def excess(sigma: float, pictures: list[np.ndarray]) -> float:
        return _sharpness(pictures, sigma) - sharpness

    # A wide blur is slow, and the sharpness of its rounded levels rises again, so the search begins with narrow ones.
    wide = 1.0
    while excess(wide, stills) > 0:
        if wide >= _WIDEST_BLUR * max(stills[0].shape):
            return wide
        wide *= 2
    # brentq keeps its function in a reference cycle, so a closure would hold on to the stills of many cases.
    return brentq(excess, 0, wide, args=(stills,), xtol=0.01)


def _sharpness(stills: list[np.ndarray], blur: float) -> float:
    return fmean(sharpness_of(_blurred(still, blur)) or 0 for still in stills)


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma else picture
