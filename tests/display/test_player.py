"""The player in a real JupyterLab: slow pages, errors, reloads and restarts."""

import pytest
from playwright.sync_api import expect

from tests.browser.browsing import saves_svg
from tests.browser.lab import SESSION, wait_until_idle, write_notebook
from wa_lab.files import shipped

pytestmark = pytest.mark.slow

# A widget's code takes longer to load than anywidget waits, and so does plotly.js when the kernel has to send it.
SLOW_PAGE = """
const address = URL.createObjectURL, Unpacker = DecompressionStream;
const delay = "await new Promise((done) => setTimeout(done, 2500));";
const slowed = (blob) => new Blob([delay, blob], { type: blob.type });
URL.createObjectURL = (blob) => address(blob.type === "text/javascript" ? slowed(blob) : blob);
window.unpacked = 0;
window.DecompressionStream = function (format) {
  const { writable, readable } = new Unpacker(format), flush = () => new Promise((done) => setTimeout(done, 2500));
  window.unpacked += 1;
  return { writable, readable: readable.pipeThrough(new TransformStream({ flush })) };
};"""


def toy_notebook(lab, folder, *cells):
    start = f"import sys; sys.path.append({str(shipped('tests').parent)!r})\nfrom tests.display.toy import Toy"
    write_notebook(lab.folder / "toy.ipynb", start, f"toy = Toy({str(folder)!r})\ntoy", *cells)
    return "toy"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("toy")


@pytest.fixture(scope="module")
def page(lab, folder):
    """One slow page, which the tests use in turn."""
    plain = "from wa_lab import notebook\nimport plotly.express as px\nnotebook.setup()\npx.bar(y=[1, 2])"
    mistake = "import wa_lab as wa\nwa.load('runs/nowhere')"
    name = toy_notebook(lab, folder, plain, mistake, "print('went', 'on')")
    with lab.run_all(name, SLOW_PAGE, errors=1) as page:
        expect(page.locator(".wa-scene")).to_have_text("Scene 0")
        yield page


def click(page, name, **options):
    page.get_by_role("button", name=name, exact=True).click(**options)


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').catch(() => {})")


def test_figures_show_with_jupyterlabs_own_plotly_and_save_as_svg(page):
    expect(page.locator(".wa-figure .point")).to_have_count(3)
    expect(page.locator(".jp-RenderedPlotly .point")).to_have_count(2)
    assert page.evaluate("unpacked") == 0
    assert saves_svg(page.locator(".wa-figure"))
    assert saves_svg(page.locator(".jp-RenderedPlotly"))


def test_a_mistake_is_one_sentence_and_stops_the_notebook(page, lab):
    error = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(error).to_have_text(f"runs/nowhere does not exist in {lab.folder}.")
    wait_until_idle(page)
    expect(page.get_by_text("went on")).to_have_count(0)


def test_it_works_ahead_and_shows_a_preview_first(page, folder):
    scene, log = page.locator(".wa-scene"), folder / "log"
    for _ in range(600):
        if "scene second 0" in log.read_text():
            break
        page.wait_for_timeout(100)
    assert log.read_text().splitlines() == ["scene first 0", "scene first 1", "scene second 0"]
    page.get_by_role("slider").press("ArrowRight")
    expect(scene).to_have_text("Scene 1")
    assert log.read_text().count("scene first 1") == 1
    click(page, "Next worst")
    expect(scene).to_have_text("Scene 0")
    click(page, "Next worst")
    expect(scene).to_have_text("Preview 3")
    expect(scene).to_have_attribute("data-index", "0")
    (folder / "go").touch()
    expect(scene).to_have_text("Scene 3")


def test_a_screen_that_was_prepared_opens_without_a_preview(page, folder):
    click(page, "Second")
    expect(page.get_by_text("The second screen")).to_be_visible()
    expect(page.locator(".wa-scene")).to_have_text("Scene 0")
    assert "second 0" not in (folder / "previews").read_text()
    click(page, "First")
    expect(page.get_by_text("The first screen")).to_be_visible()
    assert (folder / "previews").read_text().count("first 0") == 2


def test_a_double_click_acts_once_at_the_slider_and_keeps_typed_text(page):
    page.get_by_role("slider").fill("2")
    page.get_by_label("a", exact=True).fill("one")
    page.get_by_label("b", exact=True).fill("two")
    click(page, "Save a", click_count=2, delay=150)
    expect(page.get_by_text("Saved: ['one at 2']")).to_be_visible()
    expect(page.get_by_role("slider")).to_have_value("2")
    click(page, "Save b")
    expect(page.get_by_text("Saved: ['one at 2', 'two at 2']")).to_be_visible()


def test_actions_during_a_save_are_carried_out_in_order_and_typing_goes_on(page, folder):
    (folder / "slow").touch()
    page.get_by_label("a", exact=True).fill("three")
    click(page, "Save a")
    click(page, "Save b")
    field = page.get_by_label("a", exact=True)
    field.press("Home")
    page.keyboard.type("ty")
    (folder / "slow").unlink()
    expect(page.get_by_text("'two at 2', 'three at 2', 'two at 2']")).to_be_visible()
    page.keyboard.type("ped ")
    expect(field).to_have_value("typed three")


def test_a_click_outlasts_a_redrawing(page, folder):
    (folder / "slow").touch()
    click(page, "Save a")
    page.get_by_role("button", name="Save b").hover()
    page.mouse.down()
    (folder / "slow").unlink()
    expect(page.locator(".wa.busy")).to_have_count(0)
    page.mouse.up()
    expect(page.get_by_text("'typed three at 2', 'two at 2']")).to_be_visible()


