"""``wa.gap_pairs``: same-input pairs that show a metric at work, and a reviewer's decisions about them."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.analysis.pair_manifest import FILE_NAME, VERSION, Decision, Identity, Manifest, Pair, Refusal
from wa_lab.analysis.pair_search import Search
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, replacing, write_text
from wa_lab.formats.worldatlas import NAMES
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.runs.run import Run
from wa_lab.schema import read_json
from wa_lab.table import MIN_MOTION, pooled
from wa_lab.video.match import web_picture
from wa_lab.video.preview import web_copy

PROPOSED = 3
_REFUSAL_COLUMNS = ["suite", "case", "high", "low", "gap", "reason"]


class GapPairs:
    """Candidate pairs, at most one a case. Once there is a folder, every decision is saved to it at once."""

    def __init__(
        self,
        metrics: set[str],
        candidates: list[Pair],
        refused: list[Refusal],
        near_misses: list[Refusal],
        show_names: bool,
        search: Search | None = None,
    ) -> None:
        self.show_names = show_names
        self._metrics, self._candidates, self._refused, self._near_misses = metrics, candidates, refused, near_misses
        self._search = search
        self._models = search.run.models if search else []
        self._decisions: dict[Identity, Decision] = {}
        self._unsaved: dict[Identity, Decision] = {}
        self._assets: dict[tuple[Identity, str], bytes | None] = {}
        self._folder: Path | None = None

    @property
    def table(self) -> pd.DataFrame:
        """A row per candidate. Scores are from 0 to 1; ``review`` is accepted, proposed, candidate or rejected."""
        columns = ["suite", "case", "high", "low", "high_score", "low_score", "gap", "rank_score", "review"]
        columns += ["verified", "motion_screen", "status", "provisional", "observation"]
        rows = [
            (
                *(pair.suite, pair.sample_id, pair.high.model, pair.low.model, pair.high.normalized),
                *(pair.low.normalized, pair.gap, pair.rank_score, review, pair.input_verification.verified),
                *(pair.motion_screen, pair.high.status, pair.high.provisional, self._observation(pair)),
            )
            for pair, review in self._reviews()
        ]
        return pd.DataFrame(rows, columns=columns)

    @property
    def rejected(self) -> pd.DataFrame:
        """Pairs turned down by a check or by the reviewer, with the reason."""
        return pd.DataFrame([refusal.model_dump() for refusal in self._refusals()], columns=_REFUSAL_COLUMNS)

    @property
    def near_misses(self) -> pd.DataFrame:
        """The best cases that did not make the shortlist, with the gates they failed."""
        return pd.DataFrame([refusal.model_dump() for refusal in self._near_misses], columns=_REFUSAL_COLUMNS)

    def accept(self, case: str, observation: str | None = None) -> None:
        self._decide(
            case, verdict="accepted", reason="", **({} if observation is None else {"observation": observation})
        )

    def reject(self, case: str, reason: str = "") -> None:
        self._decide(case, verdict="rejected", reason=reason)

    def observe(self, case: str, observation: str) -> None:
        """Note what the pair shows, without accepting it."""
        self._decide(case, observation=observation)

    def save(self, out: PathLike) -> Path:
        """Write the manifest and its assets into the folder ``out``, keeping the decisions and other metrics there."""
        folder = _folder_of(out)
        earlier = self._adopt(folder)
        examples = [self._publish(pair, review, folder) for pair, review in self._reviews() if review in _SHOWN]
        examples += [pair for pair in earlier.examples if pair.metric not in self._metrics]
        accepted = [decision.date for decision in self._decisions.values() if decision.verdict == "accepted"]
        reports = sorted({side.report_dir for pair in examples for side in (pair.high, pair.low) if side.report_dir})
        reviewed = any(pair.review_status == "accepted" for pair in examples)
        fields = {
            "version": VERSION,
            "reviewed_at": max(accepted, default=earlier.reviewed_at) if reviewed else None,
            "sources": [{"path": report, "description": "raw values"} for report in reports],
            "visible_model_names": self.show_names,
            "examples": examples,
            "decisions": list(self._decisions.values()),
            "rejected": self._refusals() + [entry for entry in earlier.rejected if entry.metric not in self._metrics],
        }
        write_text(folder / FILE_NAME, earlier.model_copy(update=fields).model_dump_json(indent=2) + "\n")
        self._folder, self._unsaved = folder, {}
        return folder / FILE_NAME

    def __len__(self) -> int:
        return len(self._candidates)

    def __repr__(self) -> str:
        if self._candidates:
            return self.table.to_string(index=False)
        misses = pd.concat([self.rejected, self.near_misses])
        return "No pair was found." + (f" The nearest misses:\n{misses.to_string(index=False)}" if len(misses) else "")

    def _decide(self, case: str, **changes: Any) -> None:
        case = pick(case, [pair.sample_id for pair in self._candidates], "candidate")
        pair, *others = (pair for pair in self._candidates if pair.sample_id == case)
        if others:
            raise WaLabError(f"{case} is a candidate under more than one metric; load the manifest with metric=.")
        fields: dict[str, Any] = {"verdict": self._verdict(pair), "observation": self._observation(pair)} | changes
        decision = Decision(pair=pair.identity, date=date.today().isoformat(), **fields)
        self._decisions[pair.identity] = self._unsaved[pair.identity] = decision
        if self._folder:
            self.save(self._folder)

    def _verdict(self, pair: Pair) -> str | None:
        if decision := self._decisions.get(pair.identity):
            return decision.verdict
        return "accepted" if pair.review_status == "accepted" else None

    def _observation(self, pair: Pair) -> str:
        return self._decisions.get(pair.identity, pair).observation

    def _reviews(self) -> list[tuple[Pair, str]]:
        """Each candidate with its standing. The best undecided ones fill up the accepted to three."""
        taken = Counter((pair.suite, pair.metric) for pair in self._candidates if self._verdict(pair) == "accepted")
        reviews = []
        for pair in self._candidates:
            if not (review := self._verdict(pair)):
                taken[pair.suite, pair.metric] += 1
                review = "proposed" if taken[pair.suite, pair.metric] <= PROPOSED else "candidate"
            reviews.append((pair, review))
        return reviews

    def _refusals(self) -> list[Refusal]:
        by_reviewer = [
            Refusal(
                metric=pair.metric,
                suite=pair.suite,
                case=pair.sample_id,
                high=pair.high.model,
                low=pair.low.model,
                gap=pair.gap,
                reason=f"rejected in review: {self._decisions[pair.identity].reason or 'no reason given'}",
            )
            for pair, review in self._reviews()
            if review == "rejected"
        ]
        return by_reviewer + self._refused

    def _adopt(self, folder: Path) -> Manifest:
        """Take over the decisions saved in ``folder``. An accepted pair stays, even if this search missed it."""
        if not (folder / FILE_NAME).exists():
            return Manifest(version=VERSION, examples=[])
        earlier = _read(folder / FILE_NAME)
        self._decisions |= {decision.pair: decision for decision in earlier.decisions} | self._unsaved
        for old in earlier.examples:
            if old.metric not in self._metrics or old.review_status != "accepted":
                continue
            today = date.today().isoformat()
            standing = Decision(pair=old.identity, verdict="accepted", date=earlier.reviewed_at or today)
            self._decisions.setdefault(old.identity, standing)
            if old.identity in {pair.identity for pair in self._candidates}:
                continue
            pair = (self._search and self._search.rebuild(old)) or old
            if pair.identity == old.identity:
                self._candidates = [
                    pair,
                    *(other for other in self._candidates if other.identity[:2] != old.identity[:2]),
                ]
            else:
                warn(f"A video of the accepted pair {old.sample_id} has changed since; review it again.")
        return earlier

    def _asset(self, pair: Pair, role: str, folder: Path | None = None) -> bytes | None:
        """The web copy of a pair's "input", "high" or "low": made from the original, or as saved before."""
        if (key := (pair.identity, role)) not in self._assets:
            original = pair.image() if role == "input" else getattr(pair, role).video()
            stored, folder = getattr(pair, f"{role}_asset"), self._folder or folder
            saved = (folder / stored).resolve() if stored and folder else None
            if folder and saved and saved.is_relative_to(folder.resolve()) and saved.is_file():
                self._assets[key] = saved.read_bytes()
            else:
                self._assets[key] = (web_picture if role == "input" else web_copy)(original) if original else None
        return self._assets[key]

    def _publish(self, pair: Pair, review: str, folder: Path) -> Pair:
        pair = pair.model_copy(deep=True, update={"review_status": review, "observation": self._observation(pair)})
        if review == "accepted" and pair.selection_source == "proposed":
            direct = "review_shortlist" if pair.rank_score is not None else "reviewed_formal_report_pair"
            pair.selection_source = "reviewed_alternate_model_pair" if pair.alternate else direct
        for role, suffix in (("input", "jpg"), ("high", "mp4"), ("low", "mp4")):
            if content := self._asset(pair, role, folder):
                digest, case = hashlib.sha256(content).hexdigest(), re.sub(r"[^\w-]", "_", pair.sample_id)[:70]
                name = f"assets/{digest[:12]}__{case}__{role}.{suffix}"
                with replacing(folder / name) as scratch:
                    scratch.write_bytes(content)
                setattr(pair, f"{role}_asset", name)
                if role == "input":
                    pair.input_verification.published_input_sha256 = digest
        return pair


