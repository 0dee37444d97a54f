"""A calibration in words and plain tables: its summary, its objections and its refusals."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wa_lab.calibration.caveats import only_an_estimate
from wa_lab.calibration.corpus import Corpus, Mixture
from wa_lab.calibration.fitted import FittedBound
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.rules import BoundRule
from wa_lab.calibration.saving import SavedBounds
from wa_lab.display.words import TITLES, aligned, interval_in_words, number
from wa_lab.names import counted, listing
from wa_lab.table import video_names
from wa_lab.worldatlas.snippets import MIGRATION_NOTE

RULE_MEANINGS = {
    "quantile": "the value that a chosen share of the videos stay within",
    "matched": "the value that clips the same share of the videos as the old bound did",
    "baseline": "the mean error of blending the two neighbouring frames, with no interpolator at all",
    "max": "the worst video's value, so that none is clipped",
}


# The summary


@dataclass(frozen=True)
class BoundSummary:
    """What a bound is and what it changes. Every place that shows a calibration takes its words from here."""

    result: FittedBound
    #: The significant digits of a bound.
    digits: int = 4
    #: The suite whose ranks to speak of; None for all.
    suite: str | None = None

    def statement(self, emphasise: Callable[[str], str] = str) -> list[str]:
        """The sentence that gives the bound, in pieces, so that ``emphasise`` may return markup for the number."""
        result = self.result
        facts = [self.interval, rule_label(result.method), result.status]
        if result.corpus.is_sample:
            facts.append(estimate(result.corpus))
        opening = f"The new {TITLES[result.component]} bound is "
        closing = f" ({'; '.join(facts)}), in place of {self.old_bound}."
        return [opening, emphasise(self.bound), closing]

    @property
    def effects(self) -> str:
        """The sentences that say what the bound changes."""
        return (
            f"It clips {self.clipped} of {self.videos}, and the old one {self.old_clipped}. "
            f"Rank changes: {self.rank_changes} ({self.agreement})."
        )

    @property
    def bound(self) -> str:
        return f"{self.result.bound:.{self.digits}g}"

    @property
    def old_bound(self) -> str:
        return f"{self.result.old_bound:.{self.digits}g}"

    @property
    def interval(self) -> str:
        return interval_in_words(self.result.interval)

    @property
    def clipped(self) -> str:
        return f"{self.result.clipped_share:.1%}"

    @property
    def old_clipped(self) -> str:
        return f"{self.result.old_clipped_share:.1%}"

    @property
    def videos(self) -> str:
        corpus = self.result.corpus
        return f"{counted(len(corpus.videos), 'video')} in {counted(corpus.cases, 'case')}"

    @property
    def rank_changes(self) -> str:
        ranks = self.result.ranks
        if self.suite is not None:
            ranks = ranks[ranks.suite == self.suite]
        return f"{(ranks.move != 0).sum()} of {len(ranks)}"

    @property
    def agreement(self) -> str:
        """Kendall's tau, with the suites' names where there are several."""
        taus = self.result.kendall_tau
        if self.suite is None and len(taus) > 1:
            values = "; ".join(f"{number(tau, '.2f')} in {suite}" for suite, tau in taus.items())
        else:
            suite = self.suite or next(iter(taus), "")
            values = number(taus.get(suite), ".2f")
        return f"Kendall's tau {values}"


def rule_label(rule: BoundRule) -> str:
    """The rule's name with any quantile: ``quantile 0.95``."""
    return f"{rule.name} {rule.q:g}" if rule.q else rule.name


def rule_in_words(rule: BoundRule) -> str:
    """A sentence that says whose rule it is, and what it gives."""
    if rule.function:
        return f"Your own rule ({rule.name})."
    return f"Our rule, {rule_label(rule)}: {RULE_MEANINGS[rule.kind]}."


def estimate(corpus: Corpus) -> str:
    """``estimated from 1,600 of 32,560 videos`` for a sample; otherwise empty."""
    if not corpus.is_sample:
        return ""
    return f"estimated from {len(corpus.videos):,} of {corpus.total:,} videos"


def rank_cells(ranks: pd.DataFrame, marks: tuple[str, str]) -> pd.DataFrame:
    """A calibration's ``ranks`` as text. ``marks`` are those of the old and the new scores."""
    old_marks, new_marks = marks
    cells = pd.DataFrame(
        {
            "Suite": ranks.suite,
            "Model": ranks.model,
            f"Old score ({old_marks})": ranks.old.map("{:.2f}".format),
            f"New score ({new_marks})": ranks.new.map("{:.2f}".format),
            "Old rank": ranks.old_rank,
            "New rank": ranks.new_rank,
            "Move": ranks.move.map(lambda move: f"{move:+}" if move else "0"),
        }
    )
    return cells if ranks.suite.nunique() > 1 else cells.drop(columns="Suite")


def for_the_terminal(result: FittedBound, marks: tuple[str, str], written: Sequence[Path]) -> str:
    """What ``wa-lab calibrate`` prints. ``marks`` are those of the old and the new scores."""
    summary = BoundSummary(result, digits=6)
    lines = ["".join(summary.statement())]
    caveat = only_an_estimate(result)
    if caveat:
        lines.append(objection_in_words(caveat))
    lines += [rule_in_words(result.method), summary.effects, ""]
    lines += [aligned(rank_cells(result.ranks, marks)), ""]
    lines += [f"Wrote {path}" for path in written]
    lines.append(MIGRATION_NOTE if result.status == "official" else not_for_the_benchmark(result.status))
    return "\n".join(lines)


