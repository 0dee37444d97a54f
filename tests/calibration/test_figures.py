import pandas as pd
import pytest

import wa_lab as wa
from tests.browser.browsing import HOSTILE
from tests.calibration.corpora import OLD, VALUES, crossing, official, rescored
from tests.made_up import A
from wa_lab.plot.style import plain

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
FIGURES = ("distribution", "sensitivity", "clipped", "ranks", "robustness")


def test_the_figures_show_the_results_numbers_and_its_marks():
    run = official(VALUES.replace({"model": {"good": HOSTILE}}))
    result = wa.calibrate(run, "ssim", resamples=20)
    figures = {name: getattr(wa.plot, name)(result) for name in FIGURES} | {"wrap": wa.plot.wrap_around(run)}
    for figure in figures.values():
        assert "official" in figure.layout.title.text
        assert "<img" not in str(figure.to_dict())
    assert "new: official, provisional" in figures["ranks"].layout.title.text

    assert sum(figures["distribution"].data[0].y) == len(VALUES)
    assert [shape.x0 for shape in figures["distribution"].layout.shapes] == [result.bound, 0.9224, result.interval[0]]
    assert list(figures["sensitivity"].data[1].x) == result.leave_one_out.bound.tolist()
    assert list(figures["clipped"].data[-1].x) == result.clipped.after.tolist()
    new = figures["ranks"].data[-1]
    assert (new.y[0], new.x[0]) == (f"{plain(HOSTILE)}  #1", result.ranks.new[0])
    assert sum(len(trace.x) for trace in figures["wrap"].data[:3]) == len(VALUES)


def test_robustness_labels_each_change_of_rank():
    dots, rules = wa.plot.robustness(wa.calibrate(crossing(), rule=lambda videos: 20_000, resamples=2)).data
    assert pd.Series(dots.text)[dots.y == "mild"].dropna().tolist() == [3, 2, 3]
    assert list(rules.x) == [82.4014, 2000, 2000, 20_000]


@pytest.mark.parametrize(
    "make",
    [
        lambda: wa.load(A),
        lambda: official(VALUES.drop(columns="lpips")),
        lambda: wa.load(OLD, rescored(wa.plan(wa.load(OLD), 100))),
        lambda: official(pd.concat([VALUES, VALUES.assign(case=VALUES.case.str.replace("dynamic", "static"))])),
    ],
    ids=["one model", "no scores", "a sample", "two suites"],
)
def test_every_figure_is_drawn_of_any_corpus(make):
    result = wa.calibrate(make(), resamples=5)
    for name in FIGURES:
        assert result.status in getattr(wa.plot, name)(result).layout.title.text
    assert wa.plot.wrap_around(result.corpus.run).layout.title.text
