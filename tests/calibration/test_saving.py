import json
import re
import shutil

import pandas as pd
import pytest
import yaml

import wa_lab as wa
from tests.calibration.helpers import contents
from tests.cases import CASES
from tests.made_up import MADE_UP, A, C, corpus
from wa_lab import notebook
from wa_lab.bounds import Bounds
from wa_lab.calibration.saving import save_bounds

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
VALUES = corpus(cases=6).assign(status="official")


@pytest.fixture(scope="module")
def fitted():
    run = wa.load(VALUES)
    results = {name: wa.calibrate(run, name, resamples=2) for name in ("mse", "ssim", "aepe")}
    return results | {"proxy": wa.calibrate(wa.load(VALUES.assign(status="proxy")), resamples=2)}


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.mark.parametrize(
    "save",
    [
        lambda result, folder: result.save(folder / "bounds.json"),
        notebook.save_calibration,
    ],
)
@pytest.mark.slow
def test_another_components_bound_stays(fitted, tmp_path, save):
    save(fitted["mse"], tmp_path)
    with pytest.warns(wa.WaLabWarning, match=r"keeps what it held for another component \(mse "):
        save(fitted["ssim"], tmp_path)
    bounds = Bounds.read(tmp_path / "bounds.json")
    assert (bounds.mse, bounds.ssim) == (fitted["mse"].bounds.mse, fitted["ssim"].bounds.ssim)
    assert not bounds.provisional
    assert "earlier" not in str(names(tmp_path))


@pytest.mark.parametrize("mine", ["ranks.csv", "change_note.txt", "bounds.benchmark.yaml"])
@pytest.mark.slow
def test_a_refused_file_stops_the_whole_save(fitted, tmp_path, mine):
    notebook.save_calibration(fitted["mse"], tmp_path)
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(wa.WaLabError, match=f"{mine} has been changed"):
        notebook.save_calibration(fitted["mse"].at(0.5), tmp_path)
    assert contents(tmp_path) == before


def test_snippets_describe_the_whole_file(fitted, tmp_path):
    fitted["mse"].save(tmp_path / "b.json")
    _, config, policy, direct = fitted["aepe"].save(tmp_path / "b.json")
    settings = yaml.safe_load(config.read_text())["benchmark"]["normalization"]
    assert settings["motion_smoothness"]["empirical_max"][0] == fitted["mse"].bound
    assert settings["optical_flow_aepe"]["empirical_max"] == fitted["aepe"].bound
    assert len(json.loads(policy.read_text())["metrics"]) == 2
    assert direct.name == "b.leaderboard_direct_scoring_v1.json"
    linear = {"kind": "linear", "lower": 0, "upper": fitted["aepe"].bound, "higher": False}
    assert json.loads(direct.read_text()) == {"metrics": {"optical_flow_aepe": linear}}


@pytest.mark.parametrize(
    "replace", [lambda fit: fit["proxy"].bounds, lambda fit: fit["mse"].at(0.5).bounds, lambda _: Bounds.read()]
)
def test_a_replaced_bound_is_kept_and_its_snippets_go(fitted, tmp_path, replace):
    for _ in range(2):
        first = fitted["mse"].save(tmp_path / "b.json")[0].read_text()
    assert len(names(tmp_path)) == 3
    saved = save_bounds(replace(fitted), tmp_path / "b.json")
    assert saved.replaced == {"mse": fitted["mse"].bound}
    assert set(tmp_path.glob("[!.]*")) == {saved.path, saved.copy, *saved.snippets}
    assert all(str(fitted["mse"].bound) not in snippet.read_text() for snippet in saved.snippets)
    assert saved.copy.read_text() == first != saved.path.read_text()


def test_a_warning_names_the_copy_of_a_replaced_bound(fitted, tmp_path):
    fitted["mse"].save(tmp_path / "b.json")
    with pytest.warns(wa.WaLabWarning, match=rf"another bound \(mse {fitted['mse'].bound:.6g}\).*kept as b.earlier-"):
        fitted["proxy"].save(tmp_path / "b.json")
    assert len(names(tmp_path)) == 2


