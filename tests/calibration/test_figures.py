import nbformat
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.calibration.corpora import VALUES
from tests.display.test_many_models import boxes, thirty_models
from tests.made_up import corpus
from wa_lab import notebook
from wa_lab.display.page import notebook_page
from wa_lab.display.player import PLOTLY_MIME
from wa_lab.display.style import as_json

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_figures_name_thirty_models_and_carry_their_marks():
    one = corpus(cases=6, models=["m"]).assign(status="proxy")
    run = wa.load([one.assign(model=f"model_{i}", mse=one.mse * (1 + i / 9)) for i in range(30)])
    result = wa.calibrate(run, resamples=2)
    figures = {name: getattr(wa.plot, name)(result) for name in ("distribution", "sensitivity", "clipped", "ranks")}
    for name, figure in (figures | {"wrap_around": wa.plot.wrap_around(run)}).items():
        assert "proxy" in next(figure.select_annotations({"name": "marks"})).text
        if name in ("sensitivity", "clipped", "ranks"):
            axis = figure.layout.yaxis2 if name == "sensitivity" else figure.layout.yaxis
            plot_height = figure.layout.height - figure.layout.margin.t - figure.layout.margin.b
            assert set(run.models) <= set(axis.ticktext)
            assert plot_height * (axis.domain[1] - axis.domain[0]) / len(axis.ticktext) > 16
    assert "provisional" in next(figures["ranks"].select_annotations({"name": "marks"})).text
    assert sum(figures["distribution"].data[0].y) == 180


@pytest.mark.slow
def test_thirty_long_names_leave_a_phone_room_for_every_panel(tmp_path, open_report):
    result = wa.calibrate(wa.load(thirty_models().drop(columns="style")), resamples=2)
    plots = wa.plot.sensitivity, wa.plot.clipped, wa.plot.robustness
    shown = [
        notebook.QuantileSlider(result)._report_bundle(),
        *({PLOTLY_MIME: as_json(plot(result))} for plot in plots),
    ]
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", data) for data in shown])
    (tmp_path / "many.html").write_text(notebook_page(nbformat.v4.new_notebook(cells=[cell]), "many"), "utf-8")

    page = open_report(tmp_path / "many.html", width=390)
    names = page.locator(".js-plotly-plot g[class$='tick'] text", has_text="seed")
    expect(names).to_have_count(4 * 30)
    assert len(set(names.all_text_contents()[:30])) == 30
    assert all(0 <= box["left"] < box["right"] <= 390 for box in boxes(names))
    assert min(box["width"] for box in boxes(page.locator(".nsewdrag"))) > 390 / 2

    first_name = boxes(names)[0]
    first_dot = boxes(page.locator(".wa-figure .scatterlayer .point"))[0]
    assert first_name["top"] < first_dot["top"] < first_name["bottom"] + 5
    assert any(box["height"] > 5 for box in boxes(page.locator(".bartext")))  # the ranks fit into their bars


def test_a_large_bound_is_written_out():
    result = wa.calibrate(wa.load(VALUES.assign(status="official", mse=18_000)), resamples=2)
    assert wa.plot.distribution(result).layout.annotations[0].text == "<b>new 18000</b>"
    assert "bound is <b>18000</b>" in result._repr_html_()


def test_figures_of_one_unlabelled_model():
    result = wa.calibrate(wa.load(VALUES.head(2).assign(status="official", case=["a", "b"])), resamples=2)
    assert wa.plot.ranks(result).layout.yaxis.ticktext == ("good",)
    assert wa.plot.clipped(result).layout.yaxis.ticktext == ("all", "good")


@pytest.mark.parametrize("columns", [["mse"], ["mse", "ssim", "lpips"]])
@pytest.mark.slow
def test_robustness_does_with_one_video_and_without_scores(columns):
    run = wa.load(VALUES.head(1)[["model", "case", *columns]].assign(status="official"))
    result = wa.calibrate(run, resamples=2)
    assert result.robustness.kind == "unsettled"
    assert wa.plot.robustness(result).layout.yaxis.ticktext == ("old bound", "quantile 0.95", "max")
    assert "nan" not in result.change_note


@pytest.mark.slow
def test_the_ranks_figure_shows_the_published_scores_where_they_are_known():
    result = wa.calibrate(wa.load(VALUES.assign(status="official")), resamples=2)
    assert list(next(wa.plot.ranks(result).select_traces({"name": "published"})).x) == result.ranks.published.tolist()
    unknown = wa.calibrate(wa.load(VALUES.drop(columns="mse_wrapped").assign(status="official")), resamples=2)
    assert not list(wa.plot.ranks(unknown).select_traces({"name": "published"}))
