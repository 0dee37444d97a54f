"""A third metric is its own module, one entry in the table of metrics, and its bounds. This adds one to a copy."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wa_lab as wa
from tests.video.clips import write_frames
from wa_lab.files import shipped

STORED = Path(__file__).parents[1] / "data" / "run_v1"
GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
SCRIPT = """
import json, sys, wa_lab as wa
from wa_lab.ranking.text import leaderboard_text

wa.score("videos", "run", backend="classical", progress=False)
run = wa.load("run")
board = wa.leaderboard(run).set_index("model")
from wa_lab.runs.export import export_worldatlas
export_worldatlas(wa.load(run.videos[["model", "case", "aepe", "flicker"]].assign(status="official")), "reports")
figures = wa.plot.leaderboard(run), wa.plot.motion(run), wa.plot.difference(wa.compare(run, "calm", "blinking"))
inspector = wa.inspect(run, metric="steadiness")
print(json.dumps({
    "drawn": ["Steadiness" in figure.to_json() for figure in figures],
    "inspected": [inspector.video.model, inspector.worst_frame],
    "exported": wa.load("reports").videos.aepe_status.tolist(),
    "verified": wa.verify(run, 1, progress=False).set_index("value").matches.to_dict()["flicker"],
    "frames": run.frames_of("blinking", "c").flicker.dropna().tolist(),
    "board": board.steadiness.to_dict(),
    "status": board.steadiness_status.tolist(),
    "text": leaderboard_text(board.reset_index()),
    "compared": wa.compare(run, "calm", "blinking").summary.set_index("metric").difference["steadiness"],
    "from a table": wa.load(run.videos).videos.steadiness_score.tolist(),
    "old run": wa.load(sys.argv[1], bounds=sys.argv[2]).videos.steadiness_status.tolist(),
}))
"""


@pytest.mark.slow
def test_the_guides_toy_metric_goes_through_score_load_and_leaderboard(tmp_path):
    package = shutil.copytree(Path(wa.__file__).parent, tmp_path / "wa_lab")
    (package / "metrics/steadiness.py").write_text(GUIDE.split("```py\n")[1].split("```")[0], encoding="utf-8")
    table = package / "metrics/__init__.py"
    entry = "from wa_lab.metrics.steadiness import STEADINESS\n\nMETRICS ="
    table.write_text(table.read_text().replace("SMOOTHNESS)", "SMOOTHNESS, STEADINESS)").replace("\nMETRICS =", entry))
    bounds = shutil.copytree(shipped("data/bounds"), tmp_path / "data/bounds") / "worldatlas.json"
    flicker = {"lower": 0, "upper": 40, "higher_is_better": False}
    bounds.write_text(json.dumps(json.loads(bounds.read_text()) | {"flicker": flicker}))

    for model, levels in (("calm", [100, 100, 100]), ("blinking", [100, 120, 100])):
        write_frames(tmp_path / f"videos/{model}/c", [np.full((48, 48, 3), level, np.uint8) for level in levels])
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, STORED, STORED.with_name("bounds_v1.json")],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "OPENCV_FOR_THREADS_NUM": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["exported"], found["verified"]) == (["official"] * 2, True)
    assert "WorldAtlas has no name for steadiness" in done.stderr
    assert found["frames"] == [20, 20]
    assert found["board"] == pytest.approx({"calm": 100, "blinking": 50})
    assert found["compared"] == pytest.approx(50)
    assert found["from a table"] == pytest.approx([0.5, 1])
    assert (found["status"], found["old run"]) == (["proxy"] * 2, ["not_run"] * 3)
    assert "Steadiness" in found["text"]
    assert (found["drawn"], found["inspected"]) == ([True] * 3, ["blinking", 0])
