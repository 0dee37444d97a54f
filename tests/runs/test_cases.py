"""Which values count, on a run small enough to check by hand."""

import pandas as pd
import pytest

import wa_lab as wa

BOUND = 1.192


@pytest.fixture(scope="module")
def run():
    rows = [
        ("a", "x", "0", 0.0, "official"),
        ("a", "x", "1", BOUND / 2, "official"),
        ("a", "y", "0", 2 * BOUND, "official"),
        ("a", "z", "0", 0.0, "proxy"),
        ("b", "x", "0", BOUND / 2, "official"),
        ("b", "y", "0", None, "failed"),
    ]
    return wa.load(pd.DataFrame(rows, columns=["model", "case", "sample", "aepe", "aepe_status"]))


def test_samples_are_averaged_first_and_protocols_never_mixed(run):
    assert wa.leaderboard(run, quiet=True).set_index("model").aepe.to_dict() == {"a": 37.5, "b": 50}


def test_what_does_not_count_is_counted(run):
    board = wa.leaderboard(run, quiet=True).set_index("model")
    kinds = ["scored", "cases", "failed", "missing", "excluded", "clipped"]
    assert board.loc[["a", "b"], [f"aepe_{kind}" for kind in kinds]].to_numpy().tolist() == [
        [3, 2, 0, 0, 1, 1],
        [1, 1, 1, 1, 0, 0],
    ]
    assert not board[[f"smoothness_{kind}" for kind in kinds]].any(axis=None)  # it was not run, so it lacks nothing


def test_shared_cases_are_those_that_count_for_every_model(run):
    assert wa.leaderboard(run, shared=True, quiet=True).aepe.tolist() == [75, 50]
