"""What a user does in a page. The same steps run in JupyterLab and in the reports."""

from playwright.sync_api import expect

HOSTILE = "=<img src=x onerror=alert(1)> \"$a$\" '模型' &amp;"
PROMPT = '=1+1 </script><script>alert(2)</script> "costs $5 or $6" 一只猫 %{x}'
CASE = "0077"


def watch(page, video):
    video.scroll_into_view_if_needed()
    video.evaluate("video => { video.pause(); video.currentTime = 0; return video.play(); }")
    page.wait_for_function("video => video.currentTime > 0.3 && video.videoWidth > 0", arg=video.element_handle())


def watch_a_pair(page):
    videos = page.locator(".wa-in-step").first.locator("video")
    expect(videos).to_have_count(2)
    watch(page, videos.first)
    page.wait_for_function("video => video.currentTime > 0.1 && !video.paused", arg=videos.last.element_handle())
    videos.first.evaluate("video => { video.pause(); video.currentTime = 0.4; }")
    page.wait_for_function("v => v.paused && Math.abs(v.currentTime - 0.4) < 0.01", arg=videos.last.element_handle())


def saves_svg(figure):
    figure.hover()
    with figure.page.expect_download() as saved:
        figure.locator(".modebar-btn[data-title^='Download']").click()
    return saved.value.suggested_filename.endswith(".svg") and saved.value.path().read_bytes().startswith(b"<svg")


def scrolling_hints(page):
    """The text that stands over each table or figure that scrolls sideways."""
    return page.locator(".figure, div:has(> table.dataframe)").evaluate_all(
        """boxes => boxes.map(box => getComputedStyle(box, '::before'))
        .filter(hint => hint.display !== 'none').map(hint => hint.content)"""
    )


def too_wide(page):
    """The blocks of a report that make the whole page scroll sideways."""
    return page.locator("main > *").evaluate_all(
        """blocks => document.documentElement.scrollWidth <= innerWidth ? [] :
        blocks.filter(block => block.scrollWidth > block.clientWidth).map(block => block.innerText.slice(0, 60))"""
    )
