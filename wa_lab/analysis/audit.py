"""Every reason to distrust a ranking, in words, and whether it could overturn a verdict. No score changes here.

A verdict rests on the duels between its front runner and each other model. A model's findings matter if one of those
duels ends otherwise under the worst reading of them all: the videos in doubt deserve the worst value if their flaw
flatters, the best if it hurts, and either if its effect is unknown or they are absent.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis import checks
from wa_lab.analysis.checks import Flaw
from wa_lab.analysis.checks import tripped as tripped
from wa_lab.analysis.intervals import ALPHA, MIN_CASES, Floats, column_intervals
from wa_lab.analysis.standings import Contest, Field, fields
from wa_lab.names import listing, pick
from wa_lab.runs.run import Run

_MEANS = ": its mean {column} is {own:.3g}, against {usual:.3g} for the other models on the same cases."
_EQUALIZE = "Compare on equal terms, with wa.equalize or wa-lab compare --equalize."
_RESCORE = "Score every model into a new run with"
_SHARE = "or rank on the cases that all models have, with --shared or shared=True."
#: For each kind of finding, its brief, and the rest of its message. What best explains an unearned score comes first.
_WORDS = {
    "left_out": (
        "has {some} left out of its mean",
        " ({cases}). A mean holds one protocol: score them all with the same options, under bounds that suit them.",
    ),
    "other_protocol": (
        "has its {title} measured in another way",
        ": {own}, against {usual}. Score every model's videos with the same options.",
    ),
    "failed": ("failed on {some}", " ({cases}: {cause}). They may be the hard cases. Score them again, " + _SHARE),
    "missing": ("lacks videos in {some}", " ({cases}). They may be its worst. Generate and score them, " + _SHARE),
    "duplicate": (
        "has {some} whose file also counts under another name",
        " ({video.case} is the same file as {twin}). Check that each name stands for the video that was meant.",
    ),
    "clipped": (
        "has its {title} clipped to 0 in {some}",
        " ({cases}). Compare the raw values, with --value or value=, or calibrate bounds that suit these videos.",
    ),
    "blank": ("is blank in {some}", " ({cases}). A frame of one colour scores perfectly. Generate them again."),
    "motion": ("moves {amount} less", f"{_MEANS} Less motion raises both scores. {_EQUALIZE}"),
    "still": (
        "is nearly still in {some}",
        " ({cases}). Both metrics reward standing still. --min-motion ranks on the cases in which all models move.",
    ),
    "repeating": (
        "repeats frames in {some}",
        " ({cases}). A repeated frame has no error. If the rate was padded, save the videos at their true rate.",
    ),
    "border": (
        "has bars or a still picture in {some}",
        f" ({{cases}}). What never changes has no error. {_RESCORE} a --crop that leaves them out.",
    ),
    "cut": ("has cuts in {some}", " ({cases}). Both metrics assume one shot, so a cut outweighs the rest."),
    "sharpness": ("is {amount} less sharp", f"{_MEANS} Blur hides errors. {_EQUALIZE}"),
    "contrast": ("has {amount} less contrast", f"{_MEANS} That shrinks every error. {_EQUALIZE}"),
    "size": (
        "is measured at {video.measured_width:.0f}×{video.measured_height:.0f} "
        "rather than {other.measured_width:.0f}×{other.measured_height:.0f}",
        f", in {{some}}. Smaller frames score higher. {_RESCORE} the smallest video's longer side as --max-side, "
        "or with one --crop if only the shapes differ.",
    ),
    "fps": (
        "runs at {video.measured_fps:.3g} fps rather than {other.measured_fps:.3g} fps",
        f", in {{some}}. A higher rate raises the scores. {_RESCORE} an --fps that divides every rate. "
        "If none does, compare on equal terms.",
    ),
    "length": (
        "has {video.frame_count:.0f} frames rather than {other.frame_count:.0f} frames",
        f", in {{some}}. Errors often change as a video goes on. {_RESCORE} the --frames that the shortest video has.",
    ),
    "codec": (
        "is stored as {video.codec} ({video.pixel_format}) rather than {other.codec} ({other.pixel_format})",
        ", in {some}. Each format smooths or adds noise in its own way. Save every model's frames alike, or as PNG.",
    ),
    "bits": (
        "is stored with {amount} fewer bits per pixel",
        f"{_MEANS} Harder compression raises smoothness, though plainer pictures also need fewer bits. "
        "Save every model's frames with the same encoder settings, or as PNG.",
    ),
    "warning": ("drew a warning in {some}", " ({video.case}: {video.warning}). Both metrics assume ordinary video."),
}
#: The check that draws each kind of finding, where their names differ.
_CHECK_OF = {
    "left_out": "protocol",
    "other_protocol": "protocol",
    "codec": "encoding",
    "bits": "encoding",
}
#: The checks of whether means compare at all.
TERMS = ("failed", "missing", "protocol", "duplicate", "size", "fps", "length", "encoding", "warning")
#: The column without which a check cannot be made.
_NEEDS = {
    "duplicate": "sha256",
    "blank": "contrast",
    "still": "magnitude",
    "repeating": "repeated_share",
    "border": "border_left",
    "cut": "cuts",
    "size": "measured_width",
    "fps": "measured_fps",
    "length": "frame_count",
    "encoding": "codec",
}
#: The kinds of videos that have no value in the mean, and the kinds that could move it either way. Others flatter.
_ABSENT = ("left_out", "other_protocol", "failed", "missing")
_UNKNOWN = (*_ABSENT, "duplicate", "length", "codec", "warning")
_COLUMNS = ["suite", "model", "check", "message", "made", "brief", "kind", "matters"]

#: A row of ``audit``. It also has ``overturns``, the values whose verdict it could overturn.
Finding = dict[str, Any]


def audit(run: Run, shared: bool = False) -> pd.DataFrame:
    """A row per finding about ``run``, with ``suite``, ``model``, ``check`` and a ``message`` of figures and remedy.

    ``matters`` says whether the finding, with the model's others, could overturn a verdict. ``brief`` is the finding as
    a phrase to follow the model's name, and ``kind`` tells apart the findings of one check. A check that lacked its
    data has a row in which ``made`` is False and ``model`` is empty. docs/reference/audit.md explains the checks.

    Args:
        run: The run to audit.
        shared: Judge ``matters`` by the verdicts on the cases that all of a suite's models have.

    >>> list(wa.audit(run).columns)
    ['suite', 'model', 'check', 'message', 'made', 'brief', 'kind', 'matters']
    """
    rows = [row for field in examined(fields(run, shared=shared)) for row in field.findings]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS, "str") | {"made": bool, "matters": bool})


def contrasts(run: Run, model_a: str, model_b: str, cases: Iterable[str] | None = None) -> list[str]:
    """Phrases for what ``model_a`` has clearly less of than ``model_b`` in ``run``, and for the conditions that differ.

    They follow the name of ``model_a``, as in "moves 50 % less". ``cases`` narrows the comparison, even to one case.

    >>> contrasts(run, "model_a", "model_a")
    []
    """
    model_a, model_b = (pick(model, run.models, "model") for model in (model_a, model_b))
    chosen = run.videos.model.isin([model_a, model_b])
    if cases is not None:
        chosen &= run.videos.case.isin([cases] if isinstance(cases, str) else list(cases))
    field = Field(run, {}, run.videos[chosen])
    # Between two single videos, bits tell noise from plainness far more often than one encoder from another.
    quantities = checks.quantities(field, tripped(field.videos))
    flaws = [checks.less(field, kind, quantities[kind], MIN_CASES if kind == "bits" else 1)[0] for kind in quantities]
    flaws += checks.conditions(field, model_b)
    number = field.models.get_indexer([model_a])[0]
    return [_WORDS[flaw.kind][0].format_map(flaw.figures[number]) for flaw in flaws if number in flaw.figures]


def flags(video: pd.Series) -> list[str]:
    """The checks of single videos that ``video``, a row of ``run.videos``, trips.

    >>> flags(run.videos.assign(contrast=0.0).iloc[0])
    ['blank']
    """
    trips = tripped(pd.DataFrame([video])).iloc[0]
    return list(trips.index[trips])


def examined(suites: list[Field]) -> list[Field]:
    """``suites`` with their findings, by model. Those of checks that were not made come last."""
    for field in suites:
        flaws, unmade = _checked(field)
        overturning = {contest.name: set(_overturning(contest, flaws)) for contest in field.contests}
        for (number, model), flaw in product(enumerate(field.models), flaws):
            if number in flaw.figures:
                brief, rest = (text.format_map(flaw.figures[number]) for text in _WORDS[flaw.kind])
                overturns = [name for name in flaw.shares if (flaw.kind, number) in overturning[name]]
                _record(field, model, flaw.kind, brief, f"{model} {brief}{rest}", overturns)
        for check, (reason, lacking) in unmade.items():
            if models := listing(field.models[lacking]):
                _record(
                    field, "", check, f"{reason} {models}", f"The {check} check was not made: {reason} {models}.", []
                )
    return suites


def _checked(field: Field) -> tuple[list[Flaw], dict[str, tuple[str, Any]]]:
    """The flaws of a field; and for each check, what it needs and which models lack that."""
    videos = field.videos
    trips = tripped(videos).assign(warning=videos.warning.notna())
    flaws = [*checks.coverage(field), checks.duplicates(field), *checks.conditions(field)]
    flaws += [checks.of_videos(field, kind, trips[kind]) for kind in trips]

    measured = np.any([contest.is_measured for contest in field.contests], axis=0) & ~trips.blank.to_numpy()
    only_published = ~field.models.isin(videos.model)
    unmade = {}
    for check, column in _NEEDS.items():
        lacking = field.total(measured & videos[column].isna()).any(axis=0)
        unmade[check] = f"{column} is unknown for videos of", lacking | only_published
    for kind, values in checks.quantities(field, trips).items():
        flaw, shared_cases = checks.less(field, kind, values)
        flaws.append(flaw)
        lacking = field.total(measured).any(axis=0) & (shared_cases < MIN_CASES)
        unmade[kind] = f"under {MIN_CASES} shared cases have a {values.name} for", lacking | only_published
    del unmade["bits"]  # which few formats have
    return sorted((flaw for flaw in flaws if flaw.figures), key=lambda flaw: list(_WORDS).index(flaw.kind)), unmade


def _record(field: Field, model: str, kind: str, brief: str, message: str, overturns: list[str]) -> None:
    values = field.key["suite"], model, _CHECK_OF.get(kind, kind), message, bool(model), brief, kind, bool(overturns)
    field.findings.append(dict(zip(_COLUMNS, values, strict=True), overturns=overturns))


def _overturning(contest: Contest, flaws: list[Flaw]) -> Iterator[tuple[str, Any]]:
    """The kind and the model of each finding that has a part in overturning the verdict of ``contest``."""
    flaws = [flaw for flaw in flaws if contest.name in flaw.shares]
    if not flaws or len(contest.field.models) == 1 or not contest.has_points.any():
        return
    first, *tied = contest.contenders()
    # No reading says how far below 0 a clipped score belongs, so it matters wherever the verdict rests on it.
    yield from (("clipped", model) for model in (first, *tied))

    points = np.where(contest.alike[first], contest.sign * contest.points, np.nan)
    worst, best = (0, 100) if contest.is_score else (np.nanmin(points), np.nanmax(points))
    is_tied = np.isin(range(len(contest.means)), tied)
    # Holm's procedure asks this much of a duel that is tested beside those that stay open.
    alpha = ALPHA / (1 + len(tied) - is_tied)
    outcomes = _outcomes(points[:, [first]] - points, alpha)

    # The flaws are the front runner's or a rival's, and they are read against the front runner or in its favour.
    for of_first, against in product([True, False], repeat=2):
        own, opposed = ([first], slice(None)) if of_first else (slice(None), [first])
        deserved = worst if of_first == against else best
        doubts = {flaw.kind: _doubt(flaw, contest.name, own, opposed, flatters=of_first == against) for flaw in flaws}
        doubt = np.minimum(sum(doubts.values()), 1)
        is_absent = sum(doubts.get(kind, 0) for kind in _ABSENT) > 0
        known = np.where(is_absent & np.isnan(points[:, own]), deserved, points[:, own])
        margins = (1 - doubt) * known + doubt * deserved - points[:, opposed]
        changed = _outcomes(margins if of_first else -margins, alpha) != outcomes
        changed &= against | (outcomes < 1)  # a rival that is beaten loses anyway
        for kind, grid in doubts.items():
            rivals = np.flatnonzero(changed & grid.any(axis=0, where=np.isfinite(margins)))
            yield from ((kind, first if of_first else rival) for rival in rivals)


def _doubt(flaw: Flaw, name: str, own: Any, opposed: Any, *, flatters: bool) -> Floats:
    """The share of the ``own`` columns' videos that the flaw may flatter, or else hurt, beyond the ``opposed``."""
    shares = flaw.shares[name]
    levels = shares if flaw.levels is None else flaw.levels
    excess = np.nan_to_num(levels[:, own] - levels[:, opposed])
    if flaw.kind in _UNKNOWN:
        excess = abs(excess)
    elif flatters == (flaw.kind == "cut"):
        excess = -excess
    return excess.clip(0, shares[:, own])


def _outcomes(leads: Floats, alpha: Floats) -> Floats:
    """For each column, 1 if it is ahead, −1 if behind, and 0 if that is open. With too few cases, the mean decides."""
    tests = column_intervals(leads)
    is_settled = (tests["p"] < alpha) | (tests["cases"] < MIN_CASES)
    return np.sign(np.nan_to_num(tests["mean"])) * is_settled
