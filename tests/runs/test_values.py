"""What the rows of a user's table mean."""

import pandas as pd
import pytest

import wa_lab as wa

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def table(**columns):
    return pd.DataFrame({"model": "m", "case": ["a", "b"]} | columns)


def test_values_of_unknown_origin_are_proxy():
    with pytest.warns(wa.WaLabWarning, match="count as proxy"):
        assert set(wa.load(table(aepe=0.1)).videos.aepe_status) == {"proxy"}


def test_a_legacy_rows_mse_is_the_wrapped_one():
    videos = wa.load(table(mse=50, ssim=1, lpips=0, Status=["Official", "legacy"])).videos
    assert videos.smoothness_status.tolist() == ["official", "legacy"]
    assert videos.mse_wrapped.fillna(0).tolist() == [0, 50]
    assert videos.mse.fillna(0).tolist() == [50, 0]


def test_a_legacy_protocol_alone_makes_the_mse_the_wrapped_one():
    protocol = "official/published/1920/reference/v1_uint8_mse"
    videos = wa.load(table(mse=41.2007, ssim=1, lpips=0, smoothness_protocol=protocol)).videos
    assert videos.mse.isna().all()
    assert videos.smoothness_score.tolist() == pytest.approx([2.5 / 3] * 2)


def test_a_rows_values_do_not_depend_on_the_other_rows(case):
    case("other_rows")
    alone = wa.load("alone.csv").videos.filter(regex="score|status|protocol")
    together = wa.load("together.csv").select("a").videos[alone.columns]
    pd.testing.assert_frame_equal(alone, together)
    assert alone.smoothness_score.mean() == pytest.approx(0.71, abs=0.005)


def test_a_prompt_is_shared_only_within_its_suite(case):
    case("other_rows")
    assert wa.load("suites.csv").videos.prompt.fillna("").tolist() == ["A cat", ""]
    one_suite = pd.read_csv("suites.csv").assign(suite="image_static")
    assert wa.load(one_suite).videos.prompt.tolist() == ["A cat", "A cat"]


@pytest.mark.slow
def test_the_benchmarks_example_list(shared):
    path = shared / "worldatlas/samples/real/real_raw_values.csv"
    with pytest.raises(wa.WaLabError, match=r"differ in.*report_folder"):  # two AEPE rows are retries
        wa.load(path)
    reports = [rows for _, rows in pd.read_csv(path).groupby("report_folder")]
    assert wa.load(reports).videos[["aepe", "magnitude", "mse"]].count().tolist() == [11, 6, 16]


def test_a_dataframe_of_videos_loads_equal(run):
    columns = [name for name in run.videos if not name.endswith("_source")]
    for source in (run.videos, run.videos.set_index(["model", "case"]), run.videos[::-1]):
        pd.testing.assert_frame_equal(wa.load(source).videos[columns], run.videos[columns], check_exact=True)
    assert run.labels[-2:] == ["Lens", "step"]


def test_loading_leaves_the_users_dataframe_alone():
    mine = table(mse=["50", "60"], status=["legacy", "failed"], model=" m ")
    before = mine.copy()
    wa.load(mine, names={"m": "new"})
    pd.testing.assert_frame_equal(mine, before)


def test_absent_columns_can_be_filled_one_at_a_time():
    videos = wa.load(table(aepe=0.1)).videos
    videos.loc[0, "width"] = 640
    videos.loc[0, "prompt"] = "A cat"
    assert videos[["height", "mse", "image", "codec"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"model": ["a", None], "aepe": 1}, "row 1: model is empty"),
        ({"aepe": [1, -1]}, "row 1: aepe.*outside"),
        ({"aepe": "high"}, "row 0: aepe 'high' is not a plain number"),
        ({"aepe": 1, "aepe_protocol": "mine"}, "row 0: 'mine' is not a protocol"),
        ({"mse": 1e6}, "row 0: mse 1000000.0 is outside its possible range, 0 to 65025"),
        ({"mse_wrapped": 900}, "row 0: mse_wrapped 900.0 is outside"),
        ({"mse": 900, "status": "legacy"}, "row 0: mse_wrapped 900.0 is outside"),
        ({"lpips": 24}, "row 0: lpips 24.0 is outside"),
        ({"ssim": 98}, "row 0: ssim 98.0 is outside"),
    ],
)
def test_a_bad_dataframe_is_refused_by_row(columns, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.load(table(**columns))


def test_a_dataframe_without_names_is_refused():
    with pytest.raises(wa.WaLabError, match="needs the columns 'model' and 'case', and has name, aepe"):
        wa.load(pd.DataFrame({"name": ["a"], "aepe": 1}))


def test_values_that_a_user_calls_proxy_lose_their_official_protocol(run):
    changed = wa.load(run.videos.assign(mse=2 * run.videos.mse, status="proxy")).videos
    assert set(changed.smoothness_status) == {"proxy"}
    assert not changed.smoothness_protocol.str.startswith("official").any()


def test_rows_per_metric_and_the_benchmarks_column_names():
    values = {"optical_flow_aepe": 0.1, "mse": 14.2, "ssim": 0.98, "lpips": 0.004}
    long = pd.DataFrame({"model": "a", "case": "boat", "metric": [*values, "clip_score"], "raw": [*values.values(), 1]})
    with pytest.warns(wa.WaLabWarning, match="rows of clip_score, which are ignored"):
        gathered = wa.load(long)
    for run in (gathered, wa.load(pd.DataFrame([{"model": "a", "case": "boat"} | values]))):
        assert run.videos[["aepe", "mse", "ssim", "lpips"]].to_numpy().tolist() == [list(values.values())]
        assert not any(run.replaced.values())


def test_a_wrapped_mse_does_not_take_the_status_of_the_next_row():
    videos = wa.load(
        table(case=["c", "c"], metric=["mse", "ssim"], raw=[30, 0.9], status=["legacy", "official"])
    ).videos
    assert videos.mse.isna().all()
    assert videos.mse_wrapped.tolist() == [30]


def test_an_mse_of_pixels_from_0_to_1_is_refused_unless_its_protocol_is_stated(case):
    case("marks_and_headers")
    with pytest.raises(wa.WaLabError, match=r"unit_range\.csv: the MSE of worst is far too small"):
        wa.load("unit_range.csv")
    stated = pd.read_csv("unit_range.csv").assign(smoothness_protocol="mine/none/1920/reference/v2_float32_mse")
    assert wa.load(stated).videos.mse.count() == 16
    assert wa.load(table(mse=0, ssim=[1, 0.9999])).videos.mse.count() == 2  # a frozen model, rounded


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
def test_motion_has_the_status_of_aepe_unless_it_has_its_own():
    rows = table(aepe=0.1, magnitude=2, aepe_status="official")
    assert set(wa.load(rows).videos.magnitude_status) == {"official"}
    assert set(wa.load(rows.assign(magnitude_status="proxy")).videos.magnitude_status) == {"proxy"}


def test_a_wrapped_mse_under_the_corrected_protocol_is_refused(run):
    with pytest.raises(wa.WaLabError, match=r"row 0: the status is legacy, but .*v2_float32_mse"):
        wa.load(run.videos.assign(smoothness_status="legacy"))
