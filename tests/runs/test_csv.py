"""Tables as spreadsheets save them, and ours as they load back."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import corpus
from wa_lab.runs.csv import read_table, to_csv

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
        CLEAN.replace(",bloom", ', "bloom"'),
        CLEAN.replace("\n", ",\n") + ",,,,\n\n  \n",
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("model,case,aepe", "Model,Sample ID,AEPE"),
        CLEAN.replace("0.5,", "5E-01,#N/A"),
        "Scores of October\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    videos = load(tmp_path, text)
    assert videos[["model", "case", "aepe"]].to_numpy().tolist() == [["NA", "bloom", 0.5], ["模型 é", "0077", 0.25]]
    assert videos.mse.dropna().tolist() == [1288.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1288.5", '"1,288.5"'), "row 2: mse '1,288.5' is not a plain number"),
        ("Title\n\nmodel;case;mse\n\nm;c;1,288\n", "row 5: mse '1,288'"),
        ("model;case;aepe;mse\nm;c;0,5;1.288\n", "row 2: mse '1.288'"),
        ("model;case;mse\nm;b;14,2\nm;c;1.288,5\n", "row 3: mse '1.288,5'"),
        (CLEAN.replace("0.25", "0,25"), "Expected 4 columns, got 5"),
        (CLEAN[:-2], "Expected 4 columns, got 3"),
        ('model,case,aepe,note\nm,a,1,"open\nm,b,2,lost', "row 2, opens a quote"),
        (CLEAN.replace("0.25", "-0.25"), "outside its possible range"),
        (CLEAN.replace("0.25", "inf"), "not a plain number"),
        (CLEAN + "Total,,0.75,1288.5\n", "row 4: case is empty"),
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


@pytest.mark.parametrize(
    ("text", "encoding"), [(CLEAN, "utf-16"), ("model,case,aepe\n" + "m,c,1\n" * 3000 + "é,c,1\n", "cp1252")]
)
def test_another_encoding_is_named(tmp_path, text, encoding):
    with pytest.raises(wa.WaLabError, match="CSV UTF-8"):
        load(tmp_path, text, encoding)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"wa_lab.runs.csv.{limit}", 5)
    corpus(cases=2).to_csv(tmp_path / "v.csv")
    with pytest.raises(wa.WaLabError, match=r"v\.csv is .* than the limit"):
        wa.load(tmp_path / "v.csv")


def test_labels_have_the_decimal_mark_of_their_file(tmp_path):
    assert load(tmp_path, "model;case;aepe;guidance\nm;a;0,1;4,5\nm;b;0,2;7\n").guidance.tolist() == [4.5, 7]
    assert load(tmp_path, 'model,case,aepe,layers\nm,c,0.5,"1,2"\n').layers[0] == "1,2"
    assert load(tmp_path, "model;case;aepe;steps\nm;c;1;1,000\n").steps[0] == "1,000"


def test_a_label_with_a_thousands_mark_is_not_read_as_one(case):
    case("marks_and_headers")
    with pytest.raises(wa.WaLabError, match=r"row 3: step '1\.000' may have a thousands mark"):
        wa.load("thousands.csv")


def test_labels_that_only_look_like_numbers_stay_text(tmp_path):
    videos = load(tmp_path, "model,case,aepe,version,agent,step\nm,a,1,1.1,007,500\nm,b,1,1.10,008,1000\n")
    assert videos[["version", "agent", "step"]].to_numpy().tolist() == [["1.1", "007", 500], ["1.10", "008", 1000]]


@settings(max_examples=25)
@given(st.text("=+-@'\",;\n\r$模a ", min_size=1).filter(lambda text: text == text.strip()))
def test_text_survives_a_round_trip_and_is_no_formula(tmp_path_factory, name):
    text = to_csv(pd.DataFrame({"model": [name], "case": "c", name: name}))
    assert all(cell[0] not in "=+-@" for row in csv.reader(io.StringIO(text)) for cell in row)
    (path := tmp_path_factory.getbasetemp() / "text.csv").write_text(text, encoding="utf-8")
    assert read_table(path).to_dict("records") == [{"model": name, "case": "c", name: name}]


@pytest.mark.slow
@given(st.lists(st.sampled_from([*',,;"\n\0', "1", "0.5", "-", "e9", "m", "legacy", "mse"]), max_size=14))
def test_any_text_is_read_or_refused(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.csv").write_text("model,case,mse\nm,c," + "".join(parts))
    try:
        assert (wa.load(path).videos.mse.dropna() >= 0).all()
    except wa.WaLabError as error:
        assert path.name in str(error)
