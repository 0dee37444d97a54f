"""``wa-lab report`` on notebooks of a user's own: parameters, folders, mistakes, and the page."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.browsing import HOSTILE, saves_svg, scrolling_hints, too_wide
from tests.browser.lab import write_notebook
from tests.commands import run_command

PARAMETERS = """
runs = []
table = "values.csv"
secret = None
case = None
q: float = 0.95
cases = 30
shared = False
models = []
labels = []
names = {}
out = "results"
"""
CELLS = [
    PARAMETERS,
    f"import pandas as pd, plotly.express as px\nfrom wa_lab import notebook, errors\nname = {HOSTILE!r}",
    "import helper\nnotebook.setup()\nprint(helper.WORD, open(table).read(), open(runs[0]).read())",
    "print([case, q, cases, shared, models, labels, names])",
    "errors.warn('A warning.')\nnotebook.note('pan /tilt/zoom')\nnotebook.say(name, '', 'leads.')",
    "wide = pd.DataFrame({f'a_long_column_{i}': [i / 3, None] for i in range(12)}).assign(model=name, status='proxy')",
    "notebook.table(wide)",
    "notebook.save(out, wide=wide)",
    "import sys, ipywidgets\nprint('halfway', file=sys.stderr)\nipywidgets.IntSlider()",
    "px.scatter(x=[1, 2, 3], y=[1, 2, 3], facet_col=list('abc'))",
]
TYPED = {
    "secret": "/a/local/path",
    "case": "0077",
    "q": ".9",
    "cases": "12",
    "shared": "True",
    "models": "a, b,",
    "labels": '["a,b"]',
    "names": '{"old": "new"}',
}


@pytest.fixture(scope="module")
def own_report(tmp_path_factory):
    """The page and the standard error of a notebook in another folder than the shell's."""
    shell = tmp_path_factory.mktemp("shell")
    (shell / "paper").mkdir()
    write_notebook(shell / "paper/own.ipynb", *CELLS)
    (shell / "paper/helper.py").write_text("WORD = 'imported'")
    (shell / "paper/values.csv").write_text("beside-the-notebook")
    (shell / "values.csv").write_text("in-the-shell")
    typed = [word for name, text in TYPED.items() for word in ("-p", name, text)]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shell)
        status, _, error = run_command("report", "paper/own.ipynb", "values.csv", "--out", "out", *typed)
    assert status == 0, error
    return shell / "out/own.html", error


@pytest.mark.slow
def test_a_notebook_starts_in_its_folder_and_the_arguments_in_the_shells(own_report, open_report):
    file, error = own_report
    printed = open_report(file).locator("main > pre").all_inner_texts()
    assert printed[0].split() == ["imported", "beside-the-notebook", "in-the-shell"]
    assert ast.literal_eval(printed[1]) == ["0077", 0.9, 12, True, ["a", "b"], ["a,b"], {"old": "new"}]
    assert len(printed) == 2
    assert "halfway" in error
    assert file.with_name("wide.csv").exists()


@pytest.mark.slow
def test_a_page_shows_text_as_typed_and_no_folder(own_report, open_report):
    file, _ = own_report
    markup = file.read_text(encoding="utf-8")
    assert TYPED["secret"] not in markup
    assert str(file.parents[1]) not in markup
    page = open_report(file)
    expect(page.locator(".output p")).to_have_text(["A warning.", "pan /tilt/zoom", f"{HOSTILE} leads."])
    code = page.get_by_text("px.scatter")
    expect(code).to_be_hidden()
    page.locator(".code summary").last.click()
    expect(code).to_be_visible()
    assert saves_svg(page.locator(".js-plotly-plot"))


@pytest.mark.slow
def test_tables_and_figures_scroll_on_a_phone_and_follow_the_theme(own_report, open_report):
    page = open_report(own_report[0], width=390, theme="dark")
    expect(page.locator("td", has_text=HOSTILE)).to_have_count(2)
    expect(page.get_by_text("proxy: not the benchmark's networks")).to_be_visible()
    expect(page.locator(".point")).to_have_count(3)
    assert min(page.locator(".nsewdrag").evaluate_all("panels => panels.map(p => p.getBBox().width)")) > 200
    expect(page.locator(".xtick text").first).to_have_css("fill", "rgb(228, 231, 236)")
    assert len(scrolling_hints(page)) == 2
    assert too_wide(page) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "sentence"),
    [
        ("import os; os._exit(1)", "The kernel died while running n.ipynb; the usual cause is a lack of memory."),
        ("import wa_lab; raise wa_lab.WaLabError('Do this instead.')", "Do this instead."),
        ("raise ValueError('Mine.')", "n.ipynb failed in cell 1: ValueError: Mine."),
    ],
)
def test_a_failure_is_one_sentence_and_leaves_no_page(wa_lab, cell, sentence):
    write_notebook("n.ipynb", cell)
    assert wa_lab("report", "n.ipynb", "--out", "out") == (2, "", f"Error: {sentence}\n")
    assert not Path("out").exists()


@pytest.mark.slow
def test_a_widget_that_captures_output_as_its_cell_ends_does_not_hang_the_report(tmp_path):
    large = "display({'application/json': {'values': [0.5] * 50_000}}, raw=True)"
    cells = [f"with ipywidgets.Output():\n    {large}\n    time.sleep({pause / 200})" for pause in range(10)]
    write_notebook(tmp_path / "n.ipynb", "import ipywidgets, time", *cells, "print('The end')")
    command = [sys.executable, "-m", "wa_lab", "report", "n.ipynb", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, timeout=120, check=True)
    assert "<pre>The end" in (tmp_path / "out/n.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("recalibrate -p rulle max", "no parameter of recalibrate called 'rulle'; choose from rule"),
        ("recalibrate -p q high", "q takes a number, not 'high'"),
        ("recalibrate -p names old=new", "names takes a JSON object, not 'old=new'"),
        ("recalibrate -p q", "-p lacks its name or its value"),
        ("leaderbord", "choose from leaderboard"),
        ("mine/n.ipynb", "n.ipynb cannot be read"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(wa_lab, words, cause):
    status, _, error = wa_lab("report", *words.split(), "--out", "out")
    assert status == 2
    assert cause in error


@pytest.mark.parametrize("mine", ["out/leaderboard.html", "out/leaderboard.executed.ipynb", "out"])
def test_a_report_replaces_nothing_else(wa_lab, mine):
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("mine")
    status, _, error = wa_lab("report", "leaderboard", "--out", "out")
    assert (status, Path(mine).read_text()) == (2, "mine")
    assert mine in error


def test_copies_of_the_notebooks_are_never_replaced(wa_lab):
    wa_lab("notebooks", "mine")
    Path("mine/explore.ipynb").write_text("edited")
    wa_lab("notebooks", "mine")
    assert len(list(Path("mine").glob("*.ipynb"))) == 6
    assert Path("mine/explore.ipynb").read_text() == "edited"
