"""What goes into a paper: ratios of raw errors, tables that pdfLaTeX really compiles, and figures as PDF."""

import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import plotly.io as pio
import pytest

import wa_lab as wa
from tests.made_up import REPORTS, corpus
from tests.ranking.test_outputs import ODD
from tests.ranking.test_verdict import aepe_run, load_case
from wa_lab.ranking.text import comparison_markdown, comparison_text
from wa_lab.ranking.text.typeset import Cell, latex_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]


def program(name):
    path = shutil.which(name)
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{name} is not on PATH")
    return path


@pytest.fixture
def complaints(tmp_path):
    """Compiles LaTeX in a plain article, and returns the log's errors, overfull boxes and missing letters."""
    pdflatex = program("pdflatex")

    def compiled(*tables):
        text = "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
        (tmp_path / "paper.tex").write_text(text, encoding="utf-8")
        subprocess.run([pdflatex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
        log = (tmp_path / "paper.log").read_text("latin-1")
        assert "Output written on paper.pdf" in log
        return re.findall("^(?:!|Overfull|Missing character).*", log, re.MULTILINE)

    return compiled


def in_bold(latex):
    return re.findall(r"\\textbf\{(.*?)\}", latex)


def test_raw_errors_are_compared_on_shared_cases_with_samples_averaged():
    rows = corpus(cases=8, models=("a", "b")).assign(status="official", sample="1").drop(index=0)
    rows = pd.concat([rows, rows.head(2).assign(sample="2", mse=1.0)])
    raw = wa.compare(wa.load(rows), "a", "b").raw.set_index("value")
    errors = rows.assign(ssim=1 - rows.ssim).groupby(["case", "model"])[["aepe", "mse", "ssim", "lpips"]].mean()
    means = errors.unstack("model").dropna().mean().unstack("model")
    assert raw.ratio.to_dict() == pytest.approx((means.a / means.b).to_dict())
    assert raw.cases.tolist() == [7] * 4
    assert ((raw.low < raw.ratio) & (raw.ratio < raw.high)).all()


def test_raw_errors_tell_where_scores_are_clipped():
    comparison = wa.compare(aepe_run(a=[2, 3, 4, 5, 3], b=[7, 8, 13, 14, 9]), "a", "b")
    (raw,) = comparison.raw.itertuples()
    assert (comparison.summary.difference[0], raw.ratio, raw.high < 0.5) == (0, pytest.approx(1 / 3), True)
    assert (
        f"a ratio of 0.333 on 5 shared cases (95 % interval {raw.low:.3f} to {raw.high:.3f})" in comparison.sentences[0]
    )


def test_a_value_that_the_backend_does_not_measure_has_no_ratio():
    rows = corpus(cases=4, models=("a", "b")).drop(columns=["lpips", "aepe", "magnitude"])
    run = wa.load(rows.assign(smoothness_status="proxy", smoothness_protocol="classical/none/1920/reference/v1"))
    assert wa.compare(run).raw.value.tolist() == ["mse", "ssim"]


def test_only_an_open_difference_needs_cases(tmp_path):
    assert wa.compare(load_case("tie", tmp_path)).summary.cases_needed.tolist() == [230, 230]
    assert wa.compare(aepe_run(a=[0] * 6, b=[9] * 6)).summary.cases_needed.isna().all()
    assert "Even a million cases" in wa.compare(aepe_run(a=[0] * 6, b=[0] * 6)).sentences[0]


def test_a_comparisons_tables_hold_its_figures_marks_and_sentences():
    comparison = wa.compare(wa.load(corpus(cases=8).assign(status="proxy")), "fair", "good")
    total, raw = comparison.summary.iloc[0], comparison.raw.iloc[0]
    cells = f"| AEPE score | {total.a:.2f} | {total.b:.2f} | −{-total.difference:.2f} |"
    assert cells in comparison_markdown(comparison)
    assert in_bold(wa.latex(comparison)) == [f"{score:.2f}" for score in comparison.summary.b]
    for table in (comparison_text(comparison), comparison_markdown(comparison), wa.latex(comparison)):
        assert f"[{raw.low:.2f}, {raw.high:.2f}]" in table
        assert "proxy: not the benchmark's" in table
        assert "points ahead of fair" in table


def test_a_comparison_on_equal_terms_shows_the_difference_before():
    comparison = wa.compare(aepe_run(a=[0.1, 0.2, 0.1], b=[0.3, 0.3, 0.4]))
    comparison.summary["before"] = 52.8  # as for a run from wa.equalize
    assert "| Before equal terms |  |  | 52.80 |" in comparison_markdown(comparison)
    assert "52.80<" in comparison._repr_html_()


def test_greek_names_compile_and_fit(wa_lab, complaints, tmp_path):
    run = load_case("latex_names", tmp_path)
    latex = wa_lab("leaderboard", "values.csv", "--format", "latex")[1]
    assert latex == wa.latex(run) + "\n"
    assert r"ours ($\lambda$=0.1)" in latex
    assert in_bold(latex) == ["91.43", "91.18"]
    assert complaints(latex) == []


def test_hard_tables_compile_and_fit(complaints):
    names = [ODD, "stabilityai/stable-video-diffusion-img2vid-xt-1-1", "W" * 40, "[x]", "*"]
    odd = wa.load(corpus(cases=6, models=names).assign(status="proxy", topic="a long label " * 5).drop(index=0))
    many = aepe_run(**{f"checkpoint_{step}000_with_ema": np.linspace(0, step / 50, 4) for step in range(1, 51)})
    tables = [wa.latex(odd), wa.latex(odd, by="topic"), wa.latex(wa.compare(odd, *names[:2])), wa.latex(many)]
    assert complaints(*tables, wa.latex(wa.load(REPORTS)), wa.latex(odd, min_motion=99)) == []


def test_every_letter_compiles_or_is_warned_of(complaints):
    letters = [chr(code) for code in (*range(1, 0x180), *range(0x370, 0x400), *range(0x2010, 0x2270), 0x6A21)]
    tables = []
    for letter in letters:
        with pytest.MonkeyPatch.context() as patch:
            warned = []
            patch.setattr("wa_lab.ranking.text.typeset.warn", warned.append)
            table = latex_table(["Model", "Score"], {"": [[Cell(letter), Cell("1")]]}, [])
        if not warned:
            tables.append(table)
    assert len(tables) > 350
    assert complaints(*tables) == []
    with pytest.warns(wa.WaLabWarning, match="cannot set 模, 型"):
        wa.latex(aepe_run(模型=[0.1]))


def test_nothing_is_bold_without_a_leader(tmp_path):
    rows = aepe_run(a=[0] * 6, b=[9] * 6, c=[0] * 6).videos[["model", "case", "aepe"]]
    failed = rows.model == "c"
    one_failed = wa.load(rows.assign(aepe=rows.aepe.mask(failed), status=np.where(failed, "failed", "official")))
    for run in (load_case("tie", tmp_path), one_failed, aepe_run(a=[0.1] * 6)):
        assert in_bold(wa.latex(run)) == []


def test_the_leader_is_bold_although_its_mean_is_lower(tmp_path):
    with pytest.warns(wa.WaLabWarning, match="failed on 20 of 60"):
        latex = wa.latex(load_case("failures_win", tmp_path))
    assert in_bold(latex)[0].startswith("72.")
    assert r"\textsuperscript{b}82.44" in latex
    assert r"\textsuperscript{b}Some videos failed" in latex


def test_latex_refuses_what_it_cannot_use():
    run = aepe_run(a=[0] * 3, b=[1] * 3)
    with pytest.raises(wa.WaLabError, match="not a DataFrame"):
        wa.latex(wa.leaderboard(run))
    with pytest.raises(wa.WaLabError, match="do not apply to a comparison"):
        wa.latex(wa.compare(run), shared=True)


def test_a_figure_saves_as_pdf(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", shutil.which("chromium") or program("chromium-headless-shell"))
    (tmp_path / "empty.js").touch()
    monkeypatch.setattr(pio.defaults, "mathjax", str(tmp_path / "empty.js"))  # or kaleido fetches MathJax
    run = wa.load(corpus(cases=6, models=("step_500", "step_900", "base")).assign(status="proxy"))
    wa.plot.curve(run, baseline="base").write_image(tmp_path / "curve.pdf")
    pdf = (tmp_path / "curve.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontDescriptor" in pdf  # the text is text, so the figure is no bitmap
