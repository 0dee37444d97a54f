"""``wa-lab report`` on notebooks of a user's own: mistakes, files that must survive, and the page."""

import shutil
import signal
import subprocess

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.browsing import HOSTILE, saves_svg, scrolling_hints, too_wide
from tests.browser.lab import write_notebook
from wa_lab.display import report
from wa_lab.display.execution import ReportKernel
from wa_lab.display.html import NOTE
from wa_lab.display.page import notebook_page

OWN_CELLS = [
    "secret = 'default'",
    f"import pandas as pd, plotly.express as px\nfrom wa_lab import notebook, errors\nname = {HOSTILE!r}",
    "notebook.setup()\nerrors.warn('A warning.')\nnotebook.note('A caveat.')\nnotebook.say(name, '', 'leads.')",
    "wide = pd.DataFrame({f'a_long_column_{i}': [i / 3, None] for i in range(12)}).assign(model=name, status='proxy')",
    "wide",
    "notebook.table(wide)",
    "from IPython.display import HTML\nfrom wa_lab.display import html\nHTML(html.result_html(name, wide))",
    "px.scatter(x=[1, 2, 3], y=[1, 2, 3], facet_col=list('abc'))",
]


@pytest.fixture(scope="module")
def own_page(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_notebook(home / "own.ipynb", *OWN_CELLS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        assert report.write_report("~/own.ipynb", "~/out", {"secret": "/a/local/path"}) == home / "out/own.html"
    return home / "out/own.html"


@pytest.mark.slow
def test_a_page_is_small_and_folds_its_code(own_page, open_report):
    assert own_page.stat().st_size < 2.2e6
    assert "/a/local/path" not in own_page.read_text(encoding="utf-8")
    page = open_report(own_page)
    expect(page.locator(".wa-note, .wa-lead")).to_have_text(["A caveat.", "A warning.", f"{HOSTILE} leads."])
    code = page.get_by_text("px.scatter")
    expect(code).to_be_hidden()
    page.locator(".code summary").last.click()
    expect(code).to_be_visible()
    assert saves_svg(page.locator(".js-plotly-plot"))


@pytest.mark.slow
def test_plain_tables_and_figures_scroll_on_a_phone(own_page, open_report):
    page = open_report(own_page, width=390)
    expect(page.locator("td", has_text=HOSTILE)).to_have_count(6)
    expect(page.locator(".point")).to_have_count(3)
    expect(page.get_by_text("proxy: not the benchmark's networks")).to_have_count(2)  # our two tables explain it
    assert min(page.locator(".nsewdrag").evaluate_all("panels => panels.map(p => p.getBBox().width)")) > 200
    assert len(scrolling_hints(page)) == 4
    assert too_wide(page) == []


@pytest.mark.slow
def test_a_dead_kernel_is_one_sentence(wa_lab, tmp_path):
    write_notebook(tmp_path / "dies.ipynb", "import os; os._exit(1)")
    status, _, error = wa_lab("report", "dies.ipynb", "--out", "out")
    assert (status, error.count("\n")) == (2, 1)
    assert "The kernel died while running dies.ipynb" in error
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "sentence"),
    [("wa_lab.WaLabError", "Do this instead."), ("ValueError", "n.ipynb failed in cell 1: Mine: Do this instead.")],
)
def test_only_an_error_that_is_not_ours_names_its_cell(wa_lab, tmp_path, base, sentence):
    write_notebook(tmp_path / "n.ipynb", f"import wa_lab\nclass Mine({base}): pass\nraise Mine('Do this instead.')")
    assert wa_lab("report", "n.ipynb", "--out", "out") == (2, "", f"Error: {sentence}\n")


@pytest.mark.slow
def test_the_kernel_is_shut_down_without_an_interrupt(tmp_path, monkeypatch):
    signals = []
    send = ReportKernel._async_signal_kernel

    def record_and_send(kernel, number):
        signals.append(number)
        return send(kernel, number)

    monkeypatch.setattr(ReportKernel, "_async_signal_kernel", record_and_send)
    write_notebook(tmp_path / "n.ipynb", "1")
    for _ in range(2):  # a report may replace an earlier one
        report.write_report(tmp_path / "n.ipynb", tmp_path, {})
    assert signal.SIGINT not in signals


@pytest.mark.parametrize(
    ("mine", "cause"),
    [
        ("out/leaderboard.html", "is not a report"),
        ("out/leaderboard.executed.ipynb", "is not a report's notebook"),
        ("out", "is a file; name a folder"),
    ],
)
def test_a_report_replaces_nothing_else(wa_lab, tmp_path, mine, cause):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    status, _, error = wa_lab("report", "leaderboard", "--out", "out")
    assert (status, (tmp_path / mine).read_text()) == (2, "mine")
    assert cause in error


def test_a_missing_notebook_is_looked_for_where_the_message_says(wa_lab, tmp_path):
    assert f"no notebook at {tmp_path / 'mine/n.ipynb'}" in wa_lab("report", "mine/n.ipynb", "--out", "out")[2]


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_a_built_in_name_means_the_notebook_as_shipped(wa_lab, tmp_path, monkeypatch):
    folder = tmp_path / "checkout/notebooks"
    folder.mkdir(parents=True)
    write_notebook(folder / "gap_pairs.ipynb", "metric = 'shipped'")
    for words in (["init"], ["add", "."]):
        subprocess.run(["git", *words], cwd=folder.parent, check=True, capture_output=True)
    for edited in (folder / "gap_pairs.ipynb", tmp_path / "gap_pairs"):
        write_notebook(edited, "metric = 'autosaved'")
    monkeypatch.setattr(report, "shipped", lambda name: folder)
    monkeypatch.setattr(report, "execute", lambda source, *_: nbformat.from_dict(source | {"papermill": {}}))

    def source_of(notebook):
        error = wa_lab("report", notebook, "--out", "out")[2]
        return (tmp_path / "out/gap_pairs.executed.ipynb").read_text() + error

    text = source_of("gap_pairs")
    assert "'shipped'" in text
    assert "has been edited" in text
    assert "'autosaved'" in source_of(folder / "gap_pairs.ipynb")
    wa_lab("notebooks", "copies")
    assert "'shipped'" in (tmp_path / "copies/gap_pairs.ipynb").read_text()


def test_a_warning_with_no_result_stays_in_its_section():
    new = nbformat.v4
    warning = new.new_output("display_data", {"text/html": "No case is left."}, metadata={NOTE: True})
    result = new.new_output("display_data", {"text/html": "A figure."})
    cells = [
        new.new_code_cell(outputs=[warning]),
        new.new_markdown_cell("## Later"),
        new.new_code_cell(outputs=[result]),
    ]
    page = notebook_page(new.new_notebook(cells=cells), "page")
    assert page.index("No case is left.") < page.index(">Later<") < page.index("A figure.")
