"""Ranking a raw value or a label of one's own."""

import io

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.analysis.invented import frozen_wins
from tests.made_up import corpus

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def values():
    """``mine`` is AEPE in points, turned round and far outside any bound, so that it must rank as the score does."""
    table = corpus(cases=12).assign(status="official", magnitude=2.0)
    table["aepe"] /= 4
    return table.assign(mine=500 + 100 * table.aepe / 1.192)


def test_a_label_has_the_intervals_ranks_and_verdict_that_a_score_has(values):
    run = wa.load(values)
    assert run.videos.aepe_score.min() > 0
    scores, board = wa.leaderboard(run), wa.leaderboard(run, value="mine")
    turned = 600 - scores[["aepe", "aepe_high", "aepe_low"]].to_numpy()
    assert board[["mine", "mine_low", "mine_high"]].to_numpy() == pytest.approx(turned)
    assert board.mine_rank.tolist() == scores.aepe_rank.tolist() == [1, 2, 3]

    score, own = wa.verdicts(run).iloc[0], wa.verdicts(run, value="mine").iloc[0]
    assert (own.metric, own.kind, own.models, own.status) == ("mine", "leads", ["good"], "own")
    assert (own.difference, own.low, own.high) == pytest.approx((-score.difference, -score.high, -score.low))
    summary = wa.compare(run, value="mine").summary.iloc[0]
    assert (summary.difference, summary.low, summary.leader) == (
        pytest.approx(own.difference),
        pytest.approx(own.low),
        "good",
    )


@pytest.mark.parametrize("value", ["aepe", "mse", "ssim", "lpips"])
def test_a_raw_value_has_no_bound_and_only_ssim_is_better_higher(values, value):
    table = values.assign(aepe=100 * values.aepe, status="proxy")
    board = wa.leaderboard(wa.load(table), value=value).set_index("model")
    assert board.index.tolist() == ["good", "fair", "poor"]
    assert board[value].to_dict() == pytest.approx(table.groupby("model")[value].mean().to_dict())
    assert (set(board[f"{value}_status"]), board.provisional.any()) == ({"own, proxy"}, False)


def test_raw_values_of_unlike_protocols_do_not_compare(values):
    run = wa.load(values.assign(status=np.where(values.model == "fair", "proxy", "official")))
    assert wa.verdicts(run, value="mse").reason.item() == "protocol"
    assert wa.verdicts(run, value="mine").kind.item() == "leads"


def test_a_gap_is_missing_and_a_model_without_the_label_takes_no_part(values):
    run = wa.load(values.assign(mine=values.mine.mask((values.model == "good") | (values.index == 12))))
    board = wa.leaderboard(run, value="mine").set_index("model")
    assert board.mine_status.to_dict() == {"fair": "own", "poor": "own", "good": "not_run"}
    assert board.mine_missing.tolist() == [1, 0, 0]
    assert wa.verdicts(run, value="mine").models.item() == ["fair"]
    assert wa.compare(run, value="mine").model_a == "fair"


def test_a_column_put_into_the_videos_is_ranked_with_its_doubts():
    run = frozen_wins()
    run.videos["squared"] = run.videos.aepe**2
    assert wa.verdicts(run, value="squared").doubts.item() == ["moves 75 % less"]
    run.videos["squared"] *= -1
    assert wa.verdicts(run, value="squared").models.item() == ["moves"]


@pytest.mark.parametrize(
    ("value", "words"), [("mien", "choose from mine"), ("style", "no numeric label"), ("psnr", "infinite for good/")]
)
def test_refusals(values, value, words):
    with pytest.raises(wa.WaLabError, match=words):
        wa.leaderboard(wa.load(values.assign(psnr=[np.inf] + [30.0] * 35)), value=value)


@pytest.mark.parametrize("command", ["leaderboard", "compare"])
def test_the_commands_mark_it_as_the_users_own(wa_lab, values, command):
    values.to_csv("values.csv", index=False)
    for form in ("table", "markdown", "latex"):
        status, text, _ = wa_lab(command, "values.csv", "--value", "mine", "--format", form)
        assert (status, "of your own" in text, "official" in text, "0 to 100" in text) == (0, True, False, False)
    table = pd.read_csv(io.StringIO(wa_lab(command, "values.csv", "--value", "mine", "--format", "csv")[1]))
    assert table["mine" if command == "leaderboard" else "a"][0] == pytest.approx(values.mine[:12].mean())
