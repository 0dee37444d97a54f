"""The notebooks of earlier releases, of which users hold copies. Never edit those in tests/data."""

from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.browsing import HOSTILE
from tests.browser.lab import write_notebook
from wa_lab.display.report import write_report

DATA = Path(__file__).parents[1] / "data"


def in_one_kernel(notebooks, given):
    """The code cells of all ``notebooks``, with ``given`` after each one's parameters.

    They share one kernel, which is emptied between them, since starting one costs more than running them.
    """
    cells = []
    for path in notebooks:
        parameters, *rest = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        cells += ["%reset -f", parameters, given, *rest, f"print('{path.stem} ran')"]
    return cells


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_all_five_run_unchanged(release, hostile, tmp_path, open_report, monkeypatch):
    notebooks = sorted((DATA / f"notebooks_{release}").glob("*.ipynb"))
    assert len(notebooks) == 5
    given = f"runs = [{str(hostile / 'run')!r}]; shortlist = False; frames = 3; max_side = 96"
    write_notebook(tmp_path / "released.ipynb", "", *in_one_kernel(notebooks, given))
    monkeypatch.chdir(tmp_path)
    page = open_report(write_report("released.ipynb", tmp_path / "out", {}))

    executed = nbformat.read("out/released.executed.ipynb", 4)
    outputs = [output for cell in executed.cells for output in cell.outputs]
    assert [output for output in outputs if output.output_type == "error"] == []
    expect(page.locator(".wa > pre", has_text=" ran")).to_have_text([f"{path.stem} ran" for path in notebooks])
    for name in ("Strength", "Frame", "Quantile"):
        expect(page.get_by_role("slider", name=name)).to_be_visible()
    expect(page.locator(".wa-card video")).to_have_count(2)
    expect(page.locator(".wa-lead", has_text=HOSTILE).first).to_be_visible()
    expect(page.locator(".wa.busy, .wa-alert:visible")).to_have_count(0)
    written = {path.name for path in Path("results").rglob("*")}
    assert written >= {"bounds.json", "leaderboard.csv", "curated_same_case_manifest.json"}
