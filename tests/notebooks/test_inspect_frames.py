from playwright.sync_api import expect

from tests.browser.browsing import HOSTILE, too_wide
from tests.display.viewing import use_the_inspector


def test_the_report_leads_from_the_worst_video_to_its_stored_value(demo, demo_report, open_report):
    path = demo_report("inspect_frames", "-p", "model", "synthetic-morphing")
    assert path.stat().st_size <= 10_000_000
    page = open_report(path)
    worst = demo.select(models="synthetic-morphing").videos.nlargest(1, "mse").iloc[0]
    mse = demo.frames_of(worst.model, worst.case).set_index("frame").mse
    expect(page.locator(".wa-lead").first).to_contain_text(f"{worst.model} on {worst.case} has")
    expect(page.locator(".wa-lead").first).to_be_in_viewport()
    check = page.locator("table", has_text="Mean of its map").locator("tr", has_text="MSE")
    expect(check.locator("td")).to_have_text(["MSE", str(mse.idxmax()), *[f"{mse.max():.4g}"] * 2])
    use_the_inspector(page)
    assert too_wide(open_report(path, width=390)) == []


def test_in_jupyterlab_the_view_follows_the_pick_and_the_cells_their_parameters(lab, demo):
    with lab.run_all("inspect_frames", model="synthetic-morphing") as page:
        use_the_inspector(page)
        page.get_by_role("button", name="AEPE").click()
        expect(page.locator(".wa-view .wa-lead")).to_contain_text("has AEPE score")
        check = page.locator("table", has_text="Mean of its map")
        before = check.inner_text()
        prompt = page.locator(".jp-CodeCell", has=check).locator(".jp-InputPrompt").element_handle()
        count = prompt.inner_text()
        prompt.click()
        page.keyboard.press("Control+Enter")
        page.wait_for_function(
            "([p, count]) => p.innerText != count && !p.innerText.includes('*')", arg=[prompt, count]
        )
        assert check.inner_text() == before


def test_a_hostile_name_stays_text_in_the_live_view(lab, hostile):
    with lab.run_all("inspect_frames", runs=[str(hostile / "run")], model=HOSTILE, beside="plain") as page:
        expect(page.locator(".wa-view .wa-lead b")).to_have_text(HOSTILE)
        expect(page.locator(".wa-figure .legendtext")).to_have_text([HOSTILE, "plain"])
        expect(page.locator(".wa-scene")).to_contain_text(f"{HOSTILE} · 256×256")
