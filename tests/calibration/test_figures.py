import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES
from tests.made_up import corpus

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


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


def test_figures_of_one_unlabelled_model():
    result = wa.calibrate(wa.load(VALUES.head(2).assign(status="official", case=["a", "b"])), resamples=2)
    assert wa.plot.ranks(result).layout.yaxis.ticktext == ("good",)
    assert wa.plot.clipped(result).layout.yaxis.ticktext == ("all", "good")


@pytest.mark.parametrize("columns", [["mse"], ["mse", "ssim", "lpips"]])
def test_robustness_does_with_one_video_and_without_scores(columns):
    run = wa.load(VALUES.head(1)[["model", "case", *columns]].assign(status="official"))
    result = wa.calibrate(run, resamples=2)
    assert result.robustness.kind == "unsettled"
    assert wa.plot.robustness(result).layout.yaxis.ticktext == ("old bound", "quantile 0.95", "max")
    assert "nan" not in result.change_note


def test_the_ranks_figure_shows_the_published_scores_where_they_are_known():
    result = wa.calibrate(wa.load(VALUES.assign(status="official")), resamples=2)
    assert list(next(wa.plot.ranks(result).select_traces({"name": "published"})).x) == result.ranks.published.tolist()
    unknown = wa.calibrate(wa.load(VALUES.drop(columns="mse_wrapped").assign(status="official")), resamples=2)
    assert not list(wa.plot.ranks(unknown).select_traces({"name": "published"}))
