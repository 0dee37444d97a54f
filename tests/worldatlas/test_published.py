import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import A, C
from tests.worldatlas.helpers import ROWS, edited

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_summaries_stay_as_published(tmp_path):
    for source in (A, C):
        (edited(source, tmp_path / source.name) / ROWS).unlink()
    run = wa.load(tmp_path)
    board = wa.leaderboard(run).set_index("model")
    assert run.videos.empty
    assert set(board.aepe_status) == {"published"}
    assert board.aepe["model_c"] == pytest.approx(57.25)
    assert np.isnan(board.aepe["model_a"])  # its summary is on another scale
    assert board.aepe_error_ref["model_a"] == pytest.approx(66.16)
    assert board[["magnitude", "aepe_low"]].isna().all(axis=None)
    assert wa.leaderboard(wa.load(tmp_path, A)).set_index("model").aepe_status["model_a"] == "official"


@pytest.mark.slow
def test_the_sites_leaderboard_shows_that_stillness_wins(shared):
    board = wa.leaderboard(wa.load(shared / "worldatlas/samples/real/leaderboard-results.excerpt.json"))
    assert board.smoothness.corr(board.magnitude_score, "spearman") == pytest.approx(-0.89, abs=0.005)
