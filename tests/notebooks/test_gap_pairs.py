"""The notebook ``gap_pairs`` as a report, and a review from JupyterLab to its published page."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.pairs.helpers import FIRST, WITH_SEARCH, files_in, review_of

pytestmark = pytest.mark.slow


def test_the_demos_report_shows_three_pairs_that_play(demo_report, open_report):
    page = open_report(demo_report("gap_pairs"), width=390, theme="dark")
    expect(page.get_by_text("Among the proposed and verified pairs")).to_be_visible()
    expect(page.get_by_text("The demo's videos are synthetic")).to_be_visible()
    expect(page.get_by_text("A synthetic scene.")).to_have_count(3)  # a card says so wherever its review goes
    expect(page.locator("video")).to_have_count(6)
    expect(page.get_by_alt_text("worst frame")).to_have_count(6)
    expect(page.locator(".scatterlayer .trace")).to_have_count(6)
    browsing.watch_a_pair(page)
    assert "synthetic-frozen" not in page.locator("figure").all_inner_texts()[0]
    assert browsing.too_wide(page) == []


def test_from_a_review_in_jupyterlab_to_the_published_page(lab, open_report):
    here = shutil.copytree(FIRST, lab.folder / "my corpus")
    mine = lab.folder / "results/gap_pairs"
    sources = {"runs": ["my corpus/run"], "root": "my corpus", "inputs": "my corpus/inputs"}
    with lab.run_all("gap_pairs", shortlist=False, **sources) as page:
        card = page.locator(".jupyter-widget-Collapse-open")
        expect(card).to_contain_text("Proposed · kept")
        expect(card.locator(".scatterlayer .trace")).to_have_count(2)
        card.get_by_role("button", name="Undo").click()
        expect(card).to_contain_text("There is no decision about this pair to undo.")
        card.get_by_role("textbox").fill("too plain")
        card.get_by_role("button", name="Reject").dblclick()
        expect(card).to_contain_text("Rejected · kept")
        expect(page.get_by_text("points, in dropped")).to_be_visible()

        page.get_by_text("Proposed · noted").click()
        expect(card).to_contain_text("· noted")
        card.get_by_role("textbox").press_sequentially("a dd <b>")  # keys that are JupyterLab's shortcuts
        card.get_by_role("button", name="Reject").click()
        expect(card).to_contain_text("Rejected · noted")
        card.get_by_role("button", name="Undo").click()
        expect(card).to_contain_text("Proposed · noted")
        card.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("Among the accepted and verified pairs")).to_be_visible()
        command = page.locator(".wa pre").inner_text()
    assert review_of(wa.load_gap_pairs(mine))["noted"] == ["accepted", "a dd <b>"]

    untouched = files_in(mine)
    shutil.copytree(WITH_SEARCH, lab.folder / "colleague")
    with lab.run_all("gap_pairs", review="colleague") as page:
        expect(page.get_by_text("Accepted · kept")).to_be_visible()
        expect(page.locator(".wa pre")).to_contain_text("colleague")

    shutil.rmtree(here)
    terminal = os.environ | {"PATH": os.defpath}  # without the environment that JupyterLab runs in
    done = subprocess.run(command, shell=True, env=terminal, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert files_in(mine) == untouched
    page = open_report(lab.folder / done.stdout.strip())
    headings = [heading.rpartition(" · ")[0] for heading in page.locator("h3").all_inner_texts()]
    assert headings == ["Proposed · dropped", "Accepted · noted", "Proposed · plain"]
    expect(page.get_by_text("Observation: a dd <b>")).to_be_visible()
    expect(page.locator("video")).to_have_count(6)
    assert "rejected in review: too plain" in page.content()
    assert str(lab.folder) not in page.content()
