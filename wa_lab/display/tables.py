"""Rankings as people read them: a headline, and one table of text that is printed, shown or set for a paper."""

import re
from typing import Any

import pandas as pd

from wa_lab.analysis.audit import examined
from wa_lab.analysis.compare import SCALE, Comparison, brackets, without_suite
from wa_lab.analysis.ranking import COUNTS, doubts_on, entries, leaderboard, remarks_on, tabulate
from wa_lab.analysis.standings import MOSTLY, Field, fields
from wa_lab.analysis.verdicts import SENTENCE, judged, signed
from wa_lab.display.latex import latex_table
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.runs.cases import moving
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE
from wa_lab.words import MEANINGS, NOTE, TITLES, Html, as_html, glossary, number

NO_SCORES = "No video has a score. The error columns of run.videos give the causes."
_MARKDOWN_SIGNS = re.compile(r"[\\`*_<>|&~$@]|:(?! )|\](?=[(\[])")
_INTERVALS = "Brackets are 95 % intervals."
_FOLDED = Html("<details><summary>Findings that overturn no verdict</summary><ul>{}</ul></details>")


class Headline(list[str]):
    """A list of sentences. As a cell's last line it shows the verdicts as conclusions, and the doubts as notes."""

    def __init__(self, verdicts: list[str], doubts: list[str]) -> None:
        super().__init__(verdicts + doubts)
        self._repr_html_ = as_html(*verdicts, *map(NOTE.format, doubts))._repr_html_


def headline(run: Run, *, min_motion: float | None = None, shared: bool = False, value: str | None = None) -> list[str]:
    """``wa.verdicts`` of ``run`` in sentences, and then the findings that could overturn them.

    ``min_motion``, ``shared`` and ``value`` are as in ``wa.leaderboard``.

    >>> headline(run.select(models="model_a"))[0]
    'AEPE (proxy): only model_a has a score.'
    """
    try:
        suites = examined(fields(moving(run, min_motion), None, value, shared))
    except LackingDataError as lack:
        return Headline([str(lack)], [])
    return headline_of(suites, tabulate(suites))


def headline_of(suites: list[Field], board: pd.DataFrame) -> Headline:
    """The headline of suites that have been examined, given their leaderboard."""
    verdicts = list(map(SENTENCE.format_map, judged(suites)))
    return Headline(verdicts or [NO_SCORES], doubts_on(board))


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    cells = board.loc[:, "suite":"model"].rename(columns=lambda name: name.replace("_", " ").capitalize())
    for (metric, title), own in entries(board).groupby(["metric", "title"], sort=False):
        name = TITLES.get(metric, metric)
        cells[[title, f"{name} rank", f"{name} status"]] = list(map(_of_one_value, own.itertuples()))
    cells["Motion (px)"] = list(map(_motion, board.itertuples()))
    return cells.astype("str")


def _of_one_value(row: Any) -> list[str]:
    """The cells of one of ``entries``: "85.36 [83.0, 87.7]", "1–2" and "proxy; 395 scored, 5 missing"."""
    form, ends = (".2f", ".1f") if row.is_score else (".4g", ".3g")
    mean = f"{signed(row.mean, form)} {brackets(row.low, row.high, ends)}".rstrip()
    if row.status == "published" and pd.isna(row.mean):
        mean += f" ({row.aepe_error_ref:.2f} as error_ref)"
    ranks = "–".join(dict.fromkeys([number(row.rank_low, ".0f"), number(row.rank_high, ".0f")]))
    counts = ", ".join(f"{getattr(row, kind):,} {kind}" for kind in COUNTS if getattr(row, kind))
    return [mean, ranks, f"{row.status}; {counts}".removesuffix("; ")]


def _motion(row: Any) -> str:
    if row.magnitude_status == "published":
        return f"– (score {row.magnitude_score:.2f})"
    motion, scaled = number(row.magnitude, ".2f"), number(row.magnitude_scaled, ".2f")
    return motion if scaled in (motion, "–") else f"{motion} ({scaled} scaled)"


def notes_on(board: pd.DataFrame) -> str:
    """What a reader needs to know about the cells of a leaderboard."""
    return f"{_scale_of(board)} {glossary(board)}"


def _scale_of(board: pd.DataFrame) -> str:
    return f"{SCALE} {_INTERVALS}" if "aepe_error_ref" in board else _INTERVALS  # only a board of scores has it


def markdown(cells: pd.DataFrame, *notes: str) -> str:
    """A table of text in Markdown, with the notes as a paragraph under it."""
    escaped = without_suite(cells).map(_in_markdown).rename(columns=_in_markdown)
    return f"{escaped.to_markdown(index=False, disable_numparse=True)}\n\n{_in_markdown(' '.join(notes))}"


def _in_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.splitlines()))


