import os
import shutil
import textwrap

import pytest

from tests.scoring.helpers import make_corpus, score


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("small"), 3)


@pytest.fixture
def corpus(small, tmp_path):
    """Two models of three small videos each."""
    return shutil.copytree(small, tmp_path / "视频 corpus")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "运行 run #1?"


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A corpus of 60 videos, and its undisturbed run."""
    folder = tmp_path_factory.mktemp("large")
    score(make_corpus(folder / "videos", 30), folder / "run", backend="classical")
    return folder / "videos", folder / "run"


@pytest.fixture
def in_new_processes(tmp_path, monkeypatch):
    """Have every new Python process run some code first."""

    def install(code):
        folder = tmp_path / "site"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text("import os, pathlib, signal, sys, time\n" + textwrap.dedent(code))
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", f"{folder}{os.pathsep}{os.getcwd()}", prepend=os.pathsep)

    return install


@pytest.fixture
def sabotage(in_new_processes):
    """Have every new Python process run some code before it opens a video, with ``name`` and ``calls`` set."""

    def install(code):
        in_new_processes(
            "import av\n"
            "real_open, calls = av.open, 0\n"
            "def open_video(path, *arguments, **options):\n"
            "    global calls\n"
            "    file = pathlib.Path(getattr(path, 'name', '') if hasattr(path, 'read') else path)\n"
            "    calls, name = calls + 1, file.parent.name + '/' + file.stem\n"
            f"{textwrap.indent(textwrap.dedent(code), '    ')}\n"
            "    return real_open(path, *arguments, **options)\n"
            "av.open = open_video\n"
        )

    return install