_SHOWN = ("accepted", "proposed")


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
) -> GapPairs:
    """Find the cases in which two models, given the same input, differ most in ``metric``.

    ``inputs`` holds ``<case>.png`` (or .jpg) for cases whose image the manifest does not give. With
    ``shortlist=False``, or two ``models``, the benchmark's quantile gates are skipped and pairs rank by gap. The
    higher side must move ``min_motion`` pixels a frame: for smoothness always, for AEPE with ``screen_aepe``.
    With ``out``, the result is saved in that folder, and decisions saved there before are kept.
    """
    metric = pick(metric, METRICS, "metric")
    if inputs and not Path(inputs).is_dir():
        raise WaLabError(f"The inputs folder {inputs} does not exist.")
    named = {
        pick(model, run.models, "model") for model in (models.split(",") if isinstance(models, str) else models or [])
    }
    if len(named) == 1:
        raise WaLabError("A pair needs two models; name at least two, or none for all.")
    videos = run.videos[run.videos.model.isin(named or run.models)].dropna(subset=f"{metric}_score")
    protocol = f"{metric}_protocol"
    shared = videos[videos.duplicated(["case", protocol], keep=False)]
    alike = videos[protocol].isin(shared[protocol][pooled(shared, metric, [])])
    if not alike.any():
        warn(f"No case has {metric} scores of one protocol from two models.")
    elif not alike.all():
        warn(f"{(~alike).sum():,} videos are left out: their {metric} was measured under another protocol.")
    search = Search(
        run,
        videos[alike].rename(columns={f"{metric}_score": "score"}),
        metric,
        shortlist and len(named) != 2,
        min_motion if metric == "smoothness" or screen_aepe else 0,
        Path(inputs).absolute() if inputs else None,
    )
    pairs = GapPairs({NAMES[metric][0]}, search.candidates(), search.refused, search.near_misses, show_names, search)
    if out:
        pairs.save(out)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open a saved manifest, ours or the benchmark's, or the folder that holds one."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    manifest = _read(file)
    listed = {entry.metric for entry in manifest.examples} | {entry.metric for entry in manifest.rejected}
    metrics = {NAMES[pick(metric, METRICS, "metric")][0]} if metric else listed
    examples = [pair for pair in manifest.examples if pair.metric in metrics]
    refused = [entry for entry in manifest.rejected if entry.metric in metrics]
    pairs = GapPairs(metrics, examples, refused, [], manifest.visible_model_names)
    pairs._decisions, pairs._folder = {decision.pair: decision for decision in manifest.decisions}, file.parent
    return pairs


def _read(file: Path) -> Manifest:
    return read_json(file, Manifest, "a gap pair manifest")


def _folder_of(out: PathLike) -> Path:
    path = Path(out).absolute()
    return path.parent if path.name == FILE_NAME else path
