import numpy as np
import pytest

import wa_lab as wa
from tests.calibration.corpora import OLD, TRUE
from wa_lab.calibration.evenness import unevenness
from wa_lab.calibration.plan import in_even_order

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def old():
    return wa.load(OLD)


@pytest.mark.parametrize(
    ("part", "kind", "figures"),
    [
        (TRUE[TRUE.model == "a"], "models_untouched", {"models": list("bcdef")}),
        (TRUE[(TRUE.model == "a") | (TRUE.index % 79 == 0)], "group_share", {"group": "a", "share": 1}),
        (TRUE.sample(300, weights=1 + 4 * (TRUE.model == "b"), random_state=0), "group_share", {"group": "b"}),
        (TRUE[TRUE.case.str.contains("fluid")], "group_share", {"group": "fluid"}),
        (TRUE[TRUE.index % 240 < 42], "few_cases_touched", {"touched": 42, "cases": 240}),
    ],
)
@pytest.mark.slow
def test_a_lopsided_part_is_refused(part, kind, figures):
    with pytest.raises(wa.WaLabError, match=r"lopsided.*wa-lab plan") as refusal:
        wa.calibrate(wa.load(OLD, part))
    objection = refusal.value.mixture.unevenness
    assert objection.kind == kind
    assert {name: objection.figures[name] for name in figures} == figures
    assert len(refusal.value.videos) == len(OLD) - len(part)


def test_plans_and_random_draws_are_even_but_the_hardest_videos_are_not(old):
    videos = old.videos
    for seed, size in enumerate((6, 25, 240, 1000, 1439)):
        assert unevenness(videos, videos.index.to_series().isin(in_even_order(videos, seed).index[:size])) is None
    assert unevenness(videos, videos.index.to_series().isin(videos.sample(200, random_state=0).index)) is None
    shuffled = videos.assign(mse_wrapped=np.random.default_rng(0).permutation(videos.mse_wrapped))
    hardest = shuffled.mse_wrapped > shuffled.mse_wrapped.quantile(0.8)
    assert unevenness(shuffled, hardest).kind == "chosen_by_error"
