from playwright.sync_api import expect

from tests.browser import browsing
from tests.browser.browsing import CASE


def test_a_figure_saves_as_svg_and_a_case_of_the_gap_opens_in_the_inspector(lab, hostile):
    with lab.run_all("leaderboard", runs=[str(hostile / "run")]) as page:
        expect(page.locator(".wa-lead").first).to_contain_text("cannot be compared")
        assert browsing.saves_svg(page.locator(".js-plotly-plot").first)
        page.locator(".widget-dropdown select").select_option(CASE)
        expect(page.locator(".wa-scene figure > canvas")).to_have_count(16)
