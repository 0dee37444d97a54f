"""A calibration in words and plain tables: its summary, its objections and its refusals."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wa_lab.bounds import Range
from wa_lab.calibration.caveats import only_an_estimate
from wa_lab.calibration.corpus import Corpus, Mixture
from wa_lab.calibration.fitted import FittedBound
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.rules import BoundRule
from wa_lab.calibration.saving import SavedBounds
from wa_lab.display import html
from wa_lab.display.words import TITLES, aligned, interval_in_words, is_synthetic, number, with_unit
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing, together
from wa_lab.ranking.text.sentences import in_suite
from wa_lab.table import video_names
from wa_lab.worldatlas.snippets import MIGRATION_NOTE

RULE_MEANINGS = {
    "quantile": "the value that a chosen share of the videos stay within",
    "matched": "the value that clips as many videos as the old bound did on the values that it was made for",
    "baseline": "the mean error of blending the two neighbouring frames, with no interpolator at all",
    "max": "the worst video's value, so that none is clipped",
}
#: The letters in a line of the change note, which then fits a commit message.
_NOTE_WIDTH = 72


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
        """A sentence for each fitted bound, in pieces, so that ``emphasise`` may return markup for the numbers."""
        pieces: list[str] = []
        for component, part in self.result.parts.items():
            own = BoundSummary(part, self.digits)
            facts = [own.interval, rule_label(part.method), part.status]
            if part.corpus.is_sample:
                facts.append(estimate(part.corpus))
            if pieces:
                pieces.append(" ")
            opening = f"The new {TITLES[component]} bound is "
            closing = f" ({'; '.join(facts)}), in place of {own.old_bound}."
            pieces += [opening, emphasise(own.bound), closing]
        return pieces

    @property
    def effects(self) -> str:
        """The sentences that say what the bound changes."""
        subject = f"The {TITLES[self.result.component]} bound" if len(self.result.parts) > 1 else "It"
        return _paragraph(
            f"{subject} clips {self.clipped} of {self.videos}, and the old one {self.old_clipped}.",
            f"Rank changes: {self.rank_changes} ({self.agreement}).",
            self.change_from_published,
            self.other_bounds,
        )

    @property
    def change_from_published(self) -> str:
        """The sentence on what becomes of the published table; empty if no published score is known."""
        ranks = self._ranks.dropna(subset="change")
        if ranks.empty:
            return ""
        least = f"{ranks.change.min():+.2f}"
        most = f"{ranks.change.max():+.2f}"
        points = least if least == most else f"{least} to {most}"
        table = "the published formula" if self.result.status == "proxy" else "the published table"
        sentence = f"Against {table}, scores change by {points} points"
        if ranks.published_move.isna().all():
            return f"{sentence}."
        return f"{sentence} (rank changes: {_moved(ranks, 'published_move')})."

    @property
    def clipping(self) -> str:
        """The sentence on the share that each of the score's bounds clips."""
        shares = []
        for row in self.result.components.itertuples():
            shares.append(f"{row.after:.1%} on {TITLES[row.component]} ({rounded(row.bound, self.digits)})")
        return f"The share of videos that is now clipped is {together(shares)}."

    @property
    def other_bounds(self) -> str:
        """``clipping``, and which bounds come from an earlier fit; empty for a score that has one bound."""
        if len(self.result.components) == 1:
            return ""
        earlier = [TITLES[component] for component in _earlier_fits(self.result)]
        if not earlier:
            return self.clipping
        return f"{self.clipping} For {together(earlier)}, the new scores use what the bounds file already holds."

    @property
    def bound(self) -> str:
        return rounded(self.result.bound, self.digits)

    @property
    def old_bound(self) -> str:
        return rounded(self.result.old_bound, self.digits)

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
        return _moved(self._ranks, "move")

    @property
    def _ranks(self) -> pd.DataFrame:
        ranks = self.result.ranks
        return ranks if self.suite is None else ranks[ranks.suite == self.suite]

    @property
    def agreement(self) -> str:
        """Kendall's tau, with the suites' names where there are several."""
        taus = self.result.kendall_tau
        if self.suite is None and len(taus) > 1:
            values = "; ".join(number(tau, ".2f") + in_suite(suite, several_suites=True) for suite, tau in taus.items())
        else:
            suite = self.suite or next(iter(taus), "")
            values = number(taus.get(suite), ".2f")
        return f"Kendall's tau {values}"


def bold(text: str) -> str:
    return html.tag("b", text)


