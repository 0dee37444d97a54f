"""Tables in Markdown and LaTeX, in which users' text stays text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from wa_lab.errors import warn
from wa_lab.names import listing

_MARKDOWN_SIGNS = re.compile(r"[\\`*_<>|&~$@]|:(?! )|\](?=[(\[])")

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda μmu µmu νnu ξxi "
    "πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega "
    "ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SYMBOLS = "×times ±pm ·cdot ≤leq ≥geq ≈approx ≠neq ∞infty →rightarrow †dagger"
_LATEX = {
    **{entry[0]: f"$\\{entry[1:]}$" for entry in f"{_GREEK} {_SYMBOLS}".split()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # TeX has no names for these Greek letters
    **{sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{sign: f"$^{digit}$" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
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
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    **dict.fromkeys("\n\r\t", " "),
}
#: What pdfLaTeX cannot set without a package: all but the commoner Latin letters, unless ``_LATEX`` has it.
_NEEDS_A_FONT = re.compile("[^ -~\N{NO-BREAK SPACE}-ž‘’“”]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
_MAY_BREAK = r"\allowbreak{}"
#: A word with any separator that ends it. A line may break after each.
_WORD = re.compile(r"[^\s_/-]*[\s_/-]?")

# Lengths are in em of \small, in a plain article.
_TEXT_WIDTH = 37
_COLUMN_GAP = 0.7
_NARROWEST_NAMES = 5
#: The most that each sign takes in Computer Modern. Capitals and all others take ``_WIDE``.
_WIDTHS = {
    **dict.fromkeys(ascii_lowercase, 0.56),
    **dict.fromkeys("0123456789_/–", 0.5),
    **dict.fromkeys(" .,:[]-fijl", 0.34),
    **dict.fromkeys("()rst", 0.4),
    **dict.fromkeys("MWm%—…", 1.03),
}
_WIDE = 0.8
_BOLD = 1.16  # times as wide
_RAISED_LETTER = 0.47
#: After this many lines the table goes on in another, so that a page can break between the two.
_LINES_A_PAGE = 36


class Cell(NamedTuple):
    """A cell of a LaTeX table. Each of its ``remarks`` becomes a raised letter, which the note explains."""

    text: str
    remarks: tuple[str, ...] = ()
    bold: bool = False


def brackets(low: float, high: float, write: Callable[[float], str]) -> str:
    """An interval with its ends as ``write`` gives them, or nothing if there is none."""
    return "" if math.isnan(low) else f"[{write(low)}, {write(high)}]"


def markdown_table(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    """A table whose first row is its header, with the notes as a paragraph under it."""
    header, *body = rows
    rule = ["---"] * len(header)
    lines = [f"| {' | '.join(map(_in_markdown, row))} |" for row in (header, rule, *body)]
    return "\n".join([*lines, "", _in_markdown(" ".join(notes))])


def latex_table(header: Sequence[str], sections: Mapping[str, list[list[Cell]]], notes: Sequence[str]) -> str:
    """A table that needs no package and fits a plain article, with a note under it.

    The first column holds names, and wraps in the room that the others leave. Those are aligned to the right.

    Args:
        header: The title of each column. One that follows an empty title stands over both columns.
        sections: The rows under each heading, which may be empty text.
        notes: The sentences that come before the cells' remarks.
    """
    rows = [row for section in sections.values() for row in section]
    _warn_of_letters([*sections, *notes, *(row[0].text for row in rows)])
    remarks = dict.fromkeys(remark for row in rows for cell in row for remark in cell.remarks)
    letters = dict(zip(remarks, ascii_lowercase, strict=False))
    name_width = _name_width([list(map(Cell, header)), *rows], sections)
    columns = f"@{{}}p{{{name_width:.1f}em}}{'r' * (len(header) - 1)}@{{}}"

    lines = [rf"\begingroup\small\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2}em}}"]
    for page in _pages(sections, letters, name_width):
        lines += [rf"\noindent\begin{{tabular}}{{{columns}}}", r"\hline", _header(header), r"\hline"]
        lines += [*page, r"\hline", r"\end{tabular}\par\smallskip"]
    lines.append(r"\footnotesize\raggedright\noindent")
    lines += [_wrapping(note, _TEXT_WIDTH) for note in notes]
    lines += [_raised([remark], letters) + _in_latex(remark) for remark in remarks]
    return "\n".join([*lines, r"\par\endgroup"])


def _in_markdown(text: str) -> str:
    one_line = re.sub(r"[\r\n]", " ", text)
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line)


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in text)


def _wrapping(text: str, room: float) -> str:
    """``text`` in LaTeX that breaks after separators, and anywhere in a word that is wider than ``room``."""
    pieces = []
    for word in _WORD.findall(text):
        if _width(Cell(word)) > room:
            pieces += [_in_latex(letter) + _MAY_BREAK for letter in word]
        elif word.endswith(("_", "/")):  # TeX breaks after spaces and hyphens by itself
            pieces.append(_in_latex(word) + _MAY_BREAK)
        else:
            pieces.append(_in_latex(word))
    return "".join(pieces)


def _warn_of_letters(texts: Sequence[str]) -> None:
    letters = dict.fromkeys(_NEEDS_A_FONT.findall("".join(texts)))
    if unknown := [letter for letter in letters if letter not in _LATEX]:
        warn(f"pdfLaTeX cannot set {listing(unknown)} without a package. Load one, or rename the models with names=.")


def _width(cell: Cell) -> float:
    """A generous estimate of a cell's width on one line."""
    text = sum(_WIDTHS.get(letter, _WIDE) for letter in cell.text)
    if cell.bold:
        text *= _BOLD
    return text + _RAISED_LETTER * len(cell.remarks)


