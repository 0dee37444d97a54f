from playwright.sync_api import expect

from tests.browser import browsing


def test_a_figure_saves_as_svg(lab, hostile):
    with lab.run_all("leaderboard", runs=[str(hostile / "run")]) as page:
        expect(page.locator(".wa-lead").first).to_contain_text("cannot be compared")
        assert browsing.saves_svg(page.locator(".js-plotly-plot").first)
