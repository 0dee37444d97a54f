"""No decision is lost. tests/data/gap_pairs_v5 is a review of synthetic videos as release 1.0 wrote it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import imageio.v3 as iio
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import corpus
from wa_lab.pairs.manifest import FILE_NAME, Decision, Step
from wa_lab.pairs.shortfalls import shortfalls

pytestmark = [pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning"), pytest.mark.usefixtures("unaudited")]
RELEASED = Path(__file__).parents[1] / "data/gap_pairs_v5"
REVIEW = {
    "kept": ["accepted", "The lower video flickers. 闪烁"],
    "dropped": ["rejected", "Hard to see."],
    "noted": ["proposed", "Worth a second look."],
    "plain": ["proposed", ""],
}


@pytest.fixture
def unaudited(monkeypatch):
    """The audit takes half of a small search's time. The cards' tests cover it."""
    monkeypatch.setattr("wa_lab.pairs.publishing.add_findings", lambda review, pair: None)


@pytest.fixture
def here(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "here")


def rerun(here, names=None, **options):
    run = wa.load(here / "run", root=here, names=names)
    return wa.gap_pairs(run, **{"inputs": here / "inputs", "shortlist": False, "out": here / "review"} | options)


def review_of(pairs):
    return {row.case: [row.review, row.observation] for row in pairs.table.itertuples()}


def lacks(pairs):
    return {shortfall.kind: list(shortfall.cases) for shortfall in shortfalls(pairs.review)}


def featured(pairs):
    return pairs.review.featured().pair.sample_id


def published(folder):
    return {example["sample_id"]: example for example in json.loads((folder / FILE_NAME).read_text())["examples"]}


@cache
def values(rows, names):
    """AEPE values without videos or hashes, given as model, case, value and perhaps sample."""
    table = pd.DataFrame(rows, columns=["model", "case", "aepe", "sample"][: len(rows[0])]).assign(status="official")
    return wa.load(table, names=dict(names))


def search(rows, out=None, names=(), **options):
    return wa.gap_pairs(values(tuple(rows), tuple(dict(names).items())), "aepe", shortlist=False, out=out, **options)


FOUR = [(model, case, (i + 1) * scale) for i, model in enumerate("abcd") for case, scale in (("x", 0.2), ("y", 0.1))]


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_released_review_opens_whole_and_saves_whole(here):
    pairs = wa.load_gap_pairs(here / "review")
    assert review_of(pairs) == {case: REVIEW[case] for case in ("kept", "noted", "plain")}
    assert pairs.decisions.observation.tolist() == [note for _, note in REVIEW.values() if note]
    assert pairs.rejected[["case", "reason"]].to_numpy().tolist() == [["dropped", "rejected in review: too plain"]]
    before, after = (json.loads(file.read_text()) for file in (here / "review" / FILE_NAME, pairs.save(here / "copy")))
    assert after["version"] == 5
    assert holds(after, before)
    copies = list((here / "copy/assets").iterdir())
    assert [file.read_bytes() for file in copies] == [(here / "review/assets" / f.name).read_bytes() for f in copies]
    assert len(copies) == 9
    pairs.undo("dropped")
    assert wa.load_gap_pairs(here / "copy").rejected.empty


@pytest.mark.slow
def test_released_decisions_survive_a_rerun_under_other_names(here):
    assert review_of(rerun(here, names={"synthetic-steady": "z", "synthetic-flickering": "a"})) == REVIEW
    assert published(here / "review")["kept"]["high"]["model"] == "z"
    again = rerun(here)
    assert review_of(again) == REVIEW
    assert len(again.decisions) == 3
    assert again.rejected.reason.tolist() == ["rejected in review: too plain"]


@pytest.mark.slow
def test_a_rerun_without_the_videos_keeps_the_evidence(here):
    before = published(here / "review")["kept"]
    for folder in ("videos", "inputs"):
        shutil.rmtree(here / folder)
    pairs = rerun(here, inputs=None)
    assert review_of(pairs) == REVIEW
    assert pairs.table.case.tolist() == ["kept", "noted", "plain", "dropped"]  # the verified first
    after = published(here / "review")["kept"]
    for name in ("input_verification", "input_asset", "high_asset", "low_asset", "source_path"):
        assert after[name] == before[name]
    assert after["low"]["per_frame"] == before["low"]["per_frame"]


@pytest.mark.slow
def test_an_accepted_pair_that_fails_the_input_check_is_withheld(here):
    stale = wa.load_gap_pairs(here / "review")
    shutil.copy(here / "inputs/plain.jpg", here / "inputs/kept.jpg")
    with pytest.warns(wa.WaLabWarning, match="kept now fails the input check"):
        pairs = rerun(here)
    assert review_of(pairs)["kept"] == ["withheld", REVIEW["kept"][1]]
    assert featured(pairs) == "noted"
    assert lacks(wa.load_gap_pairs(here / "review")) == {"input_now_fails": ["kept"]}
    for later in (lambda: None, lambda: stale.observe("plain", "Later."), lambda: rerun(here, inputs=None)):
        later()
        assert set(published(here / "review")) == {"noted", "plain"}
    shutil.copy(RELEASED / "inputs/kept.jpg", here / "inputs")
    assert review_of(rerun(here))["kept"] == REVIEW["kept"]


@pytest.mark.slow
def test_verified_pairs_come_first_and_the_rest_say_what_they_lack(here, monkeypatch):
    (here / "inputs/kept.jpg").unlink()
    (here / "videos/synthetic-steady/dropped.mp4").unlink()
    pairs = rerun(here, out=None)
    assert pairs.table.case.tolist() == ["noted", "plain", "kept", "dropped"]
    assert lacks(pairs) == {"no_image": ["kept"], "no_video": ["dropped"]}
    headline, images, videos = repr(pairs).splitlines()[:3]
    assert "in noted" in headline
    assert "no input image for 1 pair (kept)" in images
    assert "missing or has changed in 1 pair (dropped). Set root" in videos
    monkeypatch.setattr("wa_lab.pairs.search.SHORTLIST_LENGTH", 1)
    assert rerun(here, out=None).table.case.tolist() == ["noted"]


@pytest.mark.slow
def test_no_pair_says_why(here):
    one_file = pd.DataFrame({"model": ["a", "b"], "case": "x", "aepe": [0, 1], "path": "x.mp4", "status": "official"})
    reviews = [
        (rerun(here, out=None, inputs=None, min_motion=99), "all_still", "Lower min_motion"),
        (search([("a", "x", 0.1), ("b", "y", 0.2)]), "nothing_shared", "No case has aepe scores from two models"),
        (search([("a", "x", 0.1), ("b", "x", 0.1)]), "scores_equal", "scores are equal"),
        (search(FOUR), "no_image", "Set inputs to a folder"),
        (wa.gap_pairs(wa.load(one_file), "aepe"), "same_files", "the same video file"),
    ]
    for pairs, kind, words in reviews:
        assert next(iter(lacks(pairs))) == kind
        assert words in repr(pairs)


@pytest.mark.slow
def test_rows_without_hashes_are_known_by_name_or_by_their_values(tmp_path):
    pairs = search(FOUR, tmp_path)
    pairs.accept("x", "Clear.")
    pairs.reject("y")
    expected = {"x": ["accepted", "Clear."], "y": ["rejected", ""]}
    renamed = search(FOUR, tmp_path, names={"a": "first", "d": "last"})
    assert (review_of(renamed), renamed.table.high.tolist()) == (expected, ["first", "first"])
    assert review_of(search(FOUR, tmp_path)) == expected
    assert review_of(search([(model, case, value * 0.9) for model, case, value in FOUR], tmp_path)) == expected


def test_another_model_with_equal_values_inherits_nothing(tmp_path):
    rows = [("a", "x", 0.0), ("twin", "x", 0.0), ("b", "x", 0.5)]
    search(rows, tmp_path, models=["a", "b"]).reject("x")
    assert search(rows, tmp_path, models=["twin", "b"]).table.review.tolist() == ["proposed"]


@pytest.mark.slow
def test_two_reviews_of_one_case_with_other_models(tmp_path):
    first, second = (search(FOUR, tmp_path, models=list(models)) for models in ("ab", "cd"))
    first.accept("x", "One.")
    second.accept("x", "Two.")
    search(FOUR, tmp_path, models=["a", "c"]).accept("x", "Three.")
    first.reject("y")
    table = wa.load_gap_pairs(tmp_path).table.query("review == 'accepted'")
    assert sorted(table.high + table.low + table.observation) == ["abOne.", "acThree.", "cdTwo."]


def test_a_changed_search_shows_the_accepted_pair_in_its_cases_place(tmp_path):
    search(FOUR, tmp_path, models=["b", "c"]).accept("y")
    table = search(FOUR, tmp_path).table
    assert (table.case + table.high + table.low + table.review).tolist() == ["ybcaccepted", "xadproposed"]


def test_two_reviews_of_one_pair(tmp_path):
    first, second = search(FOUR, tmp_path), search(FOUR, tmp_path, names={"a": "renamed"})
    first.observe("x", "Mine.")
    second.accept("x")
    with pytest.warns(wa.WaLabWarning, match="Another review has also decided on x"):
        first.reject("x", "No.")
    assert review_of(first)["x"] == ["rejected", "Mine."]
    first.undo("x")
    assert review_of(wa.load_gap_pairs(tmp_path))["x"] == ["accepted", "Mine."]


@pytest.mark.slow
def test_reviews_that_save_at_the_same_time(tmp_path):
    wa.gap_pairs(wa.load(corpus(cases=3).assign(status="official")), shortlist=False, min_motion=0, out=tmp_path)
    reviews = [wa.load_gap_pairs(tmp_path) for _ in range(4)]

    def work(i):
        for case in sorted(reviews[i].table.case):
            reviews[i].accept(case, f"By {i}.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    decisions = json.loads((tmp_path / FILE_NAME).read_text())["decisions"]
    notes = [sorted(step["text"] for step in one["steps"] if step["what"] == "note") for one in decisions]
    assert notes == [[f"By {i}." for i in range(4)]] * 3


def test_undo_goes_back_step_by_step_and_the_headline_follows(tmp_path):
    pairs = search(FOUR, tmp_path)
    pairs.reject("x")
    assert featured(pairs) == "y"
    pairs.accept("y", "Note.")
    pairs.reject("y")
    pairs.reject("y")  # changes nothing, so it is no step
    assert repr(pairs).startswith("No pair is left to publish.\nEvery candidate is rejected")
    pairs = search(FOUR, tmp_path)
    pairs.undo("x")
    for expected, widest in ((["accepted", "Note."], "y"), (["proposed", "Note."], "x"), (["proposed", ""], "x")):
        pairs.undo("y")
        assert review_of(pairs)["y"] == expected
        assert featured(pairs) == widest
    assert published(tmp_path)["y"]["selection_source"] == "proposed"
    with pytest.raises(wa.WaLabError, match="no decided case called 'y'"):
        pairs.undo("y")


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["accepted", "rejected", "note"]), st.text(max_size=2))))
@pytest.mark.slow
def test_merging_keeps_every_step_and_can_be_repeated(actions):
    ours, theirs = (Decision(pair=("m", "c", (("a", ""), ("b", "")))) for _ in range(2))
    for mine, what, text in actions:
        (ours if mine else theirs).add(Step(what=what, text=text))
    theirs.add(*ours.steps)
    merged = theirs.model_copy(deep=True)
    theirs.add(*ours.steps)
    assert (theirs, len(theirs.steps)) == (merged, len(actions))


def test_a_decision_outlives_a_folder_that_cannot_be_read(tmp_path):
    pairs = search(FOUR, tmp_path / "first")
    (tmp_path / "first" / FILE_NAME).write_text("my notes")
    with pytest.raises(wa.WaLabError, match="not a gap pair manifest"):
        pairs.accept("x")
    assert (tmp_path / "first" / FILE_NAME).read_text() == "my notes"
    assert wa.load_gap_pairs(pairs.save(tmp_path / "second")).table.review[0] == "accepted"


@pytest.mark.slow
def test_samples_are_averaged_and_a_decision_keeps_its_own(tmp_path):
    rows = [("a", "x", value, f"s{i}") for i, value in enumerate((0.0, 0.2, 0.7))] + [("b", "x", 0.5, "s0")]
    pairs = search(rows, tmp_path)
    means = pairs.review.search.run.videos.groupby("model").aepe_score.mean()
    assert pairs.table.gap[0] == pytest.approx(means.a - means.b)
    assert pairs.table[["high", "high_sample", "low_sample"]].to_numpy().tolist() == [["a", "s1", "s0"]]
    pairs.reject("x")
    rows += [("a", "x", 0.3, "s3")]
    assert search(rows).table.high_sample.tolist() == ["s3"]
    assert search(rows, tmp_path).table[["high_sample", "review"]].to_numpy().tolist() == [["s1", "rejected"]]


@pytest.mark.slow
def test_series_of_frames_odd_files_and_odd_names(tmp_path):
    frames, long = iio.imread(RELEASED / "inputs/kept.jpg"), "𠮷" * 300
    for model in "ab":
        for i in range(3):
            iio.imwrite(tmp_path / f"{model}_{i}.png", frames)
    (tmp_path / "junk.mp4").write_text("no video")
    for case in ("series", "unreadable"):
        iio.imwrite(tmp_path / f"{case}.png", frames)
    (tmp_path / "no picture.png").write_text("no picture")
    a, b, junk = (str(tmp_path / name) for name in ("a_*.png", "b_*.png", "junk.mp4"))
    lows = {"series": b, "unreadable": junk, "no picture": b, "no input": junk, long: b}
    rows = [row for case, low in lows.items() for row in (("a", case, 0.1, a), ("b", case, 0.5, low))]
    run = wa.load(pd.DataFrame(rows, columns=["model", "case", "aepe", "path"]).assign(status="official"))
    pairs = wa.gap_pairs(run, "aepe", tmp_path, shortlist=False, out=tmp_path / "out")
    assert dict(zip(pairs.table.case, pairs.table.verified, strict=True)) == {"series": 1, "no input": 0, long: 0}
    unreadable = [refusal.case for refusal in pairs.review.refusals() if "unreadable" in refusal.kinds]
    assert sorted(unreadable) == ["no picture", "unreadable"]
    assets = {case: bool(example["low_asset"]) for case, example in published(tmp_path / "out").items()}
    assert assets == {"series": True, "no input": False, long: True}


def test_paths_take_a_tilde_and_no_other_file_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    search(FOUR, "~/review", inputs="~").accept("x")
    assert (tmp_path / "review" / FILE_NAME).is_file()
    assert (
        wa.load_gap_pairs("~/review").table.review[0] == search(FOUR, review="~/review").table.review[0] == "accepted"
    )
    (tmp_path / "values.csv").write_text("model,case")
    with pytest.raises(wa.WaLabError, match=r"values\.csv: it is a file"):
        search(FOUR, "~/values.csv")
    assert (tmp_path / "values.csv").read_text() == "model,case"


@pytest.mark.slow
def test_taking_over_a_review_leaves_it_alone_and_says_what_is_left_out(tmp_path):
    pairs = search(FOUR, tmp_path / "review", show_names=False)
    pairs.accept("x")
    pairs.accept("y")
    before, only_x = (tmp_path / "review" / FILE_NAME).read_bytes(), FOUR[::2]
    with pytest.warns(wa.WaLabWarning) as said:
        taken = search(only_x, tmp_path / "page", review=tmp_path / "review")
    assert "1 decision (y) about videos" in str(said[0].message)
    assert not taken.show_names
    assert [example["review_status"] for example in published(tmp_path / "page").values()] == ["accepted"]
    assert (tmp_path / "review" / FILE_NAME).read_bytes() == before
    with pytest.warns(wa.WaLabWarning, match="2 decisions .* another metric"):
        wa.gap_pairs(wa.load(corpus(cases=2).assign(status="official")), review=tmp_path / "review")
    pairs.undo("x")
    assert search(only_x, tmp_path / "page", review=tmp_path / "review").table.review.tolist() == ["proposed"]
    with pytest.raises(wa.WaLabError, match="typo"):
        search(FOUR, review=tmp_path / "typo")
