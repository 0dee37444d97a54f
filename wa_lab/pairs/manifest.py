"""The benchmark's ``curated_same_case_manifest.json``, version 5, with our additions: the whole state of a review.

The benchmark calls a case a ``sample_id``, and has names of its own for the metrics.
"""

import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from wa_lab.files import check_version, read_json
from wa_lab.video.match import MIN_INLIERS
from wa_lab.worldatlas.spec import NAMES

FILE_NAME = "curated_same_case_manifest.json"
VERSION = 5
#: The benchmark's name for each metric that has one, and the other way round.
THEIRS = {ours: names.metric for ours, names in NAMES.items()}
OURS = {theirs: ours for ours, theirs in THEIRS.items()}


Text = str | None
#: What a decision is about: the metric, the case and the two videos, each by its ``video_id``.
PairKey = tuple[str, str, frozenset[str]]


def video_id(sha256: Text, model: str, sample: str = "") -> str:
    """What a video is known by within its case: its hash, or else its name."""
    return sha256 or f"{model}/{sample}"


class InputCheck(Struct):
    """How well a video's first frame matched its input image. The record stands in for the files once they are gone."""

    case: str
    model: str
    sample: str
    sha256: Text
    image_sha256: Text
    inliers: int | None = None
    error: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.case, video_id(self.sha256, self.model, self.sample)


class _Entry(Struct, kw_only=True):
    """What a pair, and each of its sides again, says of the case."""

    suite: Text = None
    metric: str = ""
    sample_id: str = ""
    source_path: Text = None  # of the input image
    style: Text = None
    environment: Text = None
    scene: Text = None
    motion_category: Text = None


class Side(_Entry, kw_only=True):
    """One model's video in a pair."""

    model: str = "unnamed"
    normalized: float  # the score, from 0 to 1
    raw: Any = None
    details: dict = {}
    backend: str = ""
    prediction_path: Text = None
    report_dir: Text = None
    report_generated_at: Text = None
    model_aggregate_score: float | None = None
    # Ours:
    status: str = "published"
    provisional: bool = False
    magnitude: float | None = None
    prediction_sha256: Text = None
    per_frame: dict[str, float] = {}  # AEPE, or for smoothness the MSE
    frame_asset: Text = None  # a picture of the worst of those frames
    sample: str = ""  # the one shown; ``normalized`` is the mean over all
    samples: int = 1
    sample_score: float | None = None
    flags: list[str] = []  # the audit's checks that this video trips

    @property
    def id(self) -> str:
        return video_id(self.prediction_sha256, self.model, self.sample)

    @property
    def worst_frame(self) -> Text:
        return max(self.per_frame, key=self.per_frame.__getitem__, default=None)

    def input_check(self, image_sha256: Text, inliers: int | None = None) -> InputCheck:
        return InputCheck(self.sample_id, self.model, self.sample, self.prediction_sha256, image_sha256, inliers)


class Pair(_Entry, kw_only=True):
    """One case, with the video of a ``high`` and of a ``low`` scoring model."""

    prompt: Text = None
    prompt_source: Text = None
    gap: float
    rank_score: float | None = None
    distribution: dict | None = None
    high: Side
    low: Side
    selection_source: Text = None
    selection_rank: int | None = None
    input_asset: Text = None
    high_asset: Text = None
    low_asset: Text = None
    input_verification: dict[str, Any] = {}
    # Ours:
    review_status: str = "accepted"  # the benchmark lists only pairs that it accepted
    observation: str = ""
    motion_screen: str = "unscreened"
    alternate: bool = False  # the sides are not the case's highest and lowest model
    contrasts: list[str] = []  # the audit's phrases for how the higher side differs

    @property
    def sides(self) -> dict[str, Side]:
        return {"high": self.high, "low": self.low}

    @property
    def key(self) -> PairKey:
        return self.metric, self.sample_id, frozenset([self.high.id, self.low.id])

    @property
    def input(self) -> str:
        """Whether both videos start from the input image. One side is enough to fail."""
        counts = [self.input_verification.get(f"{role}_inliers") for role in self.sides]
        passes = [count >= MIN_INLIERS for count in counts if isinstance(count, int)]
        if not all(passes):
            return "failed"
        return "verified" if len(passes) == 2 else "unverified"


class Step(Struct):
    """One thing that a reviewer did. ``text`` is the note, the reason for rejecting, or the id of the step undone."""

    what: Literal["accepted", "rejected", "note", "undo"]
    text: str
    date: str  # in ISO form, so that dates sort as text
    id: str


class Decision(Struct):
    """The log of one pair. Steps are only ever added, so two copies merge without loss."""

    #: The metric, the case, and each side's model and hash.
    pair: tuple[str, str, list[tuple[str, str]]]
    # The outcome of the steps:
    verdict: Literal["accepted", "rejected"] | None = None
    observation: str = ""
    reason: str = ""
    date: str = ""

    steps: list[Step] = []
    lapsed: bool = False  # the run has another video in the place of one of the two
    elsewhere: bool = False  # the run lacks one of the videos
    example: Pair | None = None

    @property
    def key(self) -> PairKey:
        metric, case, videos = self.pair
        ids = frozenset(video_id(sha256, model) for model, sha256 in videos)
        return self.example.key if self.example else (metric, case, ids)

    @property
    def models(self) -> set[str]:
        return {model for model, _ in self.pair[2]}

    @property
    def in_force(self) -> list[Step]:
        """The verdicts and notes that have not been undone, the earliest first."""
        undone = {step.text for step in self.steps if step.what == "undo"}
        return [step for step in self.steps if step.what != "undo" and step.id not in undone]

    def add(self, steps: Iterable[Step]) -> None:
        """Add those of ``steps`` that are new, each in its place in time, and work out the outcome again."""
        by_id = {step.id: step for step in [*self.steps, *steps]}
        self.steps = sorted(by_id.values(), key=lambda step: step.date)
        self.verdict = None
        self.reason = self.observation = ""
        for step in self.in_force:
            self.date = step.date[:10]
            if step.what == "note":
                self.observation = step.text
            elif step.what != "undo":
                self.verdict = step.what
                self.reason = step.text


