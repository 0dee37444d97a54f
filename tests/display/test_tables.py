"""Rankings as text, Markdown, HTML, and LaTeX that pdfLaTeX really compiles."""

import os
import re
import shutil
import subprocess
import unicodedata
import warnings

import mistune
import numpy as np
import pytest
from markupsafe import Markup

import wa_lab as wa
from tests.analysis.invented import ODD, aepe_run, failures_win, frozen_wins, published, tie
from tests.made_up import REPORTS, corpus
from wa_lab import notebook

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture
def complaints(tmp_path):
    """Compiles LaTeX in a plain article, and returns the log's errors, overfull boxes and missing letters."""
    pdflatex = shutil.which("pdflatex")
    if not pdflatex and not os.environ.get("CI"):
        pytest.skip("pdflatex is not on PATH")

    def compiled(*tables):
        text = "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
        (tmp_path / "paper.tex").write_text(text, encoding="utf-8")
        subprocess.run([pdflatex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
        log = (tmp_path / "paper.log").read_text("latin-1")
        assert "Output written on paper.pdf" in log
        return re.findall("^(?:!|Overfull|Missing character).*", log, re.MULTILINE)

    return compiled


def in_bold(latex):
    return re.findall(r"\\textbf\{([0-9.]+)", latex)


@pytest.mark.slow
def test_hard_tables_compile_and_fit(complaints, tmp_path):
    names = [ODD, "stabilityai/stable-video-diffusion-img2vid-xt-1-1", "W" * 40, "[x]", "*", "ours (λ=0.1)"]
    values = corpus(cases=6, models=names).assign(status="proxy", topic="a long label " * 5).drop(index=0)
    odd = wa.load(values.assign(width=np.where(values.model == "*", 640, 320), height=200, **{ODD: values.mse * 1e4}))
    many = aepe_run(**{f"checkpoint_{step}000_with_ema": np.linspace(0, step / 50, 4) for step in range(1, 51)})
    tables = [wa.latex(odd, **options) for options in ({}, {"by": "topic"}, {"value": ODD}, {"min_motion": 99})]
    tables += [wa.latex(wa.compare(odd, *names[:2], value=value)) for value in (None, ODD)]
    tables += [wa.latex(many), wa.latex(wa.load(REPORTS)), wa.latex(wa.load(published(tmp_path, older=0.5)))]
    assert r"ours ($\lambda$=0.1)" in tables[0]
    assert complaints(*tables) == []


@pytest.mark.slow
def test_every_letter_compiles_or_is_warned_of(complaints):
    letters = [chr(code) for code in (*range(0x21, 0x180), *range(0x370, 0x400), *range(0x2010, 0x2270), 0x6A21)]

    def table(letters):
        words = ["x" + "".join(letters[start : start + 8]) + "x" for start in range(0, len(letters), 8)]
        return wa.latex(aepe_run(**{word: [0.1] for word in words}))

    with pytest.warns(wa.WaLabWarning, match="pdfLaTeX cannot set") as caught:
        table(letters)
    refused = str(caught[-1].message).removeprefix("pdfLaTeX cannot set ").partition(" without")[0]
    allowed = [letter for letter in letters if unicodedata.normalize("NFC", letter) not in refused]
    with warnings.catch_warnings(action="error"):
        assert len(allowed) > 330
        assert complaints(table(allowed)) == []


@pytest.mark.slow
def test_only_a_settled_lead_beyond_doubt_is_bold():
    one_failed = aepe_run(a=[0] * 6, b=[9] * 6, c=[np.nan] * 6)
    for source in (tie(), one_failed, aepe_run(a=[0.1] * 6), frozen_wins(), wa.compare(frozen_wins()), failures_win()):
        assert in_bold(wa.latex(source)) == []
    settled = wa.latex(failures_win(), shared=True)
    assert (in_bold(settled), "Bold marks" in settled, "Bold marks" in wa.latex(tie())) == (["85.36"], True, False)
    assert in_bold(wa.latex(wa.compare(failures_win(), "fails", "better"))) == ["85.36"]


def test_raised_letters_mark_what_a_mean_lacks():
    with pytest.warns(wa.WaLabWarning, match="failed on 20 of 60"):
        latex = wa.latex(failures_win())
    assert r"\textsuperscript{ab}82.44" in latex
    assert r"\textsuperscript{b}Some videos failed" in latex


def test_a_name_does_not_make_videos_synthetic(case):
    assert "are synthetic" not in wa.latex(wa.load(case("named_synthetic") / "values.csv"))


def test_latex_refuses_what_it_cannot_use():
    with pytest.raises(wa.WaLabError, match="not a DataFrame"):
        wa.latex(wa.leaderboard(tie()))
    with pytest.raises(wa.WaLabError, match="do not apply to a comparison"):
        wa.latex(wa.compare(tie()), shared=True)


def test_every_form_of_the_leaderboard_keeps_marks_and_names(wa_lab):
    corpus(cases=4, models=(ODD, "plain")).assign(status="proxy").drop(index=0).to_csv("values.csv", index=False)
    run = wa.load("values.csv")
    markdown = wa_lab("leaderboard", "values.csv", "--format", "markdown", "--shared")[1]
    page = mistune.create_markdown(plugins=["table", "strikethrough", "math"])(markdown)
    for html in (page, notebook.scores(wa.leaderboard(run, shared=True))):
        cells = [Markup(cell).unescape().replace("\xa0", " ") for cell in re.findall("<td.*?>(.*)</td>", html)]
        assert ODD in cells
        assert "proxy, provisional; 3 scored, 1 missing" in cells
        assert "corrected MSE" in html

    assert wa_lab("leaderboard", "values.csv", "--format", "latex")[1] == wa.latex(run) + "\n"
    text = wa_lab("leaderboard", "values.csv")[1]
    assert text.startswith("\n".join(notebook.headline(run)))
    assert ODD in text


def test_a_plain_folder_has_no_column_of_suites(wa_lab):
    tie().videos.to_csv("values.csv", index=False)
    for command in ("leaderboard", "compare", "audit"):
        status, text, _ = wa_lab(command, "values.csv")
        assert (status, "suite" in text.lower()) == (0, False)


def test_findings_that_matter_come_first():
    html = notebook.findings(wa.audit(failures_win()))
    assert html.index("failed on 20 of 60") < html.index("Checks not made")
