import re

import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.calibration.corpora import VALUES
from wa_lab import notebook
from wa_lab.bounds import Bounds

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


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


@pytest.mark.slow
def test_move_the_slider_save_and_run_all_again(lab, tmp_path):
    VALUES.assign(status="official").to_csv(tmp_path / "values.csv")
    first, median = (f"{VALUES.mse.quantile(q):.4g}" for q in (0.95, 0.5))
    with lab.run_all("recalibrate", runs=[str(tmp_path / "values.csv")], out=str(tmp_path)) as page:
        headline, saved = page.locator(".wa-lead b"), page.locator("p:has-text('Saved the MSE bound') b")
        expect(page.get_by_text(f"videos.mse.quantile(0.95) = {first}")).to_be_visible()
        expect(page.get_by_text("custom two_deviations")).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(5)
        expect(headline).to_have_text(first)
        browsing.move_the_quantile(page)
        expect(headline).to_have_text(median)
        page.locator(".jp-CodeCell .jp-InputArea:has-text('save_calibration')").click()
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
        expect(saved).to_have_text(median)
        assert Bounds.read(tmp_path / "bounds.json").mse.upper == pytest.approx(VALUES.mse.median())

        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(saved).to_have_text(first)
        said = page.locator(".wa-note:has-text('held another bound')").inner_text()
    assert Bounds.read(tmp_path / re.search(r"kept as (.+json)", said)[1]).mse.calibration.q == 0.5