class Objection(Struct):
    """One ground for turning a pair down: as a rule, that a ``value`` lies on the wrong side of a ``limit``."""

    kind: str
    side: Text = None
    value: Any = None
    limit: Any = None
    detail: str = ""


class Refusal(Struct):
    """A pair of models that was turned down."""

    metric: str
    suite: Text
    case: str
    high: str
    low: str
    gap: float
    reason: str = ""
    objections: list[Objection] = []


class Found(Struct):
    """How one metric was searched and what was found."""

    options: dict[str, Any] = {}
    models: list[str] = []  # all of the run's
    candidates: list[Pair] = []
    near_misses: list[Refusal] = []


class Manifest(Struct, kw_only=True):
    """The whole file. Its ``examples`` are the pairs to publish."""

    version: int
    reviewed_at: Text = None
    source_reports_root: Text = None
    sources: list[dict] = []
    selection: str = (
        "up to three cases per suite and metric, proposed by wa_lab; review_status says which were accepted"
    )
    same_case_fields: Any = (
        "suite",
        "sample_id",
        "input_verification.source_sha256",
        "input_verification.prompt_sha256",
    )
    visible_model_names: bool = False
    examples: list[Pair]
    # Ours:
    decisions: list[Decision] = []
    rejected: list[Refusal] = []
    searches: dict[str, Found] = {}  # by metric, and the one that was saved last comes last
    input_checks: list[InputCheck] = []

    def __post_init__(self) -> None:
        check_version(self.version, VERSION)

    def only(self, metrics: Collection[str]) -> "Manifest":
        """The part that is about ``metrics``."""
        return replace(
            self,
            decisions=[decision for decision in self.decisions if decision.pair[0] in metrics],
            rejected=[refusal for refusal in self.rejected if refusal.metric in metrics],
            searches={metric: found for metric, found in self.searches.items() if metric in metrics},
        )

    def decision_on(self, pair: Pair) -> Decision:
        """The decision about ``pair``, begun if there is none. It holds that record of the pair from now on."""
        videos = sorted((side.model, side.prediction_sha256 or "") for side in pair.sides.values())
        about = pair.metric, pair.sample_id, videos
        for known in self.decisions:
            if known.key == pair.key:
                known.pair = about
                known.example = pair
                return known
        self.decisions.append(Decision(about, example=pair))
        return self.decisions[-1]

    def take_in(self, other: "Manifest") -> None:
        """Add the steps and input checks of ``other`` to ours, for the metrics that we have."""
        ours = {decision.key: decision for decision in self.decisions}
        for decision in other.only(self.searches).decisions:
            ours.setdefault(decision.key, decision).add(decision.steps)
        self.decisions = list(ours.values())
        checks = {check.key: check for check in other.input_checks + self.input_checks}
        self.input_checks = list(checks.values())


def read_manifest(file: Path) -> Manifest:
    """The manifest in ``file``, with what its writer did not store filled in.

    The benchmark stores only the pairs that it accepted. Release 1.0 adds the outcome of each decision, but neither
    its steps nor its pair. Releases before 1.2 store no search, and no input checks but those of their pairs.
    """
    manifest = read_json(file, Manifest, "a gap pair manifest")
    unsearched = [pair for pair in manifest.examples if pair.metric not in manifest.searches]
    for pair in unsearched:
        _adopt(manifest, pair)
    for decision in manifest.decisions:
        manifest.searches.setdefault(decision.pair[0], Found())
        decision.add(decision.steps or _steps_to_outcome(decision))
    rejections = [(*each.pair[:2], each.models) for each in manifest.decisions if each.verdict == "rejected"]
    for refusal in manifest.rejected:
        manifest.searches.setdefault(refusal.metric, Found())
        by_reviewer = (refusal.metric, refusal.case, {refusal.high, refusal.low}) in rejections
        refusal.objections = refusal.objections or [Objection("reviewer" if by_reviewer else "unknown")]
    return manifest


def _adopt(manifest: Manifest, pair: Pair) -> None:
    """Give an example that has no search a place among the candidates, its input checks and its decision."""
    manifest.searches.setdefault(pair.metric, Found()).candidates.append(pair)
    both = pair.input_verification
    for role, side in pair.sides.items():
        if inliers := both.get(f"{role}_inliers"):
            manifest.input_checks.append(side.input_check(both.get("source_sha256"), inliers))
    if pair.review_status == "accepted":
        decision = manifest.decision_on(pair)
        if not decision.verdict:
            decision.verdict = "accepted"
            decision.observation = pair.observation
            decision.date = manifest.reviewed_at or ""


def _steps_to_outcome(decision: Decision) -> list[Step]:
    """The steps that lead to a decision's outcome. They get the same ids at every reading, so that copies merge."""
    outcome: dict[Any, str] = {}
    if decision.observation:
        outcome["note"] = decision.observation
    if decision.verdict:
        outcome[decision.verdict] = decision.reason
    return [
        Step(what, text, decision.date, uuid.uuid5(uuid.NAMESPACE_OID, f"{what} {text}").hex)
        for what, text in outcome.items()
    ]
