import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES, crossing

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def result():
    return wa.calibrate(crossing(), rule=lambda videos: 20_000, resamples=2)


def test_the_range_ends_where_a_settled_pair_swaps(result):
    found = result.robustness
    [reversal] = found.reversals
    assert (found.kind, found.settled, found.pairs) == ("limited", 3, 3)
    assert (reversal.model, reversal.rival) == ("wild", "mild")
    assert reversal.bound < (2000 - 90) / (0.01 / 0.0776) < found.low < 1.4 * reversal.bound
    assert found.high == 40_000
    assert "takes in custom, but not quantile 0.95 and max; at" in result.robustness_note


def test_the_figure_shows_each_stretch_of_ranks_under_the_rules(result):
    figure = wa.plot.robustness(result)
    rules, bars = figure.data
    assert dict(zip(figure.layout.yaxis.ticktext, rules.text, strict=True)) == {
        "old bound": "82.4",
        "custom": "20000",
        "quantile 0.95": "2000",
        "max": "2000",
    }
    row = figure.layout.yaxis2.ticktext.index("mild")
    assert [text for text, y in zip(bars.text, bars.y, strict=True) if y == row] == ["3", "2", "3"]


@pytest.mark.slow
def test_the_ranks_at_a_bound_are_the_leaderboards():
    run = wa.load(VALUES[VALUES.index % 40 < 5].assign(status="official"))
    result = wa.calibrate(run, "ssim", resamples=2)
    ranks = result.robustness.ranks.set_index("model")
    for bound, board in ((result.old_bound, result.old_leaderboard), (result.bound, result.new_leaderboard)):
        board = board.set_index("model")
        assert ranks.low[ranks.bound == bound].to_dict() == board.smoothness_rank_low.to_dict()
        assert ranks.high[ranks.bound == bound].to_dict() == board.smoothness_rank_high.to_dict()
    assert "provisional" in next(wa.plot.robustness(result).select_annotations({"name": "marks"})).text
    assert "provisional" in result.change_note
