"""The commands of docs/how-to/rescoring.md, as the page writes them, on full synthetic legacy reports."""

import json
import random
import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.helpers import SMOOTHNESS, contents, row_of, rows_of
from tests.made_up import pan, write_video
from tests.worldatlas import full_reports
from tests.worldatlas.full_reports import smoothness_score, stored_summaries, summaries_of, write_full_report
from wa_lab.metrics.backend import CLASSICAL
from wa_lab.metrics.settings import Settings
from wa_lab.metrics.smoothness import RebuildMeter
from wa_lab.protocol import PUBLISHED
from wa_lab.scoring import workers

PAGE = (Path(__file__).parents[2] / "docs/how-to/rescoring.md").read_text("utf-8")
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^wa-lab .*", PAGE, re.MULTILINE)]
MODELS = ("model_a", "model_b")
CASES = 6


@pytest.fixture
def published(monkeypatch):
    """Classical meters pass for the published networks, and run in this process. LPIPS follows from SSIM."""
    rows = RebuildMeter._rows

    def meter(settings, name):
        classical = wa.metrics.METRICS[name].meter(CLASSICAL)
        classical.weights = PUBLISHED
        return classical

    monkeypatch.setattr(Settings, "meter", meter)
    monkeypatch.setattr(RebuildMeter, "_rows", lambda *given: ([*row, (1 - row[-1]) / 4] for row in rows(*given)))
    monkeypatch.setattr(workers, "in_child_process", workers.in_this_process)


def legacy_row(model, number, values, generator):
    """Ids count from 1 and images down from ``CASES``, so each legacy id is another video's current id."""
    style = ("stylized", "photorealistic")[number > CASES]
    id = f"image_dynamic_{style}_rigid_{number:04d}"
    row = row_of(id, f"/gone/predictions/{model}/{id}.mp4", values, legacy=True, cap=None)
    results = row["metrics"]
    results[SMOOTHNESS]["normalized"] = smoothness_score(results[SMOOTHNESS]["raw"], 82.4014)
    results["motion_magnitude"]["normalized"] = 0.3
    results |= full_reports.other_results(generator)
    image = f"/data/dynamic/{style}/images/rigid/{abs(CASES + 1 - number):03d}.jpg"
    return row | {"path": image, "style": style, "motion_category": "rigid"}


def write_reports():
    """Returns each video's corrected values, by model and legacy id."""
    generator = random.Random(0)
    corrected = {}
    for level, model in enumerate(MODELS):
        rows = []
        for number in range(1, CASES + 1):
            path = Path(f"artifacts/predictions/{model}/image_dynamic_stylized_rigid_{number:04d}.mp4")
            write_video(path, pan(frames=3, noise=6 + 2 * number + level, size=(48, 48)))
            values = wa.measure(path).values
            rows.append(legacy_row(model, number, values, generator))
            corrected[model, path.stem] = {name: values[name] for name in ("mse", "ssim", "lpips")}
        rows[0]["metrics"]["fvmd"] = {"raw": None, "normalized": None, "error": "too short"}
        missing = {"metrics": {}, "prediction_path": None, "error": "missing prediction"}
        rows.append(legacy_row(model, 20, values, generator) | missing)
        write_full_report(Path("reports", model), model, rows)
    return corrected


@pytest.mark.slow
def test_from_a_folder_of_legacy_reports_to_corrected_ones(published, wa_lab):
    corrected = write_reports()
    originals = contents(Path("reports"))
    assert len(full_reports.OTHER_METRICS) >= 16
    assert [words[0] for words in COMMANDS] == ["verify", *["plan", "score", "calibrate"] * 2, "export"]

    def step(number, status=0, *more):
        code, out, err = wa_lab(*["8" if word == "1600" else word for word in COMMANDS[number]], *more)  # of 12
        assert code == status, err
        return out + err

    step(0)
    step(1)
    step(2)
    assert "an estimate from 8 of 12 videos" in step(3)
    due = step(7, 2, "--bounds", "estimate.json")
    assert "smoothness of 4 videos first" in due
    assert not Path("corrected").exists()
    assert wa_lab("verify", "reports", "runs/rescored", "--root", "artifacts", "--videos", 4)[0] == 0

    step(4)
    assert all(Path(path).stem != case for path, case in pd.read_csv("plan.csv")[["path", "case"]].to_numpy())
    step(5)
    step(6)
    bound = json.loads(Path("bounds.json").read_text())["mse"]["upper"]
    assert bound == pytest.approx(np.quantile([raw["mse"] for raw in corrected.values()], 0.95), rel=1e-3)
    assert step(7) == "".join(f"corrected/{model}: new smoothness in 6 rows.\n" for model in MODELS)
    assert contents(Path("reports")) == originals

    for model in MODELS:
        check_copy(model, corrected, bound)
    assert wa_lab("verify", "corrected", "--root", "artifacts", "--videos", 2)[0] == 0
    with warnings.catch_warnings(action="error"):
        videos = wa.load("corrected").videos.query("smoothness_status == 'official'")
    expected = [smoothness_score(corrected[key], bound) for key in zip(videos.model, videos.sample_id, strict=True)]
    assert videos.smoothness_score.tolist() == pytest.approx(expected, abs=1e-3)  # the raw values are rounded
    assert (len(videos), videos.provisional.any()) == (12, False)


def check_copy(model, corrected, bound):
    """The copy is what the benchmark would write for the old rows with each video's corrected smoothness."""
    report = Path("reports", model)
    copy = Path("corrected", model)
    expected = rows_of(report)
    for row, written in zip(expected, rows_of(copy), strict=True):
        if result := row["metrics"].get(SMOOTHNESS):
            raw = corrected[model, row["sample_id"]]
            result["raw"] = {name: round(value, 4) for name, value in raw.items()}
            result["normalized"] = smoothness_score(raw, bound)
            new = written["metrics"][SMOOTHNESS]
            assert new["raw"] == result["raw"]
            assert new["normalized"] == pytest.approx(result["normalized"], abs=1e-9)
            written["metrics"][SMOOTHNESS] = result
        assert written == row
    assert stored_summaries(copy) == summaries_of(model, expected)
    for name in ("per_metric_summary.json", "per_dimension_summary.json", "domain_breakdown.json", "leaderboard.csv"):
        assert stored_summaries(copy)[name] != stored_summaries(report)[name]