def headline(result: FittedBound, marks: tuple[str, str]) -> html.Html:
    """The summary as a lead sentence and three tiles, above what it takes to reproduce the bound."""
    summary = BoundSummary(result)
    lead = html.lead(*summary.statement(bold), " ", html.status_badges(result.status))
    tiles = html.tiles(
        (f"Bound on {with_unit(result.component)}", f"{summary.old_bound} → {summary.bound}", summary.interval),
        ("Videos clipped", f"{summary.old_clipped} → {summary.clipped}", f"of {summary.videos}"),
        ("Models that change rank", summary.rank_changes, summary.agreement),
    )
    effects = html.tag("p", _paragraph(summary.change_from_published, summary.other_bounds))
    old_marks, new_marks = marks
    method = _paragraph(
        rule_in_words(result.method),
        objection_in_words(result.certainty) if isinstance(result.certainty, Objection) else "",
        f"Old scores: {old_marks}. New scores: {new_marks}.",
        f"Protocol {result.corpus.protocol}; corpus {result.fingerprint[:12]};",
        f"{result.resamples:,} resamples, seed {result.seed}.",
    )
    return html.Html(lead, tiles, effects, html.small(method), html.synthetic_note(result.corpus.videos.model.unique()))


def _paragraph(*sentences: str) -> str:
    return " ".join(sentence for sentence in sentences if sentence)


def _moved(ranks: pd.DataFrame, column: str) -> str:
    """``2 of 5``: how many models move in any suite, among those for which that is known."""
    known = ranks.dropna(subset=column)
    if known.empty:
        return "not known"
    moved = known[known[column] != 0]
    count = f"{moved.model.nunique()} of {known.model.nunique()}"
    return f"{count} that can be ranked" if len(known) < len(ranks) else count


def _earlier_fits(result: FittedBound) -> dict[str, Range]:
    """The ranges of the score's other components that come from the file which the result is saved into."""
    ranges = {name: result.base.range_of(name) for name in METRICS[result.metric].components}
    old = result.corpus.run.bounds
    return {name: own for name, own in ranges.items() if name not in result.parts and own != old.range_of(name)}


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


def rank_cells(result: FittedBound, marks: tuple[str, str]) -> pd.DataFrame:
    """A calibration's ``ranks`` as text. ``marks`` are those of the old and the new scores."""
    old_marks, new_marks = marks
    ranks = result.ranks
    rows = list(ranks.itertuples())
    cells = {"Suite": ranks.suite} if ranks.suite.nunique() > 1 else {}
    cells["Model"] = ranks.model
    if ranks.published.notna().any():
        cells[f"Published ({published_mark(result)})"] = [number(score, ".2f") for score in ranks.published]
    cells[f"Old score ({old_marks})"] = ranks.old.map("{:.2f}".format)
    cells[f"New score ({new_marks})"] = ranks.new.map("{:.2f}".format)
    if ranks.published.notna().any():
        cells["Change from published"] = [_change(row.change, row.published_move) for row in rows]
    cells["Old rank"] = [rank_in_words(row.old_rank, row.old_low, row.old_high) for row in rows]
    cells["New rank"] = [rank_in_words(row.new_rank, row.new_low, row.new_high) for row in rows]
    cells["Move"] = [number(move, "+.0f") if move else "0" for move in ranks.move]
    return pd.DataFrame(cells)


def published_mark(result: FittedBound) -> str:
    """The status of the published scores."""
    return "legacy" if METRICS[result.metric].has_legacy and result.status == "official" else result.status


def _change(points: float, move: float) -> str:
    """``+1.25, up 2``."""
    text = number(points, "+.2f")
    if move > 0:
        return f"{text}, up {move:.0f}"
    if move < 0:
        return f"{text}, down {-move:.0f}"
    return text


def rank_range(low: int, high: int) -> str:
    """``2`` or ``2–4``."""
    return str(low) if low == high else f"{low}–{high}"


def rank_in_words(rank: float, low: int, high: int) -> str:
    """``3 (2–4)``; only the range where that is one rank, or where there is no rank."""
    if low == high or pd.isna(rank):
        return rank_range(low, high)
    return f"{rank:.0f} ({rank_range(low, high)})"


def rank_legend(result: FittedBound) -> str:
    """How to read ``rank_cells``."""
    is_known = result.ranks.published.notna().any()
    sentences = []
    if is_known and METRICS[result.metric].has_legacy:
        sentences.append("Published is the score from wrapped MSE under the benchmark's bounds.")
    elif is_known:
        sentences.append("Published is the score under the benchmark's bounds.")
    sentences.append("The old score is that of today's values under the old bounds.")
    sentences.append("Ranges of ranks are 95 % intervals, and a swap between tied models is no move.")
    if result.corpus.is_sample:
        sentences.append("Models share few cases in a sample, so it gives a rank only where that is settled.")
    if result.corpus.is_sample and is_known:
        sentences.append("Published is of all videos; the other scores, and the change, are of the sampled ones.")
    return _paragraph(*sentences)


