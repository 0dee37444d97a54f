"""What should be known before a fitted bound is trusted. Each check returns an objection or None."""

from __future__ import annotations

import pandas as pd

from wa_lab.calibration.corpus import Corpus
from wa_lab.calibration.fitted import FittedBound
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.uncertainty import more_to_halve

#: Under this many cases, the default bound rests on fewer than ten.
_ENOUGH_CASES = 200
#: The share of the videos above which one model dominates the corpus.
_DOMINANT_SHARE = 0.6
#: The relative change of the bound without a model, above which that model dominates the bound.
_DECISIVE_CHANGE = 0.25


def caveats(fitted: FittedBound) -> list[Objection]:
    """Every objection to a bound, in the order in which to say them."""
    corpus = fitted.corpus
    found = [
        only_an_estimate(fitted),
        _nothing_clipped(fitted),
        _small_corpus(corpus),
        _one_model(corpus),
        _decisive_models(fitted),
        fitted.certainty,
        _left_out(corpus),
        _mixed_sizes(corpus),
        _mixed_frame_rates(corpus),
    ]
    return [objection for objection in found if isinstance(objection, Objection)]


def only_an_estimate(fitted: FittedBound) -> Objection | None:
    """The bound is of a sample. ``due`` videos are still legacy, and ``more`` of them would halve the interval."""
    corpus = fitted.corpus
    if not corpus.is_sample:
        return None
    drawn = len(corpus.videos)
    due = corpus.still_legacy
    more = more_to_halve(drawn, corpus.total, due) if fitted.interval else None
    return Objection("estimate", {"drawn": drawn, "total": corpus.total, "due": due, "more": more})


def _nothing_clipped(fitted: FittedBound) -> Objection | None:
    """The matched rule had no clipped video to match, and so gave the worst value."""
    if fitted.method.kind == "matched" and not fitted.fit.clipped_before.any():
        return Objection("nothing_clipped")
    return None


def _small_corpus(corpus: Corpus) -> Objection | None:
    if corpus.cases >= _ENOUGH_CASES:
        return None
    return Objection("small_corpus", {"cases": corpus.cases, "enough": _ENOUGH_CASES})


def _one_model(corpus: Corpus) -> Objection | None:
    """One model made most of the videos."""
    shares = corpus.model_shares
    if shares.max() <= _DOMINANT_SHARE:
        return None
    return Objection("one_model", {"model": shares.idxmax(), "share": shares.max()})


def _decisive_models(fitted: FittedBound) -> Objection | None:
    """The bound moves far without some models. ``changes`` says how far, by model."""
    changes = fitted.leave_one_out.set_index("model").change
    decisive = changes[changes.abs() > _DECISIVE_CHANGE]
    if decisive.empty:
        return None
    return Objection("decisive_models", {"changes": decisive.to_dict(), "limit": _DECISIVE_CHANGE})


def _left_out(corpus: Corpus) -> Objection | None:
    """Videos of the corpus's suites have ``failed`` or are ``missing``. Both are counted by model, the most first."""
    failed = _most_first(corpus.left_out.failed)
    missing = _most_first(corpus.left_out.missing)
    if not failed and not missing:
        return None
    return Objection("left_out", {"failed": failed, "missing": missing})


def _most_first(counts: pd.Series) -> dict[str, int]:
    """The counts that are not 0, in descending order."""
    return counts[counts > 0].astype(int).sort_values(ascending=False).to_dict()


def _mixed_sizes(corpus: Corpus) -> Objection | None:
    """The videos were measured at several sizes. ``videos`` counts them by width and height."""
    counts = corpus.sizes
    return Objection("sizes", {"videos": counts.to_dict()}) if len(counts) > 1 else None


def _mixed_frame_rates(corpus: Corpus) -> Objection | None:
    """The videos were measured at several frame rates. ``videos`` counts them by the rounded rate."""
    counts = corpus.frame_rates
    return Objection("frame_rates", {"videos": counts.to_dict()}) if len(counts) > 1 else None
