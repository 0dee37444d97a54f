import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.analysis.invented import aepe_run, load, published, rows
from tests.made_up import corpus, run_of
from wa_lab import notebook
from wa_lab.analysis.standings import standings

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), corpus(cases=60))


def test_each_video_is_clipped_before_averaging(tmp_path):
    run = run_of(
        tmp_path,
        {"model": "m", "case": ["a", "b", "c"], "aepe": [0, 50, None], "status": ["official"] * 2 + ["failed"]},
    )
    row = wa.leaderboard(run).iloc[0]
    assert (row.aepe, row.aepe_scored, row.aepe_failed, row.aepe_missing) == (50, 2, 1, 0)


def test_intervals_match_the_standard_error(run):
    row = wa.leaderboard(run).set_index("model").loc["fair"]
    error = 100 * run.videos.smoothness_score[run.videos.model == "fair"].sem()
    assert row.smoothness_high - row.smoothness_low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert row.smoothness_low < row.smoothness < row.smoothness_high


def test_by_label_and_by_motion(run):
    board = wa.leaderboard(run, by="motion_category", quiet=True).set_index(["model", "motion_category"])
    own = run.videos.query("model == 'poor' and motion_category == 'multi_motion'")
    assert board.aepe["poor", "multi_motion"] == pytest.approx(100 * own.aepe_score.mean())
    assert set(board.aepe_scored) == {20}
    assert wa.leaderboard(run).still.tolist() == [15, 0, 0]
    assert wa.leaderboard(run, min_motion=0.25, quiet=True).aepe_scored.tolist() == [45, 45, 45]
    assert wa.leaderboard(run, min_motion=99).empty


def test_unlike_corpora_get_a_warning_each(run, tmp_path):
    with warnings.catch_warnings(action="error"):
        wa.leaderboard(run)
    rows = {
        "model": ["a", "a", "b"],
        "case": ["x", "y", "x"],
        "aepe": 0.1,
        "width": [8, 8, 9],
        "height": 8,
        "fps": [8, 8, 16],
    }
    with pytest.warns(wa.WaLabWarning) as caught:
        board = wa.leaderboard(run_of(tmp_path, rows))
    findings = wa.audit(run_of(tmp_path, rows)).query("matters")
    assert sorted(findings.check) == ["fps", "missing", "size"]
    assert set(findings.message) <= {str(warning.message) for warning in caught}
    assert board.aepe_missing.tolist() == [0, 1]


def test_samples_are_averaged_within_their_case_and_add_no_certainty():
    cases = corpus(cases=6, models=("a", "b")).assign(status="official")
    # Any number of samples of a case, spread evenly around its value, say what that value says.
    spreads = [[0], [-0.1, 0.1], [-0.2, -0.1, 0, 0.1, 0.2]]
    samples = [
        row | {"sample": str(seed), "aepe": row["aepe"] * (1 + spread), "magnitude": row["magnitude"] + spread}
        for place, row in enumerate(cases.to_dict("records"))
        for seed, spread in enumerate(spreads[place % 3])
    ]
    plain, sampled = wa.load(cases), wa.load(pd.DataFrame(samples))
    assert sampled.videos.aepe_score.min() > 0  # no sample is clipped
    one, many = (wa.leaderboard(run, min_motion=0.99, quiet=True) for run in (plain, sampled))
    same = ["aepe", "aepe_low", "aepe_high", "aepe_rank_high", "aepe_cases", "aepe_missing", "magnitude"]
    pd.testing.assert_frame_equal(one[same], many[same])
    assert many.aepe_scored.tolist() == [16, 16]
    pd.testing.assert_frame_equal(*(wa.compare(run, "a", "b").summary for run in (plain, sampled)))


def test_any_label_splits_and_names_sort_naturally():
    rows = pd.DataFrame({"model": ["step_1000", "step_500"] * 3, "case": list("xxyyzz"), "aepe": 0.1})
    run = wa.load(rows.assign(status="official", guidance=[10, 10, 2, 2, None, None], category=list("ppppqq")))
    board = wa.leaderboard(run, by="guidance", quiet=True)
    assert board.guidance.tolist() == ["2", "2", "10", "10", "unlabelled", "unlabelled"]
    assert board.model.tolist() == ["step_500", "step_1000"] * 3
    assert wa.leaderboard(run, by="category", quiet=True).aepe_scored.tolist() == [2, 2, 1, 1]
    assert set(wa.compare(run, *run.models, by="guidance").categories.value) == {"no suite", "2", "10", "unlabelled"}
    with pytest.raises(wa.WaLabError, match="no label called 'guidence'; choose from guidance"):
        wa.leaderboard(run, by="guidence")


