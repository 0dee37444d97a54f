"""The leaderboard notebook: as a report, in JupyterLab, and on sources that hold little."""

import itertools

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.analysis.invented import published
from tests.browser.browsing import HOSTILE, too_wide
from tests.made_up import A, B
from wa_lab.files import shipped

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


def test_the_demos_report_opens_with_the_verdict_and_its_doubts(demo_report, open_report):
    file = demo_report("leaderboard")
    page = open_report(file, width=390, theme="dark")
    expect(page.get_by_text("synthetic-frozen leads").first).to_be_in_viewport()
    expect(page.get_by_text("In doubt: synthetic-frozen moves").first).to_be_in_viewport()
    expect(page.get_by_text("In doubt: synthetic-slow moves")).to_be_attached()  # once the frozen model is left out
    assert too_wide(page) == []
    assert pd.read_csv(file.with_name("leaderboard.csv")).smoothness_doubts.notna().tolist() == [True] + [False] * 5


def test_thirty_long_names_stay_whole_and_leave_room_for_the_plots(wa_lab, open_report, tmp_path):
    thirty_models().to_csv("values.csv", index=False)
    assert wa_lab("report", "leaderboard", "values.csv", "--out", "out")[0] == 0
    page = open_report(tmp_path / "out/leaderboard.html", width=390)
    figure = page.locator(".js-plotly-plot").first
    expect(figure.locator(".point")).to_have_count(60)
    names = figure.locator(".ytick text")
    assert {name.removesuffix("(in doubt)").strip() for name in names.all_text_contents()} == set(NAMES)
    boxes = sorted((name.bounding_box() for name in names.all()), key=lambda box: box["y"])
    assert all(upper["y"] + upper["height"] <= lower["y"] for upper, lower in itertools.pairwise(boxes))
    assert min(box["x"] for box in boxes) >= figure.bounding_box()["x"]
    assert figure.locator(".nsewdrag").first.bounding_box()["width"] > 200
    assert page.locator("td", has_text=NAMES[0]).first.bounding_box()["width"] < 240  # so a score shows beside it
    expect(page.locator("th, td", has_text="no suite")).to_have_count(0)
    assert too_wide(page) == []


def test_in_jupyterlab_it_ranks_a_raw_value_and_names_what_it_saved(lab, tmp_path):
    parameters = {"runs": [str(A), str(B)], "names": {"model_a": HOSTILE}, "value": "mse", "out": str(tmp_path)}
    with lab.run_all("leaderboard", **parameters) as page:
        expect(page.get_by_text("(own)").first).to_be_attached()
        expect(page.locator("td", has_text=HOSTILE).first).to_be_attached()
        expect(page.locator(".wa", has_text="leaderboard_by_category.csv")).to_contain_text(A.name)
    assert set(pd.read_csv(tmp_path / "leaderboard.csv").mse_status) == {"own"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
@pytest.mark.parametrize("source", ["one.csv", "failed.csv", "published.json"])
def test_it_runs_on_sparse_sources(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    published(tmp_path, m=0.5)
    (tmp_path / "one.csv").write_text("model,case,aepe,status\nm,x,0.1,official\n")
    (tmp_path / "failed.csv").write_text("model,case,aepe,status\nm,x,,failed\n")
    cells = nbformat.read(shipped("notebooks") / "leaderboard.ipynb", 4).cells
    parameters, *code = (cell.source for cell in cells if cell.cell_type == "code")
    exec("\n".join([parameters, f"runs = [{source!r}]", *code]), {"display": lambda *shown: None})
    assert pd.read_csv("results/leaderboard/leaderboard.csv").model.tolist() == ["m"]
