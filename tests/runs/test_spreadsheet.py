import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.cases import CASES
from wa_lab.runs.csv_output import to_csv, write_csv
from wa_lab.runs.spreadsheet import read_csv

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
CLEAN = "model,case,aepe,mse\n模型 é,0077,0.25,1288.5\nNA,bloom,0.5,\n"


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "values.csv").write_bytes(text.encode(encoding))
    return wa.load(path).videos


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n") + ",,,,\n\n",
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("model,case,aepe", "Model,Sample ID,AEPE"),
        CLEAN.replace("0.5,", "5E-01,#N/A"),
        "Scores of October\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
@pytest.mark.slow
def test_as_spreadsheets_save_it(tmp_path, text):
    videos = load(tmp_path, text)
    assert videos[["model", "case", "aepe"]].to_numpy().tolist() == [["NA", "bloom", 0.5], ["模型 é", "0077", 0.25]]
    assert videos.mse.dropna().tolist() == [1288.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1288.5", '"1,288.5"'), "line 2: mse '1,288.5' is not a plain number"),
        ("model;case;mse\nm;c;1,288\n", "line 2: mse '1,288'"),
        (CLEAN.replace("0.25", "0,25"), "line 2, has 5 cells"),
        (CLEAN.replace("0.25", "-0.25"), "outside its possible range"),
        (CLEAN.replace("0.25", "inf"), "not a plain number"),
        (CLEAN + "Total,,0.75,1288.5\n", "line 4: case is empty"),
        (CLEAN.replace("mse", "aepe"), "more than one column named aepe"),
        ("model,case,score\nm,c,1\n", "none of the raw value columns"),
        ("model,case,aepe,status\nm,c,1,good\n", "'good' is not one of"),
        ("model,case,aepe\n", "no rows"),
        ("", "no header"),
    ],
)
def test_ambiguity_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(wa.WaLabError, match=rf"values\.csv.*{cause}"):
        load(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(wa.WaLabError, match="CSV UTF-8"):
        load(tmp_path, CLEAN, "utf-16")


def test_values_of_unknown_origin_are_proxy(tmp_path):
    with pytest.warns(wa.WaLabWarning, match="count as proxy"):
        assert set(load(tmp_path, CLEAN).aepe_status) == {"proxy"}
    videos = load(tmp_path, "model,case,mse,ssim,lpips,status\nm,a,50,1,0,Official\nm,b,50,1,0,legacy\n")
    assert videos.smoothness_status.tolist() == ["official", "legacy"]
    assert videos.mse_wrapped.fillna(0).tolist() == [0, 50]


@pytest.mark.slow
def test_the_benchmarks_example_list(shared):
    path = shared / "worldatlas/samples/real/real_raw_values.csv"
    with pytest.raises(wa.WaLabError, match=r"disagree for 2 videos.*report_folder"):  # two AEPE rows are retries
        wa.load(path)
    reports = [rows for _, rows in pd.read_csv(path).groupby("report_folder")]
    assert wa.load(reports).videos[["aepe", "magnitude", "mse"]].count().tolist() == [11, 6, 16]


@settings(max_examples=25)
@given(st.text("=+-@'\",;\n$模a ", min_size=1).filter(lambda text: text == text.strip()))
@pytest.mark.slow
def test_text_survives_a_round_trip_and_is_no_formula(tmp_path_factory, name):
    text = to_csv(pd.DataFrame({"model": [name], "case": "c", "aepe": 0.5}))
    assert list(csv.reader(io.StringIO(text)))[1][0][0] not in "=+-@"
    (path := tmp_path_factory.getbasetemp() / "text.csv").write_text(text, encoding="utf-8")
    assert read_csv(path).model[0] == name


@given(st.lists(st.sampled_from([*',,;"\n\0', "1", "0.5", "-", "e9", "m", "legacy", "mse"]), max_size=14))
@pytest.mark.slow
def test_any_text_is_read_or_refused(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.csv").write_text("model,case,mse\nm,c," + "".join(parts))
    try:
        assert (read_csv(path).mse.dropna() >= 0).all()
    except wa.WaLabError as error:
        assert path.name in str(error)


@pytest.mark.slow
def test_a_dataframe_is_read_as_its_csv_is(run, tmp_path):
    write_csv(run.videos, tmp_path / "v.csv", "an export")
    columns = [name for name in run.videos if not name.endswith("_source")]
    for source in (tmp_path / "v.csv", run.videos, run.videos.set_index(["model", "case"])):
        pd.testing.assert_frame_equal(
            wa.load(source).videos[columns], run.videos[columns], check_exact=True, check_dtype=False
        )
    assert run.labels[-2:] == ["Lens", "step"]
    assert wa.load(tmp_path / "v.csv").videos.step.max() == 2000


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": ["a"], "aepe": 1}, "needs the columns 'model' and 'case', and has name, aepe"),
        ({"model": ["a", None], "case": "c", "aepe": 1}, "row 1: model is empty"),
        ({"model": ["a"], "case": "c", "aepe": -1}, "row 0: aepe.*outside"),
        ({"model": ["a"], "case": "c", "aepe": "high"}, "row 0: aepe 'high' is not a plain number"),
    ],
)
def test_a_bad_dataframe_is_refused_by_row(table, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.load(pd.DataFrame(table))


def test_values_that_a_user_calls_proxy_lose_their_official_protocol(run):
    changed = wa.load(run.videos.assign(mse=2 * run.videos.mse, status="proxy")).videos
    assert set(changed.smoothness_status) == {"proxy"}
    assert not changed.smoothness_protocol.str.startswith("official").any()


def test_rows_per_metric_and_the_benchmarks_column_names(tmp_path):
    CASES["long_csv"](tmp_path / "in")
    with pytest.warns(wa.WaLabWarning, match="rows of clip_score, which are ignored"):
        long = wa.load(tmp_path / "in/long.csv")
    for run in (long, wa.load(tmp_path / "in/wide.csv")):
        assert run.videos[["aepe", "mse", "ssim", "lpips"]].to_numpy().tolist() == [[0.1, 14.2, 0.98, 0.004]]
        assert not any(run.replaced.values())


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"mse": 1e6}, "mse 1000000.0 is outside its possible range, 0 to 65025"),
        ({"mse_wrapped": 900}, "mse_wrapped 900.0 is outside"),
        ({"mse": 900, "status": "legacy"}, "mse_wrapped 900.0 is outside"),
        ({"lpips": 24}, "lpips 24.0 is outside"),
        ({"ssim": 98}, "ssim 98.0 is outside"),
    ],
)
def test_impossible_values_are_refused(cells, cause):
    with pytest.raises(wa.WaLabError, match=f"row 0: {cause}"):
        wa.load(pd.DataFrame([{"model": "m", "case": "c"} | cells]))


