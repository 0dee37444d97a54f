"""Every reason to distrust a ranking, in words, and whether it could overturn a verdict. No score changes here.

A verdict rests on the duels between its front runner and each other model. A model's findings matter if one of those
duels ends otherwise under the worst reading of them all: the videos in doubt deserve the worst value if their flaw
flatters, the best if it hurts, and either if its effect is unknown or they are absent.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, permutations, product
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
from wa_lab.words import TITLES

_MEANS = ": its mean {column} is {own:.3g}, against {usual:.3g} for the other models on the same cases."
_EQUALIZE = "Compare on equal terms, with wa.equalize or wa-lab compare --equalize."
_RESCORE = "Score every model into a new run with"
_SHARE = "or rank on the cases that all models have, with --shared or shared=True."
#: For each kind of finding, its brief, and the rest of its message.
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
#: The kinds that could move a mean either way. A cut hurts, and the others flatter.
_UNKNOWN = ("left_out", "failed", "missing", "duplicate", "length", "codec", "warning")
#: What parts a model's doubts in a cell of the leaderboard.
BETWEEN_DOUBTS = "; "
_COLUMNS = ["suite", "model", "check", "message", "made", "brief", "kind", "matters"]

#: A row of ``audit``.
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
    rows = findings(examined(fields(run, shared=shared)))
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
    quantities = checks.quantities(field, tripped(field.videos))
    # Between two single videos, bits tell noise from plainness far more often than one encoder from another.
    flaws = [checks.less(field, kind, quantities[kind], MIN_CASES if kind == "bits" else 1)[0] for kind in quantities]
    one, other = field.models.get_indexer([model_a, model_b])
    flaws += checks.conditions(field, other)
    return [_WORDS[flaw.kind][0].format_map(flaw.figures[one]) for flaw in flaws if one in flaw.figures]


def flags(video: pd.Series) -> list[str]:
    """The checks of single videos that ``video``, a row of ``run.videos``, trips.

    >>> flags(run.videos.assign(contrast=0.0).iloc[0])
    ['blank']
    """
    trips = tripped(pd.DataFrame([video])).iloc[0]
    return list(trips.index[trips])


def examined(suites: list[Field]) -> list[Field]:
    """``suites``, in which each contest now has its ``findings``, and each model its ``doubts``."""
    for field in suites:
        common, unmade = _checked(field)
        for contest in field.contests:
            flaws = [flaw for flaw in (*checks.coverage(contest), *common) if flaw.figures]
            by_model = list(_worded(contest, flaws))
            contest.findings = list(chain(*by_model, unmade))
            briefs = ((row["brief"] for row in rows if row["matters"]) for rows in by_model)
            contest.columns["doubts"] = list(map(BETWEEN_DOUBTS.join, briefs))
    return suites


def _worded(contest: Contest, flaws: list[Flaw]) -> Iterator[list[Finding]]:
    """The findings of each model in turn."""
    overturning = set(_overturning(contest, flaws))
    title = TITLES.get(contest.name, contest.name)
    for number, model in enumerate(contest.field.models):
        rows = []
        for kind, figures, *_ in flaws:
            if number in figures:
                brief, rest = (text.format(title=title, **figures[number]) for text in _WORDS[kind])
                matters = (kind, number) in overturning
                rows.append(_row(contest.field, model, kind, brief, f"{model} {brief}{rest}", matters))
        yield rows


def _row(field: Field, model: str, kind: str, brief: str, message: str, matters: bool = False) -> Finding:
    values = field.key["suite"], model, _CHECK_OF.get(kind, kind), message, bool(model), brief, kind, matters
    return dict(zip(_COLUMNS, values, strict=True))


def findings(suites: list[Field]) -> list[Finding]:
    """The findings of suites that have been examined, each once. One matters if it does for any value."""
    rows: dict[Any, Finding] = {}
    for row in (row for field in suites for contest in field.contests for row in contest.findings):
        key = row["suite"], row["model"], row["check"], row["brief"]
        if row["matters"] or key not in rows:
            rows[key] = row
    return list(rows.values())


def _checked(field: Field) -> tuple[list[Flaw], list[Finding]]:
    """The flaws that bear on every value of a field, and the rows of the checks that lacked their data."""
    videos = field.videos
    trips = tripped(videos).assign(warning=videos.warning.notna())
    measured = np.any([contest.is_measured for contest in field.contests], axis=0) & ~trips.blank.to_numpy()
    lacking = {
        check: (f"{column} is unknown for videos of", field.count(measured & videos[column].array.isna()) > 0)
        for check, column in _NEEDS.items()
    }
    flaws = []
    for kind, values in checks.quantities(field, trips).items():
        flaw, shared_cases = checks.less(field, kind, values)
        flaws.append(flaw)
        too_few = (field.count(measured) > 0) & (shared_cases < MIN_CASES)
        lacking[kind] = f"under {MIN_CASES} shared cases have a {values.name} for", too_few
    del lacking["bits"]  # which few formats have
    flaws += [checks.of_videos(field, kind, trips[kind].to_numpy()) for kind in trips]
    flaws += [checks.duplicates(field), *checks.conditions(field)]

    unmade = []
    only_published = ~field.sizes.any(axis=0)
    for check, (reason, lacks) in lacking.items():
        if models := listing(field.models[lacks | only_published]):
            brief = f"{reason} {models}"
            unmade.append(_row(field, "", check, brief, f"The {check} check was not made: {brief}."))
    return flaws, unmade


def _overturning(contest: Contest, flaws: list[Flaw]) -> Iterator[tuple[str, Any]]:
    """The kind and the model of each finding that has a part in overturning the verdict of ``contest``."""
    models = np.arange(len(contest.means))
    if not flaws or len(models) == 1 or not contest.counts.any():
        return
    # No reading says what a value would be under another protocol, or how far below 0 a clipped score belongs.
    yield from product(["other_protocol"], models)
    yield from product(["clipped"], contest.contenders)

    first, *tied = contest.contenders
    points = np.where(contest.alike[first], contest.sign * contest.points, np.nan)
    worst, best = (0, 100) if contest.is_score else (np.nanmin(points), np.nanmax(points))
    is_absent = np.isnan(contest.points) & (contest.due > 0)
    # Holm's procedure asks this much of a duel that is tested beside those that stay open.
    alpha = ALPHA / (1 + len(tied) - np.isin(models, tied))

    # The flaws are the front runner's or a rival's, and they are read as flattering or as hurting.
    for own, opposed in permutations([np.full_like(models, first), models]):
        before = _outcomes(points[:, own] - points[:, opposed], alpha)
        for effect, deserved in (1, worst), (-1, best):
            doubts = {flaw.kind: _doubt(flaw, own, opposed, effect) for flaw in flaws if flaw.shares is not None}
            doubt = np.minimum(sum(doubts.values()), 1)
            known = np.where(is_absent, deserved, points)[:, own]
            margins = (1 - doubt) * known + doubt * deserved - points[:, opposed]
            changed = effect * (before - _outcomes(margins, alpha)) > 0
            for kind, grid in doubts.items():
                yield from product([kind], own[changed & grid.any(axis=0, where=np.isfinite(margins))])


def _doubt(flaw: Flaw, own: Any, opposed: Any, effect: int) -> Floats:
    """The share of the ``own`` columns' videos that the flaw may flatter (1) or hurt (−1), beyond the ``opposed``."""
    levels = flaw.shares if flaw.levels is None else flaw.levels
    excess = effect * np.nan_to_num(levels[:, own] - levels[:, opposed])
    if flaw.kind in _UNKNOWN:
        excess = abs(excess)
    elif flaw.kind == "cut":
        excess = -excess
    return excess.clip(0, flaw.shares[:, own])


def _outcomes(leads: Floats, alpha: Floats) -> Floats:
    """For each column, 1 if it is ahead, −1 if behind, and 0 if that is open. With too few cases, the mean decides."""
    tests = column_intervals(leads)
    is_settled = (tests["p"] < alpha) | (tests["cases"] < MIN_CASES)
    return np.sign(np.nan_to_num(tests["mean"])) * is_settled
