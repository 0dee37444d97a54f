import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.browser.browsing import HOSTILE
from tests.made_up import A, B
from tests.pairs.test_review import FOUR, RELEASED, search
from wa_lab import notebook
from wa_lab.display.host import REPORT_VARIABLE
from wa_lab.protocol import Protocol
from wa_lab.video.decode import read_frames

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def everything(pairs):
    cards = notebook.PairReview(pairs)
    shown = [cards._static(), cards._screen("selected", False).html, cards.finding().markup, cards.rejected().markup]
    return json.dumps([*shown, pairs._repr_html_(), repr(pairs)], ensure_ascii=False)


@pytest.mark.slow
def test_cards_can_hide_names_and_do_without_videos(hostile):
    run = wa.load(hostile / "run")
    assert "模型" in HOSTILE
    for min_motion in (0, 99):  # a card, and a refusal
        pairs = wa.gap_pairs(run, shortlist=False, min_motion=min_motion)
        assert "模型" in everything(pairs)
        assert "<img src=x" not in pairs._repr_html_()
        pairs.show_names = False
        assert "模型" not in everything(pairs)
    cards = everything(wa.gap_pairs(wa.load(A, B), shortlist=False))
    assert all(words in cards for words in ("The video is missing", "input unverified", "provisional", "score only"))


def test_cards_give_the_audits_findings_and_the_sample(tmp_path):
    rows = [("secret", str(seed), aepe, 2, 0) for seed, aepe in enumerate((0.0, 0.2, 0.3))] + [("other", "", 0.5, 4, 1)]
    table = pd.DataFrame(rows, columns=["model", "sample", "aepe", "magnitude", "repeated_share"])
    run = wa.load(table.assign(case="x", status="official"))
    wa.gap_pairs(run, "aepe", shortlist=False, show_names=False, out=tmp_path)
    cards = everything(wa.load_gap_pairs(tmp_path))
    assert "The higher side moves half as much. The lower video is flagged: repeating." in cards
    assert "mean of 3 samples; this is sample 1," in cards
    assert "secret" not in cards


def test_the_worst_frame_counts_among_the_measured_frames():
    pairs = wa.load_gap_pairs(RELEASED / "review")
    pair = pairs.pair("kept")
    side = pair.low  # its worst frame is 1
    side.prediction_path = str(RELEASED / "videos" / side.model / "kept.mp4")
    side.details["protocol"] = str(replace(Protocol.parse(side.details["protocol"]), choice="frames=1:"))
    shown = iio.imread(pairs.review.assets.get(pair, "low_frame")).astype(float)
    distances = [np.abs(shown - frame).mean() for frame in read_frames(side.prediction_path)]
    assert np.argmin(distances) == 2


def click(cards, pair, action, text="", shown=""):
    cards._act(action, {"pair": pair.key, "text": text, "shown": shown})


def test_a_reason_outlasts_enter_and_a_second_rejection():
    pairs = search(FOUR)
    cards = notebook.PairReview(pairs)
    x, y = pairs.pair("x"), pairs.pair("y")
    click(cards, x, "observe", "Too dark.")  # Enter
    click(cards, x, "reject", "Too dark.", shown="Too dark.")
    pairs.observe(y, "A note.")
    click(cards, y, "reject", "Too plain.", shown="A note.")
    click(cards, y, "reject", "A note.", shown="A note.")
    pairs.reject("y")
    assert pairs.rejected.reason.tolist() == ["rejected in review: Too dark.", "rejected in review: Too plain."]


@pytest.mark.slow
def test_only_the_author_gets_advice(tmp_path):
    search([("p", "elsewhere", 0.1), ("q", "elsewhere", 0.5)], tmp_path).accept("elsewhere")
    cards = notebook.PairReview(search(FOUR, tmp_path, inputs=tmp_path))
    live, page = (cards._screen("selected", static).html for static in (False, True))
    assert "There is no input image" in page
    for advice in ("Set inputs", "this run lacks (elsewhere)"):
        assert advice in live
        assert advice not in page
    assert str(tmp_path) not in page


def test_a_stale_card_keeps_another_reviewers_note(tmp_path):
    mine, theirs = search(FOUR[::2], tmp_path), wa.load_gap_pairs(tmp_path)
    cards = notebook.PairReview(mine)
    theirs.observe("x", "Theirs.")
    cards._act("accept", {"pair": mine.pair("x").key, "shown": "", "text": ""})
    assert wa.load_gap_pairs(tmp_path).table[["review", "observation"]].iloc[0].tolist() == ["accepted", "Theirs."]
    assert "Another review has also decided on x" in cards._screen("selected", False).html


