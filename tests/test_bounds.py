import json
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from wa_lab.bounds import Bounds
from wa_lab.protocol import Protocol
from wa_lab.table import metric_scores

SHIPPED = Bounds.read()
FIELDS = json.loads(SHIPPED.as_text())
RELEASED = Path(__file__).parent / "data" / "bounds_v1.json"
OFFICIAL = "official/published/1920/reference/v2_float32_mse"
CLASSICAL = "classical/none/1920/reference/v2_float32_mse"


def smoothness(mse, ssim, lpips, bounds=SHIPPED, protocol=OFFICIAL):
    """One video's score, by the function that scores every run."""
    video = {"mse": mse, "ssim": ssim, "lpips": lpips, "mse_wrapped": np.nan}
    facts = {"smoothness_protocol": protocol, "smoothness_status": Protocol.parse(protocol).status}
    return metric_scores(pd.DataFrame([video | facts]), "smoothness", bounds).item()


def test_a_loaded_run_reproduces_all_published_values(shared):
    rows = pd.read_csv(shared / "worldatlas/samples/real/real_raw_values.csv")
    table = pd.DataFrame(
        {
            "model": rows.report_folder,
            "case": rows.sample_id,
            "aepe": rows.raw.where(rows.metric == "optical_flow_aepe"),
            "magnitude": rows.raw.where(rows.metric == "motion_magnitude"),
            "mse_wrapped": rows.mse,  # they were published before the MSE was corrected
            "ssim": rows.ssim,
            "lpips": rows.lpips,
            "status": np.where(rows.metric == "motion_smoothness", "legacy", "official"),
            "published": rows.normalized,
        }
    )
    videos = wa.load(table).videos
    assert len(videos) == 35
    # The published raw values of smoothness are rounded.
    for measurement, count, tolerance in (("aepe", 13, 1e-8), ("magnitude", 6, 1e-8), ("smoothness", 16, 1e-3)):
        scored = videos.dropna(subset=f"{measurement}_score")
        assert len(scored) == count
        assert scored[f"{measurement}_score"].tolist() == pytest.approx(scored.published.tolist(), abs=tolerance)


def test_values_worked_by_hand():
    assert SHIPPED.aepe.score([0, 0.596, 5]).tolist() == [1, 0.5, 0]
    assert SHIPPED.error_ref_score(0.2) == 0.5
    assert SHIPPED.magnitude.score([0, 19]) == pytest.approx([0.2395, 1], abs=1e-4)
    # Each component is clipped by itself: a huge MSE costs a third and no more.
    assert smoothness(1e6, 1, 0.0114) == pytest.approx(0.5)
    assert smoothness(1e6, 1, np.nan, protocol=CLASSICAL) == pytest.approx(0.5)


@given(st.floats(0, 1e5), st.floats(-1, 1), st.floats(0, 2), st.floats(0, 1e3))
def test_a_larger_error_never_scores_higher(mse, ssim, lpips, more):
    assert 0 <= smoothness(mse + more, ssim - more, lpips + more) <= smoothness(mse, ssim, lpips) <= 1


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("official/published/1920/reference/v2_float32_mse", "official"),
        ("official/published/1920/reference/v1_uint8_mse", "legacy"),
        ("official/published/1920/fast/v1", "proxy"),
        ("official/published/512/reference/v1", "proxy"),
        ("official/0123abcd/1920/reference/v1", "proxy"),
        ("classical/none/1920/reference/v1", "proxy"),
    ],
)
def test_status_follows_from_the_protocol(text, status):
    assert Protocol.parse(text).status == status
    assert str(Protocol.parse(text)) == text


def test_a_bounds_file_of_format_1_opens_whole():
    bounds = Bounds.read(RELEASED)
    assert bounds.mse.upper == pytest.approx(981.937215)
    assert not bounds.provisional
    assert bounds.as_text() == RELEASED.read_text()


@pytest.mark.parametrize(
    ("upper", "origin", "provisional"),
    [
        (82.4014, None, True),
        (82.4, None, True),
        (300, None, True),
        (300, {"rule": "published by the benchmark"}, False),
        (82.4014, {"rule": "published by the benchmark"}, False),
        (82.4, {"rule": "quantile", "videos": 40}, False),
        (82.4014, {"rule": "quantile", "videos": 40}, True),
    ],
)
def test_provisional_follows_from_the_bounds_origin(upper, origin, provisional):
    mse = FIELDS["mse"] | {"upper": upper, "calibration": origin}
    assert msgspec.convert(FIELDS | {"mse": mse}, Bounds).provisional == provisional


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "novel": 1}, "newer than this release"),
        ({"mse": {"lower": 5, "upper": 5, "higher_is_better": False}}, "must exceed"),
        ({"protocols": {"smoothness": "mine"}}, "not a protocol"),
        ({"protocols": {"smooth": OFFICIAL}}, "not a metric"),
        ({"format": "other"}, "format"),
        ({"MSE": FIELDS["mse"]}, "unknown field `MSE`"),
        ({"mse": FIELDS["mse"] | {"upper": float("nan")}}, "mse.upper"),
        ({"aepe_error_ref": 0}, "aepe_error_ref"),
    ],
)
def test_a_bad_bounds_file_is_named_with_its_cause(tmp_path, change, cause):
    (path := tmp_path / "b.json").write_text(json.dumps(FIELDS | change))
    with pytest.raises(wa.WaLabError, match=rf"b\.json.*{cause}"):
        Bounds.read(path)


@given(st.data())
def test_a_damaged_bounds_file_is_refused_or_still_scores(tmp_path_factory, data):
    content = RELEASED.read_bytes()
    at = data.draw(st.integers(0, len(content)))
    path = tmp_path_factory.getbasetemp() / "fuzzed_bounds.json"
    path.write_bytes(content[:at] + data.draw(st.binary(max_size=3)) + content[at + data.draw(st.integers(0, 3)) :])
    try:
        assert 0 <= smoothness(50, 0.95, 0.01, Bounds.read(path)) <= 1
    except wa.WaLabError as error:
        assert path.name in str(error)


def test_bounds_of_another_type_are_refused():
    with pytest.raises(wa.WaLabError, match="A dict cannot serve as bounds"):
        Bounds.of({"mse": 100})