def test_figures_outlast_a_look_at_another_tab_and_a_change_of_theme(page):
    figures = page.locator(".jp-Notebook .js-plotly-plot .main-svg:first-child")
    heights = "figures => figures.map(figure => figure.getBoundingClientRect().height)"
    before = figures.evaluate_all(heights)
    page.evaluate("async () => { window.other = await jupyterapp.commands.execute('launcher:create') }")
    expect(figures.first).to_be_hidden()
    page.set_viewport_size({"width": 1400, "height": 900})
    page.wait_for_timeout(500)
    page.evaluate("other.dispose()")
    page.evaluate("jupyterapp.commands.execute('docmanager:open', { path: 'toy.ipynb' }).then(() => {})")
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', { theme: 'JupyterLab Dark' })")
    expect(page.locator("body[data-jp-theme-light=false]")).to_be_attached()
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    page.wait_for_timeout(500)
    assert figures.evaluate_all(heights) == before
    assert len(before) == 2
    assert min(before) >= 200


def test_errors_end_the_wait_and_are_shown(page):
    alert = page.locator(".wa-alert")
    for button, words in (("refuse", "That cannot be done."), ("divide", "ZeroDivisionError"), ("Broken", "KeyError")):
        click(page, button)
        expect(alert).to_contain_text(words)
        expect(page.locator(".wa.busy")).to_have_count(0)
    page.get_by_role("slider").press("End")
    expect(alert).to_contain_text("RuntimeError: <b>out of memory</b>")
    expect(page.locator(".wa.busy")).to_have_count(0)
    click(page, "Second")
    expect(page.get_by_text("The second screen")).to_be_visible()
    expect(alert).to_be_hidden()


def test_a_reload_after_five_runs_finds_the_view_as_it_was(page):
    for _ in range(5):
        run_all(page)
    click(page, "Second")
    expect(page.get_by_text("The second screen")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    expect(page.get_by_text("The second screen")).to_be_visible()
    expect(page.locator(".wa-figure .point")).to_have_count(3)
    expect(page.get_by_text("model not found")).to_have_count(0)


def test_a_view_that_lost_its_kernel_says_so(page):
    click(page, "die")
    expect(page.locator(".wa-alert")).to_contain_text("Run > Run All Cells")
    expect(page.locator(".wa.busy")).to_have_count(0)
    expect(page.locator(".wa-alert")).to_be_in_viewport()
    page.locator(".jp-Dialog button").last.click()  # JupyterLab's own word of the crash
    wait_until_idle(page)
    run_all(page)
    expect(page.locator(".wa-scene")).to_have_text("Scene 0")
    expect(page.locator(".wa-alert")).to_be_hidden()
    page.evaluate(f"{SESSION}.restartKernel()")
    expect(page.locator(".wa-alert")).to_contain_text("Run > Run All Cells")
    expect(page.locator(".wa > [inert] button", has_text="Save a")).to_have_count(1)


def test_without_plotlys_extension_the_kernel_sends_plotly_once(page, lab, folder):
    wait_until_idle(page)
    page.evaluate("""() => {
      delete window.Plotly; delete window.waPlotly;
      jupyterapp.shell.currentWidget.content.rendermime.removeMimeType("application/vnd.plotly.v1+json");
      jupyterapp.shell.currentWidget.model.sharedModel.getCell(2).setSource("Toy(toy._folder)");
    }""")
    run_all(page)
    expect(page.locator(".wa-figure .point")).to_have_count(6)
    assert page.evaluate("unpacked") == 1
    page.get_by_role("button", name="Second").last.click()
    expect(page.get_by_text("The second screen")).to_have_count(1)


def test_a_reopened_notebook_says_how_to_get_its_view_back(lab, folder):
    with lab.run_all(toy_notebook(lab, folder)) as page:
        expect(page.locator(".wa-scene")).to_have_text("Scene 0")
        advice = page.get_by_text("If it does not show, choose Run > Run All Cells.")
        expect(advice).to_be_attached()
        expect(advice).to_be_hidden()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate(f"{SESSION}.shutdown().then(() => jupyterapp.shell.currentWidget.dispose())")
        page.evaluate("jupyterapp.commands.execute('docmanager:open', { path: 'toy.ipynb' }).then(() => {})")
        expect(advice).to_be_visible()
        wait_until_idle(page)


def test_after_a_failed_cell_nothing_runs_on_older_data(lab, tmp_path):
    (values := tmp_path / "values.csv").write_text("model,case,aepe,status\nm,x,0.1,official\n")
    load = f"import wa_lab as wa\nfrom wa_lab import notebook\nnotebook.setup()\nrun = wa.load({str(values)!r})"
    write_notebook(lab.folder / "older.ipynb", "", load, *["print('saved', run.models)"] * 8)
    with lab.run_all("older") as page:
        saved = page.locator(".jp-OutputArea", has_text="saved ['m']")
        expect(saved).to_have_count(8)
        values.unlink()
        run_all(page)
        expect(page.get_by_text("does not exist")).to_be_visible()
        wait_until_idle(page)
        page.wait_for_timeout(1000)
        expect(saved).to_have_count(0)
        name_error = page.locator(".jp-OutputArea", has_text="name 'run' is not defined")
        expect(name_error).to_have_count(0)
        page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 2")
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell').catch(() => {})")
        expect(name_error).to_have_count(1)
