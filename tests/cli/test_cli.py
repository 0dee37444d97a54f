import io
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.made_up import REPORTS, A, B, pan, write_video

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_failed_video_gives_status_1_and_its_reason(wa_lab, tmp_path):
    write_video(tmp_path / "m/good.mp4", pan(size=(64, 64)))
    (tmp_path / "m/empty.mp4").touch()
    status, out, err = wa_lab("score", "m", "--out", "run", "--backend", "classical")
    assert status == 1
    assert out.split()[:8] == ["model", "scored", "kept", "failed", "m", "1", "0", "1"]
    assert "Found 2 videos" in err
    assert re.search(r"m/empty: .*empty\.mp4", err)
    (tmp_path / "m/good.mp4").unlink()
    assert wa_lab("score", "m", "--out", "nothing", "--backend", "classical")[0] == 2


@pytest.mark.slow
def test_leaderboard_formats_keep_warnings_apart(wa_lab):
    _, as_csv, err = wa_lab("leaderboard", REPORTS, "--format", "csv", "--name", "model_a=a")
    _, as_json, _ = wa_lab("leaderboard", REPORTS, "--format", "json")
    assert pd.read_csv(io.StringIO(as_csv)).set_index("model").aepe["a"] == pytest.approx(90.1957, abs=1e-4)
    assert json.loads(as_json)[0]["aepe"] == pytest.approx(90.1957, abs=1e-4)
    assert err.startswith("Warning: ")


@pytest.mark.slow
def test_calibrate_writes_bounds_or_the_videos_to_rescore(wa_lab, tmp_path):
    status, out, _ = wa_lab("calibrate", A, B, "--out", "new.json")
    assert status == 0
    assert "needs a policy migration" in out
    assert "provisional" not in wa_lab("leaderboard", A, "--bounds", "new.json")[1]
    assert wa_lab("calibrate", REPORTS, "--out", "mixed.json")[0] == 2
    assert len(pd.read_csv(tmp_path / "mixed.rescore.csv")) == 4
    assert not (tmp_path / "mixed.json").exists()


@pytest.mark.parametrize(("format", "out"), [("csv", "values.csv"), ("worldatlas", "reports")])
@pytest.mark.slow
def test_an_export_gives_the_same_leaderboard(wa_lab, format, out):
    assert wa_lab("export", A, "--format", format, "--out", out)[0] == 0
    (row,) = json.loads(wa_lab("leaderboard", out, "--format", "json")[1])
    assert (row["aepe"], row["aepe_status"]) == (pytest.approx(90.1957, abs=1e-4), "official")


def test_the_known_answer_check(wa_lab):
    status, out, _ = wa_lab("weights", "--backend", "classical")
    assert (status, out.count("passed")) == (0, 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["leaderboard", "nowhere"], "nowhere does not exist"),
        (["leaderboard", A, "--bounds", "none.json"], "none.json cannot be read"),
        (["leaderboard", A, "--name", "model_a"], "OLD=NEW"),
        (["score", "nowhere", "--out", "run"], "nowhere"),
        (["calibrate", A, "--out", "."], "is a folder"),
        (["report", "recalibrate", A, "--out", "r", "--q", "0.9"], "no option --q"),
    ],
)
def test_a_mistake_gets_one_sentence_and_status_2(wa_lab, words, cause):
    status, out, err = wa_lab(*words)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]


def test_the_readmes_commands(wa_lab, tmp_path, monkeypatch, small_weights):
    """As written, on two small clips, with seeded weights where the README has the published ones."""
    monkeypatch.setenv("WA_LAB_WEIGHTS", str(small_weights))
    for model, noise in (("model_a", 0), ("model_b", 5)):
        write_video(tmp_path / f"videos/{model}/bloom.mp4", pan(frames=3, noise=noise))
    commands = [shlex.split(line, comments=True)[1:] for line in re.findall(r"^wa-lab .*", README, re.MULTILINE)]
    assert len(commands) >= 5
    for words in commands:
        status, _, err = wa_lab(*words)
        assert status == (words[0] == "weights"), err  # seeded weights fail the known-answer check
        assert words[0] != "weights" or err.count("is not the published VFIMamba") == 1
    targets = re.findall(r"^make (\w+)", README, re.MULTILINE)
    assert {"demo", "test"} <= set(targets)
    if shutil.which("make"):
        subprocess.run(["make", "--dry-run", *targets], cwd=Path(__file__).parents[2], check=True, capture_output=True)
