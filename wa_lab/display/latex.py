"""A table of text as LaTeX that needs no package, fits a plain article, and keeps the user's text as text."""

import math
import re
import textwrap
from string import ascii_lowercase

import pandas as pd

from wa_lab.errors import warn

_MATHS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda μmu µmu νnu ξxi "
    "πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega "
    "ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega "
    "×times ±pm ·cdot ≤leq ≥geq ≈approx ≠neq ∞infty →rightarrow †dagger"
)
_MAY_BREAK = "\N{ZERO WIDTH SPACE}"
_LATEX = {
    **{entry[0]: f"$\\{entry[1:]}$" for entry in _MATHS.split()},
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "{-}",  # two would join into a dash
    "−": "$-$",
    "\n": " ",
    _MAY_BREAK: r"\allowbreak{}",
}
#: What pdfLaTeX cannot set without a package: all but the commoner Latin letters, unless ``_LATEX`` has it.
_NEEDS_A_FONT = re.compile("[^ -~\N{NO-BREAK SPACE}-ž‘’“”–—…]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
#: The letters after which a word may break, in a name and in a note.
_NAME_WORD = 9
_NOTE_WORD = 30
# Lengths are in em of \small, in which a digit takes half of one. A long number has more punctuation, which is narrow.
_PER_SIGN = 0.4
_PER_COLUMN = 1.7
_TEXT_WIDTH = 37
_NARROWEST_NAMES = 7.5
#: A title wraps at the width of its cells, but at no fewer letters than this.
_TITLE_LETTERS = 10
_BOLD = "Bold marks a lead that the cases settle and that no finding of the audit could overturn."
#: After this many lines the table goes on in another, so that a page can break between the two.
_LINES_A_PAGE = 36


def latex_table(
    cells: pd.DataFrame, bold: pd.DataFrame, remarks: dict[tuple[str, str], pd.Series], notes: list[str]
) -> str:
    """The table, with a note under it. The first column holds names, and wraps in the room that the others leave.

    Args:
        cells: Texts. The index has each row's heading, which may be empty.
        bold: Which of the cells, for some columns, are bold.
        remarks: For a sentence and a column, the rows that get the sentence's raised letter.
        notes: The sentences that come before the remarks.
    """
    texts = cells.map(_escaped).astype("str")
    for column, is_bold in bold.items():
        texts[column] = texts[column].mask(is_bold.to_numpy(), r"\textbf{" + texts[column] + "}")
    letters: dict[str, str] = {}
    raised = pd.DataFrame("", cells.index, cells.columns)
    for (remark, column), rows in remarks.items():
        if rows.any():
            raised.loc[rows.to_numpy(), column] += letters.setdefault(remark, ascii_lowercase[len(letters)])
    texts = raised.map(_raised).astype("str") + texts  # in front, so that the digits stay in line

    titles = [textwrap.wrap(title, max([_TITLE_LETTERS, *map(len, cells[title])])) for title in cells]
    name_letters, *number_letters = (
        max(map(len, [*own, *cells[title]])) for own, title in zip(titles, cells, strict=True)
    )
    room = _TEXT_WIDTH - _PER_SIGN * sum(number_letters) - _PER_COLUMN * len(number_letters) - min(len(letters), 2)
    width = max(min(0.6 * name_letters, room), _NARROWEST_NAMES)
    rows_a_page = max(1, _LINES_A_PAGE // math.ceil(0.6 * name_letters / width))
    begin = rf"\noindent\begin{{tabular}}{{@{{}}p{{{width:.1f}em}}{'r' * len(number_letters)}@{{}}}} \hline"
    header = " & ".join(map(_title, titles)) + r" \\ \hline"

    lines = [r"\begingroup\small\raggedright\setlength{\tabcolsep}{0.35em}\def\arraystretch{1.15}"]
    for heading, section in texts.groupby(level=0, sort=False):
        rows = [r"\raggedright " + " & ".join(row) + r" \\" for row in section.to_numpy()]
        for start in range(0, len(rows), rows_a_page):
            lines += [rf"\textit{{{_escaped(heading)}}}\par\nobreak"] if heading else []
            lines += [begin, header, *rows[start : start + rows_a_page], r"\hline\end{tabular}\par\smallskip"]
    notes = [*notes, _BOLD] if bold.any(axis=None) else notes
    lines += [r"\footnotesize\noindent", *(_escaped(note, _NOTE_WORD) for note in notes)]
    lines += [_raised(letter) + _escaped(remark, _NOTE_WORD) for remark, letter in letters.items()]
    table = "\n".join([*lines, r"\par\endgroup"])
    if unknown := dict.fromkeys(_NEEDS_A_FONT.findall(table.replace("\n", ""))):
        warn(f"pdfLaTeX cannot set {' '.join(unknown)} without a package. Load one, or rename the models with names=.")
    return table


def _title(lines: list[str]) -> str:
    text = r"\\{}".join(map(_escaped, lines))
    return text if len(lines) == 1 else rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{text}\end{{tabular}}"


def _raised(letters: str) -> str:
    return letters and rf"\textsuperscript{{{''.join(sorted(letters))}}}"


def _escaped(text: str, longest_word: int = _NAME_WORD) -> str:
    """``text`` in LaTeX that may break after a separator, and within a long word."""
    breakable = re.sub(
        rf"[A-Z]{{5}}(?=[A-Z])|[^\s_/-]{{{longest_word}}}(?=[^\s_/-]{{2}})|[_/]", rf"\g<0>{_MAY_BREAK}", text
    )
    return breakable.translate(str.maketrans(_LATEX))
