"""``wa.gap_pairs``: same-input pairs that show a metric at work, and a reviewer's decisions about them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wa_lab.display.html import result_html
from wa_lab.errors import WaLabError, require_number, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing, pick
from wa_lab.pairs import text as pair_words
from wa_lab.pairs.manifest import FILE_NAME, VERSION, Decision, Manifest, Pair, Refusal, Step, read_manifest
from wa_lab.pairs.review import Review
from wa_lab.pairs.search import Search, manifest_name
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION


class GapPairs:
    """Candidate pairs and their review. Once there is a folder, every decision is saved to it at once.

    A decision names a case. Where a case has several pairs, it can name one of ``candidates``.

    >>> pairs = wa.gap_pairs(run, shortlist=False, min_motion=0)
    >>> pairs.reject("boat", "Too dark to judge.")
    >>> pairs.decisions.verdict.tolist()
    ['rejected']
    >>> pairs.undo("boat")
    >>> len(pairs.decisions)
    0
    """

    def __init__(self, review: Review, show_names: bool) -> None:
        self.review, self.show_names = review, show_names

    @property
    def candidates(self) -> list[Pair]:
        """The pairs, in the order of ``table``."""
        return list(self.review.candidates)

    @property
    def table(self) -> pd.DataFrame:
        """A row per candidate, scored 0 to 1. ``review`` is accepted, proposed, candidate, rejected or withheld."""
        columns = ["suite", "case", "high", "low", "high_score", "low_score", "gap", "rank_score", "review"]
        columns += ["verified", "motion_screen", "status", "provisional", "observation", "high_sample", "low_sample"]
        rows = [
            (
                *(pair.suite, pair.sample_id, pair.high.model, pair.low.model, pair.high.normalized),
                *(pair.low.normalized, pair.gap, pair.rank_score, standing, pair.input_verification.verified),
                *(pair.motion_screen, pair.high.status, pair.high.provisional),
                *((self.review.decision(pair) or pair).observation, pair.high.sample, pair.low.sample),
            )
            for pair, standing in zip(self.candidates, self.review.standings(), strict=True)
        ]
        return pd.DataFrame(rows, columns=columns)

    @property
    def decisions(self) -> pd.DataFrame:
        """Every verdict and note, also about pairs that are no candidates now."""
        rows = [
            (old.subject[1], [video.model for video in old.videos], old.verdict, old.observation, old.reason, old.date)
            for old in self.review.decisions
            if old.in_force
        ]
        return pd.DataFrame(rows, columns=["case", "models", "verdict", "observation", "reason", "date"])

    @property
    def rejected(self) -> pd.DataFrame:
        """Pairs turned down by a check or by the reviewer, with the reason."""
        return _refusal_table(self.review.refusals())

    @property
    def near_misses(self) -> pd.DataFrame:
        """The best cases that did not make the shortlist, with the gates they failed."""
        return _refusal_table(self.review.search.near_misses if self.review.search else [])

    def pair(self, case: str) -> Pair:
        """The candidate of ``case``, as ``wa.plot.pair`` takes it. Of several, the one that this search found."""
        case = pick(case, [pair.sample_id for pair in self.candidates], "candidate")
        found = [pair for pair in self.candidates if pair.sample_id == case]
        pair, *others = [p for p in found if self.review.is_searched(p) and not p.input_verification.failed] or found
        if others:
            raise WaLabError(f"{case} has several pairs: load the manifest with metric=, or name one of .candidates.")
        return pair

    def accept(self, case: str | Pair, observation: str | None = None) -> None:
        """Publish the pair. An ``observation`` replaces its note."""
        note = [] if observation is None else [Step(what="note", text=observation)]
        self._decide(case, *note, Step(what="accepted"))

    def reject(self, case: str | Pair, reason: str = "") -> None:
        """Keep the pair out of the manifest's examples, so that the next one is proposed."""
        self._decide(case, Step(what="rejected", text=reason))

    def observe(self, case: str | Pair, observation: str) -> None:
        """Note what the pair shows, without accepting it."""
        self._decide(case, Step(what="note", text=observation))

    def undo(self, case: str | Pair) -> None:
        """Take back the last verdict or note about the pair. Called again, it goes further back."""
        made = [decision for decision in self.review.decisions if decision.in_force]
        if isinstance(case, Pair):
            about = [decision for decision in made if decision is self.review.decision(case)]
        else:
            name = pick(case, [decision.subject[1] for decision in made], "decided case")
            about = [decision for decision in made if decision.subject[1] == name]
            if len(about) > 1:
                return self.undo(self.pair(name))
        if not about:
            raise WaLabError("There is no decision about this pair to undo.")
        return self._decide(about[0], Step(what="undo", text=about[0].in_force[-1].id))

    def save(self, out: PathLike) -> Path:
        """Write the manifest and its assets into the folder ``out``, keeping the decisions and other metrics there."""
        path = absolute(out)
        file = self.review.save(path.parent if path.name == FILE_NAME else path, self.show_names)
        for sentence in pair_words.withdrawn(self.review, self.review.were_published):
            warn(sentence)
        return file

    def _decide(self, case: str | Pair | Decision, *steps: Step) -> None:
        about = case if isinstance(case, Pair | Decision) else self.pair(case)
        self.review.decide(about, list(steps), self.show_names)

    def __len__(self) -> int:
        return len(self.review.candidates)

    def _summary(self) -> list[str | pd.DataFrame]:
        sentences = [pair_words.headline(self.review), *pair_words.caveats(self.review)]
        if len(self):
            return [*sentences, pair_words.candidate_cells(self.review, self.show_names)]
        misses = pair_words.refusal_cells(pd.concat([self.rejected, self.near_misses]), self.show_names)
        return [*sentences, *(["The nearest misses:", misses] if len(misses) else [])]

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.to_string(index=False) for part in self._summary())

    def _repr_html_(self) -> str:
        return result_html(*self._summary())