def for_the_terminal(result: FittedBound, marks: tuple[str, str], written: Sequence[Path]) -> str:
    """What ``wa-lab calibrate`` prints. ``marks`` are those of the old and the new scores."""
    summary = BoundSummary(result, digits=6)
    lines = ["".join(summary.statement())]
    caveat = only_an_estimate(result)
    if caveat:
        lines.append(objection_in_words(caveat))
    lines += [rule_in_words(result.method), summary.effects, ""]
    lines += [aligned(rank_cells(result, marks)), rank_legend(result), ""]
    lines += [f"Wrote {path}" for path in written]
    lines.append(MIGRATION_NOTE if result.status == "official" else not_for_the_benchmark(result.status))
    return "\n".join(lines)


def robustness_in_words(result: FittedBound) -> str:
    """One sentence on the range of bounds over which the settled order holds."""
    found = result.robustness
    if found.kind == "unsettled":
        data = "The sample" if result.corpus.is_sample else "The corpus"
        return f"{data} settles the order of no two models, so there is no order for another bound to change."

    order = f"The settled order ({found.settled:,} of {counted(found.pairs, 'pair')} of models)"
    span = f"from {rounded(found.low)} to {rounded(found.high)}"
    title = TITLES[result.component]
    within = [rule_label(rule) for rule, bound in found.rules.items() if found.low <= bound <= found.high]
    beyond = [rule_label(rule) for rule, bound in found.rules.items() if not found.low <= bound <= found.high]
    rules = f"which takes in {together(within)}"
    if beyond:
        rules += f", but not {together(beyond)}"
    if found.kind == "throughout":
        return f"{order} holds for every {title} bound tried, {span}, {rules}."

    reversals = []
    for bound, suite, model, rival in found.reversals:
        where = in_suite(suite, several_suites=found.ranks.suite.nunique() > 1)
        reversals.append(f"at {rounded(bound)}, {model} is no longer ahead of {rival}{where}")
    return f"{order} holds for {title} bounds {span}, {rules}; {'; '.join(reversals)}."


def rounded(bound: float, digits: int = 4) -> str:
    """A bound to at most six significant ``digits``, as 18000 rather than 1.8e+04."""
    return f"{float(f'{bound:.{digits}g}'):g}"


# The change note