def test_an_mse_that_its_ssim_contradicts_is_named(tmp_path):
    CASES["unit_range_mse"](tmp_path)
    with pytest.warns(wa.WaLabWarning, match="the MSE of c is far too small"):
        wa.load(tmp_path / "values.csv")


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
def test_motion_has_the_status_of_aepe_unless_it_has_its_own(tmp_path):
    CASES["hard_cases_fail"](tmp_path)
    videos = wa.load(tmp_path / "values.csv").videos
    assert (set(videos.magnitude_status), videos.magnitude.count()) == ({"official"}, 120)
    own = pd.read_csv(tmp_path / "values.csv").assign(magnitude_status="proxy")
    assert set(wa.load(own).videos.magnitude_status) == {"proxy"}


def test_a_wrapped_mse_under_the_corrected_protocol_is_refused(run):
    with pytest.raises(wa.WaLabError, match=r"row 0: smoothness_protocol .* is not the protocol of a wrapped MSE"):
        wa.load(run.videos.assign(smoothness_status="legacy"))


@pytest.mark.slow
def test_labels_have_the_decimal_mark_of_their_file(tmp_path):
    CASES["comma_labels"](tmp_path)
    assert set(wa.load(tmp_path / "values.csv").videos.guidance) == {4.5, 7.5}
    assert load(tmp_path, 'model,case,aepe,layers\nm,c,0.5,"1,2"\n').layers[0] == "1,2"
    assert load(tmp_path, "model;case;aepe;steps\nm;c;1;1,000\n").steps[0] == "1,000"
