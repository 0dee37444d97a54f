"""A ranking as figures, as tables for papers, and as a notebook."""

import re

import mistune
import nbformat
import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
import pytest
from IPython.display import display
from markupsafe import Markup

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import REPORTS, corpus, pan, write_video
from tests.ranking.audit.tables import load, rows
from wa_lab.display.style import model_colours, short_names
from wa_lab.files import shipped

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
ODD = r"[a](b)_c|*d* <i>&amp; 50% $x$ #{1}\~^ `--`"


@pytest.fixture(scope="module")
def run():
    return wa.load(corpus(cases=12, models=("synthetic-500", "synthetic-1000")).assign(status="proxy"))


@pytest.mark.parametrize("name", ["leaderboard", "categories", "motion", "curve", "difference"])
@pytest.mark.slow
def test_a_figure_is_plain_and_carries_its_marks(run, name):
    figure = getattr(wa.plot, name)(wa.compare(run, *run.models) if name == "difference" else run)
    (marks,) = figure.select_annotations({"name": "marks"})
    assert type(figure) is go.Figure
    assert all(mark in marks.text for mark in ("AEPE: proxy", "Smoothness: proxy, provisional", "synthetic videos"))
    assert pio.renderers["jupyterlab"].to_mimebundle(figure.to_dict()).popitem()[1]["config"][
        "toImageButtonOptions"
    ] == {"format": "svg"}


@pytest.mark.slow
def test_the_figure_draws_the_table(run):
    board = wa.leaderboard(run, quiet=True)
    dots = wa.plot.leaderboard(run, "aepe").data
    assert [dot.x[0] for dot in dots] == board.aepe.tolist()
    assert [dot.x[0] + dot.error_x.array[0] for dot in dots] == pytest.approx(board.aepe_high)
    mixed = wa.plot.leaderboard(wa.load(REPORTS), "smoothness")
    assert "model_c (legacy)" in mixed.layout.yaxis.ticktext


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        ({"model": ["v2_step_1000_ema9", "v2_step_500_ema9", "base"]}, {"v2_step_*_ema9": [500, 1000]}),
        ({"model": ["step_9", "step_5", "wan2.1"]}, {"step_*": [5, 9]}),
        ({"model": ["step_2k", "step_500", "step_1.5M"]}, {"step_*": [500, 2000, 1_500_000]}),
        ({"model": ["lr_1e-4", "lr_3e-5", "lr_0.001"]}, {"lr_*": [3e-5, 1e-4, 1e-3]}),
        ({"model": "m", "step": ["2k", "500", "10K"]}, {"m": [500, 2000, 10_000]}),
        ({"model": ["a-1000", "a-500", "b-500"]}, {"a-*": [500, 1000], "b-500": [500]}),
        ({"model": ["v1", "v1", "v2"], "step": [1000, 500, 500]}, {"v1": [500, 1000], "v2": [500]}),
        ({"model": ["early", "late", "last"], "step": ["0500", "1000", "2000"]}, {"all models": [500, 1000, 2000]}),
    ],
)
@pytest.mark.slow
def test_a_curve_joins_checkpoints(columns, lines):
    run = wa.load(pd.DataFrame(columns).assign(case=list("xyz"), aepe=[0.1, 0.2, 0.3], status="official"))
    assert {line.name: line.x.tolist() for line in wa.plot.curve(run, "step").data} == lines


@pytest.mark.slow
def test_a_curve_shows_baselines_as_level_lines(tmp_path):
    means = '{"suites": {"image_dynamic": {"models": {"older": {"scores": {"optical_flow_aepe": 0.5}}}}}}'
    (tmp_path / "published.json").write_text(means)
    run = wa.load(
        corpus(cases=6, models=("a-900", "a-500", "wan2.1")).assign(status="official"), tmp_path / "published.json"
    )
    figure = wa.plot.curve(run, metric="aepe", baseline=["wan2.1", "older"])
    lines = {line.name: line for line in figure.data}
    assert {name: list(line.x) for name, line in lines.items()} == {
        name: [500, 900] for name in ("a-*", "older", "wan2.1")
    }
    wan = wa.leaderboard(run, quiet=True).set_index("model").loc["wan2.1"]
    assert [*lines["wan2.1"].y, *lines["older"].y] == [wan.aepe, wan.aepe, 50, 50]
    assert [(band.y0, band.y1) for band in figure.layout.shapes] == [(wan.aepe_low, wan.aepe_high)]
    with pytest.raises(wa.WaLabError, match="no model called 'wan'"):
        wa.plot.curve(run, baseline="wan")


def test_a_curve_needs_numbers():
    with pytest.raises(wa.WaLabError, match="No video has a number for 'step'"):
        wa.plot.curve(wa.load(REPORTS))


@pytest.mark.parametrize("name", ["step_10_000", "step_12,500", "run-10_000"])
def test_a_curve_refuses_digits_that_may_be_grouped(name):
    run = wa.load(pd.DataFrame({"model": [name, "5"], "case": "x", "aepe": 0.1, "status": "official"}))
    with pytest.raises(wa.WaLabError, match="one number or two"):
        wa.plot.curve(run)


