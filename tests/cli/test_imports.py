"""What a command leaves unimported, which decides how soon it answers. benchmarks/overhead.py times that."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.made_up import A, B

pytestmark = pytest.mark.slow

RUN_FOLDER = Path(__file__).parents[1] / "data" / "run_v2"
FOR_PIXELS = {"av", "cv2", "imageio", "PIL", "skimage", "torch", "numba"}
FOR_PAGES = {"plotly", "IPython", "ipywidgets", "anywidget", "nbconvert", "papermill"}
SLOW_PARTS_OF_SCIPY = {"scipy.stats", "scipy.optimize", "scipy.linalg"}
SCRIPT = """
import atexit, sys
from wa_lab.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""


def imported_by(*words):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, *words], encoding="utf-8")
    last_line = output.splitlines()[-1]
    return set(last_line.split())


def test_the_help_imports_no_tables():
    modules = imported_by("--help")
    assert "typer" in modules
    assert modules & {"numpy", "pandas"} == set()


@pytest.mark.parametrize("words", [("leaderboard", RUN_FOLDER), ("leaderboard", A, B), ("audit", RUN_FOLDER)])
def test_ranking_stored_values_imports_nothing_that_decodes_or_draws(words):
    modules = imported_by(*words)
    assert "wa_lab.analysis.audit" in modules
    assert modules & (FOR_PIXELS | FOR_PAGES | SLOW_PARTS_OF_SCIPY) == set()
