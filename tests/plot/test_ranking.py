"""The figures of a ranking draw its tables."""

import shutil

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
import pytest

import wa_lab as wa
from tests.analysis.invented import aepe_run, failures_win, load, published, rows
from tests.made_up import REPORTS, corpus

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run():
    return wa.load(corpus(cases=12, models=("<b>$x$-500", "<b>$x$-1000")).assign(status="proxy"))


@pytest.mark.parametrize("name", ["leaderboard", "categories", "motion", "curve", "difference"])
@pytest.mark.parametrize(("value", "marks"), [(None, "Smoothness: proxy, provisional"), ("mse", "MSE: own, proxy")])
def test_a_figure_carries_its_marks_and_no_markup_of_the_users(run, name, value, marks):
    draw = getattr(wa.plot, name)
    figure = draw(wa.compare(run, value=value)) if name == "difference" else draw(run, value=value)
    assert type(figure) is go.Figure
    assert marks in figure.layout.title.text.replace("<br>", " ")
    assert not any(markup in str(figure.to_dict()) for markup in ("<b>$", "$x$"))


def test_the_leaderboard_draws_the_table_by_rank():
    board = wa.leaderboard(failures_win())
    figure = wa.plot.leaderboard(board)
    assert [dots.x[0] for dots in figure.data] == board.aepe.tolist()
    assert [dots.x[0] + dots.error_x.array[0] for dots in figure.data] == pytest.approx(board.aepe_high)
    assert list(figure.layout.yaxis.categoryarray) == ["fails (in doubt)", "better"]  # from the bottom up


def test_each_panel_has_its_own_order_and_names_unlike_marks():
    layout = wa.plot.leaderboard(wa.load(REPORTS).select(suite="image_dynamic")).layout
    assert [title.text for title in layout.annotations] == ["Smoothness score", "AEPE score"]
    assert any(name.startswith("model_c (legacy)") for name in layout.yaxis.categoryarray)
    assert not any("legacy" in name for name in layout.yaxis2.categoryarray)


def test_motion_and_categories_keep_to_the_shared_cases():
    run = wa.load(failures_win().videos.assign(magnitude=2.0, magnitude_status="official", style="any"))
    means = wa.leaderboard(run, shared=True).set_index("model").aepe.to_dict()
    assert {dots.name: dots.x[0] for dots in wa.plot.categories(run, shared=True).data} == means
    motion = wa.plot.motion(run, shared=True).data
    assert {dots.name: dots.y[0] for dots in motion} == means
    assert [len(dots.y) for dots in motion] == [41, 41]


def test_the_difference_is_drawn_whole_and_in_parts(run):
    comparison = wa.compare(run)
    dots = {
        name: x
        for trace in wa.plot.difference(comparison, "smoothness").data
        for name, x in zip(trace.y, trace.x, strict=True)
    }
    assert dots["all cases"] == comparison.summary.difference[1]
    assert dots["MSE"] + dots["SSIM"] + dots["LPIPS"] == pytest.approx(dots["all cases"])
    assert dots.keys() > {"stylized", "rigid"}


def test_a_legend_goes_where_its_colours_would_repeat():
    for count, legend in ((10, None), (11, False)):
        run = load(*(rows(f"m{number}") for number in range(count)))
        assert wa.plot.motion(run, "aepe").layout.showlegend is legend


def test_a_figure_of_nothing_says_why():
    run = aepe_run(a=[0.1], b=[0.2])
    assert "no labels" in wa.plot.categories(run, metric="aepe").layout.title.text
    assert "no motion" in wa.plot.motion(run).layout.title.text
    assert "No scores" in wa.plot.leaderboard(aepe_run(a=[np.nan])).layout.title.text


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        ({"model": ["v2_step_1000_ema9", "v2_step_500_ema9", "base"]}, {"v2_step_*_ema9": [500, 1000]}),
        ({"model": ["step_9", "step_5", "wan2.1"]}, {"step_*": [5, 9]}),
        ({"model": ["step_2k", "step_500", "step_1.5M"]}, {"step_*": [500, 2000, 1_500_000]}),
        ({"model": ["lr_1e-4", "lr_3e-5", "lr_0.001"]}, {"lr_*": [3e-5, 1e-4, 1e-3]}),
        ({"model": "m", "step": ["2k", "500", "10K"]}, {"m": [500, 2000, 10_000]}),
        ({"model": ["a-1000", "a-500", "b-500"]}, {"a-*": [500, 1000], "b-*": [500]}),
        ({"model": ["p", "q", "r"], "step": [500, 500, 900]}, {"p": [500], "q": [500], "r": [900]}),
        ({"model": ["v1", "v1", "v2"], "step": [1000, 500, 500]}, {"v1": [500, 1000], "v2": [500]}),
        ({"model": ["early", "late", "last"], "step": ["0500", "1000", "2000"]}, {"all models": [500, 1000, 2000]}),
    ],
)
def test_a_curve_joins_checkpoints(columns, lines):
    run = wa.load(pd.DataFrame(columns).assign(case=list("xyz"), aepe=[0.1, 0.2, 0.3], status="official"))
    assert {line.name: line.x.tolist() for line in wa.plot.curve(run, "step").data} == lines


def test_a_curve_needs_numbers():
    with pytest.raises(wa.WaLabError, match="No video has a number for 'step'"):
        wa.plot.curve(wa.load(REPORTS))


@pytest.mark.parametrize("name", ["step_10_000", "step_12,500", "run-10_000"])
def test_a_curve_refuses_digits_that_may_be_grouped(name):
    run = wa.load(pd.DataFrame({"model": [name, "5"], "case": "x", "aepe": 0.1, "status": "official"}))
    with pytest.raises(wa.WaLabError, match="one number or two"):
        wa.plot.curve(run)


def test_a_curve_shows_baselines_as_level_lines(tmp_path):
    values = corpus(cases=6, models=("a-900", "a-500", "wan2.1")).assign(status="official")
    run = wa.load(values, published(tmp_path, older=0.5))
    lines = {line.name: line for line in wa.plot.curve(run, metric="aepe", baseline=["wan2.1", "older"]).data}
    assert {name: (list(line.x), line.line.dash) for name, line in lines.items()} == {
        "a-*": ([500, 900], "solid"),
        "older": ([500, 900], "dash"),
        "wan2.1": ([500, 900], "dash"),
    }
    wan = wa.leaderboard(run).set_index("model").aepe["wan2.1"]
    assert [*lines["wan2.1"].y, *lines["older"].y] == [wan, wan, 50, 50]
    with pytest.raises(wa.WaLabError, match="no model called 'wan'"):
        wa.plot.curve(run, baseline="wan")


@pytest.mark.slow
def test_a_figure_saves_as_pdf(tmp_path, monkeypatch):
    chromium = shutil.which("chromium") or shutil.which("chromium-headless-shell")
    monkeypatch.setenv("BROWSER_PATH", chromium or pytest.skip("chromium is not on PATH"))
    (tmp_path / "empty.js").touch()
    monkeypatch.setattr(pio.defaults, "mathjax", str(tmp_path / "empty.js"))  # or kaleido fetches MathJax
    run = wa.load(corpus(cases=6, models=("step_500", "step_900", "base")).assign(status="proxy"))
    wa.plot.curve(run, baseline="base").write_image(tmp_path / "curve.pdf")
    pdf = (tmp_path / "curve.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontDescriptor" in pdf  # the text is text, so the figure is no bitmap
