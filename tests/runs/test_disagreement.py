import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def rows(**columns):
    return pd.DataFrame({"model": ["m", "m"], "case": "c", "status": "official"} | columns)


def test_seeds_are_refused_until_they_are_called_samples(tmp_path):
    CASES["seed_column"](tmp_path)
    with pytest.raises(
        wa.WaLabError, match=r"values\.csv.*12 videos.*a/c000 differ in seed, aepe.*column 'seed'.*'sample'"
    ):
        wa.load(tmp_path / "values.csv")
    run = wa.load(pd.read_csv(tmp_path / "values.csv").rename(columns={"seed": "sample"}))
    assert run.videos.groupby("model").aepe.mean().tolist() == pytest.approx([0.16, 0.26], abs=0.001)


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (rows(aepe=[0.1, 0.2]), "aepe"),
        (rows(aepe=0.1, seed=[1, 2]), "seed"),
        (rows(aepe=0.1, suite=["image_static", "image_dynamic"]), "suite"),
        (rows(aepe=0.1, path=["1.mp4", "2.mp4"]), "path"),
        (rows(aepe=[0.1, None], status=["official", "failed"], seed=[1, 2]), "seed"),
        (rows(mse=30, ssim=[0.9, None]), "ssim"),
        (rows(metric="mse", raw=[30, 40]), "mse"),
    ],
)
@pytest.mark.slow
def test_rows_that_differ_are_refused(table, column):
    with pytest.raises(wa.WaLabError, match=f"m/c differ in {column}"):
        wa.load(table)


def test_a_new_name_cannot_hide_a_value():
    with pytest.raises(wa.WaLabError, match="differ in aepe"):
        wa.load(rows(model=["m", "retry"], aepe=[0.1, 0.2]), names={"retry": "m"})


@pytest.mark.parametrize(
    "table",
    [
        rows(aepe=0.1),
        rows(aepe=[0.1, None], mse=[None, 30], job=["flow", "smoothness"]),
        rows(aepe=[0.1, None], status=["official", "failed"]),
    ],
)
@pytest.mark.slow
def test_rows_whose_order_decides_nothing_are_merged(table):
    for ordered in (table, table[::-1]):
        assert wa.load(ordered).videos.aepe.tolist() == [0.1]


def test_a_wrapped_mse_does_not_take_the_status_of_the_next_row():
    videos = wa.load(rows(metric=["mse", "ssim"], raw=[30, 0.9], status=["legacy", "official"])).videos
    assert videos.mse.isna().all()
    assert videos.mse_wrapped.tolist() == [30]
