"""Reviews of synthetic videos as the releases wrote them.

gap_pairs_v5 is by release 1.0, gap_pairs_v5_steps by 1.1, and gap_pairs_v5_search by 1.2.
"""

import json
import shutil

import pytest

import wa_lab as wa
from tests.pairs.test_review import RELEASED, holds, rerun, review_of
from wa_lab.pairs import text
from wa_lab.pairs.manifest import FILE_NAME
from wa_lab.pairs.migration import read_manifest

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
WITH_STEPS = RELEASED.with_name("gap_pairs_v5_steps")
WITH_SEARCH = RELEASED.with_name("gap_pairs_v5_search")
REVIEW = {
    "kept": ["accepted", "The lower video flickers. 闪烁"],
    "dropped": ["rejected", "Hard to see."],
    "noted": ["proposed", "Worth a second look."],
}
REASONS = [
    "rejected in review: too plain; the higher side barely moves",
    "the higher side barely moves: 0.00 px a frame, under 0.25; "
    "the lower side does not start from the input image: 0 inliers, under 40",
]


@pytest.fixture
def here(tmp_path):
    return shutil.copytree(WITH_STEPS, tmp_path / "here")


def test_a_review_with_steps_opens_whole_and_saves_whole(here):
    pairs = wa.load_gap_pairs(here / "review")
    assert review_of(pairs) == {case: REVIEW[case] for case in ("kept", "noted")}
    assert pairs.decisions.observation.tolist() == [note for _, note in REVIEW.values()]
    assert pairs.rejected.case.tolist() == ["dropped", "refused"]
    assert pairs.rejected.reason.tolist() == REASONS
    before = json.loads((here / "review" / FILE_NAME).read_text())
    after = json.loads(pairs.save(here / "copy").read_text())
    assert [len(decision["steps"]) for decision in after["decisions"]] == [5, 3, 1]
    for decision in before["decisions"]:  # a decision's copy of its pair catches up with the published example
        for name in ("selection_source", "review_status", "observation"):
            del decision["example"][name]
    assert holds(after, before)


def test_a_review_with_its_search_opens_whole_and_saves_whole(tmp_path):
    pairs = wa.load_gap_pairs(shutil.copytree(WITH_SEARCH, tmp_path / "review"))
    assert review_of(pairs) == {case: REVIEW[case] for case in ("kept", "noted")}
    assert pairs.rejected.reason.tolist() == REASONS
    before = json.loads((WITH_SEARCH / FILE_NAME).read_text())
    after = json.loads(pairs.save(tmp_path / "copy").read_text())
    assert len(after["input_checks"]) == 9
    assert holds(after, before)


def test_released_steps_can_be_undone_one_by_one(here):
    pairs = wa.load_gap_pairs(here / "review")
    for expected in (["proposed", REVIEW["kept"][1]], ["proposed", "A first look."], ["proposed", ""]):
        pairs.undo("kept")
        assert review_of(pairs)["kept"] == expected
    pairs.undo("dropped")
    assert review_of(wa.load_gap_pairs(here / "review"))["dropped"] == ["accepted", "Hard to see."]


@pytest.mark.slow
def test_a_rerun_gives_the_released_review_and_reasons(here):
    pairs = rerun(here)
    assert review_of(pairs) == REVIEW
    assert pairs.rejected.reason.tolist() == REASONS


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        (REASONS[0], [("reviewer", None)]),
        (REASONS[1], [("still", "high"), ("other_start", "low")]),
        ("both sides are the same file", [("same_file", None)]),
        ("the lower side cannot be checked: its video is empty; save it again.", [("unreadable", "low")]),
        ("added in an editor", [("unknown", None)]),
    ],
)
def test_a_released_reason_gets_its_kinds_and_keeps_its_words(tmp_path, reason, expected):
    refusal = {"metric": "m", "suite": None, "case": "c", "high": "a", "low": "b", "gap": 0.5, "reason": reason}
    (tmp_path / FILE_NAME).write_text(json.dumps({"version": 5, "examples": [], "rejected": [refusal]}))
    (read,) = read_manifest(tmp_path / FILE_NAME).rejected
    assert [(objection.kind, objection.side) for objection in read.objections] == expected
    assert text.reason(read) == reason


def test_the_wording_of_todays_reasons_decides_nothing(here):
    file = wa.load_gap_pairs(here / "review").save(here / "copy")
    file.write_text(file.read_text().replace("rejected in review", "turned down"))
    pairs = wa.load_gap_pairs(file)
    pairs.undo("dropped")
    assert pairs.rejected.case.tolist() == ["refused"]
