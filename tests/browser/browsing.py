"""What a user does in a page. The same steps run in JupyterLab and in the reports."""

from playwright.sync_api import expect

HOSTILE = "=<img src=x onerror=alert(1)> \"$a$\" '模型' &amp;"
PROMPT = '=1+1 </script><script>alert(2)</script> "costs $5 or $6" 一只猫 %{x}'
CASE = "0077"


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def use_the_inspector(page):
    scene = page.locator(".wa-scene")
    slider = page.get_by_role("slider", name="Frame")
    expect(scene.locator("figure > canvas")).to_have_count(8)
    first = scene.locator("figure > canvas").first
    error_map = scene.locator("figure > canvas").nth(3)
    before = pixels(first)

    point = page.locator(".wa-figure .scatterlayer .point").nth(2)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*centre)
    expect(page.locator(".hovertext")).to_contain_text("frame 2")
    page.mouse.click(*centre)
    expect(scene).to_have_attribute("data-index", "2")
    clicked = pixels(first)
    assert clicked != before

    slider.press("ArrowRight")
    expect(scene).to_contain_text("Frame 4")
    whole = pixels(first)
    assert whole != clicked

    error_map.hover()
    expect(scene.locator("figcaption output").first).to_contain_text("RGB")
    box = error_map.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.7 * box["height"])
    page.mouse.up()
    slider.hover()
    assert pixels(first) != whole  # zooming one panel zooms another
    error_map.dblclick()
    slider.hover()
    assert pixels(first) == whole

    page.get_by_role("button", name="Play", exact=True).click()
    expect(scene).not_to_have_attribute("data-index", "3")
    page.get_by_role("button", name="Pause").click()

    page.locator("select[data-opens]").select_option(index=1)
    expect(scene.locator("figure > canvas")).to_have_count(16)
    row = page.locator("tr[data-open]").nth(2)
    model, case, *_ = row.locator("td").all_inner_texts()
    row.click()
    expect(page.locator(".wa h4")).to_contain_text(case)
    expect(page.locator(".wa-lead")).to_contain_text(f"{model} on {case} has")
    expect(scene.locator("figure > canvas")).to_have_count(8)


def move_the_quantile(page):
    scene = page.locator(".wa-scene")
    figure = page.locator(".wa-figure")
    expect(scene).to_have_attribute("data-index", "45")

    def state():
        bound, label = figure.evaluate("f => [f.layout.shapes[1].x0, f.data[0].text[1]]")
        headline = scene.locator(".wa-lead b").inner_text()
        return bound, label, headline

    before = state()
    page.get_by_role("slider", name="Quantile").press("Home")
    expect(scene).to_have_attribute("data-index", "0")
    assert all(new != old for new, old in zip(state(), before, strict=True))
    expect(scene).to_contain_text("clips 50.0%")


def watch(page, video):
    video.scroll_into_view_if_needed()
    video.evaluate("video => { video.pause(); video.currentTime = 0; return video.play(); }")
    page.wait_for_function("video => video.currentTime > 0.3 && video.videoWidth > 0", arg=video.element_handle())


def watch_a_pair(page):
    videos = page.locator(".wa-card").first.locator("video")
    expect(videos).to_have_count(2)
    watch(page, videos.first)
    page.wait_for_function("video => video.currentTime > 0.1 && !video.paused", arg=videos.last.element_handle())
    videos.first.evaluate("video => { video.pause(); video.currentTime = 0.4; }")
    page.wait_for_function("v => v.paused && Math.abs(v.currentTime - 0.4) < 0.01", arg=videos.last.element_handle())


def turn_up_a_defect(page):
    scene = page.locator(".wa-scene")
    expect(scene).to_have_attribute("data-index", "2")
    page.get_by_role("button", name="Freezing").click()
    expect(page.locator(".wa-bar output")).to_have_text("last 25% frozen")
    expect(scene.locator("figure > canvas")).to_have_count(3)
    before = pixels(scene.locator("figure > canvas").first)
    page.get_by_role("slider", name="Strength").press("End")
    expect(scene).to_have_attribute("data-index", "8")
    expect(scene.locator(".wa-tile b").first).to_have_text("100.0")
    assert pixels(scene.locator("figure > canvas").first) != before
    watch(page, scene.locator("video"))


def saves_svg(figure):
    figure.hover()
    with figure.page.expect_download() as saved:
        figure.locator(".modebar-btn[data-title^='Download']").click()
    return saved.value.suggested_filename.endswith(".svg") and saved.value.path().read_bytes().startswith(b"<svg")


def scrolling_hints(page):
    """The text that stands over each table or figure that scrolls sideways."""
    return page.locator(".wa-plot, .wa-scroll, table.dataframe").evaluate_all(
        """boxes => boxes.map(box => getComputedStyle(box, '::before'))
        .filter(hint => hint.display !== 'none').map(hint => hint.content)"""
    )


def too_wide(page):
    """The blocks of a report that make the whole page scroll sideways."""
    return page.locator("main > *").evaluate_all(
        """blocks => document.documentElement.scrollWidth <= innerWidth ? [] :
        blocks.filter(block => block.scrollWidth > block.clientWidth).map(block => block.innerText.slice(0, 60))"""
    )
