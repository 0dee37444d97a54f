"""Synthetic per-frame errors whose noise is like that of real clips, and run folders that hold them."""

import numpy as np

import wa_lab as wa
from wa_lab.inspection.decompose import aligned, find_patterns
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import NO_WEIGHTS
from wa_lab.store.folder import RunFolder
from wa_lab.store.records import Record, Result
from wa_lab.store.shards import Shard

#: Of the logarithm of AEPE within a real clip: the median correlation of neighbours, and the median standard
#: deviation, with the standard deviation of its logarithm between clips. benchmarks/timing.py measures them.
CORRELATION = 0.21
SPREAD = 0.21
SPREAD_VARIES = 0.67


def noise(rng, cases=12, steps=48, correlation=CORRELATION):
    """Cases × steps of errors with no pattern. Each case has a level and a spread of its own."""
    logs = rng.normal(size=(cases, steps))
    for step in range(1, steps):
        logs[:, step] = correlation * logs[:, step - 1] + np.sqrt(1 - correlation**2) * logs[:, step]
    spreads = SPREAD * rng.lognormal(0, SPREAD_VARIES, (cases, 1))
    levels = rng.lognormal(-2.5, 0.8, (cases, 1))
    return levels * np.exp(spreads * logs)


def rhythm(period, first, ratio=1.5, steps=48):
    return np.where(np.arange(steps) % period == first, ratio, 1)


def spike(place, ratio=1.5, steps=48):
    return np.where(np.arange(steps) == place, ratio, 1)


def drift(ratio=1.5, steps=48):
    return np.geomspace(1, ratio, steps)


def found_in(errors):
    """The kind, period and place of each pattern in cases × steps of errors."""
    logs = aligned(np.log(errors[:, np.isfinite(errors).any(axis=0)]))
    return [(found.kind, found.period, found.place) for found in find_patterns(logs)]


def stored(folder, videos, suite=None, stored_fps=16.0, **options):
    """A run of ``videos``, which gives an error at each step for (model, case) or (model, case, sample).

    AEPE is that error, and MSE is 100 times it at the odd frames. ``options`` are those of scoring.
    """
    settings = Settings.of(backend="classical", **options)
    protocols = {name: str(settings.protocol(name, NO_WEIGHTS)) for name in METRICS}
    models = sorted({key[0] for key in videos})
    with RunFolder(folder).writer(protocols, Shard(0, 1), models) as writer:
        for number, (key, errors) in enumerate(videos.items()):
            mse = 100 * errors[1::2]
            values = {
                "aepe": {"aepe": errors, "magnitude": np.ones(len(errors))},
                "smoothness": {"mse": mse, "mse_wrapped": mse, "mse_blend": mse, "ssim": 1 - mse / 10_000},
            }
            facts = {"frame_count": len(errors) + 1, "fps": stored_fps}
            results = [Result(name, {"weights_folder": None}, values[name], None, facts) for name in METRICS]
            writer.write(Record(Key(*key), suite, None, f"{number}.mp4", "", f"{number:064x}"), results)
    return wa.load(folder)


def videos_of(**models):
    """The ``videos`` of ``stored``, given each model's errors case by case."""
    return {(model, f"c{case}"): errors for model, cases in models.items() for case, errors in enumerate(cases)}
