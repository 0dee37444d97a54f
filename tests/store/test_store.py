"""The stored run of format version 1, whole and damaged. Later releases must open it: never write it again.

It was scored with the classical backend from the three small synthetic videos inside it, as shards 0/2 and 1/2.
"""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.scoring.helpers import read_frames, read_results, score
from wa_lab.errors import WaLabError
from wa_lab.store.folder import RunFolder, shards_due
from wa_lab.store.shards import Shard
from wa_lab.store.tables import read_header

STORED = Path(__file__).parents[1] / "data" / "run_v1"
SHARD = "results-0-of-2.sqlite"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED, tmp_path / "run")


def read_all(folder):
    return read_results(folder), read_frames(folder), RunFolder(folder).provenance(), shards_due([folder])


@pytest.mark.slow
def test_version_1_opens_and_resumes(run):
    results, frames, provenance, missing = read_all(run)
    assert list(results.case[::2]) == ["fast", "short", "slow"]
    assert list(results.status) == ["proxy", "proxy", "proxy", "failed", "proxy", "proxy"]
    assert list(results.magnitude.dropna()) == pytest.approx([2, 1, 0.5], abs=0.1)
    assert list(frames.groupby("case").size()) == [5, 2, 6]
    assert list(frames.groupby("case").mse.mean().dropna()) == pytest.approx(list(results.mse.dropna()))
    assert ([record["shard"] for record in provenance], missing) == ([0, 1], [])
    assert score(run / "videos", run) == (0, 2, 1)


@pytest.mark.slow
def test_loading_imports_no_decoder_and_no_torch(run):
    script = (
        f"import sys, wa_lab as wa; wa.load({str(run)!r}).frames\nprint(sorted({{'torch', 'av'}} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_an_unknown_video_has_no_frames(run):
    assert read_frames(run, "nobody", "nothing").dtypes.equals(read_frames(run).dtypes)
    assert read_frames(run, "nobody", "fast").empty


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "3 is newer.*upgrade"),
        ("wa_lab run", "other tool", "format"),
        ("classical/", "", "is not a protocol"),
        ("}", "", "Invalid JSON"),
    ],
)
def test_a_bad_header_is_named_by_readers_and_writers(run, old, new, cause):
    (run / "run.json").write_text((run / "run.json").read_text().replace(old, new))
    for use in (read_results, lambda run: score(run / "videos", run)):
        with pytest.raises(WaLabError, match=rf"run\.json.*{cause}"):
            use(run)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 3", "3 is newer.*upgrade"),
        ("UPDATE results SET aepe = 'high'", "the type of aepe"),
        ("UPDATE results SET frame_count = 1 << 50", "do not fit"),
        ("UPDATE results SET protocol = 'official/published/1920/reference/v1'", "unlike the rest"),
        ("UPDATE provenance SET record = '{}'", "started"),
        ("DELETE FROM series", "do not fit"),
        ("DROP TABLE videos", "no such table"),
    ],
)
def test_altered_results_are_named(run, change, cause):
    with closing(sqlite3.connect(run / SHARD)) as database, database:
        database.execute(change)
    with pytest.raises(WaLabError, match=f"{SHARD}.*{cause}"):
        read_all(run)


@pytest.mark.parametrize("size", [0, 50, 4096, 20_000])
def test_cut_results_are_named_and_deleting_them_is_a_way_out(run, size):
    (run / SHARD).write_bytes((run / SHARD).read_bytes()[:size])
    for use in (read_results, lambda run: score(run / "videos", run, shard="0/2")):
        with pytest.raises(WaLabError, match=f"{SHARD}.*delete it"):
            use(run)
    (run / SHARD).unlink()
    assert shards_due([run]) == ["0/2"]


@pytest.mark.parametrize("name", ["run.json", SHARD])
@pytest.mark.slow
def test_any_damage_gives_tables_or_an_error_that_names_the_run(run, name):
    whole = (run / name).read_bytes()
    used = [index for index, byte in enumerate(whole) if byte]  # most of a small database is empty space

    @settings(max_examples=200)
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
            assert set(results.status) <= {"proxy", "failed", "not_run"}

    check()


def released(name):
    """A table as the release that wrote the run loaded it."""
    return pd.read_csv(STORED.with_name(f"run_v1_{name}.csv"))


def assert_whole(run):
    loaded = wa.load(run)
    for name in ("videos", "frames"):
        table, expected = getattr(loaded, name), released(name)
        pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-12)


def versions(run):
    with closing(sqlite3.connect(run / SHARD)) as database:
        return read_header(run).version, database.execute("PRAGMA user_version").fetchone()[0]


def test_version_1_opens_whole_without_being_written_to(run):
    before = {path: path.read_bytes() for path in run.iterdir() if path.is_file()}
    assert_whole(run)
    assert {path: path.read_bytes() for path in run.iterdir() if path.is_file()} == before


@pytest.mark.slow
def test_version_1_opens_on_a_read_only_file_system(run):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("a read-only file system cannot be mounted here")
    script = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && ! touch "$1/x" && "$2" -c "$3" "$1"'
    program = "import sys, wa_lab as wa; print(len(wa.load(sys.argv[1]).frames))"
    assert (
        subprocess.check_output(["unshare", "-rm", "sh", "-c", script, "sh", run, sys.executable, program]) == b"13\n"
    )


@pytest.mark.parametrize("statement", ["DROP TABLE videos", "DROP TABLE series", "PRAGMA user_version = 2"])
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.slow
def test_a_kill_during_migration_loses_nothing(run, statement):
    def migrate():
        with RunFolder(run).writer(read_header(run).protocols, Shard(0, 2), []):
            pass

    if (child := os.fork()) == 0:
        connect = sqlite3.connect

        def doomed(*arguments, **options):
            database = connect(*arguments, **options)
            database.execute("PRAGMA cache_size = 1")  # so that changes reach the file before the commit
            database.set_trace_callback(lambda text: text == statement and os.kill(os.getpid(), signal.SIGKILL))
            return database

        try:
            sqlite3.connect = doomed
            migrate()
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert_whole(run)
    assert versions(run) == (2, 1)
    migrate()
    assert versions(run) == (2, 2)
    assert_whole(run)


def test_version_2_opens_whole():
    """Its sample holds two seeds of one synthetic case, a label, a choice of frames, and a pruned video."""
    run = wa.load(STORED.with_name("run_v2"))
    facts = run.videos[["case", "sample", "step", "codec", "frame_count"]].to_numpy().tolist()
    assert facts == [["pan", "1", 500, "h264", 5], ["pan", "2", 500, "h264", 5]]
    assert set(run.videos.aepe_protocol) == {"classical/none/1920/reference/v1/frames=0:5"}
    assert run.frames.groupby("sample").magnitude.mean().tolist() == pytest.approx([1, 2], abs=0.1)
    assert run.videos.sharpness.notna().all()
