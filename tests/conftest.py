from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The views share one demo and one JupyterLab, which are slow to set up, so one process runs them all."""
    for item in items:
        if item.path.parent.name == "views":
            item.add_marker(pytest.mark.xdist_group("views"))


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


@pytest.fixture
def wa_lab(monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. Returns its exit status and both outputs."""
    from tests.commands import run_command

    monkeypatch.chdir(tmp_path)
    return run_command
