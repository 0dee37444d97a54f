"""A further metric is its own module, one entry in the table of metrics, and its bounds. These add some to a copy."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan
from tests.video.clips import write_frames
from wa_lab.files import shipped

STORED = Path(__file__).parents[1] / "data" / "run_v1"
GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
STEADINESS, EVENNESS = re.findall(r"```py\n(.*?)```", GUIDE, re.DOTALL)
BOUNDS = {"flicker": 40, "acceleration": 1000}

SCRIPT = """
import json, sys, wa_lab as wa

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
    "text": wa.latex(run),
    "compared": wa.compare(run, "calm", "blinking").summary.set_index("metric").difference["steadiness"],
    "from a table": wa.load(run.videos).videos.steadiness_score.tolist(),
    "old run": wa.load(sys.argv[1], bounds=sys.argv[2]).videos.steadiness_status.tolist(),
}))
"""


ON_A_BACKEND = """
import json, sys, numpy as np, wa_lab as wa

def brightening(first, second):
    return np.full((*first.shape[:2], 2), [second.mean() - first.mean(), 0])

name, weights = sys.argv[1:]
backend = wa.Backend("own", flow=brightening) if name == "own" else name
options = {"backend": backend, "weights": weights, "device": "cpu"}
wa.score("videos", "run", metrics="aepe,steadiness,evenness", progress=False, **options)
run = wa.load("run")
videos = run.videos.set_index("case")
frames = run.frames_of("m", "four").set_index("frame")
inspector = wa.inspect(run, "m", "four", metric="steadiness", backend=backend, device="cpu")
flows = [step.flow for step in wa.flows(run.video("m", "four"), **options)]
provenance = run.provenance[-1]["meters"]
print(json.dumps({
    "flicker": list(frames.flicker.dropna().items()),
    "acceleration": list(frames.acceleration.dropna().items()),
    "from the maps": [float(np.linalg.norm(flows[i + 1] - flows[i], axis=2).mean()) for i in range(2)],
    "protocols": videos.loc["four", ["aepe_protocol", "steadiness_protocol", "evenness_protocol"]].tolist(),
    "networks": [file["name"] for file in provenance["evenness"]["weights"]],
    "two frames": videos.loc["two", ["steadiness_status", "evenness_status", "evenness_error"]].tolist(),
    "board": wa.leaderboard(run).iloc[0][["evenness", "evenness_status"]].tolist(),
    "opens at": inspector.worst_frame,
}))
"""

EXPLORING = """
import json, numpy as np, wa_lab as wa
from wa_lab.video.defects import apply_defect

clip = np.load("clip.npy")
explorer = wa.explore(clip)
swept = explorer.sweep().set_index(["defect", "strength"]).loc["repeat", 0.5]
measured = wa.measure(apply_defect(clip, "repeat", 0.5), "classical").values
print(json.dumps({
    "swept": swept[["flicker", "acceleration"]].tolist(),
    "measured": measured[["flicker", "acceleration"]].tolist(),
}))
"""


def add_metrics(folder, **modules):
    """Copy the package into ``folder``, and add each module to it as the guide says."""
    package = shutil.copytree(Path(wa.__file__).parent, folder / "wa_lab")
    table = package / "metrics/__init__.py"
    source = table.read_text()
    for name, module in modules.items():
        (package / f"metrics/{name}.py").write_text(module, encoding="utf-8")
        source = source.replace("\nMETRICS =", f"from wa_lab.metrics.{name} import {name.upper()}\n\nMETRICS =")
    entries = ", ".join(name.upper() for name in modules)
    table.write_text(source.replace("SMOOTHNESS)", f"SMOOTHNESS, {entries})"))

    file = shutil.copytree(shipped("data/bounds"), folder / "data/bounds") / "worldatlas.json"
    bounds = json.loads(file.read_text())
    for name, upper in BOUNDS.items():
        if any(f'"{name}"' in module for module in modules.values()):
            bounds[name] = {"lower": 0, "upper": upper, "higher_is_better": False}
    file.write_text(json.dumps(bounds))


def run_script(folder, script, *arguments):
    """Run ``script`` on the copy in ``folder``. Returns the JSON that it prints, and its standard error."""
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder), "WA_LAB_KERNELS": "off"},  # a copy would compile them anew
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A copy with both metrics of the guide. Flicker is changed to stand on the later frame of its step."""
    folder = tmp_path_factory.mktemp("extended")
    add_metrics(folder, steadiness=STEADINESS.replace("first=0", "first=1"), evenness=EVENNESS)
    return folder


@pytest.mark.slow
def test_the_guides_toy_metric_goes_through_score_load_and_leaderboard(tmp_path):
    add_metrics(tmp_path, steadiness=STEADINESS)
    for model, levels in (("calm", [100, 100, 100]), ("blinking", [100, 120, 100])):
        write_frames(tmp_path / f"videos/{model}/c", [np.full((48, 48, 3), level, np.uint8) for level in levels])
    found, warnings = run_script(tmp_path, SCRIPT, STORED, STORED.with_name("bounds_v1.json"))
    assert (found["exported"], found["verified"]) == (["official"] * 2, True)
    assert "WorldAtlas has no name for steadiness" in warnings
    assert found["frames"] == [20, 20]
    assert found["board"] == pytest.approx({"calm": 100, "blinking": 50})
    assert found["compared"] == pytest.approx(50)
    assert found["from a table"] == pytest.approx([0.5, 1])
    assert (found["status"], found["old run"]) == (["proxy"] * 2, ["not_run"] * 3)
    assert "Steadiness" in found["text"]
    assert (found["drawn"], found["inspected"]) == ([True] * 3, ["blinking", 0])


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["official", "classical", "own"])
def test_a_metric_on_flow_and_one_that_begins_at_frame_1_work_on_every_backend(extended, small_weights, backend):
    shutil.rmtree(extended / "run", ignore_errors=True)
    picture = pan(frames=1, size=(242, 242))[0] // 2
    frames = [picture + level for level in (0, 2, 7, 17)]
    write_frames(extended / "videos/m/four", frames)
    write_frames(extended / "videos/m/two", frames[:2])
    found, _ = run_script(extended, ON_A_BACKEND, backend, small_weights)

    assert dict(found["flicker"]) == pytest.approx({1: 2, 2: 5, 3: 10})
    acceleration = dict(found["acceleration"])
    assert acceleration == pytest.approx(dict(enumerate(found["from the maps"], start=1)), rel=1e-6)
    if backend == "own":
        assert acceleration == pytest.approx({1: 3, 2: 5})
    assert found["board"] == [pytest.approx(100 - np.mean([*acceleration.values()]) / 10), "proxy"]

    weights = found["protocols"][0].split("/")[1]
    assert (weights != "none") == (backend == "official")
    assert found["protocols"][1:] == [
        f"{backend}/none/1920/reference/steadiness_1",
        f"{backend}/{weights}/1920/reference/evenness_1",
    ]
    assert found["networks"] == (["SEA-RAFT"] if backend == "official" else [])
    too_short = f"too short: {backend} Evenness needs 3 frames, and there are 2"
    assert found["two frames"] == ["proxy", "failed", too_short]
    assert found["opens at"] == 3


@pytest.mark.slow
def test_the_explorer_takes_further_metrics_with_and_without_a_window(extended):
    np.save(extended / "clip.npy", pan(frames=5, noise=2, size=(48, 48)))
    found, _ = run_script(extended, EXPLORING)
    assert found["swept"] == pytest.approx(found["measured"], rel=1e-12)
