import json
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from wa_lab.worldatlas import summaries
from wa_lab.worldatlas.spec import BOARD_FILE, DIMENSIONS_FILE, FAILURES_FILE, MANIFEST_FILE, SUMMARY_FILE

SMOOTHNESS = "motion_smoothness"
CURRENT = {"integrity_version": "content_bound_v2"}
OTHERS = {"fvmd": 0.9137, "physical_fps_error": 0.2411, "aesthetic": 0.6673, "simulator": 0.5}


def rows(score):
    return [{"sample_id": "c", "suite": "s", "metrics": {SMOOTHNESS: {"normalized": score}}}]


def dimensions_after(folder, new, members, manifest):
    """The dimensions of a report whose smoothness goes from 0.15 to ``new``, and whose physics has ``members`` too."""
    physics = round(fmean([0.15, *(OTHERS[name] for name in members)]), 4)
    stored = {
        SUMMARY_FILE: {"s": {SMOOTHNESS: 0.15} | OTHERS},
        DIMENSIONS_FILE: {"s": {"physics": physics, "quality": 0.6673}},
        MANIFEST_FILE: manifest,
    }
    for name, content in stored.items():
        (folder / name).write_text(json.dumps(content))
    summaries.update(folder, folder, rows(0.15), rows(new))
    return json.loads((folder / DIMENSIONS_FILE).read_text())["s"]


@given(st.sampled_from([["fvmd"], ["fvmd", "physical_fps_error"]]), st.sampled_from([{}, CURRENT]), st.integers(0, 100))
def test_a_dimension_keeps_the_other_members_of_its_catalog(tmp_path_factory, members, manifest, points):
    expected = fmean([points / 100, *(OTHERS[name] for name in members)])
    after = dimensions_after(tmp_path_factory.mktemp("report"), points / 100, members, manifest)
    assert after == {"physics": pytest.approx(expected, abs=0.51e-4), "quality": 0.6673}


def test_a_dimension_of_unknown_members_is_neither_stale_nor_null(tmp_path):
    with pytest.warns(wa.WaLabWarning, match="physics of s is not the mean of the metrics that wa-lab knows"):
        assert dimensions_after(tmp_path, 0.3, ["fvmd", "simulator"], {}) == {"quality": 0.6673}


def test_a_weighted_score_is_not_left_stale(tmp_path):
    (tmp_path / BOARD_FILE).write_text(f"model_name,S_s,s__{SMOOTHNESS}\nm,0.3,0.2\n")
    with pytest.warns(wa.WaLabWarning, match="The weights behind S_s"):
        summaries.update(tmp_path, tmp_path, rows(0.2), rows(0.3))
    assert (tmp_path / BOARD_FILE).read_text().splitlines()[1] == "m,,0.3"


@pytest.mark.parametrize("text", ["", "a,b\n", "a,b\n1\n", "a\n1\n2\n"])
def test_a_leaderboard_of_another_shape_is_refused(tmp_path, text):
    (tmp_path / BOARD_FILE).write_text(text)
    with pytest.raises(wa.WaLabError, match="a header and one row"):
        summaries.update(tmp_path, tmp_path, rows(0.2), rows(0.3))


def test_errors_are_listed_by_count_and_then_by_message(tmp_path):
    failed = [{"sample_id": "c", "suite": "s", "metrics": {SMOOTHNESS: {"error": error}}} for error in "bccaz"]
    summaries.write_new(tmp_path, "m", failed, {})
    errors = json.loads((tmp_path / FAILURES_FILE).read_text())["s"][SMOOTHNESS]["errors"]
    assert [error["message"] for error in errors] == ["c", "a", "b", "z"]
