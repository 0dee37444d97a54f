"""Rankings as people read them: a headline, and one table of text that is printed, shown or set for a paper."""

import re
from collections.abc import Hashable
from typing import Any

import pandas as pd

from wa_lab.analysis.audit import examined
from wa_lab.analysis.compare import SCALE, Comparison, brackets, without_suite
from wa_lab.analysis.ranking import is_of_own_value, leaderboard, remarks_on, standing, values_in
from wa_lab.analysis.ranking import scores_by_category as scores_by_category
from wa_lab.analysis.standings import MOSTLY, Field, fields
from wa_lab.analysis.verdicts import briefs, in_suite, judged, signed, subject
from wa_lab.display.latex import latex_table
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.names import listing
from wa_lab.runs.cases import moving
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE
from wa_lab.words import MEANINGS, NOTE, TITLES, Html, as_html, glossary, number

NO_SCORES = "No video has a score. The error columns of run.videos give the causes."
_MODELS_TOLD = 6
_MARKDOWN_SIGNS = re.compile(r"[\\`*_<>|&~$@]|:(?! )|\](?=[(\[])")
_INTERVALS = "Brackets are 95 % intervals."
_FOLDED = Html("<details><summary>Findings that overturn no verdict</summary><ul>{}</ul></details>")
_BOLD = "Bold marks a lead that the cases settle and that no finding of the audit could overturn."
Row = dict[Hashable, Any]


class Headline(list[str]):
    """A list of sentences. As a cell's last line it shows the verdicts as conclusions, and the doubts as notes."""

    doubts: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        return as_html(*(NOTE.format(text) if text in self.doubts else text for text in self))._repr_html_()


def headline(run: Run, *, min_motion: float | None = None, shared: bool = False, value: str | None = None) -> list[str]:
    """For each suite of ``run``, ``wa.verdicts`` in sentences, and then the findings that could overturn them.

    ``min_motion``, ``shared`` and ``value`` are as in ``wa.leaderboard``.

    >>> headline(run.select(models="model_a"))[0]
    'AEPE (proxy): only model_a has a score.'
    """
    try:
        chosen = moving(run, min_motion)
    except LackingDataError as lack:
        return Headline([str(lack)])
    return headline_of(examined(fields(chosen, None, value, shared)))


def headline_of(suites: list[Field]) -> Headline:
    """The headline of suites that have been examined."""
    sentences = Headline()
    for field in suites:
        where = in_suite(field.key["suite"], len(suites) > 1)
        verdicts = judged(field)
        front = [model for verdict in verdicts for model in verdict["models"]]
        phrases = briefs(row for row in field.findings if row["matters"])
        models = sorted(phrases, key=lambda model: model not in front)
        doubts = [f"In doubt{where}: {model} {phrases[model]}." for model in models[:_MODELS_TOLD]]
        if rest := listing(models[_MODELS_TOLD:]):
            doubts.append(f"The audit also has findings that matter on {rest}.")
        sentences += [f"{subject(verdict, where)}: {verdict['decision']}" for verdict in verdicts] + doubts
        sentences.doubts += tuple(doubts)
    return sentences if len(sentences) > len(sentences.doubts) else Headline([NO_SCORES, *sentences])


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    cells = {name.replace("_", " ").capitalize(): texts for name, texts in board.loc[:, "suite":"model"].items()}
    rows = board.to_dict("records")
    is_own = is_of_own_value(board)
    for name in values_in(board):
        title = TITLES.get(name, name)
        cells[title if is_own else f"{title} score"] = [_mean(row, name, is_own) for row in rows]
        ranges = zip(board[f"{name}_rank_low"], board[f"{name}_rank_high"], strict=True)
        cells[f"{title} rank"] = ["–".join(dict.fromkeys(number(end, ".0f") for end in ends)) for ends in ranges]
        cells[f"{title} status"] = [
            f"{marks}{_counts(row, name)}" for row, marks in zip(rows, standing(board, name), strict=True)
        ]
    cells["Motion (px)"] = [_motion(row) for row in rows]
    return pd.DataFrame(cells, board.index, dtype="str")


def _mean(row: Row, name: str, is_own: bool) -> str:
    if name == "aepe" and pd.isna(row[name]) and pd.notna(row.get("aepe_error_ref")):
        return f"– ({row['aepe_error_ref']:.2f} as error_ref)"
    interval = brackets(row[f"{name}_low"], row[f"{name}_high"], ".3g" if is_own else ".1f")
    return f"{signed(row[name], '.4g' if is_own else '.2f')} {interval}".rstrip()


def _counts(row: Row, name: str) -> str:
    """What follows the marks of a mean: "; 395 scored, 5 missing"."""
    counts = {kind: row[f"{name}_{kind}"] for kind in ("scored", "clipped", "failed", "missing", "excluded")}
    text = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return text and f"; {text}"


def _motion(row: Row) -> str:
    if row["magnitude_status"] == "published":
        return f"– (score {row['magnitude_score']:.2f})"
    motion, scaled = number(row["magnitude"], ".2f"), number(row["magnitude_scaled"], ".2f")
    return motion if scaled in (motion, "–") else f"{motion} ({scaled} scaled)"


def notes_on(board: pd.DataFrame) -> str:
    """What a reader needs to know about the cells of a leaderboard."""
    return f"{_scale_of(board)} {glossary(board)}"


def _scale_of(board: pd.DataFrame) -> str:
    return _INTERVALS if is_of_own_value(board) else f"{SCALE} {_INTERVALS}"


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
    del cells["Status"]  # the sentences have the marks
    cells.index = cells.pop("Suite").replace(NO_SUITE, "")
    return latex_table(cells, bold, {}, [*source.notes(), *source.sentences])


def _board_latex(board: pd.DataFrame, by: str | None) -> str:
    cells = leaderboard_cells(board)
    table = cells[["Model"]]
    bold = {}
    remarks: dict[tuple[str, str], pd.Series] = {}
    for name in values_in(board):
        title = TITLES.get(name, name)
        table[title] = cells.get(f"{title} score", cells.get(title))
        in_doubt = board[f"{name}_doubts"] != ""
        is_beyond_doubt = ~in_doubt.groupby(board.suite).transform("any")
        has_rivals = board[name].groupby(board.suite).transform("count") > 1
        bold[title] = (board[f"{name}_rank_high"] == 1) & has_rivals & is_beyond_doubt & (not by)
        lacks_videos = board[[f"{name}_{kind}" for kind in ("failed", "missing", "excluded")]].any(axis=1)
        marks = pd.Series(standing(board, name), dtype="str")
        remarks |= {(f"{word}: {meaning}.", title): marks.str.contains(word) for word, meaning in MEANINGS.items()}
        remarks |= {
            ("The audit found what could overturn this verdict.", title): in_doubt,
            ("Some videos failed, are missing or were measured otherwise.", title): lacks_videos,
            ("Most scores are clipped to 0.", title): board[f"{name}_clipped"] > MOSTLY * board[f"{name}_scored"],
        }
    is_scaled = board.magnitude_scaled.notna()
    table["Motion (px)"] = cells["Motion (px)"].mask(is_scaled, board.magnitude_scaled.map("{:.2f}".format))
    remarks["Scaled to the smallest video of each case.", "Motion (px)"] = is_scaled
    table["Cases"] = board.filter(regex="_cases$").max(axis=1).replace(0, "–").astype("str")
    headings = board.suite.replace(NO_SUITE, "")
    table.index = headings + f" {by}: " + board[by].astype("str") if by else headings
    return latex_table(table, pd.DataFrame(bold), remarks, [_scale_of(board), _BOLD, *remarks_on(board)])
