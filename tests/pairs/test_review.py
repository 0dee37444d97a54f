"""No decision is lost, and none is published for other videos than those it was made about."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import wa_lab as wa
from tests.pairs.helpers import (
    FIRST,
    FOUR,
    OTHER_RUN,
    REVIEW,
    WITH_SEARCH,
    WITH_STEPS,
    files_in,
    published,
    rerun,
    review_of,
    search,
    stored,
)


@pytest.fixture
def here(tmp_path):
    return shutil.copytree(WITH_STEPS, tmp_path / "here")


def test_undo_goes_back_step_by_step_and_the_headline_follows(tmp_path):
    pairs = search(FOUR, tmp_path)
    pairs.reject("x", "Too dark.")
    pairs.reject("x")  # changes nothing, so it is no step
    assert pairs.rejected.reason.tolist() == ["rejected in review: Too dark."]
    pairs.accept("y", "Note.")
    pairs.reject("y")
    assert published(tmp_path) == {}

    pairs = search(FOUR, tmp_path)
    pairs.undo("x")
    for expected, widest in ((["accepted", "Note."], "y"), (["proposed", "Note."], "x"), (["proposed", ""], "x")):
        pairs.undo("y")
        assert review_of(pairs)["y"] == expected
        assert f"in {widest} (" in repr(pairs)
    assert (published(tmp_path)["y"]["selection_source"], stored(tmp_path)["reviewed_at"]) == ("proposed", None)
    with pytest.raises(wa.WaLabError, match="no decision"):
        pairs.undo("y")


def test_an_accepted_pair_stays_when_the_search_changes(tmp_path):
    search(FOUR, tmp_path, models=["b", "c"]).accept("y")
    table = search(FOUR, tmp_path).table
    assert (table.case + table.high + table.low + table.review).tolist() == ["ybcaccepted", "xadproposed"]
    others = search(FOUR, tmp_path, models=["a", "d"])
    others.accept("y")
    assert (others.table.case + others.table.high + others.table.review).tolist() == [
        "ybaccepted",
        "xaproposed",
        "yaaccepted",
    ]


def test_two_people_save_into_one_folder(tmp_path):
    first = search(FOUR, tmp_path)
    second = search(FOUR, tmp_path, models=["b", "c"])
    third = wa.load_gap_pairs(first.save(tmp_path))
    second.accept("y", "Other models.")
    first.observe("x", "Mine.")
    third.accept("x")
    first.reject("x", "No.")
    assert review_of(first)["x"] == ["rejected", "Mine."]
    first.undo("x")
    assert review_of(wa.load_gap_pairs(tmp_path)) == {"x": ["accepted", "Mine."], "y": ["accepted", "Other models."]}


@pytest.mark.slow
def test_reviews_that_save_at_the_same_time_lose_no_step(tmp_path):
    search(FOUR, tmp_path)

    def work(number):
        pairs = wa.load_gap_pairs(tmp_path)
        for case in "xy":
            pairs.accept(case, f"By {number}.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    logs = [decision["steps"] for decision in stored(tmp_path)["decisions"]]
    notes = [sorted(step["text"] for step in steps if step["what"] == "note") for steps in logs]
    assert notes == [[f"By {number}." for number in range(4)]] * 2


@pytest.mark.parametrize("into", ["mine", "theirs"])
@pytest.mark.slow
def test_merging_reads_the_other_review_and_the_later_step_wins(tmp_path, into):
    mine = search(FOUR, tmp_path / "mine")
    theirs = search(FOUR, tmp_path / "theirs")
    mine.accept("y", "Mine, earlier.")
    theirs.accept("x", "Theirs, earlier.")
    theirs.reject("y")
    mine.observe("x", "Mine, later.")
    (other,) = {tmp_path / "mine", tmp_path / "theirs"} - {tmp_path / into}
    untouched = files_in(other)
    for _ in range(2):
        merged = search(FOUR, tmp_path / into, review=other)
        assert review_of(merged) == {"x": ["accepted", "Mine, later."], "y": ["rejected", "Mine, earlier."]}
    assert files_in(other) == untouched


def test_a_merged_review_leaves_the_search_as_it_was_asked_for_and_keeps_names_hidden(tmp_path):
    search(FOUR, tmp_path, models=["a", "b"], show_names=False)
    same = search(FOUR, review=tmp_path)
    assert (set(same.table.low), same.show_names) == ({"d"}, False)
    with pytest.raises(wa.WaLabError, match="typo"):
        search(FOUR, review=tmp_path / "typo")


@pytest.mark.slow
def test_another_runs_decisions_stay_stored_and_out_of_sight(tmp_path):
    first = search(FOUR, tmp_path)
    first.accept("x", "First.")
    first.reject("y")
    stale = wa.load_gap_pairs(tmp_path)
    second = search(OTHER_RUN, tmp_path)
    second.accept("z", "Second.")
    for pairs in (second, wa.load_gap_pairs(tmp_path)):
        assert review_of(pairs) == {"z": ["accepted", "Second."], "x": ["proposed", ""]}
        assert (pairs.decisions.case.tolist(), len(pairs.rejected)) == (["z"], 0)

    for pairs in (stale, first):  # they were opened before the other run came
        pairs.accept("x", "First.")
        assert set(published(tmp_path)) == {"x"}
    assert review_of(search(FOUR, tmp_path)) == {"x": ["accepted", "First."], "y": ["rejected", ""]}
    assert review_of(search(OTHER_RUN, tmp_path))["z"] == ["accepted", "Second."]


def test_a_replaced_video_must_be_reviewed_again(tmp_path):
    def rows(digest):
        return [("a", "x", 0.1, "", "aa"), ("b", "x", 0.5, "", digest)]

    search(rows("bb"), tmp_path).accept("x")
    replaced = search(rows("cc"))
    replaced.save(tmp_path)
    assert [example["review_status"] for example in stored(tmp_path)["examples"]] == ["proposed"]
    assert "review it again" in repr(replaced)
    assert search(rows("bb"), tmp_path).table.review.tolist() == ["accepted"]


def test_samples_are_averaged_and_an_accepted_pair_keeps_its_own(tmp_path):
    rows = [("a", "x", value, f"s{i}") for i, value in enumerate((0.0, 0.2, 0.7))] + [("b", "x", 0.5, "s0")]
    pairs = search(rows, tmp_path)
    assert pairs.table.gap[0] == pytest.approx(search([("a", "x", 0.3), ("b", "x", 0.5)]).table.gap[0])
    assert pairs.table[["high", "high_sample", "low_sample"]].to_numpy().tolist() == [["a", "s1", "s0"]]
    pairs.accept("x")
    rows += [("a", "x", 0.3, "s3")]
    assert search(rows).table.high_sample.tolist() == ["s3"]
    assert search(rows, tmp_path).table[["high_sample", "review"]].to_numpy().tolist() == [["s1", "accepted"]]


@pytest.mark.slow
@pytest.mark.parametrize("gone", [["videos"], ["videos", "inputs"]])
def test_the_evidence_outlives_the_files(here, gone):
    rerun(here, min_motion=0)
    before = stored(here / "review")
    for folder in gone:
        shutil.rmtree(here / folder)
    pairs = rerun(here, min_motion=0, inputs=None)
    assert review_of(pairs) == REVIEW
    assert pairs.table.verified.all()
    after = stored(here / "review")
    assert after["rejected"] == before["rejected"]
    assert [each["kind"] for each in after["rejected"][1]["objections"]] == ["other_start"]
    for new, old in zip(after["examples"], before["examples"], strict=True):
        for name in ("input_verification", "input_asset", "high_asset", "low_asset"):
            assert new[name] == old[name]
        assert new["low"]["frame_asset"] == old["low"]["frame_asset"] is not None


@pytest.mark.slow
def test_an_accepted_pair_that_fails_the_input_check_is_withheld_until_it_passes(tmp_path):
    here = shutil.copytree(FIRST, tmp_path / "here")
    shutil.copy(here / "inputs/plain.jpg", here / "inputs/kept.jpg")
    for inputs in (here / "inputs", None):
        assert review_of(rerun(here, inputs=inputs))["kept"][0] == "withheld"
        assert set(published(here / "review")) == {"noted", "plain"}
    shutil.copy(FIRST / "inputs/kept.jpg", here / "inputs")
    assert review_of(rerun(here))["kept"] == REVIEW["kept"]


def test_a_number_for_a_note_or_a_flag_leaves_the_review_readable(tmp_path):
    search(FOUR, tmp_path, show_names=0).accept("x", 5)
    assert review_of(wa.load_gap_pairs(tmp_path))["x"] == ["accepted", "5"]


def test_a_colleagues_input_checks_outlast_my_next_save(tmp_path):
    mine = search(FOUR, tmp_path)
    theirs = wa.load_gap_pairs(WITH_SEARCH).save(tmp_path).parent
    checks = stored(theirs)["input_checks"]
    mine.accept("x")
    assert stored(tmp_path)["input_checks"] == checks != []


def test_paths_take_a_tilde_and_no_other_file_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    search(FOUR, "~/review", inputs="~", min_motion=float("inf")).accept("x")
    assert wa.load_gap_pairs("~/review").table.review[0] == "accepted"
    (tmp_path / "values.csv").write_text("model,case")
    with pytest.raises(wa.WaLabError, match=r"values\.csv"):
        search(FOUR, "~/values.csv")
    assert (tmp_path / "values.csv").read_text() == "model,case"