# Saving


def not_for_the_benchmark(status: str) -> str:
    return f"This {status} bound is only for values measured the same way, not for the benchmark."


def saving_warnings(saved: SavedBounds) -> list[str]:
    """What became of the bounds that the file held before."""
    sentences = []
    if saved.kept:
        sentences.append(
            f"{saved.path} keeps what it held for another component ({_bounds(saved.kept)}), "
            "which this result's scores do not use."
        )
    if saved.copy:
        sentences.append(
            f"{saved.path} held another bound ({_bounds(saved.replaced)}). That file is kept as {saved.copy.name}."
        )
    return sentences


def _bounds(by_component: Mapping[str, float]) -> str:
    return " and ".join(f"{component} {bound:.6g}" for component, bound in by_component.items())


# Refusals and objections


def mixture_in_words(mixture: Mixture) -> str:
    """Which videos to rescore before calibrating, and why."""
    demand = f"Rescore {counted(len(mixture.stale), 'video')} before calibrating ({video_names(mixture.stale, 3)})."
    if mixture.kind == "protocols":
        protocol = mixture.usable[f"{mixture.metric}_protocol"].iloc[0]
        return f"{demand} Protocols are never pooled, and these are not {protocol}."

    sentences = [demand, "Their MSE is wrapped, and no conversion to the corrected MSE exists."]
    if mixture.unevenness:
        fault = objection_in_words(mixture.unevenness)
        sentences.append(f"The {len(mixture.usable):,} corrected ones are a lopsided part of the corpus. {fault}")
    sentences.append("An even sample is enough for an estimate, and wa-lab plan chooses one.")
    return " ".join(sentences)


def objection_in_words(objection: Objection) -> str:
    """An objection as one or two sentences."""
    wording = _WORDING[objection.kind]
    if isinstance(wording, str):
        return wording.format(**objection.figures)
    return wording(**objection.figures)


def _estimate(drawn: int, total: int, due: int, more: int | None) -> str:
    gain = f"About {more:,} more would halve the interval, and rescoring" if more else "Rescoring"
    return (
        f"The bound is an estimate from {drawn:,} of {total:,} videos, and shares and ranks are of that sample. "
        f"{gain} the {due:,} that are still legacy gives the corpus's own bound."
    )


def _small_corpus(cases: int, enough: int) -> str:
    return f"The corpus is too small: with {counted(cases, 'case')} (under {enough}), few decide the bound."


def _decisive_models(changes: Mapping[str, float], limit: float) -> str:
    models = listing(f"{model} ({change:+.0%})" for model, change in changes.items())
    return f"One model dominates the bound: it moves by over {limit:.0%} without {models}."


def _left_out(failed: Mapping[str, int], missing: Mapping[str, int]) -> str:
    phrases = []
    for noun, counts in (("failed video", failed), ("missing video", missing)):
        if counts:
            by_model = listing([f"{count:,} of {model}" for model, count in counts.items()], 30)
            phrases.append(f"{counted(sum(counts.values()), noun)} ({by_model})")
    return (
        f"The bound leaves out {' and '.join(phrases)}. "
        "They may be the hard cases, and without those it comes out too strict."
    )


def _sizes(videos: Mapping[tuple[float, float], int]) -> str:
    return _mixes("sizes", [f"{count:,} at {width:.0f}×{height:.0f}" for (width, height), count in videos.items()])


def _frame_rates(videos: Mapping[float, int]) -> str:
    return _mixes("frame rates", [f"{count:,} at {rate:.0f} fps" for rate, count in videos.items()])


def _mixes(what: str, found: list[str]) -> str:
    return f"The corpus mixes {what} ({listing(found)}). The errors depend on them, so the bound does too."


def _rule_raised(error: Exception) -> str:
    return f"There is no interval: on a resample, your rule raised {type(error).__name__}: {error}"


def _models_untouched(models: list[str]) -> str:
    return f"They include no video of {listing(models, 3)}."


#: For each kind of objection, a template or a function that takes its figures.
_WORDING: dict[str, str | Callable[..., str]] = {
    "estimate": _estimate,
    "nothing_clipped": "The old bound clipped none of these videos, so matched gives the worst value.",
    "small_corpus": _small_corpus,
    "one_model": "One model dominates the corpus: {model} made {share:.0%} of the videos.",
    "decisive_models": _decisive_models,
    "left_out": _left_out,
    "sizes": _sizes,
    "frame_rates": _frame_rates,
    "extreme_value": "There is no interval: the bound is an extreme value, which no resample can exceed.",
    "too_few": (
        "There is no interval: under this rule one needs {needed:,} {unit}s to cover 90 % of the time, "
        "and there are {count:,}."
    ),
    "rule_raised": _rule_raised,
    "rule_not_finite": "There is no interval: on a resample, your rule returned no finite number.",
    "one_sided": "There is no interval: resamples do not fall on both sides of the bound.",
    "models_untouched": _models_untouched,
    "group_share": "They include {share:.0%} of the videos of {group}, against {overall:.0%} of all.",
    "few_cases_touched": "They come from only {touched:,} of the {cases:,} cases.",
    "chosen_by_error": "Their wrapped MSE (median {median:.3g}) is unlike that of the rest ({median_of_rest:.3g}).",
}
