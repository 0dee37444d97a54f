"""``wa.equalize``."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import LackingDataError, VideoError, WaLabError, quoted, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, counted
from wa_lab.protocol import Protocol
from wa_lab.ranking.compare import two_models
from wa_lab.ranking.equalize import text
from wa_lab.ranking.equalize.copying import treated_copies
from wa_lab.ranking.equalize.leads import EqualizedRun, only
from wa_lab.ranking.equalize.selection import Common, Omission, digest, intact
from wa_lab.runs.intervals import MIN_CASES
from wa_lab.runs.run import Run, weights_folder
from wa_lab.scoring.fill import Scoring, temporary_folder
from wa_lab.scoring.progress import Progress
from wa_lab.store.folder import RunFolder
from wa_lab.store.shards import Shard
from wa_lab.table import CASE_FACTS, key_of, own_labels
from wa_lab.video.choice import Choice

#: Goes into the protocol. Raise it with any change to the pixels of the copies, so that old and new never pool.
_METHOD = 1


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

    In each case, both models' videos are brought down to the lesser of the two in size, length, travel, sharpness and
    contrast, and measured as the run's were. ``wa.compare`` of the result says how much of a lead remains, and so
    whether it could have been had by slowing, blurring or fading. docs/reference/equal-terms.md has the limits.

    Args:
        run: What ``wa.score`` or ``wa.load`` returned. It does not change.
        model_a: The first model; by default as in ``wa.compare``.
        model_b: The second model; by default as in ``wa.compare``.
        cases: How many shared cases to draw from each suite.
        seed: The seed of the draw. With one seed, a larger sample contains a smaller one.
        out: A run folder for the copies and their values. Calling again with it does only what is missing. Without
            it they last until Python exits.
        backend: Your own ``wa.Backend``, if the run was scored with one and then loaded from its folder.
        weights: A folder of weights; by default the one that the run was scored with.
        device: The device for the official backend, such as "cuda:1".
        progress: False hides the progress, but not the warnings.

    >>> equal = wa.equalize(run, "model_a", "model_b", cases=3, progress=False)
    >>> wa.compare(equal).summary[["metric", "cases", "status"]].values.tolist()
    [['aepe', 3, 'proxy'], ['smoothness', 3, 'proxy']]
    """
    _check_arguments(run, cases, seed, backend)
    models = two_models(run, model_a, model_b)
    both = run.select(models=models)
    common = _common(both, models)
    first_protocol = next(iter(common.protocols.values()))
    settings = Settings.of_protocol(
        str(first_protocol), backend=backend or run.backend, weights=weights or weights_folder(run), device=device
    )
    folder = RunFolder(temporary_folder() if out is None else absolute(out))
    folder.check_destination()

    omitted: list[Omission] = []
    drawn: list[pd.DataFrame] = []
    for suite in common.videos.suite.unique():
        drawn += islice(_intact_cases(common, suite, seed, omitted), cases)
    _require_cases(models, len(drawn), omitted)

    # A copy depends on the other model and on the frames that were chosen, so the protocol names both.
    treatment = f"equal{_METHOD}-{digest(*sorted(models), first_protocol.choice)}"
    protocols = {metric: _of_copies(protocol, treatment) for metric, protocol in common.protocols.items()}
    with folder.writer(protocols, Shard.parse(None), sorted(models)):
        copies = _copies(drawn, settings.choice, folder.path, omitted, Progress(shown=progress))
    _require_cases(models, len(copies), omitted)
    for message in text.omissions(omitted):
        warn(message)

    listed = pd.concat(copies, ignore_index=True)
    scoring = Scoring(listed, folder.path, progress=progress, **_options(settings, protocols))
    scoring.fill(replace=True, treatment=treatment)
    return _beside_originals(scoring.load(), both, listed, protocols)