def change_note(result: FittedBound, marks: tuple[str, str]) -> str:
    """Plain text for a changelog or a pull request: a title, and five short paragraphs."""
    _, new_marks = marks
    summary = BoundSummary(result, digits=6)
    corpus = result.corpus
    ranks = summary.change_from_published or f"Rank changes: {summary.rank_changes}."
    paragraphs = [
        f"What was wrong: {_fault(result)}",
        f"Rule: {_rule_and_interval(result)}",
        f"Corpus: {_corpus_in_words(result)}",
        f"Bound: {_paragraph(''.join(summary.statement()), *_earlier_statements(result))}",
        f"Effect: The new scores are {new_marks}. {ranks} {summary.clipping} {robustness_in_words(result)}",
    ]
    if corpus.status != "official":
        paragraphs.append(not_for_the_benchmark(corpus.status))
    titles = [TITLES[component] for component in (*_earlier_fits(result), *result.parts)]
    title = f"Recalibrate {TITLES[result.metric]}"
    if len(result.components) > 1:
        title += f" ({', '.join(titles)})"
    wrapper = textwrap.TextWrapper(_NOTE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n\n".join([title, *map(wrapper.fill, paragraphs)])


def _fault(result: FittedBound) -> str:
    """The wrap-around, if this is the fit that puts it right, and what the old bounds clipped."""
    changed = [*_earlier_fits(result), *result.parts]
    old = result.components[result.components.component.isin(changed)]
    shares = [f"{row.before:.1%} on {TITLES[row.component]} ({row.old_bound:.6g})" for row in old.itertuples()]
    bounds_clip = "bounds clip" if len(old) > 1 else "bound clips"
    clipped = f"Of the corpus's videos, the old {bounds_clip} {together(shares)}."
    if "mse" not in changed or not result.corpus.run.bounds.provisional:
        return clipped
    return (
        "MSE was computed in 8 bits, so each squared difference wrapped modulo 256 and large errors counted as small. "
        f"Its bound was fitted to those values, and cannot be converted for the corrected MSE. {clipped}"
    )


def _rule_and_interval(result: FittedBound) -> str:
    rule = result.method
    meaning = "a function of one's own" if rule.function else RULE_MEANINGS[rule.kind]
    sentence = f"{rule_label(rule)}, {meaning}."
    if result.interval is None:
        return sentence
    unit = "sampled videos" if result.corpus.is_sample else "cases"
    return f"{sentence} The interval is from {result.resamples:,} resamples of {unit} (seed {result.seed})."


def _corpus_in_words(result: FittedBound) -> str:
    corpus = result.corpus
    models = corpus.videos.model.unique()
    sentence = f"{BoundSummary(result).videos}, by {counted(len(models), 'model')}"
    if is_synthetic(models):
        sentence += ", all synthetic"
    if corpus.is_sample:
        sentence += f", as a sample of {corpus.total:,} videos"
    return f"{sentence}. Protocol {corpus.protocol}; fingerprint {result.fingerprint[:12]}."


def _earlier_statements(result: FittedBound) -> list[str]:
    """A sentence for each bound that the file holds from an earlier fit."""
    sentences = []
    for component, own in _earlier_fits(result).items():
        sentence = f"The file's {TITLES[component]} bound stays at {own.worst:.6g}"
        origin = own.calibration
        if origin:
            rule = f"{origin.rule}; q = {origin.q:g}" if origin.q else origin.rule
            sentence += f" ({interval_in_words(origin.interval)}; {rule})"
        sentences.append(f"{sentence}.")
    return sentences


# Saving


def not_for_the_benchmark(status: str) -> str:
    return f"This {status} bound is only for values measured the same way, not for the benchmark."


def saving_warnings(saved: SavedBounds) -> list[str]:
    """What became of the bounds that the file held before."""
    sentences = []
    if saved.kept:
        sentences.append(
            f"{saved.path.name} keeps what it held for another component ({_bounds(saved.kept)}), "
            "which this result's scores do not use."
        )
    if saved.copy:
        sentences.append(
            f"{saved.path.name} held another bound ({_bounds(saved.replaced)}). That file is kept as {saved.copy.name}."
        )
    return sentences


def _bounds(by_component: Mapping[str, float]) -> str:
    return " and ".join(f"{component} {bound:.6g}" for component, bound in by_component.items())


# Refusals and objections


def mixture_in_words(mixture: Mixture) -> str:
    """Which videos to rescore before calibrating, and why."""
    videos = f"{counted(len(mixture.stale), 'video')} ({video_names(mixture.stale, 3)})"
    demand = "Rescore them before calibrating."
    if mixture.kind == "protocols":
        protocol = mixture.usable[f"{mixture.metric}_protocol"].iloc[0]
        return f"The protocol of {videos} is not {protocol}, which the others have. {demand}"

    sentences = [f"The MSE of {videos} is wrapped, and cannot be converted to the corrected MSE."]
    if mixture.unevenness:
        fault = objection_in_words(mixture.unevenness)
        sentences.append(f"The rest is a lopsided part of the corpus. {fault}")
    sentences += [demand, "An even sample is enough for an estimate, and wa-lab plan chooses one."]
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
    return (
        f"The corpus has only {counted(cases, 'case')}, so the bound rests on a few of them. "
        f"Use {enough} or more for a bound that you publish."
    )


def _decisive_models(changes: Mapping[str, float], limit: float) -> str:
    models = listing(f"{model} ({change:+.0%})" for model, change in changes.items())
    return f"The bound depends on the choice of models: it moves by over {limit:.0%} without {models}."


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
    return f"The corrected videos include no video of {listing(models, 3)}."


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
        "There is no interval: this rule needs {needed:,} {unit}s for one that can be trusted, "
        "and the corpus has {count:,}."
    ),
    "rule_raised": _rule_raised,
    "rule_not_finite": "There is no interval: on a resample, your rule returned no finite number.",
    "one_sided": "There is no interval: resamples do not fall on both sides of the bound.",
    "models_untouched": _models_untouched,
    "group_share": "The corrected videos include {share:.0%} of the videos of {group}, against {overall:.0%} of all.",
    "few_cases_touched": "The corrected videos come from only {touched:,} of the {cases:,} cases.",
    "chosen_by_error": (
        "The corrected videos' wrapped MSE (median {median:.3g}) is unlike that of the rest ({median_of_rest:.3g})."
    ),
}