def test_a_report_looks_for_the_usual_review_and_says_if_there_is_none(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(REPORT_VARIABLE, "1")
    assert notebook.usual_reviews("reports/pairs") == []
    assert f"No review was found in {tmp_path / 'results/gap_pairs'}" in capfd.readouterr().err
    folders = [tmp_path / name for name in ("results/gap_pairs", "notebooks/results/gap_pairs")]
    for folder in folders:
        shutil.copytree(RELEASED / "review", folder)
    assert notebook.usual_reviews("reports/pairs") == folders
    monkeypatch.delenv(REPORT_VARIABLE)
    assert (notebook.usual_reviews("results/gap_pairs"), notebook.usual_reviews("results/mine")) == (folders, [])


def test_the_command_quotes_users_text():
    command = notebook.publish_command(["my run"], names={"a": "it's $b"}, models=[], min_motion=0).markup.unescape()
    words = shlex.split(command.partition("<pre>")[2].partition("</pre>")[0])
    assert words[3:6] == [sys.executable, "-m", "wa_lab"]
    assert words[8:] == [
        "my run",
        "--out",
        "reports/pairs",
        "-p",
        "names",
        '{"a": "it\'s $b"}',
        "-p",
        "min_motion",
        "0",
    ]


@pytest.mark.slow
def test_from_a_review_in_jupyterlab_to_the_published_page(lab, open_report):
    here = shutil.copytree(RELEASED, lab.folder / "my corpus")
    sources = {"runs": ["my corpus/run"], "root": "my corpus", "inputs": "my corpus/inputs"}
    with lab.run_all("gap_pairs", shortlist=False, **sources) as page:
        kept, dropped, noted = (page.locator(".wa-card", has_text=f"{case} ·") for case in ("kept", "dropped", "noted"))
        headline = page.locator(".wa-lead")
        expect(headline).to_contain_text("in kept")
        expect(kept).to_be_visible()
        noted.get_by_role("textbox").press_sequentially("a dd <b>")  # keys that are JupyterLab's shortcuts

        kept.get_by_role("button", name="Reject").dblclick()
        expect(headline).to_contain_text("in dropped")
        expect(page.get_by_text("rejected in review: no reason given")).to_have_count(1)
        assert wa.load_gap_pairs(lab.folder / "results/gap_pairs").decisions.case.tolist() == ["kept"]
        kept.get_by_role("button", name="Undo rejection").click()
        expect(headline).to_contain_text("in kept")

        dropped.get_by_role("textbox").fill("too plain")
        page.locator("tr[data-open]", has_text="plain").click()
        expect(page.locator(".wa-card")).to_have_count(1)
        page.get_by_role("button", name="Accepted and proposed pairs").click()
        dropped.get_by_role("button", name="Reject").click()
        expect(dropped).to_contain_text("Rejected: too plain")
        expect(page.get_by_text("rejected in review: too plain")).to_have_count(1)

        noted.get_by_role("textbox").press("Enter")  # the click comes while the note is being saved
        noted.get_by_role("button", name="Accept").click(delay=150)
        expect(noted).to_contain_text("Observation: a dd <b>")
        expect(headline).to_contain_text("accepted and verified pairs")
        expect(headline).to_contain_text("in noted")
        command = page.locator(".wa pre").inner_text()

        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate("history.replaceState(null, '', '/lab/tree/edited_gap_pairs.ipynb')")
        page.reload()
        expect(headline).to_contain_text("in noted")
        expect(page.get_by_text("No pair has been accepted yet")).to_have_count(0)
        expect(page.get_by_text("rejected in review: too plain")).to_have_count(1)

    shutil.rmtree(here)
    terminal = os.environ | {"PATH": os.defpath}  # without the environment that JupyterLab runs in
    done = subprocess.run(command, shell=True, env=terminal, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    page = open_report(lab.folder / done.stdout.strip(), width=390)
    expect(page.locator(".wa-lead")).to_contain_text("accepted and verified pairs")
    expect(page.locator(".wa-card", has_text="noted ·")).to_contain_text("Observation: a dd <b>")
    expect(page.locator(".wa-card", has_text="dropped ·")).to_have_count(0)
    expect(page.locator(".wa-card video")).to_have_count(6)
    expect(page.get_by_alt_text("The worst frame")).to_have_count(6)
    assert page.locator(".wa-card video").first.bounding_box()["width"] > 140
    assert not browsing.too_wide(page)
    assert str(lab.folder) not in page.content()
