"""The table of which values count, on runs small enough to check by hand."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from wa_lab.runs.cases import CaseTable, _Grids, case_table, ranks

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
BOUND = 1.192


@pytest.fixture(scope="module")
def videos():
    rows = [
        ("a", "x", "0", 0.0, "official"),
        ("a", "x", "1", BOUND / 2, "official"),
        ("a", "y", "0", 2 * BOUND, "official"),
        ("a", "z", "0", 0.0, "proxy"),
        ("b", "x", "0", BOUND / 2, "official"),
        ("b", "y", "0", None, "failed"),
    ]
    return wa.load(pd.DataFrame(rows, columns=["model", "case", "sample", "aepe", "aepe_status"])).videos


def test_samples_are_averaged_first_and_protocols_never_mixed(videos):
    table = CaseTable.of(videos, "aepe")
    assert table.points.droplevel(["suite", "protocol"]).to_dict() == {("a", "x"): 75, ("a", "y"): 0, ("b", "x"): 50}
    assert table.samples.tolist() == [2, 1, 1]
    assert table.ranks["mean"].tolist() == [37.5, 50]


def test_what_does_not_count_is_counted(videos):
    table = CaseTable.of(videos, "aepe")
    assert table.tally.droplevel("suite").to_dict("index") == {
        "a": {"scored": 3, "failed": 0, "missing": 0, "excluded": 1},
        "b": {"scored": 1, "failed": 1, "missing": 1, "excluded": 0},
    }
    assert table.lacking[["model", "case"]].to_numpy().tolist() == [["a", "z"], ["b", "y"], ["b", "z"]]


def test_shared_cases_are_those_that_count_for_every_model(videos):
    assert CaseTable.of(videos, "aepe", shared=True).ranks["mean"].tolist() == [75, 50]


def test_a_metric_that_was_not_run_lacks_nothing(videos):
    table = CaseTable.of(videos, "smoothness")
    assert (len(table.points), len(table.ranks), len(table.lacking), table.tally.to_numpy().sum()) == (0, 0, 0, 0)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 12), st.sampled_from([0, 0.3]))
def test_a_rank_lies_in_its_range_and_follows_the_means_of_equal_cases(seed, models, cases, gaps):
    generator = np.random.default_rng(seed)
    names = ["suite", "protocol", "model", "case"]
    index = pd.MultiIndex.from_product([["s"], ["p"], range(models), range(cases)], names=names)
    levels = generator.uniform(20, 80, models).repeat(cases)
    points = pd.Series(levels + generator.normal(0, 5, len(index)), index)
    points = points[generator.random(len(points)) >= gaps]
    table = ranks(points.groupby(["suite", "model"]).mean(), _Grids(points.index).duels(points.to_numpy()))
    assert (table.low <= table["rank"]).all()
    assert (table["rank"] <= table.high).all()
    if not gaps:
        assert table["rank"].tolist() == table["mean"].rank(ascending=False).tolist()


def test_a_run_has_one_table_of_its_own_which_goes_with_it():
    values = {"model": ["a", "a", "b"], "case": ["x", "y", "x"], "aepe": 0.1, "status": "proxy"}
    run = wa.load(pd.DataFrame(values))
    table = weakref.ref(case_table(run, "aepe"))
    assert case_table(run, "aepe") is table()
    assert len(table().points) == 3
    assert len(case_table(run, "aepe", shared=True).points) == 2
    assert len(case_table(run.select(models="b"), "aepe").points) == 1

    del run
    gc.collect()
    assert table() is None