def test_motion_is_also_given_at_a_common_size():
    rows = {"model": ["large", "small"], "case": "x", "aepe": 0.1, "magnitude": [3, 2], "status": "official"}
    board = wa.leaderboard(wa.load(pd.DataFrame(rows).assign(width=[1280, 640], height=[720, 360])), quiet=True)
    assert board.set_index("model").magnitude_scaled.to_dict() == {"large": 1.5, "small": 2}
    assert "3.00 (1.50 scaled)" in repr(notebook.scores(board)).replace("\xa0", " ")
    assert "(2.00 scaled)" not in repr(notebook.scores(board)).replace("\xa0", " ")
    equal = wa.leaderboard(wa.load(pd.DataFrame(rows).assign(width=640, height=360)), quiet=True)
    assert equal.magnitude_scaled.isna().all()


@pytest.mark.parametrize(
    ("motion", "words"), [(None, "motion, which comes with AEPE, is unknown for a, b"), (2, "moves under 99 px")]
)
def test_a_selection_that_leaves_nothing_says_why(motion, words):
    run = load(rows("a", magnitude=motion), rows("b", magnitude=motion))
    assert words in notebook.headline(run, min_motion=99)[0]
    with pytest.warns(wa.WaLabWarning, match=words):
        assert wa.leaderboard(run, min_motion=99).empty
    with pytest.raises(wa.WaLabError, match=words):
        wa.compare(run, min_motion=99)


def test_no_shared_case_leaves_no_mean():
    with pytest.warns(wa.WaLabWarning, match="no case is shared by all"):
        assert wa.leaderboard(aepe_run(a=[0.1, None], b=[None, 0.9]), shared=True, quiet=True).aepe.isna().all()


def test_a_manifests_cases_are_due_from_every_model(tmp_path):
    cases = pd.DataFrame({"sample_id": ["x", "y", "z"], "path": ["x.png", "y.png", "z.png"], "style": list("ppq")})
    cases.to_json(tmp_path / "manifest.jsonl", orient="records", lines=True)
    values = pd.DataFrame({"model": "a", "case": ["x", "z"], "aepe": 0.1, "status": "official"})
    run = wa.load(values, manifest=tmp_path / "manifest.jsonl")
    assert wa.leaderboard(run).aepe_missing.tolist() == [1]
    assert wa.leaderboard(run, by="style").aepe_missing.tolist() == [1, 0]


def test_a_published_mean_is_ranked_by_its_mean_and_settles_nothing(tmp_path):
    run = wa.load(rows("a", suite="image_dynamic"), published(tmp_path, older=0.5, newer=0.99))
    board = wa.leaderboard(run).set_index("model")
    assert board.aepe_rank.to_dict() == {"newer": 1, "a": 2, "older": 3}
    assert (board.aepe["older"], board.aepe_status["older"]) == (50, "published")
    assert (set(board.aepe_rank_low), set(board.aepe_rank_high)) == ({1}, {3})
    assert wa.verdicts(run)[["kind", "reason"]].to_numpy().tolist() == [["not_comparable", "published"]]


@pytest.mark.parametrize("treatment", ["3fa2b1+equal_terms", "equal1-3fa2b1"], ids=["now", "release 1.2"])
def test_values_on_equal_terms_say_so_wherever_they_are_shown(treatment):
    treated = {"status": "proxy", "aepe_protocol": f"classical/none/1920/reference/v1+{treatment}"}
    run = load(rows("a", **treated), rows("b", **treated, aepe=0.3))
    board = wa.leaderboard(run)
    assert board.equal_terms.all()
    shown = [notebook.headline(run)[0], notebook.scores(board), wa.latex(run), wa.plot.leaderboard(run).to_json()]
    shown.append(wa.plot.difference(wa.compare(run)).layout.title.text.replace("<br>", " "))
    assert all("on equal terms" in text for text in shown)
    assert not wa.leaderboard(load(rows("a"))).equal_terms.any()


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 12), st.sampled_from([0, 0.3]))
def test_a_rank_lies_in_its_range_and_follows_the_means_of_equal_cases(seed, models, cases, gaps):
    generator = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([["s"], range(models), range(cases)], names=["suite", "model", "case"])
    levels = generator.uniform(20, 80, models).repeat(cases)
    points = pd.Series(levels + generator.normal(0, 5, len(index)), index)
    table = standings(points.mask(generator.random(len(points)) < gaps))[0].dropna()
    assert (table.low <= table["rank"]).all()
    assert (table["rank"] <= table.high).all()
    if not gaps:
        assert table["rank"].tolist() == table["mean"].rank(ascending=False).tolist()
