import re
import shlex

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from wa_lab.cli.options import renames


def test_names_that_were_taken_for_numbers_are_named(tmp_path):
    CASES["rewritten_names"](tmp_path)
    with pytest.warns(wa.WaLabWarning) as caught:
        wa.load(tmp_path / "before.csv", tmp_path / "after.csv")
    cases, samples = (str(warning.message) for warning in caught)
    assert re.search(r"4 cases .*'0000' in .*before.csv and '0' in .*after.csv. A spreadsheet", cases)
    assert re.search(r"1 sample .*'1' in .*before.csv and '1.0' in .*after.csv", samples)


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
def test_numbers_that_one_table_spells_apart_are_meant_to_differ():
    table = pd.DataFrame({"model": ["1.1", "1.10"], "case": "c", "aepe": 0.1, "status": "official"})
    assert wa.load(table).models == ["1.1", "1.10"]


def test_the_printed_renaming_works_for_names_with_an_equals_sign():
    table = pd.DataFrame({"model": ["lr=1e-4", "LR=1e-4"], "case": ["a", "b"], "aepe": 0.1, "status": "official"})
    with pytest.warns(wa.WaLabWarning, match="may be one model") as caught:
        wa.load(table)
    printed = re.search(r"--name (.*)\.$", str(caught[0].message)).group(1)
    assert wa.load(table, names=renames(shlex.split(printed))).models == ["LR=1e-4"]


def test_a_message_shows_numpys_values_plainly(run):
    with pytest.raises(wa.WaLabError, match="no model called 'best';"):
        run.video(np.str_("best"), "c")
    with pytest.raises(wa.WaLabError, match=r"no case of good called 1\.5;"):
        run.video("good", np.float64(1.5))


@pytest.mark.parametrize(
    ("protocol", "is_warned"),
    [
        ("classical/none/1920/reference/v2_float32_mse/frames=0:5", True),
        ("classical/none/128/reference/v2_float32_mse", True),
        ("classical/none/256/reference/v2_float32_mse", False),  # the video is under both caps
        ("classical/none/1920/reference/v2_float32_mse", False),
    ],
)
def test_metrics_of_different_frames_or_pixels_are_warned_of(recwarn, protocol, is_warned):
    video = pd.DataFrame([{"model": "m", "case": "c", "width": 192, "height": 128, "frame_count": 9}])
    flow = video.assign(aepe=0.1, aepe_status="proxy", aepe_protocol="classical/none/1920/reference/v1")
    smoothness = video.assign(mse=5.0, ssim=0.9, smoothness_status="proxy", smoothness_protocol=protocol)
    wa.load(flow, smoothness)
    messages = [str(warning.message) for warning in recwarn]
    assert any("different frames or pixels of 1 video (m/c)" in message for message in messages) == is_warned
