"""What a user does with the inspector and the explorer. The same steps run in JupyterLab and in reports."""

from unittest import mock

from playwright.sync_api import expect

from tests.browser.browsing import watch
from wa_lab.display import player
from wa_lab.display.page import page as whole_page
from wa_lab.host import REPORT_VARIABLE


def page_of(view, folder):
    """Write a page that holds only what ``view`` displays in a report, and return its path."""
    with mock.patch.dict("os.environ", {REPORT_VARIABLE: "1"}), mock.patch.object(player, "display") as display:
        view._ipython_display_()
    path = folder / "page.html"
    path.write_text(whole_page("A view", display.call_args.args[0]._repr_html_(), plotly=True), "utf-8")
    return path


def canvases(page):
    return page.locator(".wa-scene figure > canvas")


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def use_the_inspector(page):
    scene = page.locator(".wa-scene")
    slider = page.get_by_role("slider", name="Frame")
    expect(canvases(page)).to_have_count(8)
    first = canvases(page).first
    error_map = canvases(page).nth(3)
    before = pixels(first)

    point = page.locator(".wa-figure .scatterlayer .point").nth(2)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    near = box["x"] + 20, box["y"] - 10  # a click needs no aim
    page.mouse.move(*near)
    expect(page.locator(".wa-figure .hovertext")).to_contain_text("frame 2")
    page.mouse.click(*near)
    expect(scene).to_have_attribute("data-stop", "2")
    assert pixels(first) != before
    slider.press("ArrowRight")
    expect(scene).to_have_attribute("data-stop", "3")
    page.wait_for_function("figure => figure.layout.shapes[0].x0 == 3", arg=page.query_selector(".wa-figure"))

    whole = pixels(first)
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
    expect(scene).not_to_have_attribute("data-stop", "3")
    page.get_by_role("button", name="Pause").click()

    page.get_by_label("Beside").select_option(index=1)
    expect(canvases(page)).to_have_count(16)
    row = page.locator("tr[data-open]").nth(2)
    model, case, *_ = row.locator("td").all_inner_texts()
    row.click()
    expect(page.locator(".wa-view .wa-lead")).to_contain_text(f"{model} on {case} has")
    expect(canvases(page)).to_have_count(8)


def turn_up_a_defect(page):
    scene = page.locator(".wa-scene")
    expect(scene).to_have_attribute("data-stop", "2")
    page.get_by_role("button", name="Freezing").click()
    expect(scene).to_have_attribute("data-key", "freeze")
    expect(page.locator(".wa-bar output")).to_have_text("last 25% frozen")
    expect(canvases(page)).to_have_count(3)
    before = pixels(canvases(page).first)
    page.get_by_role("slider", name="Strength").press("End")
    expect(scene).to_have_attribute("data-stop", "8")
    expect(scene.locator("tr", has_text="with the defect")).to_contain_text("100.0 (proxy)")
    assert pixels(canvases(page).first) != before
    no_error = "figure => Math.max(...figure.data[1].y) < 0.001 && figure.data[1].y.length > 0"
    page.wait_for_function(no_error, arg=page.query_selector(".wa-figure"))
    watch(page, scene.locator("video"))