def _name_width(rows: list[list[Cell]], headings: Iterable[str]) -> float:
    """The width of the first column: what its texts want, if the other columns leave that much."""
    names, *numbers = (max(map(_width, column)) for column in zip(*rows, strict=True))
    wanted = max([names, *(_width(Cell(heading)) for heading in headings)])
    room = _TEXT_WIDTH - sum(numbers) - _COLUMN_GAP * len(numbers)
    return max(min(wanted, room), _NARROWEST_NAMES)


def _pages(sections: Mapping[str, list[list[Cell]]], letters: dict[str, str], name_width: float) -> list[list[str]]:
    """The headings and rows in LaTeX, in parts that each fit a page and begin with their heading."""
    pages: list[list[str]] = [[]]
    used = 0
    for heading, rows in sections.items():
        for place, row in enumerate(rows):
            if used >= _LINES_A_PAGE:
                pages.append([])
                used = 0
            if heading and (place == 0 or used == 0):
                pages[-1].append(rf"\raggedright\itshape {_wrapping(heading, name_width)} & \\")
                used += math.ceil(_width(Cell(heading)) / name_width)
            pages[-1].append(_row(row, letters, name_width))
            used += math.ceil(_width(row[0]) / name_width)
    return pages


def _header(titles: Sequence[str]) -> str:
    texts = [_in_latex(titles[0])]
    for before, title in pairwise(titles):
        if title and before:
            texts.append(_in_latex(title))
        elif title:
            texts.append(rf"\multicolumn{{2}}{{c}}{{{_in_latex(title)}}}")
    return " & ".join(texts) + r" \\"


def _row(cells: Sequence[Cell], letters: dict[str, str], name_width: float) -> str:
    """A row in LaTeX. A number's raised letters come before it, so that the digits stay in line."""
    name, *numbers = cells
    texts = [r"\raggedright " + _wrapping(name.text, name_width) + _raised(name.remarks, letters)]
    for cell in numbers:
        text = _in_latex(cell.text)
        if cell.bold:
            text = rf"\textbf{{{text}}}"
        texts.append(_raised(cell.remarks, letters) + text)
    return " & ".join(texts) + r" \\"


def _raised(remarks: Sequence[str], letters: dict[str, str]) -> str:
    own = "".join(sorted(letters[remark] for remark in remarks))
    return rf"\textsuperscript{{{own}}}" if own else ""
