"""What holds for all notebooks. Users hold copies of those in tests/data, so never edit them."""

import json
from pathlib import Path
from unittest import mock

import imageio.v3 as iio
import nbformat
import papermill
import pytest
from nbclient.output_widget import OutputWidget
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser.browsing import HOSTILE, PROMPT
from tests.browser.lab import write_notebook
from tests.made_up import pan, write_video
from wa_lab.files import shipped

NAMES = ["diagnose", "explore", "gap_pairs", "inspect_frames", "leaderboard", "recalibrate"]
RELEASED = Path(__file__).parents[1] / "data" / "notebooks_1.2"


def code_of(folder, name):
    """A notebook's parameters, and its other code cells."""
    cells = nbformat.read(folder / f"{name}.ipynb", 4).cells
    assert not any(cell.get("outputs") for cell in cells)
    return [cell.source for cell in cells if cell.cell_type == "code"]


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_keeps_its_parameters(name):
    released, current = {}, {}
    exec(code_of(RELEASED, name)[0], released)
    exec(code_of(shipped("notebooks"), name)[0], current)
    assert released.keys() <= current.keys()
    assert current["models"] == []  # a list, so that -p models a,b is split


@pytest.fixture(scope="module")
def users_project(tmp_path_factory):
    """A run with text that would do harm as markup, and a failed video, in a folder that no page may name."""
    folder = tmp_path_factory.mktemp("private project")
    rows = []
    for number in range(4):
        frames = pan(frames=7, speed=1 + number % 2, size=(160 + 8 * number, 128))
        iio.imwrite(folder / f"{number}.png", frames[0])
        rows.append({"sample_id": f"00{number}", "path": f"{number}.png", "prompt_target": PROMPT})
        for model, noise in ((HOSTILE, 1), ("plain", 7)):
            frames = pan(frames=7, speed=1 + number % 2, size=(160 + 8 * number, 128), noise=noise)
            write_video(folder / "videos" / model / f"00{number}.mp4", frames)
    (folder / "videos/plain/empty.mp4").touch()
    (folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.warns(wa.WaLabWarning):
        wa.score(folder / "videos", folder / "run", backend="classical", progress=False)
    return folder


@pytest.mark.parametrize("folder", [RELEASED, shipped("notebooks")], ids=["released", "current"])
def test_all_six_run_and_show_text_as_typed_and_no_folder(folder, users_project, wa_lab, open_report):
    """They share one kernel, which is emptied between them, since starting one costs more than running them."""
    given = {"runs": [str(users_project / "run")], "manifest": str(users_project / "manifest.jsonl")}
    given |= {"shortlist": False, "frames": 3, "max_side": 96, "out": str(users_project / folder.name)}
    Path("given.py").write_text("\n".join(f"{name} = {value!r}" for name, value in given.items()))
    cells = []
    for name in NAMES:
        parameters, *rest = code_of(folder, name)
        rest = [cell.replace("notebook.usual_reviews(out)", "None") for cell in rest]  # the changelog's step
        cells += ["%reset -f", parameters, f"from given import *\nout += '/{name}'", *rest, f"print('End of {name}')"]
    write_notebook("all.ipynb", "", *cells)
    status, _, error = wa_lab("report", "all.ipynb", "--out", "out")
    assert status == 0, error

    markup = Path("out/all.html").read_text(encoding="utf-8")
    assert [line[:300] for line in markup.splitlines() if "private project" in line] == []
    page = open_report(Path("out/all.html").absolute())
    expect(page.locator("main > pre", has_text="End of")).to_have_text([f"End of {name}" for name in NAMES])
    expect(page.locator("td:visible", has_text=HOSTILE).first).to_be_visible()
    expect(page.get_by_text(PROMPT).first).to_be_visible()
    written = {path.name for path in (users_project / folder.name).rglob("*")}
    assert written >= {"bounds.json", "leaderboard.csv", "curated_same_case_manifest.json"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameters", "result"),
    [
        ("recalibrate", {"q": 0.9}, "bounds.json"),
        ("gap_pairs", {"shortlist": False}, "curated_same_case_manifest.json"),
        ("explore", {"frames": 3, "max_side": 96, "cases": 1}, "sweep.csv"),
    ],
)
def test_plain_papermill_runs_the_notebooks_that_have_widgets(name, parameters, result, users_project, tmp_path):
    """A widget that captures output would make papermill write to the kernel, after which it can miss a reply."""
    given = parameters | {"runs": [str(users_project / "run")], "out": str(tmp_path)}
    with mock.patch.object(OutputWidget, "send") as writing:
        papermill.execute_notebook(shipped("notebooks") / f"{name}.ipynb", None, given, progress_bar=False)
    writing.assert_not_called()
    assert (tmp_path / result).is_file()


def test_a_failed_cell_stops_run_all_and_leaves_the_users_variables(lab):
    setup = "from wa_lab import notebook\nnotebook.setup()\nmodel = 'earlier'"
    write_notebook(lab.folder / "fails.ipynb", setup, "model = 1 / 0", "print('kept', model)")
    with lab.run_all("fails", errors=1) as page:
        page.wait_for_timeout(1000)
        expect(page.get_by_text("kept earlier")).to_have_count(0)
        page.locator(".jp-CodeCell .cm-content").last.click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("kept earlier")).to_be_visible()
