"""``wa.calibrate`` and ``wa.plan``: a new bound from stored raw values, and a sample of videos to rescore for it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds, Origin
from wa_lab.calibration import text
from wa_lab.calibration.bootstrap import RESAMPLES
from wa_lab.calibration.caveats import caveats, only_an_estimate
from wa_lab.calibration.corpus import Corpus, Mixture, choose_corpus
from wa_lab.calibration.fitted import FittedBound
from wa_lab.calibration.plan import has_file, in_even_order, to_choose_from, to_score
from wa_lab.calibration.rules import DEFAULT_Q, BoundRule, OwnRule
from wa_lab.calibration.saving import as_saved, save_bounds
from wa_lab.display.html import Html
from wa_lab.display.words import TITLES, marks
from wa_lab.errors import WaLabError, quoted, warn
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.names import listing, pick
from wa_lab.ranking.leaderboard import tabulate
from wa_lab.runs.csv_output import write_csv
from wa_lab.runs.run import Run
from wa_lab.table import video_names

#: The component that stands for all those of ``_METRIC_OF_ALL``.
ALL = "all"
_METRIC_OF_ALL = "smoothness"


def calibrate(
    run: Run,
    component: str = "mse",
    rule: str | OwnRule = "quantile",
    q: float = DEFAULT_Q,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Calibration:
    """Fit a bound to a run's raw values. Beside legacy rows, an even sample of rescored videos gives an estimate.

    Args:
        run: The corpus. A model's samples of one case are averaged first.
        component: mse, ssim, lpips or aepe; or all, for those of smoothness together. The result is then that of MSE,
            with scores under all the new bounds, and its ``parts`` hold each component's.
        rule: quantile, matched, baseline or max (see docs/reference/calibration.md), or your own function from a
            table, with a row per model and case, to the bound. It is called again for every resample.
        q: The share of the videos that the quantile rule leaves unclipped.
        resamples: How many resamples the bootstrap draws.
        seed: The seed of the bootstrap.

    >>> result = wa.calibrate(run, rule=lambda videos: 3 * videos.mse.median(), resamples=50)
    >>> result.bound == 3 * float(run.videos.mse.median()), result.status
    (True, 'proxy')
    """
    method = BoundRule.of(rule, q)
    if not isinstance(q, float | np.floating) or not 0 < q < 1:
        raise WaLabError(
            f"q must lie between 0 and 1, such as 0.95, not {quoted(q)}; for the worst video use the rule max."
        )
    _require_whole("resamples", resamples, least=2)
    _require_whole("seed", seed, least=0)
    if component == ALL and method.function:
        raise WaLabError("Your rule gives one number, which cannot bound all the components: name one component.")
    result = Calibration.of(corpora_of(run, component), method, q=q, resamples=resamples, seed=seed)
    for sentence in result.warnings:
        warn(sentence)
    return result


def plan(run: Run, videos: int = 1600, seed: int = 0) -> pd.DataFrame:
    """Choose videos to rescore, so that ``wa.calibrate`` can estimate the whole corpus's bound from them.

    Every video that has a smoothness value has the same chance, and the choice is even over models, categories and
    cases. Beside legacy models, one that is already corrected in full is left out.

    Args:
        run: The corpus, usually legacy reports. Load it with ``root=`` if its videos have moved.
        videos: How many to choose. A larger plan begins with the rows of a smaller one.
        seed: The seed of the draw.

    Returns:
        A list that ``wa.score`` takes: ``model``, ``case`` and ``path``, with any sample, suite, image and labels.

    >>> wa.plan(run, videos=6).model.value_counts().tolist()
    [2, 2, 2]
    """
    _require_whole("videos", videos, least=1)
    _require_whole("seed", seed, least=0)
    offered = to_choose_from(run.videos)
    if offered.empty:
        raise WaLabError("No video has a smoothness value to plan from. Load per-video reports, not published means.")
    chosen = in_even_order(offered, seed).head(videos)

    planned_models = set(chosen.model)
    passed_over = [model for model in offered.model.unique() if model not in planned_models]
    if passed_over:
        models = listing(passed_over, 3)
        warn(f"The plan has no video of {models}, and an estimate needs every model: ask for more videos.")
    absent = chosen[[not has_file(path) for path in chosen.path]]
    if len(absent):
        warn(
            f"No file is at the stored path of {len(absent):,} of the {len(chosen):,} planned videos "
            f"({video_names(absent, 3)}). Say where they are with --root or root=."
        )
    return to_score(chosen)


def _require_whole(name: str, number: object, *, least: int) -> None:
    if not isinstance(number, int | np.integer) or int(number) < least:
        raise WaLabError(f"{name} must be a whole number from {least}, not {quoted(number)}.")


class Calibration(FittedBound):
    """What ``wa.calibrate`` returns: a bound and its evidence, with their words, the new bounds and ``save``."""

    @property
    def label(self) -> str:
        """The rule with any quantile: ``quantile 0.95``."""
        return text.rule_label(self.method)

    @property
    def fitted_name(self) -> str:
        """The component, or ``all`` where several were fitted together."""
        return ALL if self._others else self.component

    @property
    def headline(self) -> Html:
        """The bound and what it changes, as a notebook shows this result."""
        return text.headline(self, self.marks)

    @property
    def estimate(self) -> str:
        """``estimated from 1,600 of 32,560 videos`` for a sample; otherwise empty."""
        return text.estimate(self.corpus)

    @property
    def sample_note(self) -> str:
        """What an estimate rests on, and what more rescoring would give; empty unless the bound is one."""
        caveat = only_an_estimate(self)
        return text.objection_in_words(caveat) if caveat else ""

    @cached_property
    def warnings(self) -> list[str]:
        """The sentences that ``wa.calibrate`` warns with."""
        own = [text.objection_in_words(caveat) for caveat in caveats(self)]
        further = []
        for other in self._others:
            theirs = [text.objection_in_words(caveat) for caveat in caveats(other)]
            further += [f"{TITLES[other.component]}: {sentence}" for sentence in theirs if sentence not in own]
        return own + further

    @property
    def robustness_note(self) -> str:
        """The sentence that says over what range of bounds the settled order holds."""
        return text.robustness_in_words(self)

    @property
    def change_note(self) -> str:
        """Plain text to paste: what was wrong, the rule, the corpus, the bound with its interval, and the effect."""
        return text.change_note(self, self.marks)

    @property
    def marks(self) -> tuple[str, str]:
        """The status and any provisional mark of the scores under the old and the new bound."""
        corrected = METRICS[self.metric].has_legacy and self.status != "legacy"
        old = marks(self.status, corrected and self.corpus.run.bounds.provisional)
        new = marks(self.status, corrected and self.bounds.provisional)
        return old, new

    @cached_property
    def origin(self) -> Origin:
        """How the bound came about, as the bounds file records it."""
        corpus = self.corpus
        return Origin(
            rule=f"{self.rule}, {self.estimate}" if corpus.is_sample else self.rule,
            q=self.q,
            interval=self.interval,
            resamples=self.resamples,
            seed=self.seed,
            status=self.status,
            videos=len(corpus.videos),
            cases=corpus.cases,
            models=sorted(corpus.videos.model.unique()),
            fingerprint=self.fingerprint,
        )

    @cached_property
    def bounds(self) -> Bounds:
        """``base`` with the fitted bounds put in. They score this metric under the corpus's protocol only."""
        name = f"{self.fitted_name}-{self.method.kind}-{self.status}-{self.fingerprint[:8]}"
        if self.corpus.is_sample:
            name += "-estimate"
        changes: dict[str, object] = {
            "name": name,
            "protocols": self.base.protocols | {self.metric: self.corpus.protocol},
        }
        for component, part in self.parts.items():
            changes[component] = msgspec.structs.replace(part.new_range, calibration=part.origin)
        return self.base.model_copy(update=changes)

    def within(self, path: PathLike) -> Calibration:
        """This result with the scores that a bounds file would give after ``save``, which keeps its other bounds."""
        saved = as_saved(self.bounds, user_path(path))
        return self if saved == self.bounds else replace(self, base=saved)

    @cached_property
    def old_leaderboard(self) -> pd.DataFrame:
        """The whole run's leaderboard under its own bounds."""
        run = self.corpus.run
        return tabulate(run, run.videos)

    @cached_property
    def new_leaderboard(self) -> pd.DataFrame:
        """The whole run's leaderboard under ``bounds``."""
        run = self.corpus.run.under(self.bounds)
        return tabulate(run, run.videos)

    def save(self, path: PathLike) -> list[Path]:
        """Write the bounds file and, for official values, the snippets for the benchmark's settings.

        Other fitted bounds in the file stay, and one that is replaced is kept in a copy. Returns the files written.
        """
        return save_and_warn(self.bounds, path, self.corpus.run.sources)

    def __repr__(self) -> str:
        return "".join(text.BoundSummary(self, digits=6).statement())

    def _repr_html_(self) -> str:
        return self.headline._repr_html_()


