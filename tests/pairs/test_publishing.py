"""What is published is what was on screen, and opening a review never writes."""

import shlex
import shutil
import sys

import pandas as pd
import pytest

import wa_lab as wa
from tests.browser.browsing import HOSTILE, PROMPT
from tests.made_up import A, B
from tests.pairs.helpers import (
    FIRST,
    FOUR,
    NOTE,
    WITH_SEARCH,
    WITH_STEPS,
    files_in,
    published,
    rerun,
    review_of,
    search,
)
from wa_lab import notebook
from wa_lab.host import REPORT_VARIABLE


@pytest.fixture
def reporting(monkeypatch):
    monkeypatch.setenv(REPORT_VARIABLE, "1")


@pytest.fixture
def page_of(monkeypatch, reporting):
    """Gives all that a report shows of a review."""

    def shown(pairs):
        parts = []
        monkeypatch.setattr("wa_lab.display.review.display", lambda *objects: parts.extend(objects))
        notebook.PairReview(pairs)._ipython_display_()
        return "\n".join(part if isinstance(part, str) else part.to_json() for part in parts)

    return shown


def test_opening_a_colleagues_review_leaves_mine_alone(tmp_path):
    search(FOUR, tmp_path / "colleague").reject("x", "Theirs.")
    search(FOUR, tmp_path / "mine").accept("x", "Mine.")
    untouched = files_in(tmp_path)
    shown = notebook.saved_review(tmp_path / "colleague", None, True, tmp_path / "mine")
    assert review_of(shown)["x"] == ["rejected", ""]
    assert files_in(tmp_path) == untouched


@pytest.mark.slow
def test_every_metric_that_has_decisions_is_published(tmp_path, monkeypatch):
    here = shutil.copytree(WITH_STEPS, tmp_path / "here")
    aepe = rerun(here, metric="aepe", inputs=None)

    def metrics():
        with monkeypatch.context() as patch:
            patch.setenv(REPORT_VARIABLE, "1")
            notebook.saved_review(here / "review", out=tmp_path / "page")
        return {pair.metric for pair in wa.load_gap_pairs(tmp_path / "page").candidates}

    assert metrics() == {"motion_smoothness"}
    aepe.accept("kept")
    assert metrics() == {"motion_smoothness", "optical_flow_aepe"}
    with pytest.raises(wa.WaLabError, match="has no aepe pairs"):
        notebook.saved_review(FIRST / "review", "aepe")


@pytest.mark.parametrize("names_the_run", [False, True])
@pytest.mark.slow
def test_publishing_replaces_the_earlier_page_and_only_reads_the_review(tmp_path, page_of, names_the_run):
    first = search(FOUR, tmp_path / "reviews/a")
    second = search(FOUR, tmp_path / "reviews/b")
    first.accept("x", "First.")
    second.reject("x", "Second.")
    untouched = files_in(tmp_path / "reviews")
    page = tmp_path / "page"
    for review in (first, second, first):
        folder = review.folder
        shown = search(FOUR, page, review=folder) if names_the_run else notebook.saved_review(folder, out=page)
        assert page_of(shown) == page_of(review) == page_of(notebook.saved_review(page))
    assert files_in(tmp_path / "reviews") == untouched


@pytest.mark.usefixtures("reporting")
def test_a_page_is_not_published_over_another_review(tmp_path):
    search(FOUR, tmp_path / "mine").accept("x", "Mine.")
    search(FOUR, tmp_path / "theirs").reject("x")
    untouched = files_in(tmp_path)
    with pytest.raises(wa.WaLabError, match="holds a review"):
        notebook.saved_review(tmp_path / "theirs", out=tmp_path / "mine")
    notebook.saved_review(tmp_path / "mine", out=tmp_path / "mine")
    assert files_in(tmp_path) == untouched


@pytest.mark.parametrize("review", [FIRST / "review", WITH_STEPS / "review", WITH_SEARCH], ids=["1.0", "1.1", "1.2"])
def test_a_stored_review_publishes_whole(review, tmp_path, page_of):
    shown = page_of(notebook.saved_review(review, out=tmp_path))
    assert page_of(notebook.saved_review(tmp_path)) == shown
    assert shown.count("<video") == 2 * len(published(review))
    for words in (NOTE, "Worth a second look.", "rejected in review: too plain"):
        assert words in shown


@pytest.mark.slow
def test_a_page_keeps_users_text_and_can_hide_names(hostile, page_of):
    run = wa.load(hostile / "run", manifest=hostile / "manifest.jsonl")
    for min_motion in (99, 0):  # a refusal, and a card
        pairs = wa.gap_pairs(run, shortlist=False, min_motion=min_motion)
        assert "模型" in HOSTILE and "模型" in page_of(pairs)
        assert "<img src=x" not in page_of(pairs) + pairs._repr_html_()
        pairs.show_names = False
        assert "模型" not in page_of(pairs) + pairs._repr_html_() + repr(pairs)
    pairs.accept(pairs.table.case[0], PROMPT)
    assert "<script" not in page_of(pairs)
    assert str(hostile.name) not in page_of(pairs)


def test_advice_goes_to_the_terminal_and_facts_to_the_page(page_of, capsys):
    page = page_of(wa.gap_pairs(wa.load(A, B), shortlist=False))
    for words in ("The video is missing", "input unverified", "provisional", "Nothing has checked"):
        assert words in page
    assert "Set inputs" not in page
    assert "Set inputs" in capsys.readouterr().err
    assert "No pair was found" in page_of(wa.gap_pairs(wa.load(A, B), shortlist=False, min_motion=99))
    assert "Lower min_motion" in capsys.readouterr().err


def test_a_card_gives_the_audits_findings_and_the_sample(tmp_path, page_of):
    rows = [("a", str(seed), aepe, 2, 0) for seed, aepe in enumerate((0.0, 0.2, 0.3))] + [("b", "", 0.5, 4, 1)]
    table = pd.DataFrame(rows, columns=["model", "sample", "aepe", "magnitude", "repeated_share"])
    wa.gap_pairs(wa.load(table.assign(case="x", status="official")), "aepe", shortlist=False, out=tmp_path)
    page = page_of(wa.load_gap_pairs(tmp_path))
    for words in (
        "The higher side moves",
        "The lower video is flagged: repeating.",
        "mean of 3 samples; this is sample 1",
    ):
        assert words in page


def test_the_command_quotes_users_text():
    words = shlex.split(notebook.publish_command("it's $b", show_names=False).striptags())
    assert words[3:10] == [sys.executable, "-m", "wa_lab", "report", "gap_pairs", "--out", "reports/pairs"]
    assert words[10:] == ["-p", "review", "it's $b", "-p", "show_names", "false"]
