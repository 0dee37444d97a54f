"""The stored runs of format versions 1 and 2, whole and damaged. Later releases must open them: never write them again.

The first was scored with the classical backend from the three small synthetic videos inside it, as shards 0/2 and 1/2.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.scoring.helpers import counts, loaded, moving, score, write_video
from wa_lab.errors import WaLabError
from wa_lab.runs.store import RunFolder, shards_due

STORED = Path(__file__).parents[1] / "data" / "run_v1"
SHARD = "results-0-of-2.sqlite"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED, tmp_path / "run")


def read_all(folder):
    run = loaded(folder)
    return run.videos, run.frames, run.provenance


@pytest.mark.slow
def test_version_1_can_be_scored_into_and_its_files_stay_as_they_are(run, wa_lab):
    before = {path: path.read_bytes() for path in run.glob("*.sqlite")}
    assert counts(wa_lab, run / "videos", "--out", run) == (0, 2, 1)
    assert wa.load(run).frames.equals(wa.load(STORED).frames)
    for seed in range(3):
        write_video(run / f"videos/synthetic/new{seed}.mp4", moving(seed=seed))
    scored = [counts(wa_lab, run / "videos", "--out", run, "--shard", shard)[0] for shard in ("0/2", "1/2")]
    assert sum(scored) == 3
    assert wa.load(run).frames.case.nunique() == 6
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
def test_version_2_can_be_scored_into(tmp_path, wa_lab):
    run = shutil.copytree(STORED.with_name("run_v2"), tmp_path / "run")
    write_video(run / "videos/synthetic/step_500/pan_seed4.mp4", moving())
    pattern = "{model}/step_{step}/{case}_seed{sample}.mp4"
    assert counts(wa_lab, run / "videos", "--out", run, "--pattern", pattern, "--frames", "0:5") == (1, 2, 0)
    assert wa.load(run).frames.groupby("sample").aepe.count().to_dict() == {"1": 4, "2": 4, "4": 4}


def test_what_is_written_reads_as_the_manual_says(tmp_path):
    run = score(write_video(tmp_path / "m/x.mp4", moving(7)), tmp_path / "run")
    assert json.loads((tmp_path / "run/run.json").read_text())["version"] == 2
    with closing(sqlite3.connect(tmp_path / "run/results.sqlite")) as database:
        query = "SELECT names, first, stride, raw, mse FROM videos JOIN results USING (model, [case], sample, sha256) "
        query += "JOIN series USING (model, [case], sample, metric) WHERE metric = 'smoothness'"
        [(names, first, stride, raw, mean)] = database.execute(query)
    values = dict(zip(names.split(), np.frombuffer(raw, "<f8").reshape(len(names.split()), -1), strict=True))
    assert values["mse"].tolist() == run.frames.mse[first::stride].tolist()
    assert mean == run.videos.mse[0]


def test_frames_are_given_for_the_videos_that_are_asked_for():
    run = wa.load(STORED)
    slow = released("frames").query("case == 'slow'")
    for frames in (run.frames_of("synthetic", "slow"), run.select(cases="slow").frames):
        np.testing.assert_allclose(frames[["frame", "aepe", "mse"]], slow[["frame", "aepe", "mse"]])


def alter(run, change):
    with closing(sqlite3.connect(run / SHARD)) as database, database:
        database.execute(change)


@pytest.mark.parametrize("path", ["/videos/c.mp4", r"C:\videos\c.mp4", r"\\server\videos\c.mp4"])
def test_an_absolute_path_of_any_system_stays_as_it_is(run, path):
    alter(run, f"UPDATE videos SET path = '{path}'")
    assert path in RunFolder(run).videos().path.tolist()


def test_a_folder_of_frames_that_grew_between_passes_keeps_all_its_values(run):
    alter(run, "UPDATE results SET frame_count = 2")
    assert loaded(run).frames.aepe.count() == released("frames").aepe.count()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "3 is newer.*upgrade"),
        ("wa_lab run", "other tool", "format"),
        ("classical/", "", "is not a protocol"),
        ("}", "", "line"),
    ],
)
def test_a_bad_header_is_named_by_readers_and_writers(run, old, new, cause):
    (run / "run.json").write_text((run / "run.json").read_text().replace(old, new))
    for use in (read_all, lambda run: score(run / "videos", run, backend="classical")):
        with pytest.raises(WaLabError, match=rf"run\.json.*{cause}"):
            use(run)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 3", "3 is newer.*upgrade"),
        ("UPDATE results SET aepe = 'high'", "high"),
        ("UPDATE results SET frame_count = 1 << 50", "do not fit"),
        ("UPDATE results SET protocol = 'official/published/1920/reference/v1'", "unlike the rest"),
        ("UPDATE provenance SET record = '{}'", "started"),
        ("DELETE FROM series", "do not fit"),
        ("DROP TABLE videos", "no such table"),
    ],
)
def test_altered_results_are_named(run, change, cause):
    alter(run, change)
    with pytest.raises(WaLabError, match=f"{SHARD}.*{cause}"):
        read_all(run)


@pytest.mark.parametrize("size", [0, 50, 4096, 20_000])
def test_cut_results_are_named_and_removing_them_is_a_way_out(run, size):
    (run / SHARD).write_bytes((run / SHARD).read_bytes()[:size])
    for use in (read_all, lambda run: score(run / "videos", run, backend="classical", shard="0/2")):
        with pytest.raises(WaLabError, match=f"{SHARD}.*move it away"):
            use(run)
    (run / SHARD).unlink()
    assert shards_due([run]) == ["0/2"]


@pytest.mark.parametrize("name", ["run.json", SHARD])
@pytest.mark.slow
def test_any_damage_gives_tables_or_an_error_that_names_the_run(run, name):
    whole = (run / name).read_bytes()
    used = [index for index, byte in enumerate(whole) if byte]  # most of a small database is empty space

    @settings(max_examples=30 if name == "run.json" else 60)
    @given(st.dictionaries(st.sampled_from(used), st.integers(0, 255), min_size=1, max_size=4))
    def check(changes):
        damaged = bytearray(whole)
        for index, byte in changes.items():
            damaged[index] = byte
        (run / name).write_bytes(damaged)
        try:
            results = read_all(run)[0]
        except WaLabError as error:
            assert str(run) in str(error)
        else:
            assert set(results.aepe_status) <= {"proxy", "failed", "not_run"}

    check()


def released(name):
    """A table as the release that wrote the run loaded it."""
    return pd.read_csv(STORED.with_name(f"run_v1_{name}.csv"))


def assert_whole(run):
    loaded = wa.load(run)
    for name in ("videos", "frames"):
        table, expected = getattr(loaded, name), released(name)
        pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-12)


def test_version_1_opens_whole_without_being_written_to(run):
    before = {path: path.read_bytes() for path in run.iterdir() if path.is_file()}
    assert_whole(run)
    assert {path: path.read_bytes() for path in run.iterdir() if path.is_file()} == before


def load_read_only(run):
    """Load the run in a process that sees its folder as a read-only mount."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("a read-only file system cannot be mounted here")
    script = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && ! touch "$1/x" && "$2" -c "$3" "$1"'
    program = "import sys, wa_lab as wa; print(len(wa.load(sys.argv[1]).frames), {'torch', 'av'} & sys.modules.keys())"
    words = ["unshare", "-rm", "sh", "-c", script, "sh", run, sys.executable, program]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.mark.slow
def test_version_1_opens_on_a_read_only_file_system_with_no_decoder_and_no_torch(run):
    assert load_read_only(run).stdout == "13 set()\n"


@pytest.mark.slow
def test_a_killed_writers_journal_is_rolled_back_or_else_the_run_is_to_be_copied(run):
    killed_midway = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1')\n"
        "database.execute('UPDATE series SET raw = zeroblob(100000)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed_midway, run / SHARD], check=True)
    said = load_read_only(run).stderr.splitlines()[-1]
    assert "Copy" in said
    assert "delete" not in said
    assert_whole(run)


def test_version_2_opens_whole():
    """Its sample holds two seeds of one synthetic case, a label, a choice of frames, and a pruned video."""
    run = wa.load(STORED.with_name("run_v2"))
    facts = run.videos[["case", "sample", "step", "codec", "frame_count"]].to_numpy().tolist()
    assert facts == [["pan", "1", 500, "h264", 5], ["pan", "2", 500, "h264", 5]]
    assert set(run.videos.aepe_protocol) == {"classical/none/1920/reference/v1/frames=0:5"}
    assert run.frames.groupby("sample").magnitude.mean().tolist() == pytest.approx([1, 2], abs=0.1)
    assert run.videos.sharpness.notna().all()
