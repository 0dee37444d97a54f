import shutil

from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.browser.browsing import CASE, HOSTILE, PROMPT


def test_inspect_frames(lab):
    with lab.run_all("inspect_frames") as page:
        browsing.use_the_inspector(page)
        page.get_by_placeholder("Part of a model or case").fill("STEADY")
        page.keyboard.press("Enter")
        expect(page.locator("tr[data-open]")).to_have_count(40)


def test_diagnose(lab):
    with lab.run_all("diagnose", cases=4) as page:
        expect(page.get_by_text("Bringing 4 cases to equal terms.")).to_be_visible()
        expect(page.locator(".wa-card video")).to_have_count(6)


def test_explore(lab):
    with lab.run_all("explore", frames=5, max_side=128) as page:
        browsing.turn_up_a_defect(page)


def test_a_moved_video_and_users_text(lab, hostile, tmp_path):
    shutil.copytree(hostile / "videos", tmp_path / "videos")
    wa.score(tmp_path / "videos", tmp_path / "run", backend="classical", progress=False)
    (tmp_path / "videos").rename(tmp_path / "moved")
    parameters = {"runs": str(tmp_path / "run"), "manifest": str(hostile / "manifest.jsonl"), "model": HOSTILE}
    with lab.run_all("inspect_frames", **parameters) as page:
        expect(page.locator(".wa-lead b")).to_have_text(HOSTILE)
        expect(page.locator(".wa-prompt")).to_have_text(PROMPT)
        expect(page.locator(".wa-note", has_text="root=").first).to_be_visible()
        for model, warnings in (("plain", 1), (HOSTILE, 0)):  # another model's video at first
            page.get_by_placeholder("The video's location").fill(str(tmp_path / "moved" / model / f"{CASE}.mp4"))
            page.get_by_role("button", name="Compute per-frame values").click()
            expect(page.locator(".wa-note", has_text="is not the video that was scored")).to_have_count(warnings)
        expect(page.locator(".wa-scene figure > canvas")).to_have_count(8)
        expect(page.locator("mjx-container")).to_have_count(0)
