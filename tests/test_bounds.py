import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from wa_lab.bounds import Bounds
from wa_lab.protocol import Protocol

SHIPPED = Bounds.read()
RELEASED = Path(__file__).parent / "data" / "bounds_v1.json"


def test_the_formulas_reproduce_all_published_values(shared):
    rows = pd.read_csv(shared / "worldatlas/samples/real/real_raw_values.csv")
    aepe, magnitude, smooth = (
        rows[rows.metric == name] for name in ("optical_flow_aepe", "motion_magnitude", "motion_smoothness")
    )
    assert len(aepe) + len(magnitude) + len(smooth) == 35
    assert SHIPPED.aepe.score(aepe.raw) == pytest.approx(aepe.normalized, abs=1e-8)
    assert SHIPPED.magnitude.score(magnitude.raw) == pytest.approx(magnitude.normalized, abs=1e-8)
    assert SHIPPED.smoothness(smooth.mse, smooth.ssim, smooth.lpips) == pytest.approx(smooth.normalized, abs=1e-3)


def test_values_worked_by_hand():
    assert SHIPPED.aepe.score([0, 0.596, 5]).tolist() == [1, 0.5, 0]
    assert SHIPPED.error_ref_score(0.2) == 0.5
    assert SHIPPED.magnitude.score([0, 19]) == pytest.approx([0.2395, 1], abs=1e-4)
    # Each component is clipped by itself: a huge MSE costs a third and no more.
    assert SHIPPED.smoothness(1e6, 1, 0.0114) == pytest.approx(0.5)
    assert SHIPPED.smoothness(1e6, 1, np.nan, has_lpips=False) == pytest.approx(0.5)


@given(st.floats(0, 1e5), st.floats(-1, 1), st.floats(0, 2), st.floats(0, 1e3))
def test_a_larger_error_never_scores_higher(mse, ssim, lpips, more):
    assert 0 <= SHIPPED.smoothness(mse + more, ssim - more, lpips + more) <= SHIPPED.smoothness(mse, ssim, lpips) <= 1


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


def test_a_bounds_file_of_format_1_opens_whole(tmp_path):
    bounds = Bounds.read(RELEASED)
    assert bounds.mse.upper == pytest.approx(981.937215)
    assert not bounds.provisional
    bounds.save(tmp_path / "again.json")
    assert json.loads(RELEASED.read_text()).items() <= json.loads((tmp_path / "again.json").read_text()).items()


@pytest.mark.parametrize(
    ("upper", "origin", "provisional"),
    [
        (82.4014, None, True),
        (82.4, None, True),
        (300, None, True),
        (300, {"rule": "published by the benchmark"}, False),
        (82.4014, {"rule": "max"}, False),
        (82.4014, {"rule": "quantile", "interval": [70, 90]}, False),
        (82.4014, {"rule": "quantile", "interval": [200, 400]}, True),
    ],
)
def test_provisional_follows_from_the_bounds_origin(upper, origin, provisional):
    mse = SHIPPED.mse.model_dump() | {"upper": upper, "calibration": origin}
    assert Bounds.model_validate(SHIPPED.model_dump() | {"mse": mse}).provisional == provisional


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "novel": 1}, "newer than this release"),
        ({"mse": {"lower": 5, "upper": 5, "higher_is_better": False}}, "must exceed"),
        ({"protocols": {"smoothness": "mine"}}, "not a protocol"),
        ({"format": "other"}, "format"),
    ],
)
def test_a_bad_bounds_file_is_named_with_its_cause(tmp_path, change, cause):
    (path := tmp_path / "b.json").write_text(json.dumps(SHIPPED.model_dump() | change))
    with pytest.raises(wa.WaLabError, match=rf"b\.json.*{cause}"):
        Bounds.read(path)


@given(st.data())
def test_a_damaged_bounds_file_is_refused_or_still_scores(tmp_path_factory, data):
    content = RELEASED.read_bytes()
    at = data.draw(st.integers(0, len(content)))
    path = tmp_path_factory.getbasetemp() / "fuzzed_bounds.json"
    path.write_bytes(content[:at] + data.draw(st.binary(max_size=3)) + content[at + data.draw(st.integers(0, 3)) :])
    try:
        assert 0 <= Bounds.read(path).smoothness(50, 0.95, 0.01) <= 1
    except wa.WaLabError as error:
        assert path.name in str(error)
