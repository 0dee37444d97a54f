import re

import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.calibration.corpora import VALUES
from wa_lab import notebook
from wa_lab.bounds import Bounds

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_the_released_page_saves_what_its_slider_shows(tmp_path):
    run = wa.load(VALUES.assign(status="official"))
    result = wa.calibrate(run, rule="matched", resamples=30)
    page = notebook.CalibrationPage(result)
    slider = page.slider()
    screen = slider._screen(slider._key, False)
    assert screen.stops[screen.start] == "matched"
    assert f"<b>{result.bound:.4g}</b>" in slider._scene(slider._key, screen.start, False).html

    slider._moved(slider._key, 30)
    direct = wa.calibrate(run, q=0.8, resamples=30)
    shown = [page.finding()._repr_html_(), slider._scene(slider._key, 30, False).html, page.save(tmp_path).markup]
    assert all(f"<b>{direct.bound:.4g}</b>" in text for text in shown)
    assert Bounds.read(tmp_path / "bounds.json") == direct.bounds


def scene(slider, index, static=False):
    return slider._scene(slider._key, index, static).html


def saved_quantile(folder):
    return Bounds.read(folder / "bounds.json").mse.calibration.q


@pytest.mark.parametrize("static", [False, True])
def test_each_stop_has_its_own_warnings(static):
    run = wa.load(VALUES.assign(status="official"))
    slider = notebook.QuantileSlider(wa.calibrate(run, q=0.99, resamples=30))
    assert "There is no interval" in scene(slider, 49, static)
    median = scene(slider, 0, static)
    assert "There is no interval" not in median
    assert re.findall('"wa-note">(.*?)<', median) == wa.calibrate(run, q=0.5, resamples=30).warnings != []


@pytest.mark.slow
def test_the_button_saves_its_own_stop_wherever_the_slider_was_last_moved(tmp_path):
    run = wa.load(VALUES.assign(status="official"))
    slider = notebook.QuantileSlider(wa.calibrate(run, resamples=30), tmp_path)
    direct = wa.calibrate(run, q=0.8, resamples=30)
    assert f">Save {direct.bound:.4g}</button>" in scene(slider, 30)
    slider._moved(slider._key, 10)  # as in a second window
    slider._act("save", {"stop": "30"})

    [folder] = tmp_path.iterdir()
    assert folder.name == "mse-quantile-0.8"
    assert Bounds.read(folder / "bounds.json") == direct.bounds
    assert (folder / "change_note.txt").read_text("utf-8") == f"{direct.change_note}\n"
    assert ["Saved the MSE bound" in scene(slider, index) for index in (10, 30)] == [False, True]


def test_a_report_has_no_button_and_no_path(tmp_path):
    slider = notebook.QuantileSlider(wa.calibrate(wa.load(VALUES.assign(status="official")), resamples=2), tmp_path)
    shown = scene(slider, 0, static=True)
    assert "button" not in shown
    assert tmp_path.name not in shown
    assert f"are for the bound {VALUES.mse.quantile(0.95):.4g} (quantile 0.95)" in shown


def run_cell(page, text):
    page.locator(".jp-CodeCell .jp-InputArea", has_text=text).click()
    page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")


def add_parameter(page, line):
    page.evaluate(
        """line => {
            const cell = jupyterapp.shell.currentWidget.content.model.cells.get(1).sharedModel;
            cell.setSource(`${cell.getSource()}\\n${line}`);
        }""",
        line,
    )


@pytest.mark.slow
def test_a_day_with_the_notebook(lab, tmp_path):
    VALUES.assign(status="official").to_csv(tmp_path / "values.csv")
    first, median, ninth = (f"{VALUES.mse.quantile(q):.4g}" for q in (0.95, 0.5, 0.9))
    with lab.run_all("recalibrate", runs=[str(tmp_path / "values.csv")], out=str(tmp_path)) as page:
        headline = page.locator(".wa:has(> .wa-tiles) .wa-lead b")
        shown = page.locator(".wa-scene")
        expect(page.get_by_text(f"q = 0.95, by hand: {first}")).to_be_visible()
        expect(page.get_by_text("custom two_deviations")).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(5)
        browsing.move_the_quantile(page)
        expect(headline).to_have_text(first)

        # The slider is older than the result, and still saves what it shows.
        add_parameter(page, "q = 0.9")
        run_cell(page, "runs = []")
        run_cell(page, "result.within")
        expect(headline).to_have_text(ninth)
        page.get_by_role("button", name=f"Save {median}").click()
        expect(shown).to_contain_text(f"Saved the MSE bound {median}")
        assert (saved_quantile(tmp_path / "mse-quantile-0.5"), saved_quantile(tmp_path)) == (0.5, 0.95)

        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        expect(shown).to_contain_text(f"Saved the MSE bound {median}")
        expect(shown).not_to_contain_text("There is no interval")
        page.get_by_role("slider", name="Quantile").press("End")
        expect(shown.locator(".wa-note", has_text="There is no interval")).to_be_visible()
        expect(shown).not_to_contain_text("Saved")

        # Neither Run All nor the saving cell alone gets at the result from before a mistake.
        before = (tmp_path / "bounds.json").read_bytes()
        add_parameter(page, "runs = ['mistyped']")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').catch(() => {})")
        expect(page.locator(".jp-OutputArea", has_text="mistyped")).to_be_visible()
        run_cell(page, "notebook.save_calibration")
        expect(page.get_by_text("name 'result' is not defined").first).to_be_visible()
        assert (tmp_path / "bounds.json").read_bytes() == before
