"""The tables and figures of thirty models with long names: on a phone, on a desk and under the dark theme."""

import html
import itertools
import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser.browsing import scrolling_hints, too_wide
from wa_lab import notebook
from wa_lab.display import style
from wa_lab.display.page import notebook_page
from wa_lab.display.player import PLOTLY_MIME

NAMES = [
    f"research-lab/video-diffusion-{size}-finetuned-lr{rate}-on-web-clips-seed{seed}-ema-720p"
    for size, rate, seed in itertools.product(["small", "base", "large"], ["1e4", "3e4"], range(5))
]


def thirty_models():
    """Invented values for twelve cases in four styles."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(itertools.product(NAMES, range(12)), columns=["model", "number"])
    level = table.model.map(dict(zip(NAMES, random.uniform(0.5, 2, len(NAMES)), strict=True)))
    error = level * random.uniform(0.7, 1.3, len(table))
    values = {"aepe": 0.3 * error, "mse": 25 * error, "ssim": 1 - 0.02 * error, "lpips": 0.008 * error}
    styles = table.pop("number").map(lambda number: (f"case{number}", f"a rather long style {number % 4}"))
    return table.assign(case=styles.str[0], style=styles.str[1], magnitude=2 * error, status="proxy", **values)


@pytest.fixture(scope="module")
def run():
    return wa.load(thirty_models())


@pytest.fixture(scope="module")
def report(run, tmp_path_factory):
    white = wa.plot.leaderboard(run.select(models=NAMES[:2])).update_layout(paper_bgcolor="white")
    figures = [wa.plot.leaderboard(run), wa.plot.motion(run), wa.plot.categories(run), white]
    shown = [{"text/html": notebook.scores(wa.leaderboard(run))._repr_html_()}]
    shown += [{PLOTLY_MIME: style.as_json(figure)} for figure in figures]
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", data) for data in shown])
    path = tmp_path_factory.mktemp("many") / "many.html"
    path.write_text(notebook_page(nbformat.v4.new_notebook(cells=[cell]), "many"), encoding="utf-8")
    return path


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


@pytest.mark.parametrize("width", [390, 1280])
def test_thirty_long_names_leave_room_for_the_plots(report, open_report, width):
    page = open_report(report, width=width)
    figures = page.locator(".js-plotly-plot")
    expect(figures.last.locator(".point")).to_have_count(4)
    assert too_wide(page) == []
    assert min(box["width"] for box in boxes(page.locator(".nsewdrag"))) > 0.4 * width
    assert min(box["left"] for box in boxes(page.locator(".ytick text"))) >= boxes(figures)[0]["left"]

    table = page.locator(".wa-scroll")
    assert table.evaluate("box => box.scrollHeight === box.clientHeight")
    scrolls = table.evaluate("box => box.scrollWidth > box.clientWidth")
    assert scrolling_hints(page) == (['"Scroll sideways for more →"'] if scrolls else [])
    assert scrolls or width == 1280

    motion = figures.nth(1)
    page.wait_for_function("f => f.querySelector('.nsewdrag').getBBox().height > 230", arg=motion.element_handle())
    [toolbar], [legend] = boxes(motion.locator(".modebar")), boxes(motion.locator(".legend .bg"))
    assert toolbar["bottom"] <= legend["top"]
    assert legend["bottom"] <= boxes(motion.locator(".nsewdrag"))[0]["top"]
    assert max(box["bottom"] for box in boxes(motion.locator(".legendtext"))) <= legend["bottom"]


def test_a_saved_picture_lists_every_model_and_white_paper_keeps_dark_text(report, open_report):
    page = open_report(report)
    page.emulate_media(color_scheme="dark")
    figures = page.locator(".js-plotly-plot")
    fill = "text => getComputedStyle(text).fill"
    assert figures.last.locator(".ytick text").first.evaluate(fill) == style.INK
    assert figures.first.locator(".ytick text").first.evaluate(fill) == "rgb(228, 231, 236)"

    figures.nth(1).hover()
    with page.expect_download() as saved:
        figures.nth(1).locator(".modebar-btn[data-title^='Download']").click()
    page.set_content(saved.value.path().read_text(encoding="utf-8"))
    [legend], names = boxes(page.locator(".legend .bg")), boxes(page.locator(".legendtext"))
    assert sum(name["bottom"] <= legend["bottom"] for name in names) == 30


def test_short_names_keep_what_tells_them_apart():
    short = style.short_names(NAMES)
    assert short[NAMES[-1]] == "…large…lr3e4…seed4…"
    assert len(set(short.values())) == 30
    assert max(len(text) for text in short.values()) <= style.MAX_NAME


@pytest.mark.parametrize(
    "names",
    [
        ["x" * 30 + "1" + "x" * 30, "x" * 30 + "2" + "x" * 30],
        ["a-b-" * 10, "b-a-" * 10, "a_b_" * 10, "a-b-" * 11],
        ["x" * 40, "x" * 10 + "…" + "x" * 9],
    ],
)
def test_no_two_names_are_cut_alike(names):
    assert len({html.unescape(text) for text in style.short_names(names).values()}) == len(names)


@pytest.mark.slow
def test_leaving_models_out_changes_no_colour(run):
    def colours(run):
        board = wa.leaderboard(run, quiet=True)
        in_figure = {trace.legendgroup: trace.marker.color for trace in wa.plot.leaderboard(board, "aepe").data}
        in_motion = {trace.legendgroup: trace.marker.color for trace in wa.plot.motion(run, "aepe").data}
        in_table = re.findall(r'background:(#\w+)"></span>([^<]+)', notebook.scores(board).markup)
        assert in_figure == in_motion == {name: colour for colour, name in in_table}
        return in_figure

    assert colours(run.select(models=NAMES[3:7]).select(models=NAMES[4:6])).items() <= colours(run).items()


@pytest.mark.slow
def test_many_models_get_a_row_each_by_category(run):
    figure = wa.plot.categories(run, metric="aepe")
    [grid] = figure.data
    board = wa.leaderboard(run, by="style", quiet=True)
    best = board.groupby("model").aepe.mean().idxmax()
    assert figure.layout.yaxis.ticktext[0] == style.short_names(NAMES)[best]
    assert list(grid.z[grid.y == 0]) == pytest.approx(board.aepe[board.model == best].tolist())
