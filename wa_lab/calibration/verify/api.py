"""``wa.verify``: measure a sample of stored videos again, and set the values side by side."""

from __future__ import annotations

import pandas as pd
from tqdm import tqdm

from wa_lab.calibration.verify import eligible, text
from wa_lab.calibration.verify.diagnosis import diagnosed
from wa_lab.calibration.verify.recheck import Recheck, Shortage
from wa_lab.calibration.verify.remeasure import Remeasurer
from wa_lab.display.host import progress_stream
from wa_lab.errors import WaLabError, require_whole, warn
from wa_lab.files import PathLike
from wa_lab.metrics.base import OutOfMemoryError
from wa_lab.metrics.settings import Settings
from wa_lab.runs.run import Run


def verify(
    run: Run,
    videos: int = 20,
    *,
    seed: int = 0,
    weights: PathLike | None = None,
    device: object = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure a sample of a run's videos again, each as its row says, and compare the raw values.

    Args:
        run: WorldAtlas reports or any other run. Load it with ``root=`` if the videos have moved.
        videos: How many videos to measure, spread evenly over the models. A larger sample contains a smaller one.
        seed: The seed of the sample.
        weights: A weights folder, as for ``wa.score``.
        device: Where the networks run, such as "cuda:1".
        progress: False hides the progress bar.

    Returns a row for each video and raw ``value``: ``stored``, ``ours``, their ``difference``, its ``tolerance``,
    whether it ``matches`` and otherwise the likely ``cause``, with the ``weights`` and ``device`` that we used.
    Videos that cannot be found, or do not fit in memory, are warned of. If none can be compared, that is an error.

    >>> bool(wa.verify(run, videos=1, progress=False).matches.all())
    True
    """
    rechecks = recheck_sample(run, videos, seed=seed, weights=weights, device=device, progress=progress)
    table = pd.DataFrame([_table_row(recheck) for recheck in rechecks])
    return table.astype({"cause": "str"})


def recheck_sample(
    run: Run,
    videos: int = 20,
    *,
    seed: int = 0,
    weights: PathLike | None = None,
    device: object = None,
    progress: bool = True,
) -> list[Recheck]:
    """Return the records behind the table of ``verify``, whose arguments it takes."""
    require_whole("videos", videos, 1)
    require_whole("seed", seed, 0)
    settings = _settings_by_protocol(run, weights, device)
    sample = eligible.even_sample(_at_hand(run.videos, settings), videos, seed)
    return diagnosed(_recheck_each(sample, Remeasurer(settings), progress))


def _recheck_each(sample: pd.DataFrame, remeasurer: Remeasurer, progress: bool) -> list[Recheck]:
    """Return the rechecks of each video that fits in memory, and warn of the others.

    Such a video is left out whole, so that one metric's matches cannot pass for those of both.
    """
    rechecks = []
    shortages = []
    for row in tqdm(sample.to_dict("records"), "Verifying", unit="video", file=progress_stream(), disable=not progress):
        try:
            rechecks += remeasurer.rechecks(row)
        except (OutOfMemoryError, MemoryError) as error:
            shortages.append(Shortage(row["path"], str(error)))
    if len(shortages) == len(sample):
        raise WaLabError(text.none_fitted(shortages))
    if shortages:
        warn(text.some_did_not_fit(shortages, len(sample)))
    return rechecks


def _settings_by_protocol(run: Run, weights: PathLike | None, device: object) -> dict[str, Settings]:
    """Return the settings for each of the run's protocols that can be followed here, and warn of the others."""
    settings = {}
    for protocol in eligible.protocols_of(run.videos):
        try:
            settings[protocol] = Settings.of_protocol(protocol, backend=run.backend, weights=weights, device=device)
        except WaLabError:
            warn(text.foreign_protocol(protocol))
    return settings


def _at_hand(videos: pd.DataFrame, settings: dict[str, Settings]) -> pd.DataFrame:
    """Return the videos that can be measured again, and warn of those whose files cannot be found."""
    measured = eligible.measured_under(videos, settings)
    if measured.empty:
        raise WaLabError(text.NOTHING_MEASURED)
    lost = eligible.without_file(measured)
    if len(lost) == len(measured):
        raise WaLabError(text.all_lost(lost))
    if len(lost):
        warn(text.some_lost(lost, len(measured)))
    return measured.drop(lost.index)


def _table_row(recheck: Recheck) -> dict[str, object]:
    return {
        **recheck.key._asdict(),
        "value": recheck.value,
        "stored": recheck.stored,
        "ours": recheck.ours,
        "difference": recheck.difference,
        "tolerance": recheck.tolerance,
        "matches": recheck.matches,
        "cause": text.cause_in_words(recheck.cause) if recheck.cause else None,
        "weights": recheck.weights,
        "device": recheck.device,
        "path": recheck.path,
    }