@pytest.mark.slow
def test_the_whole_report_can_be_of_the_shared_cases(tmp_path, monkeypatch):
    CASES["failures_win"](tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(go.Figure, "show", go.Figure.to_json)
    parameters, *cells = code_of_the_notebook()
    drawn = [f"figures.append({cell})" if cell.startswith("wa.plot.") else cell for cell in cells]
    names = {"figures": []}
    exec("\n".join([parameters, "runs = ['values.csv']; shared = True", *drawn]), names)

    means = names["board"].set_index("model").aepe
    assert means["better"] > means["fails_on_hard_cases"]
    for figure, axis in zip(names["figures"], "xyx", strict=True):
        on_aepe_panel = [trace for trace in figure.data if trace.name and trace.xaxis == "x"]
        assert {trace.name: trace[axis][0] for trace in on_aepe_panel} == pytest.approx(means.to_dict())
    by_category = pd.read_csv("results/leaderboard/leaderboard_by_category.csv")
    assert by_category.aepe.tolist() == pytest.approx(means.tolist())


@pytest.mark.slow
def test_a_table_for_a_paper_sends_what_matters_to_standard_error(wa_lab, tmp_path):
    CASES["failures_win"](tmp_path)
    _, markdown, findings = wa_lab("leaderboard", "values.csv", "--format", "markdown")
    assert (findings.count("failed on 20 of 60 videos"), "failed on" in markdown) == (1, False)


def code_of_the_notebook(name="leaderboard"):
    cells = nbformat.read(shipped("notebooks") / f"{name}.ipynb", 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def test_names_are_shortened_but_stay_distinct_and_take_colours_in_natural_order():
    names = [f"a_long_training_run_{step}_with_many_options" for step in (500, 1000)]
    short = short_names([*names, "x" * 99, "模" * 99, "a<b"])
    assert len(set(short.values())) == 5
    assert (len(short["x" * 99]), len(short["模" * 99]), short["a<b"]) == (20, 10, "a&lt;b")
    assert list(model_colours(names[::-1])) == names


@pytest.mark.slow
def test_tables_for_papers_keep_marks_and_names(wa_lab):
    corpus(cases=4, models=(ODD, "plain")).assign(status="proxy").drop(index=0).to_csv("values.csv", index=False)
    status, markdown, findings = wa_lab("leaderboard", "values.csv", "--format", "markdown", "--shared")
    cells = re.findall("<td>(.*)</td>", mistune.create_markdown(plugins=["table", "strikethrough", "math"])(markdown))
    assert (status, len(cells), Markup(cells[1]).unescape()) == (0, 18, ODD)
    assert cells[7] == "proxy, provisional; 3 scored, 1 missing"
    assert "lacks" not in findings  # on the shared cases it overturns nothing

    latex = wa_lab("leaderboard", "values.csv", "--format", "latex")[1]
    assert (
        r"[a](b)\_\allowbreak{}c\textbar{}*d* \textless{}i\textgreater{}\&amp; 50\% \$x\$ \#\{1\}\textbackslash{}"
        r"\textasciitilde{}\textasciicircum{} \textasciigrave{}{-}{-}\textasciigrave{} &"
    ) in latex
    assert "provisional: corrected MSE" in latex


def sparse_source(kind, folder):
    means = '{"suites": {"image_dynamic": {"models": {"older": {"scores": {"optical_flow_aepe": 0.5}}}}}}'
    (folder / "published.json").write_text(means)
    (folder / "one.csv").write_text("model,case,aepe,status\n=m,x,0.1,official\n")
    return {"one video": folder / "one.csv", "published": folder / "published.json", "imported": REPORTS}[kind]


def run_the_notebook(name, **given):
    """The names that a notebook leaves behind."""
    parameters, *cells = code_of_the_notebook(name)
    names = {"display": display}
    exec(parameters, names)
    names |= given
    exec("\n".join(cells), names)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("source", ["one video", "published"])
def test_the_notebook_runs_on_sparse_sources(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_the_notebook("leaderboard", runs=[sparse_source(source, tmp_path)])
    assert wa.verdicts(names["run"]).kind.tolist() == ["alone"]
    written = pd.read_csv("results/leaderboard/leaderboard.csv").model[0]
    assert written == {"one video": "'=m", "published": "older"}[source]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
@pytest.mark.parametrize(
    ("source", "lack"),
    [("one video", "nothing to compare"), ("published", "nothing to compare"), ("imported", "whose file is missing")],
)
def test_a_diagnosis_says_what_the_data_lack(source, lack, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(go.Figure, "show", go.Figure.to_json)
    run_the_notebook("diagnose", runs=[sparse_source(source, tmp_path)])
    said = capsys.readouterr().out
    assert lack in said
    assert "no per-frame values" in said
    assert (tmp_path / "results/diagnose/lead.csv").exists() == (source == "imported")


@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
def test_a_diagnosis_stops_at_a_mistake():
    with pytest.raises(wa.WaLabError, match="no model called 'typo'"):
        run_the_notebook("diagnose", runs=[REPORTS], model_a="typo")


@pytest.mark.slow
def test_the_motion_figure_gives_the_rank_correlation():
    run = load(*(rows(f"m{speed}", magnitude=speed, aepe=speed / 10) for speed in (1, 2, 3)))
    assert wa.plot.motion(run).layout.annotations[0].text == "rank correlation −1.00 over 3 models"
    assert "correlation" not in wa.plot.motion(run.select(models=["m1", "m2"])).to_json()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
def test_one_diagnosis_can_follow_another_of_other_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(go.Figure, "show", go.Figure.to_json)
    for model, noise in {"a": 0, "b": 4, "c": 8}.items():
        for speed in (1, 2, 3):
            write_video(
                tmp_path / "in" / model / f"{speed}.mp4", pan(frames=3, speed=speed, noise=noise, size=(64, 64))
            )
    wa.score("in", "run", backend="classical", progress=False)
    for rival in "bc":
        names = run_the_notebook("diagnose", runs=["run"], model_a="a", model_b=rival)
        assert names["equal"].models == ["a", rival]
        assert names["remainder"].cases.before.mean() == pytest.approx(names["lead"].cases.difference.mean())
    assert len(list(tmp_path.glob("results/diagnose/equal_terms/*/lead_on_equal_terms.csv"))) == 2
