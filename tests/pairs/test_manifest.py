"""Every stored review opens whole, and a file that is no review is left alone."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.pairs.helpers import (
    DATA,
    FILE_NAME,
    FIRST,
    FOUR,
    NOTE,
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
from wa_lab import notebook

REASONS = [
    "rejected in review: too plain; the higher side barely moves",
    "the higher side barely moves: 0.00 px a frame, under 0.25; "
    "the lower side does not start from the input image: 0 inliers, under 40",
]
SAMPLES = {
    FIRST / "review": ["rejected in review: too plain"],
    WITH_STEPS / "review": REASONS,
    WITH_SEARCH: REASONS,
    DATA / "gap_pairs_v5_times": [REASONS[0], "the higher side barely moves: 0.00 px a frame, under 0.25"],
}


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("sample", SAMPLES, ids=["1.0", "1.1", "1.2", "timed steps"])
def test_a_stored_review_opens_whole_and_saves_whole(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "review")
    untouched = files_in(folder)
    pairs = wa.load_gap_pairs(folder)
    assert [review_of(pairs)[case] for case in ("kept", "noted")] == [REVIEW["kept"], REVIEW["noted"]]
    assert pairs.decisions.observation.tolist() == [note for _, note in REVIEW.values()]
    assert pairs.rejected.reason.tolist() == SAMPLES[sample]

    copy = pairs.save(tmp_path / "copy").parent
    assert files_in(folder) == untouched
    before = stored(folder)
    for decision in before["decisions"]:  # a decision's record of its pair catches up with the candidate
        for name in ("selection_source", "review_status", "observation"):
            decision.get("example", {}).pop(name, None)
    assert holds(stored(copy), before)
    for example in before["examples"]:
        for name in (example["input_asset"], example["high_asset"], example["low_asset"]):
            assert (copy / name).read_bytes() == (folder / name).read_bytes()


def test_stored_steps_can_be_undone_one_by_one(tmp_path):
    folder = shutil.copytree(WITH_STEPS / "review", tmp_path / "review")
    pairs = wa.load_gap_pairs(folder)
    for note in (NOTE, "A first look.", ""):
        pairs.undo("kept")
        assert review_of(pairs)["kept"] == ["proposed", note]
    pairs.undo("dropped")
    assert review_of(wa.load_gap_pairs(folder))["dropped"] == ["accepted", "Hard to see."]
    assert pairs.rejected.case.tolist() == ["refused"]


def test_a_rejection_that_was_stored_without_its_pair_can_be_undone(tmp_path):
    folder = shutil.copytree(FIRST / "review", tmp_path / "review")
    wa.load_gap_pairs(folder).undo("dropped")
    assert wa.load_gap_pairs(folder).rejected.empty


@pytest.mark.slow
@pytest.mark.parametrize("sample", [FIRST, WITH_STEPS], ids=["1.0", "1.1"])
def test_stored_decisions_survive_a_search_under_other_names(sample, tmp_path):
    here = shutil.copytree(sample, tmp_path / "here")
    renamed = rerun(here, names={"synthetic-steady": "z", "synthetic-flickering": "a"})
    assert {case: review_of(renamed)[case] for case in REVIEW} == REVIEW
    assert published(here / "review")["kept"]["high"]["model"] == "z"
    assert renamed.decisions.models.tolist() == [["a", "z"]] * 3


def test_the_benchmarks_manifest_opens_whole_and_is_never_rewritten(shared, tmp_path):
    shutil.copy(shared / "worldatlas/samples/real" / FILE_NAME, tmp_path)
    before = stored(tmp_path)
    pairs = notebook.saved_review(tmp_path)
    assert (pairs.table.review.tolist(), pairs.show_names) == (["accepted"] * 4, False)
    with pytest.raises(wa.WaLabError, match="not written by wa_lab"):
        pairs.reject(pairs.table.case[0])
    assert stored(tmp_path) == before
    assert holds(stored(pairs.save(tmp_path / "ours").parent), before)


@pytest.mark.parametrize("text", ['{"version": 6, "examples": []}', '{"version": 5, "exam', "my notes"])
def test_a_manifest_that_cannot_be_read_is_left_alone(tmp_path, text):
    pairs = search(FOUR, tmp_path)
    (tmp_path / FILE_NAME).write_text(text)
    for attempt in (lambda: search(FOUR, tmp_path), lambda: pairs.accept("x")):
        with pytest.raises(wa.WaLabError, match=FILE_NAME):
            attempt()
    assert (tmp_path / FILE_NAME).read_text() == text


def test_a_copy_outside_the_folder_is_not_read(tmp_path):
    folder = shutil.copytree(WITH_SEARCH, tmp_path / "review")
    (tmp_path / "private.txt").write_text("private")
    name = published(folder)["kept"]["high_asset"]
    (folder / FILE_NAME).write_text(json.dumps(stored(folder)).replace(name, "../private.txt"))
    copy = wa.load_gap_pairs(folder).save(tmp_path / "copy").parent
    assert b"private" not in files_in(copy).values()


@pytest.mark.slow
@given(st.integers(0, 10**6), st.binary(max_size=3))
def test_a_damaged_manifest_is_refused_or_still_shows(tmp_path_factory, at, junk):
    whole = (WITH_SEARCH / FILE_NAME).read_bytes()
    at %= len(whole)
    file = tmp_path_factory.getbasetemp() / FILE_NAME
    file.write_bytes(whole[:at] + junk + whole[at + 2 :])
    try:
        assert "kept" in repr(wa.load_gap_pairs(file))
    except wa.WaLabError as error:
        assert FILE_NAME in str(error)
