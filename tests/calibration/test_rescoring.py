"""The commands of docs/rescoring.md, as the page writes them, on synthetic legacy reports."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import wa_lab as wa
from tests.calibration.helpers import SMOOTHNESS, row_of, rows_of, write_rows
from tests.made_up import pan, write_video

PAGE = (Path(__file__).parents[2] / "docs/rescoring.md").read_text("utf-8")
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^wa-lab .*", PAGE, re.MULTILINE)]
CASES = 6


def write_reports():
    """Returns each video's corrected MSE. A legacy id here is another video's current id."""
    corrected = {}
    for level, model in enumerate(("model_a", "model_b")):
        rows = []
        for number in range(CASES):
            id = f"image_dynamic_stylized_rigid_{number + 1:04d}"
            path = Path(f"predictions/{model}/{id}.mp4")
            write_video("artifacts" / path, pan(frames=3, noise=8 + 2 * number + level, size=(48, 48)))
            values = wa.measure("artifacts" / path).values
            image = f"/data/dynamic/stylized/images/rigid/{CASES - number:03d}.jpg"
            rows.append(row_of(id, "/gone" / path, values, legacy=True, cap=None) | {"path": image})
            corrected[model, id] = values["mse"]
        write_rows(Path("reports", model), rows)
    return corrected


@pytest.mark.slow
def test_from_legacy_reports_to_a_corrected_one(published, wa_lab):
    corrected = write_reports()
    assert [words[0] for words in COMMANDS] == ["verify", *["plan", "score", "calibrate"] * 2, "export"]

    def step(number, status=0, *more):
        code, out, err = wa_lab(*["8" if word == "1600" else word for word in COMMANDS[number]], *more)  # of 12
        assert code == status, err
        return out + err

    assert "All 60 values of 12 videos match." in step(0)
    step(1), step(2)
    assert "an estimate from 8 of 12 videos" in step(3)
    assert "2 videos still due" in step(7, 2, "--bounds", "estimate.json")
    assert not Path("corrected").exists()
    assert wa_lab("verify", "reports", "runs/rescored", "--root", "artifacts", "--videos", 4)[0] == 0
    step(4)
    assert "8 already scored, 4 to do" in step(5)
    step(6)
    bound = json.loads(Path("bounds.json").read_text())["mse"]["upper"]
    assert bound == pytest.approx(np.quantile(list(corrected.values()), 0.95), rel=1e-3)
    assert "provisional" not in step(7)

    for old, new in zip(rows_of(Path("reports/model_a")), rows_of(Path("corrected/model_a")), strict=True):
        was, now = (row["metrics"].pop(SMOOTHNESS)["raw"] for row in (old, new))
        assert new == old
        assert now == was | {"mse": round(corrected["model_a", old["sample_id"]], 4)} != was
    assert wa_lab("verify", "corrected", "--root", "artifacts", "--videos", 2)[0] == 0
    board = wa.leaderboard(wa.load("corrected", bounds="bounds.json"))
    assert (board.smoothness_status[0], board.provisional[0]) == ("official", False)