class MixedCorpusError(WaLabError):
    """Rows of different protocols were offered for one bound. ``videos`` lists all to rescore, for ``wa.score``."""

    def __init__(self, mixture: Mixture) -> None:
        super().__init__(text.mixture_in_words(mixture))
        self.mixture = mixture
        facts = mixture.stale[[f"{mixture.metric}_status", f"{mixture.metric}_protocol"]]
        self.videos = to_score(mixture.stale).join(facts.reset_index(drop=True))

    def listed_in(self, path: PathLike, inputs: Iterable[Path]) -> WaLabError:
        """Write the list, and return the error that says where it is."""
        try:
            write_csv(self.videos, path, "a list of videos to rescore", inputs)
        except WaLabError as error:
            return WaLabError(f"{self} The videos could not be listed: {error}")
        return WaLabError(f"{self} {path} lists them all: pass it to wa-lab score.")


def corpora_of(run: Run, component: str) -> list[Corpus]:
    """The videos to fit a bound on ``component`` to, once for each component that it stands for.

    Raises ``MixedCorpusError`` if some must be rescored first.
    """
    component = pick(component, [*METRIC_OF, ALL], "component")
    first, *others = METRICS[_METRIC_OF_ALL].components if component == ALL else [component]
    corpus = choose_corpus(run, first)
    if isinstance(corpus, Mixture):
        raise MixedCorpusError(corpus)
    measured = [name for name in others if corpus.videos[name].notna().any()]  # the classical backend has no LPIPS
    return [corpus, *(replace(corpus, component=name) for name in measured)]


def save_and_warn(bounds: Bounds, path: PathLike, inputs: Iterable[Path]) -> list[Path]:
    """Save ``bounds``, warn of what became of those that the file held, and return the files written."""
    saved = save_bounds(bounds, path, list(inputs))
    for sentence in text.saving_warnings(saved):
        warn(sentence)
    return [saved.path, *saved.snippets]