def _check_arguments(run: Run, cases: object, seed: object, backend: object) -> None:
    if isinstance(run, EqualizedRun):
        raise WaLabError("This run is on equal terms already: pass it to wa.compare.")
    if not isinstance(cases, Integral) or int(cases) < MIN_CASES:
        raise WaLabError(f"cases must be a whole number of at least {MIN_CASES}, not {quoted(cases)}.")
    if not isinstance(seed, Integral):
        raise WaLabError(f"seed must be a whole number, not {quoted(seed)}.")
    if backend is not None and not isinstance(backend, Backend):
        raise WaLabError(
            f"backend= takes only your own wa.Backend, not {backend!r}: equal terms use the run's backend."
        )


def _common(both: Run, models: tuple[str, str]) -> Common:
    """Return what the two models have in common. A metric that is passed over is warned of, and the last refused."""
    common = Common.of(both.videos)
    reasons = [text.passed_over(metric, reason) for metric, reason in common.passed_over.items()]
    if not common.protocols:
        raise LackingDataError(" ".join(reasons) or text.too_few_cases(models, 0, []))
    for reason in reasons:
        warn(reason)
    return common


def _intact_cases(common: Common, suite: str, seed: int, omitted: list[Omission]) -> Iterator[pd.DataFrame]:
    """Yield the intact videos of each case in which both models have any, and add the others to ``omitted``."""
    for videos in common.shuffled_cases(suite, seed):
        kept, omissions = intact(videos)
        omitted += omissions
        if kept.model.nunique() == 2:
            yield kept


def _require_cases(models: tuple[str, str], count: int, omitted: list[Omission]) -> None:
    if count < MIN_CASES:
        raise LackingDataError(text.too_few_cases(models, count, omitted))


def _of_copies(protocol: Protocol, treatment: str) -> str:
    """Return the protocol of the copies, which hold only the chosen frames and pixels and so need no choice."""
    return str(replace(protocol, choice="").treated(treatment))


def _copies(
    drawn: list[pd.DataFrame], choice: Choice, folder: Path, omitted: list[Omission], progress: Progress
) -> list[pd.DataFrame]:
    """Return the list of each case's copies. A case that cannot be read is added to ``omitted``."""
    progress.say(f"Bringing {counted(len(drawn), 'case')} to equal terms.")
    copies = []
    with progress.bar(sum(len(videos) for videos in drawn)) as bar:
        for videos in drawn:
            try:
                copies.append(treated_copies(videos, choice, folder))
            except VideoError as error:
                omitted += [Omission("unreadable", key_of(video), str(error)) for video in videos.itertuples()]
            bar.update(len(videos))
    return copies


def _options(settings: Settings, protocols: dict[str, str]) -> dict[str, Any]:
    """Return the options of ``wa.score`` that measure the copies as ``settings`` measured the originals."""
    return {
        "metrics": list(protocols),
        "backend": settings.backend,
        "weights": settings.weights,
        "device": settings.device,
        "precision": settings.precision,
        "max_side": settings.choice.max_side,
    }


def _beside_originals(scored: Run, both: Run, keys: pd.DataFrame, protocols: dict[str, str]) -> EqualizedRun:
    """Return the copies with these ``keys``, under the labels and bounds of their originals.

    The folder may hold other cases too, from a call with another seed.
    """
    original = only(both, keys)
    copies = only(scored, keys)._raw
    labels = [name for name in (*CASE_FACTS, *own_labels(original.videos)) if name not in own_labels(copies)]
    of_originals = copies[KEY].merge(original.videos[[*KEY, *labels]], how="left")
    # Bounds that are for one protocol hold for the copies of its videos too, or a lead could not be set beside itself.
    required = {metric: protocols.get(metric, protocol) for metric, protocol in both.bounds.protocols.items()}
    bounds = both.bounds.model_copy(update={"protocols": required})
    labelled = copies.assign(**of_originals[labels])
    equal = replace(scored, _raw=labelled, bounds=bounds, _selected_from=tuple(both.loaded_models))
    return EqualizedRun(**vars(equal), original=original)
