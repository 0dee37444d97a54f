"""A review is a document: it needs only its folder, holds one run's pairs, and replaces the page that was there."""

import json
import shutil

import pytest

import wa_lab as wa
from tests.pairs.test_migration import WITH_STEPS
from tests.pairs.test_review import FOUR, RELEASED, lacks, published, rerun, review_of, search
from wa_lab import notebook
from wa_lab.display.host import REPORT_VARIABLE
from wa_lab.pairs.manifest import FILE_NAME

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
OTHER_RUN = [("p", "x", 0.1), ("q", "x", 0.2), ("p", "z", 0.1), ("q", "z", 0.3)]


@pytest.fixture
def reporting(monkeypatch):
    monkeypatch.setenv(REPORT_VARIABLE, "1")


@pytest.fixture
def here(tmp_path):
    """Four cases, of which one fails the input check, with a review by release 1.1."""
    return shutil.copytree(WITH_STEPS, tmp_path / "here")


def page_of(pairs):
    return notebook.PairReview(pairs)._screen("selected", static=True).html


@pytest.mark.slow
@pytest.mark.usefixtures("reporting")
@pytest.mark.parametrize("names_the_run", [False, True])
def test_publishing_replaces_the_review_that_was_there(tmp_path, names_the_run):
    first, second = search(FOUR, tmp_path / "a"), search(FOUR, tmp_path / "b")
    first.accept("x", "First.")
    second.reject("x", "Second.")
    second.accept("y", "Second.")
    page = tmp_path / "page"
    for review in (first, second, first):
        folder = review.review.folder
        shown = search(FOUR, page, review=folder) if names_the_run else notebook.saved_review(folder, out=page)
        assert page_of(shown) == page_of(review)
    assert "Second." not in (page / FILE_NAME).read_text()
    assert [path.name for path in page.glob("[!.]*")] == [FILE_NAME]
    assert search(FOUR, page, review=page).table.review.tolist() == ["accepted", "proposed"]


@pytest.mark.usefixtures("reporting")
def test_decisions_that_a_page_replaces_are_set_aside(tmp_path, capfd):
    page = shutil.copytree(RELEASED / "review", tmp_path / "page")
    (page / "assets/logo.png").write_text("the user's")
    before = page_of(wa.load_gap_pairs(page))
    search(FOUR, tmp_path / "review").accept("x")
    notebook.saved_review(tmp_path / "review", out=page)
    assert set(published(page)) == {"x", "y"}
    assert page_of(wa.load_gap_pairs(page / "replaced-1")) == before
    assert str(page / "replaced-1") in capfd.readouterr().err
    assert not list(page.glob("assets/*kept*"))
    assert (page / "assets/logo.png").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("reporting")
def test_the_page_is_the_review_with_or_without_its_run(here, tmp_path):
    review = rerun(here, out=tmp_path / "review", min_motion=0, show_names=False)
    review.observe("noted", "A note.")
    expected = page_of(review)
    assert "does not start from the input image" in expected
    assert "synthetic-steady" not in expected
    run = wa.load(here / "run", root=here)
    for gone in ("inputs", "videos"):
        shutil.rmtree(here / gone)
        assert page_of(wa.gap_pairs(run, out=tmp_path / "page", review=tmp_path / "review")) == expected
    shutil.rmtree(here)
    before = (tmp_path / "review" / FILE_NAME).read_bytes()
    assert page_of(notebook.saved_review(tmp_path / "review", out=tmp_path / "page")) == expected
    assert (tmp_path / "review" / FILE_NAME).read_bytes() == before
    shutil.rmtree(tmp_path / "review")
    assert page_of(wa.load_gap_pairs(tmp_path / "page")) == expected


@pytest.mark.usefixtures("reporting")
@pytest.mark.parametrize("release", [RELEASED, WITH_STEPS])
def test_a_released_review_publishes_whole(release, tmp_path):
    review = shutil.copytree(release / "review", tmp_path / "review")
    shown = page_of(notebook.saved_review(review, out=tmp_path / "page"))
    assert page_of(wa.load_gap_pairs(tmp_path / "page")) == shown
    assert shown.count("<video") == 2 * len(published(review))
    for words in ("The lower video flickers. 闪烁", "Worth a second look.", "rejected in review: too plain"):
        assert words in shown


@pytest.mark.slow
def test_another_runs_pairs_stay_stored_and_out_of_sight(tmp_path):
    first = search(FOUR, tmp_path)
    first.accept("x", "First.")
    first.reject("y", "First.")
    stale = wa.load_gap_pairs(tmp_path)
    second = search(OTHER_RUN, tmp_path)
    second.accept("z", "Second.")
    for pairs in (second, notebook.saved_review(tmp_path)):
        assert review_of(pairs) == {"z": ["accepted", "Second."], "x": ["proposed", ""]}
        assert "First." not in page_of(pairs)
        assert pairs.decisions.case.tolist() == ["z"]
        assert lacks(pairs)["other_run"] == ["x", "y"]
    assert {example["high"]["model"] for example in published(tmp_path).values()} == {"p"}

    for pairs in (stale, first):  # they were opened before the other run came
        pairs.accept("x", "First.")
        assert pairs.decisions.case.tolist() == ["x", "y"]
        assert set(published(tmp_path)) == {"x"}
    assert review_of(search(FOUR, tmp_path)) == {"x": ["accepted", "First."], "y": ["rejected", ""]}
    assert review_of(search(OTHER_RUN, tmp_path))["z"] == ["accepted", "Second."]


def test_the_review_of_another_run_lends_nothing(tmp_path):
    search(FOUR, tmp_path, show_names=False, models=["a", "b"]).accept("x")
    pairs = search(OTHER_RUN, review=tmp_path)
    assert (pairs.table.review.tolist(), pairs.show_names) == (["proposed", "proposed"], True)


@pytest.mark.slow
@pytest.mark.parametrize("searched_again", [False, True])
def test_a_failed_check_outlasts_the_videos(here, searched_again):
    if searched_again:
        rerun(here, min_motion=0)
    shutil.rmtree(here / "videos")
    pairs = rerun(here, min_motion=0)
    assert sorted(pairs.table.case) == ["dropped", "kept", "noted"]
    assert pairs.table.verified.all()
    assert "does not start from the input image: 0 inliers" in pairs.rejected.set_index("case").reason["refused"]


@pytest.mark.slow
def test_a_saved_review_shows_the_metric_that_was_saved_last(here):
    for metric in ("smoothness", "aepe"):
        rerun(here, metric=metric, inputs=None)
    assert {pair.our_metric for pair in notebook.saved_review(here / "review").candidates} == {"aepe"}
    assert review_of(notebook.saved_review(here / "review", "smoothness"))["kept"][0] == "accepted"
    with pytest.raises(wa.WaLabError, match="has no aepe pairs"):
        notebook.saved_review(RELEASED / "review", "aepe")


def test_any_least_motion_can_be_stored(tmp_path):
    search(FOUR, tmp_path, min_motion=float("inf"))
    assert json.loads((tmp_path / FILE_NAME).read_text())["searches"]
    assert len(wa.load_gap_pairs(tmp_path)) == 2
