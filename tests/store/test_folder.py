"""``RunFolder``, on runs that are written by hand."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from tests.scoring.helpers import read_frames
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import Key
from wa_lab.protocol import Protocol
from wa_lab.store.folder import RunFolder, video_row
from wa_lab.store.records import STORED_KEY, Record, Result
from wa_lab.store.shards import Shard

PROTOCOLS = {"aepe": "classical/none/1920/reference/v1", "smoothness": "classical/none/1920/reference/v2_float32_mse"}
WORKER = {"weights_folder": None}
KEY = Key("m", "c")


def record(key=KEY, path="/videos/c.mp4", sha256="abc"):
    return Record(key, None, None, path, "stamp", sha256)


def measured(values, frame_count):
    return Result("aepe", WORKER, {"aepe": np.array(values, float)}, None, {"frame_count": frame_count, "fps": None})


def failed(frame_count):
    return Result("smoothness", WORKER, {}, "too short", {"frame_count": frame_count})


def write(path, videos):
    folder = RunFolder(path)
    with folder.writer(PROTOCOLS, Shard(0, 1), ["m"]) as writer:
        for video, results in videos.items():
            writer.write(video, results)
    return folder


@pytest.mark.parametrize("says_its_window", [True, False])
@pytest.mark.parametrize(
    ("first", "stride", "window", "frames"),
    [
        (0, 1, 1, [0, 1, 2, 3, 4, 5]),  # from each frame alone
        (0, 1, 3, [0, 1, 2, 3]),  # from a frame and the two after it
        (1, 1, 2, [1, 2, 3, 4, 5]),  # from a frame and the one before it
        (1, 1, 3, [1, 2, 3, 4]),  # from a frame and both its neighbours
        (2, 1, 5, [2, 3]),
        (1, 2, 3, [1, 3]),
        (2, 2, 3, [2, 4]),
    ],
)
def test_values_stand_at_the_frames_that_their_metric_names(
    out, monkeypatch, first, stride, window, frames, says_its_window
):
    shape = {"first": first, "stride": stride, "window": window if says_its_window else None}
    monkeypatch.setitem(METRICS, "aepe", dataclasses.replace(METRICS["aepe"], **shape))
    write(out, {record(): [measured([10 * frame for frame in frames], frame_count=6)]})
    table = read_frames(out).set_index("frame")
    assert list(table.index) == [0, 1, 2, 3, 4, 5]
    assert table.aepe.dropna().to_dict() == {frame: 10 * frame for frame in frames}


@pytest.mark.parametrize(
    ("metric", "name", "frame_count", "length"),
    [("aepe", "aepe", 9, 8), ("smoothness", "mse", 9, 4), ("smoothness", "mse", 10, 4)],
)
def test_a_series_that_lacks_one_value_is_damaged(out, metric, name, frame_count, length):
    def stored(length):
        result = Result(metric, WORKER, {name: np.ones(length)}, None, {"frame_count": frame_count})
        write(out, {record(): [result]})
        return read_frames(out)

    assert stored(length)[name].count() == length
    with pytest.raises(WaLabError, match=f"m/c do not fit {frame_count}"):
        stored(length - 1)


def test_a_series_at_other_frames_than_its_metrics_is_damaged(out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(METRICS, "aepe", dataclasses.replace(METRICS["aepe"], first=1))
        write(out, {record(): [measured([1, 2], frame_count=3)]})
    with pytest.raises(WaLabError, match="do not fit"):
        read_frames(out)


@pytest.mark.parametrize("frame_count", [3, 5])
def test_a_folder_of_frames_that_grew_between_passes_keeps_all_its_values(out, frame_count):
    write(out, {record(): [measured([1, 2, 3, 4, 5], frame_count)]})
    assert read_frames(out).aepe.fillna(0).tolist() == [1, 2, 3, 4, 5, 0]


def test_a_row_is_the_same_whether_or_not_it_was_stored(out):
    results = [measured([1, 2], frame_count=3), failed(frame_count=3)]
    stored = write(out, {record(): results}).videos()
    assert stored.loc[0, ["aepe", "aepe_status", "smoothness_status"]].tolist() == [1.5, "proxy", "failed"]
    assert stored.loc[0, STORED_KEY].tolist() == ["m", "c", ""]
    protocols = {metric: Protocol.parse(text) for metric, text in PROTOCOLS.items()}
    of_the_file = ["path", "sha256"]
    pd.testing.assert_frame_equal(
        video_row(KEY, results, protocols).drop(columns=of_the_file), stored.drop(columns=of_the_file + STORED_KEY)
    )


def test_holdings_answer_for_one_video_and_one_content(out):
    pruned = record(Key("m", "gone"), path=None)
    folder = write(out, {record(): [measured([1], frame_count=2), failed(frame_count=2)], pruned: []})
    with folder.holdings() as holdings:
        assert holdings.record(KEY) == record()
        assert holdings.record(pruned.key) == pruned
        assert holdings.record(Key("m", "unknown")) is None
        assert list(holdings.records()) == [record()]
        assert holdings.outcomes(record()) == {"aepe": True, "smoothness": False}
        assert holdings.outcomes(record(sha256="other")) == {}
    assert folder.cases() == {"c"}


def test_a_folder_that_is_no_run_has_no_cases(out):
    assert not RunFolder(out).is_run()
    assert RunFolder(out).cases() == set()


def test_a_run_without_videos_has_an_empty_table(out):
    assert write(out, {}).videos().empty


@pytest.mark.parametrize("path", ["/videos/c.mp4", r"C:\videos\c.mp4", r"\\server\videos\c.mp4"])
def test_an_absolute_path_of_any_system_stays_as_it_is(out, path):
    assert write(out, {record(path=path): []}).videos().path.tolist() == [path]
