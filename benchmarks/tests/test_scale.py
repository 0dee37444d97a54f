"""The scale benchmark at a tiny size, so that it keeps up with the package."""

import pytest

import wa_lab as wa
from benchmarks.harness import ROOT
from benchmarks.scale.__main__ import main
from benchmarks.scale.invented import STORED_FRAMES, write_run

pytestmark = pytest.mark.slow


def test_the_invented_run_loads(tmp_path):
    write_run(tmp_path, 12)
    assert len(wa.load(tmp_path / "run").frames) == 12 * STORED_FRAMES


def test_two_checkouts_take_turns(capsys):
    main(["--parts", "analysis", "--models", "2", "--cases", "20", "--rounds", "1", "--against", str(ROOT)])
    lines = capsys.readouterr().out.splitlines()
    assert lines[3].split() == ["the", "other", "checkout", "this", "ratio"]
    assert [line.split()[0] for line in lines[4:9]] == ["load", "calibrate", "rank,", "in", "peak"]
    assert lines[-1].startswith("time against the other checkout: ")