def gap_pairs(
    run: Run,
    metric: str = "smoothness",
    inputs: PathLike | None = None,
    models: Sequence[str] | None = None,
    shortlist: bool = True,
    min_motion: float = MIN_MOTION,
    *,
    screen_aepe: bool = False,
    show_names: bool = True,
    out: PathLike | None = None,
    review: PathLike | list[Path] | None = None,
) -> GapPairs:
    """Find the cases in which two models, given the same input, differ most.

    Args:
        run: The scores. A model's samples of one case are averaged, and the one nearest their mean is shown.
        metric: The metric whose gaps count.
        inputs: A folder of ``<case>.png`` (or .jpg), for cases whose image the manifest does not give.
        models: The models to consider, by default all. Naming two skips the quantile gates.
        shortlist: False skips the benchmark's quantile gates, and ranks by gap.
        min_motion: The pixels a frame that the higher side must move.
        screen_aepe: Whether that holds for AEPE too.
        show_names: False keeps the models' names out of what is displayed.
        out: The folder to save in. Decisions saved there before are kept.
        review: The folder of another review, or a list of them, whose decisions about this run are taken over. It is
            only read.

    >>> wa.gap_pairs(run, shortlist=False, min_motion=0).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    metric, images = pick(metric, METRICS, "metric"), absolute(inputs) if inputs else None
    require_number("min_motion", min_motion)
    if images and not images.is_dir():
        raise WaLabError(f"The inputs folder {images} does not exist.")
    named = {
        pick(model, run.models, "model") for model in (models.split(",") if isinstance(models, str) else models or [])
    }
    if len(named) == 1:
        raise WaLabError("A pair needs two models; name at least two, or none for all.")
    files = [_manifest_file(path) for path in (review if isinstance(review, list) else [review]) if path]
    reviews = {file: read_manifest(file) for file in files if not out or absolute(out) not in (file, file.parent)}
    screen = min_motion if metric != "aepe" or screen_aepe else 0
    search = Search(run, metric, list(named or run.models), shortlist and len(named) != 2, screen, images)
    pairs = GapPairs(Review({manifest_name(metric)}, search.candidates(), search.refused, search), show_names)
    for file, manifest in reviews.items():
        pairs.review.take_in(_about_search(manifest, file.parent, search, show_names), file.parent)
    if out:
        pairs.save(out)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open the manifest at ``path``, ours or the benchmark's, or its folder. By default every ``metric`` is read.

    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/saved")
    >>> len(wa.load_gap_pairs(saved))
    3
    """
    manifest = read_manifest(file := _manifest_file(path))
    listed = {entry.metric for entry in manifest.examples} | {entry.metric for entry in manifest.rejected}
    listed |= {decision.subject[0] for decision in manifest.decisions}
    metrics = {manifest_name(pick(metric, METRICS, "metric"))} if metric else listed
    examples = [pair for pair in manifest.examples if pair.metric in metrics]
    review = Review(metrics, examples, [entry for entry in manifest.rejected if entry.metric in metrics])
    review.take_in(manifest, file.parent)
    review.folder = file.parent
    return GapPairs(review, manifest.visible_model_names)


def _about_search(manifest: Manifest, folder: Path, search: Search, show_names: bool) -> Manifest:
    """The part of a review that is about this metric and this run's videos, with a warning of the rest."""
    metric = manifest_name(search.metric)
    own = [old for old in manifest.decisions if old.subject[0] == metric and search.rebuild(old)]
    rest = [old for old in manifest.decisions if old.in_force and old not in own]
    for left_out, why in (
        ([old for old in rest if old.subject[0] != metric], "another metric; set metric to see them"),
        ([old for old in rest if old.subject[0] == metric], "videos that have changed or are not among these"),
    ):
        if cases := [old.subject[1] for old in left_out]:
            warn(f"The review in {folder} holds {counted(len(cases), 'decision')} ({listing(cases, 3)}) about {why}.")
    if own and show_names and not manifest.visible_model_names:
        warn(f"The review in {folder} hides the models' names; set show_names to false to hide them here too.")
    return Manifest(version=VERSION, examples=manifest.examples, decisions=own)


def _manifest_file(path: PathLike) -> Path:
    return file / FILE_NAME if (file := absolute(path)).is_dir() else file


def _refusal_table(refusals: list[Refusal]) -> pd.DataFrame:
    columns = ["suite", "case", "high", "low", "gap", "reason"]
    return pd.DataFrame([refusal.model_dump() for refusal in refusals], columns=columns)
