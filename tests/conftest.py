import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


# Two test processes fill two cores already. This also gives scoring one worker, where a test does not ask for more.
os.environ.update(OPENCV_FOR_THREADS_NUM="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
os.environ["HF_HUB_OFFLINE"] = "1"  # the tests of downloading turn this off for their own mock

sys.path.insert(0, LEFT_OUT := str(Path(__file__).with_name("left_out")))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [LEFT_OUT, os.environ.get("PYTHONPATH")]))

pytest_plugins = ["tests.browser.fixtures"]

PAGE_FIXTURES = {"browser", "cache", "hostile"}
SLOW_FIXTURES = PAGE_FIXTURES | {"large", "project", "seeded_weights", "small_weights"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of pages share one demo and one JupyterLab, which are slow to set up, so one process runs them all."""
    for item in items:
        if PAGE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("pages"))
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Writes the inputs of one case of ``make_cases.py`` into an empty working folder, and gives that folder."""
    from tests.make_cases import CASES

    def write(name):
        CASES[name](tmp_path)
        monkeypatch.chdir(tmp_path)
        return tmp_path

    return write


@pytest.fixture(scope="session")
def shared():
    """Real clips and published values, which may not be committed. Tests that need them skip without them."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def seeded_weights(tmp_path_factory):
    """A weights folder of seeded full-size networks. They run like the published ones and estimate nothing."""
    from tests.seeded import write_seeded_checkpoints

    return write_seeded_checkpoints(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="session")
def small_weights(tmp_path_factory):
    """The same with the small VFIMamba, which is a quarter of the work."""
    from tests.seeded import write_seeded_checkpoints

    return write_seeded_checkpoints(tmp_path_factory.mktemp("small_weights"), small=True)


@pytest.fixture
def wa_lab(monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. Returns its exit status and both outputs."""
    from tests.commands import run_command

    monkeypatch.chdir(tmp_path)
    return run_command