def scores(board: pd.DataFrame) -> Html:
    """``board``, which ``wa.leaderboard`` returned, as a compact table with its marks explained.

    >>> table = scores(wa.leaderboard(run, quiet=True))
    """
    if board.empty:
        return Html()
    cells = leaderboard_cells(board).drop(columns="Suite" if board.suite.nunique() == 1 else [])
    figures = cells.columns[cells.columns.get_loc("Model") + 1 :]
    # A line may break only after a semicolon, or a narrow screen gives each word a line.
    cells[figures] = cells[figures].replace("(?<!;) ", "\N{NO-BREAK SPACE}", regex=True)
    notes = " ".join([notes_on(board), *remarks_on(board)])
    return as_html(cells, Html("<p><small>{}</small></p>").format(notes), rows=None)


def findings(audited: pd.DataFrame) -> Html:
    """``audited``, which ``wa.audit`` returned, in order: what could overturn a verdict, the rest, the checks not made.

    >>> findings(wa.audit(run).head(0))
    The audit found nothing that could overturn a verdict.
    """
    parts: list[str] = [NOTE.format(message) for message in audited.message[audited.matters].unique()]
    parts = parts or ["The audit found nothing that could overturn a verdict."]
    if len(others := audited.message[audited.made & ~audited.matters].unique()):
        items = Html("").join(map(Html("<li>{}</li>").format, others))
        parts.append(_FOLDED.format(items))
    if len(not_made := audited.check[~audited.made].unique()):
        parts.append(f"Checks not made on all videos, for lack of data: {', '.join(not_made)}.")
    return as_html(*parts)


def latex(
    source: Run | Comparison,
    *,
    by: str | None = None,
    min_motion: float | None = None,
    shared: bool = False,
    value: str | None = None,
) -> str:
    """A table for a paper, as LaTeX that needs no package and fits the text of a plain article.

    A leader is in bold, unless a finding of the audit could overturn its lead. The marks and doubts are in a note.

    Args:
        source: A run, for its leaderboard, or what ``wa.compare`` returned.
        by: As for ``wa.leaderboard``. Verdicts are of whole suites, so nothing is in bold.
        min_motion: As for ``wa.leaderboard``.
        shared: As for ``wa.leaderboard``.
        value: As for ``wa.leaderboard``.

    >>> "begin{tabular}" in wa.latex(run, shared=True)
    True
    """
    if isinstance(source, Run):
        return _board_latex(leaderboard(source, by=by, min_motion=min_motion, shared=shared, value=value), by)
    if not isinstance(source, Comparison):
        raise WaLabError(f"wa.latex takes a run or a comparison, not a {type(source).__name__}.")
    if by or shared or value or min_motion is not None:
        raise WaLabError("by, min_motion, shared and value do not apply to a comparison. Give them to wa.compare.")

    cells = source.cells()
    leaders = source.summary.leader.where(source.summary.doubts == "").reindex(cells.index)
    bold = pd.DataFrame({"A": leaders == source.model_a, "B": leaders == source.model_b})
    cells.index = cells.pop("Suite").replace(NO_SUITE, "")
    return latex_table(cells, bold, {}, [*source.notes(), *source.sentences])


def _board_latex(board: pd.DataFrame, by: str | None) -> str:
    cells = leaderboard_cells(board)
    table = cells[["Model"]]
    bold = {}
    remarks: dict[tuple[Any, Any], pd.Series] = {}
    for title, own in entries(board).groupby("title", sort=False):
        table[title] = cells[title]
        in_doubt = own.doubts != ""
        is_beyond_doubt = ~in_doubt.groupby(own.suite).transform("any")
        has_rivals = own["mean"].groupby(own.suite).transform("count") > 1
        bold[title] = (own.rank_high == 1) & has_rivals & is_beyond_doubt & (not by)
        lacks_videos = own[["failed", "missing", "excluded"]].any(axis=1)
        remarks |= {(f"{word}: {text}.", title): own.status.str.contains(word) for word, text in MEANINGS.items()}
        remarks |= {
            ("In doubt, as noted.", title): in_doubt,
            ("Some videos failed, are missing or were measured otherwise.", title): lacks_videos,
            ("Most scores are clipped to 0.", title): own.clipped > MOSTLY * own.scored,
        }
    is_scaled = board.magnitude_scaled.notna()
    table["Motion (px)"] = cells["Motion (px)"].mask(is_scaled, board.magnitude_scaled.map("{:.2f}".format))
    remarks["Scaled to the smallest video of each case.", "Motion (px)"] = is_scaled
    table["Cases"] = board.filter(regex="_cases$").max(axis=1).replace(0, "–").astype("str")
    headings = board.suite.replace(NO_SUITE, "")
    table.index = headings + f" {by}: " + board[by].astype("str") if by else headings
    return latex_table(table, pd.DataFrame(bold), remarks, [_scale_of(board), *remarks_on(board)])
