import numpy as np
import pytest
from scipy import stats

import wa_lab as wa
from tests.calibration.corpora import VALUES, figures_by_kind
from tests.made_up import corpus, run_of
from wa_lab.bounds import Bounds
from wa_lab.calibration.bootstrap import percentile_interval, row_weights, weighted_quantile
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.uncertainty import mirrored_interval, more_to_halve

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "models", "least"), [(200, 5, 0.92), (40, 1, 0.88)])
def test_the_interval_covers_the_true_quantile_only_if_cases_are_resampled(cases, models, least):
    """Log-normal, with most of the variance shared within a case. benchmarks/calibration.py has more sizes."""
    rng = np.random.default_rng(0)
    truth = np.exp(np.hypot(0.9, 0.45) * stats.norm.ppf(0.95))
    limits = Bounds.read().mse
    covered_by_case = []
    covered_by_video = []
    for trial in range(300):
        values = np.exp(rng.normal(0, 0.9, (cases, 1)) + rng.normal(0, 0.45, (cases, models))).ravel()
        order = np.argsort(values)
        by_case = resampled_quantiles(values[order], order // models, resamples=100, seed=trial)
        low, high = mirrored_interval(limits, np.quantile(values, 0.95), by_case)
        covered_by_case.append(low <= truth <= high)
        low, high = percentile_interval(resampled_quantiles(values[order], order, resamples=40))
        covered_by_video.append(low <= truth <= high)
    assert least <= np.mean(covered_by_case) <= 0.98
    assert np.mean(covered_by_video) < 0.85


def resampled_quantiles(ascending, units, **draws):
    return np.array([weighted_quantile(ascending, weights, 0.95) for weights in row_weights(units, **draws)])


@pytest.mark.parametrize(
    ("options", "needed"),
    [({}, 40), ({"q": 0.8}, 12), ({"rule": "baseline"}, 40), ({"rule": lambda v: v.mse.mean()}, 40)],
)
@pytest.mark.slow
def test_there_is_no_interval_where_it_would_cover_too_seldom(run, options, needed):
    enough, few = (
        wa.calibrate(run.select(cases=VALUES.case[:count]), resamples=30, **options) for count in (needed, needed - 1)
    )
    assert enough.interval
    assert few.interval is None
    assert figures_by_kind(few)["too_few"] == {"unit": "case", "count": needed - 1, "needed": needed}
    assert few.sensitivity.low[few.sensitivity.q >= 0.95].isna().all()


@pytest.mark.slow
def test_copies_of_a_model_do_not_narrow_the_interval(tmp_path):
    one = corpus(cases=100, models=["m"])
    copies = [row | {"model": name} for name in "abcdefgh" for row in one.to_dict("records")]
    widths = [np.ptp(wa.calibrate(run_of(tmp_path, rows), q=0.8).interval) for rows in (one, copies)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_the_videos_that_halve_an_interval():
    more = more_to_halve(1600, 32_560, 30_960)
    assert 1 / (1600 + more) - 1 / 32_560 == pytest.approx((1 / 1600 - 1 / 32_560) / 4, rel=0.01)
    assert more_to_halve(60, 100, 40) is None


def test_a_rule_that_raises_on_a_resample_shows_its_own_error(run):
    def by_pivot(videos):
        return videos.pivot(index="case", columns="model", values="mse").mean().max()

    with pytest.warns(wa.WaLabWarning, match="your rule raised ValueError: Index contains duplicate entries"):
        result = wa.calibrate(run, rule=by_pivot, resamples=5)
    assert result.bound == pytest.approx(VALUES.mse[VALUES.model == "poor"].mean())
    assert (result.interval, result.certainty.kind) == (None, "rule_raised")
    assert isinstance(result.certainty.figures["error"], ValueError)
    assert "duplicate entries" in result._repr_html_()


def test_a_rule_that_gives_no_number_on_a_resample_has_no_interval(run):
    def only_of_distinct_rows(videos):
        return np.nan if videos.duplicated(["model", "case"]).any() else 100

    assert wa.calibrate(run, rule=only_of_distinct_rows, resamples=5).certainty == Objection("rule_not_finite")
