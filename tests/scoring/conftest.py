import os
import textwrap

import pytest

from tests.scoring.helpers import make_corpus, score


@pytest.fixture
def corpus(tmp_path):
    """Two models of three small videos each."""
    return make_corpus(tmp_path / "视频 corpus", 3)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "运行 run #1?"


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A corpus of 120 videos, and its undisturbed run."""
    folder = tmp_path_factory.mktemp("large")
    score(make_corpus(folder / "videos", 60), folder / "run")
    return folder / "videos", folder / "run"


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Have every new Python process run some code before it opens a video, with ``name`` and ``calls`` set."""

    def install(code):
        folder = tmp_path / "site"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(
            "import os, pathlib, signal, sys, time\n"
            "import av\n"
            "real_open, calls = av.open, 0\n"
            "def open_video(path, *arguments, **options):\n"
            "    global calls\n"
            "    calls, name = calls + 1, pathlib.Path(path).parent.name + '/' + pathlib.Path(path).stem\n"
            f"{textwrap.indent(textwrap.dedent(code), '    ')}\n"
            "    return real_open(path, *arguments, **options)\n"
            "av.open = open_video\n"
        )
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", f"{folder}{os.pathsep}{os.getcwd()}", prepend=os.pathsep)

    return install
