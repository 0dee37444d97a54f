import json
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.browser.browsing import CASE, HOSTILE, PROMPT
from tests.made_up import REPORTS, A, B
from wa_lab.display.report import write_report
from wa_lab.files import shipped

NOTEBOOKS = ["diagnose", "explore", "gap_pairs", "inspect_frames", "leaderboard", "recalibrate"]


def test_notebooks_have_parameters_and_no_outputs():
    assert sorted(path.stem for path in shipped("notebooks").glob("*.ipynb")) == NOTEBOOKS
    for name in NOTEBOOKS:
        cells = nbformat.read(shipped("notebooks") / f"{name}.ipynb", 4).cells
        [parameters] = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
        assert "\nmodels = []" in parameters  # a list, so that -p models a,b is split
        assert "\nsuite = None" in parameters
        assert not any(cell.get("outputs") for cell in cells)


def test_the_demo_prints_its_leaderboard_and_links_every_report(demo, open_report):
    printed = (demo / "printed.txt").read_text(encoding="utf-8")
    assert printed.startswith("Synthetic")
    assert "No review was found" not in printed
    assert printed.count("proxy, provisional; 40 scored") == 5
    assert "Do not take the scores of synthetic-frozen at face value" in "".join(printed.splitlines()[:6])
    links = (
        open_report(demo / "index.html").locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    )
    assert sorted(links) == [f"reports/{name}/{name}.html" for name in NOTEBOOKS]
    assert all((demo / link).is_file() and (demo / link).with_suffix(".executed.ipynb").is_file() for link in links)
    assert json.loads((demo / "reports/recalibrate/bounds.json").read_text())["mse"]["calibration"]["status"] == "proxy"


def read_the_first_screen(page):
    caution = page.get_by_text("Do not take the scores of synthetic-frozen at face value")
    expect(caution).to_be_in_viewport()
    expect(caution).to_contain_text("is nearly still")
    expect(page.locator(".annotation", has_text="synthetic videos")).to_have_count(3)


def read_the_diagnosis(page):
    expect(page.get_by_text("nothing remains on equal terms")).to_be_visible()
    expect(page.get_by_text("synthetic-morphing has a rhythm of 4 frames")).to_be_visible()
    expect(page.locator(".wa-card video")).to_have_count(6)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("recalibrate", browsing.move_the_quantile),
        ("leaderboard", read_the_first_screen),
        ("diagnose", read_the_diagnosis),
        ("inspect_frames", browsing.use_the_inspector),
        ("gap_pairs", browsing.watch_a_pair),
        ("explore", browsing.turn_up_a_defect),
    ],
)
def test_reports_are_live_with_the_network_off(demo, open_report, name, use):
    page = open_report(demo / f"reports/{name}/{name}.html")
    use(page)
    expect(page.locator(".js-plotly-plot .scatterlayer .point").first).to_be_attached()
    expect(page.locator(".wa.busy, .wa-alert:visible")).to_have_count(0)
    page.set_viewport_size({"width": 390, "height": 800})
    assert browsing.too_wide(page) == []
    text = page.locator("main").inner_text()
    assert "import wa_lab" not in text
    assert "synthetic" in text


@pytest.mark.parametrize("name", ["leaderboard", "diagnose", "gap_pairs", "inspect_frames"])
def test_users_text_shows_as_typed(hostile, open_report, name):
    extra = {"gap_pairs": {"shortlist": "false"}, "inspect_frames": {"case": CASE}}.get(name, {})
    sources = {"runs": [str(hostile / "run")], "manifest": str(hostile / "manifest.jsonl")}
    page = open_report(write_report(name, hostile / name, sources | extra))
    expect(page.locator("td, figcaption", has_text=HOSTILE).first).to_be_visible()
    if name == "diagnose":
        expect(page.locator(".wa-note", has_text="Equal terms need 3 cases")).to_contain_text(HOSTILE)
    elif name == "leaderboard":
        expect(page.locator(".ytick", has_text=HOSTILE[:10]).first).to_be_visible()
        expect(page.locator(".legendtext", has_text=HOSTILE[:10]).first).to_be_visible()
        assert "'=<img" in (hostile / name / "leaderboard.csv").read_text(encoding="utf-8")
    else:
        expect(page.locator(".wa-prompt")).to_have_text(PROMPT)


def test_imported_reports_and_published_means(tmp_path, open_report):
    means = {"suites": {"image_dynamic": {"models": {"older": {"scores": {"optical_flow_aepe": 0.5}}}}}}
    (tmp_path / "site.json").write_text(json.dumps(means))
    page = open_report(write_report("leaderboard", tmp_path, {"runs": [str(REPORTS), str(tmp_path / "site.json")]}))
    expect(page.locator("tr", has_text="older").first).to_contain_text("published")
    expect(page.locator(".wa-lead", has_text="measured in different ways").first).to_be_visible()
    expect(page.locator(".js-plotly-plot .point").first).to_be_attached()
    hovers = page.locator(".js-plotly-plot").first.evaluate("f => f.data.flatMap(trace => trace.hovertext ?? [])")
    assert any(text.startswith("older") and "a mean as published" in text for text in hovers)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"rulle": "max"}, "no parameter of recalibrate called 'rulle'; choose from rule"),
        ({"q": "high"}, "q takes a number, not 'high'"),
        ({"runs": [str(REPORTS)]}, "^The MSE of 4 videos"),
    ],
)
@pytest.mark.slow
def test_a_mistake_leaves_no_page(tmp_path, parameters, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        write_report("recalibrate", tmp_path, parameters)
    assert [path.name for path in tmp_path.glob("[!.]*")] == (["rescore.csv"] if "runs" in parameters else [])


@pytest.mark.slow
def test_plain_papermill(tmp_path):
    parameters = json.dumps({"runs": [str(A), str(B)], "q": 0.9, "out": str(tmp_path)})
    command = [sys.executable, "-m", "papermill", shipped("notebooks") / "recalibrate.ipynb", tmp_path / "done.ipynb"]
    done = subprocess.run([*command, "-y", parameters], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "unknown parameter" not in done.stderr
    assert json.loads((tmp_path / "bounds.json").read_text())["mse"]["calibration"]["q"] == 0.9
    assert "reducer: arithmetic_mean" in (tmp_path / "bounds.benchmark.yaml").read_text()