def test_bounds_of_two_protocols_do_not_share_a_metric(fitted, tmp_path):
    before = fitted["proxy"].save(tmp_path / "b.json")[0].read_text()
    with pytest.raises(wa.WaLabError, match="holds a bound on mse for protocol"):
        fitted["ssim"].save(tmp_path / "b.json")
    assert (names(tmp_path), (tmp_path / "b.json").read_text()) == (["b.json"], before)


def test_bounds_files_never_share_snippets(fitted, tmp_path):
    written = [path for name in ("b.v1", "b.v2", "b.json") for path in fitted["mse"].save(tmp_path / name)]
    assert len(set(written)) == 9
    with pytest.raises(wa.WaLabError, match=r"snippets of .* would replace"):
        fitted["aepe"].save(tmp_path / "b")


@pytest.mark.slow
def test_no_other_file_is_written_over(wa_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    VALUES.to_csv("v.csv"), VALUES.to_csv("r.rescore.csv")
    (tmp_path / "s.benchmark.yaml").write_text("benchmark: mine\n")
    shutil.copy(A / "run_manifest.json", "other.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, out, cause in (
        ("v.csv", "v.csv", "one of the inputs"),
        ("v.csv", "other.json", "not a bounds file"),
        ("v.csv", "s.json", "not a snippet"),
        (C, "r.json", "could not be listed"),
    ):
        status, _, said = wa_lab("calibrate", source, "--out", out)
        assert (status, cause in said) == (2, True), said
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    assert wa_lab("calibrate", "v.csv", "--out", "~/b.json")[0] == 0
    assert wa_lab("calibrate", "v.csv", "--out", "~/b.json", "--component", "ssim")[0] == 0
    assert wa_lab("calibrate", C, "--out", "~/c.json")[0] == 2
    assert Bounds.read("~/b.json").mse.upper == pytest.approx(VALUES.mse.quantile(0.95))
    assert "c.rescore.csv" in names(tmp_path / "home")
    assert "~" not in names(tmp_path)


def test_matched_reads_the_wrapped_mse_of_the_legacy_report(wa_lab, tmp_path):
    CASES["write_back"](tmp_path)
    rescored = pd.read_csv("rescored.csv")
    rescored.drop(columns="mse_wrapped").to_csv("rescored.csv")
    assert wa_lab("calibrate", "old", "rescored.csv", "--ids", "legacy", "--rule", "matched", "--out", "b.json")[0] == 0
    share = (rescored.mse_wrapped > 82.4014).mean()
    assert Bounds.read("b.json").mse.upper == pytest.approx(rescored.mse.quantile(1 - share))


def test_the_notebook_lists_every_video_that_cannot_be_pooled(tmp_path):
    run = wa.load(MADE_UP / "reports")
    with pytest.raises(wa.WaLabError, match=r"cannot be converted.*no video of model_c.*rescore\.csv lists them"):
        notebook.videos_to_fit(run, "mse", tmp_path)
    assert pd.read_csv(tmp_path / "rescore.csv").model.tolist() == ["model_c"] * 4


@pytest.mark.slow
def test_a_second_fit_prints_the_scores_that_the_file_gives(wa_lab):
    VALUES.to_csv("v.csv")
    wa_lab("calibrate", "v.csv", "--out", "b.json")
    status, out, said = wa_lab("calibrate", "v.csv", "--out", "b.json", "--component", "ssim", "--note")
    assert (status, "keeps what it held" in said) == (0, False)
    assert "New score (official)" in out
    for row in wa.leaderboard(wa.load("v.csv", bounds="b.json")).itertuples():
        assert re.search(rf"^{row.model} +\S+ +\S+ +{row.smoothness:.2f} ", out, re.MULTILINE)
    assert "Recalibrate Smoothness (MSE, SSIM)" in out
