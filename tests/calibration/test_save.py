"""Bounds files and their snippets."""

import json
import multiprocessing
import shutil
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

import wa_lab as wa
from tests.calibration.corpora import official
from tests.calibration.helpers import contents
from tests.made_up import A, B, C, corpus
from wa_lab import notebook
from wa_lab.bounds import Bounds
from wa_lab.worldatlas.snippets import snippets

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
VALUES = corpus(cases=6).assign(status="official")
COMPONENTS = ("mse", "ssim", "lpips", "aepe")


@pytest.fixture(scope="module")
def fitted():
    results = {name: wa.calibrate(official(VALUES), name) for name in COMPONENTS}
    proxy = wa.load(VALUES.assign(status="proxy"))
    return results | {f"proxy {name}": wa.calibrate(proxy, name) for name in ("mse", "aepe")}


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.mark.slow
def test_the_bounds_file_applies_to_its_own_protocol_only(tmp_path):
    result = wa.calibrate(wa.load(A, B))
    file, config, policy = result.save(tmp_path / "new.json")
    videos = wa.load(A, B, C, bounds=file).videos
    legacy = videos[videos.smoothness_status == "legacy"]
    assert not videos.provisional.any()
    assert legacy.smoothness_score.isna().all()
    assert legacy.aepe_score.notna().all()
    released = Bounds.read(A.parents[2] / "bounds_v1.json")
    assert (result.bounds.name, result.bound) == (released.name, pytest.approx(released.mse.upper))
    assert wa.calibrate(wa.load(B, A)).bounds.mse.calibration.fingerprint == released.mse.calibration.fingerprint
    settings = yaml.safe_load(config.read_text())["benchmark"]["normalization"]["motion_smoothness"]
    assert (settings["empirical_max"], settings["reducer"]) == ([result.bound, 1, 0.0228], "arithmetic_mean")
    components = json.loads(policy.read_text())["metrics"]["motion_smoothness"]["components"]
    assert components[0] == ["mse", 0, result.bound, False]


def test_a_bound_from_proxy_values_stays_proxy(fitted, tmp_path):
    assert fitted["proxy mse"].save(tmp_path / "proxy.json") == [tmp_path / "proxy.json"]
    assert wa.load(A, bounds=tmp_path / "proxy.json").videos.smoothness_score.isna().all()


def test_the_snippets_have_the_shape_of_the_benchmarks_files(fitted, shared):
    real = shared / "worldatlas/samples/real"
    protocols = fitted["mse"].bounds.protocols | fitted["aepe"].bounds.protocols
    config, policy, _ = snippets(replace(Bounds.read(), protocols=protocols)).values()
    theirs = yaml.safe_load((real / "benchmark.excerpt.yaml").read_text())["benchmark"]["normalization"]
    assert yaml.safe_load(config)["benchmark"]["normalization"].items() <= theirs.items()
    theirs = json.loads((real / "leaderboard_scoring_v1.excerpt.json").read_text())["metrics"]
    assert json.loads(policy)["metrics"].items() <= theirs.items()


def test_another_components_bound_stays_and_the_snippets_describe_the_whole_file(fitted, tmp_path):
    fitted["mse"].save(tmp_path / "b.json")
    with pytest.warns(wa.WaLabWarning, match=f"MSE {fitted['mse'].bound:.6g}"):
        file, config, policy, direct = fitted["aepe"].save(tmp_path / "b.json")
    bounds = Bounds.read(file)
    assert (bounds.mse, bounds.aepe) == (fitted["mse"].bounds.mse, fitted["aepe"].bounds.aepe)
    assert len(names(tmp_path)) == 4
    settings = yaml.safe_load(config.read_text())["benchmark"]["normalization"]
    assert settings["motion_smoothness"]["empirical_max"][0] == fitted["mse"].bound
    assert settings["optical_flow_aepe"]["empirical_max"] == fitted["aepe"].bound
    assert len(json.loads(policy.read_text())["metrics"]) == 2
    linear = {"kind": "linear", "lower": 0, "upper": fitted["aepe"].bound, "higher": False}
    assert json.loads(direct.read_text()) == {"metrics": {"optical_flow_aepe": linear}}


@pytest.mark.parametrize(("first", "second"), [("proxy aepe", "mse"), ("proxy mse", "ssim"), ("mse", "proxy aepe")])
def test_a_file_never_joins_bounds_of_different_backends(fitted, tmp_path, first, second):
    earlier = fitted[first].save(tmp_path / "b.json")[0].read_text()
    assert fitted[second].within(tmp_path / "b.json").bounds == fitted[second].bounds
    with pytest.warns(wa.WaLabWarning, match="kept as b.earlier-"):
        written = fitted[second].save(tmp_path / "b.json")
    assert Bounds.read(written[0]) == fitted[second].bounds
    (copy,) = set(tmp_path.glob("[!.]*")) - set(written)
    assert copy.read_text() == earlier


def test_nor_does_a_fit_that_starts_from_such_bounds(fitted):
    with pytest.raises(wa.WaLabError, match="another protocol"):
        wa.calibrate(official(VALUES).under(fitted["proxy aepe"].bounds))


def test_a_replaced_bound_is_kept_in_a_copy(fitted, tmp_path):
    for _ in range(2):
        first = fitted["mse"].save(tmp_path / "b.json")[0].read_text()
    assert len(names(tmp_path)) == 3
    written = fitted["mse"].at(0.5).save(tmp_path / "b.json")
    assert all(str(fitted["mse"].bound) not in file.read_text() for file in written)
    assert [file.read_text() for file in tmp_path.glob("b.earlier-*")] == [first]


@pytest.mark.slow
def test_four_saves_at_once_leave_four_bounds(fitted, tmp_path):
    context = multiprocessing.get_context("fork")
    for attempt in range(3):
        file = tmp_path / f"{attempt}/b.json"
        together = context.Barrier(len(COMPONENTS))

        def save(name, file=file, together=together):
            together.wait()
            fitted[name].save(file)

        savers = [context.Process(target=save, args=[name]) for name in COMPONENTS]
        for step in (context.Process.start, context.Process.join):
            for saver in savers:
                step(saver)
        assert [saver.exitcode for saver in savers] == [0] * 4
        bounds = Bounds.read(file)
        assert [bounds.range_of(name).worst for name in COMPONENTS] == [fitted[name].bound for name in COMPONENTS]
        assert file.with_name("b.benchmark.yaml").read_text() == snippets(bounds)[".benchmark.yaml"]


@pytest.mark.parametrize("done", range(4))
def test_a_save_that_is_stopped_leaves_no_stale_snippet(fitted, tmp_path, monkeypatch, done):
    file = fitted["mse"].save(tmp_path / "b.json")[0]
    steps = [Path.replace] * done

    def rename(draft, target):
        if not steps:
            raise KeyboardInterrupt
        return steps.pop()(draft, target)

    monkeypatch.setattr(Path, "replace", rename)
    with pytest.raises(KeyboardInterrupt):
        fitted["mse"].at(0.5).save(file)
    for ending, text in snippets(Bounds.read(file)).items():
        snippet = tmp_path / f"b{ending}"
        assert not snippet.exists() or snippet.read_text() == text


def test_a_mistyped_bounds_file_is_left_alone_and_its_fault_named(fitted, tmp_path):
    file = fitted["mse"].save(tmp_path / "b.json")[0]
    mistyped = file.read_text().replace('"upper"', '"uper"', 1)
    file.write_text(mistyped)
    with pytest.raises(wa.WaLabError, match=r"b\.json.*uper"):
        fitted["aepe"].save(file)
    assert file.read_text() == mistyped


def test_bounds_files_never_share_snippets(fitted, tmp_path):
    written = [path for name in ("b.v1", "b.v2", "b.json") for path in fitted["mse"].save(tmp_path / name)]
    assert len(set(written)) == 9
    with pytest.raises(wa.WaLabError, match="names of their snippets"):
        fitted["aepe"].save(tmp_path / "b")


@pytest.mark.slow
def test_no_other_file_is_written_over(wa_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    VALUES.to_csv("v.csv"), VALUES.to_csv("r.rescore.csv")
    (tmp_path / "s.benchmark.yaml").write_text("benchmark: mine\n")
    shutil.copy(A / "run_manifest.json", "other.json")
    before = contents(tmp_path)
    for source, out, cause in (
        ("v.csv", "v.csv", "one of the inputs"),
        ("v.csv", "other.json", "not a bounds file"),
        ("v.csv", "s.json", "not a snippet"),
        ("v.csv", "v.csv/b.json", "cannot be written"),
        (C, "r.json", "could not be listed"),
    ):
        status, _, said = wa_lab("calibrate", source, "--out", out)
        assert (status, cause in said) == (2, True), said
    assert {name: content for name, content in contents(tmp_path).items() if content} == before

    assert wa_lab("calibrate", "v.csv", "--out", "~/b.json")[0] == 0
    assert wa_lab("calibrate", C, "--out", "~/c.json")[0] == 2
    assert Bounds.read("~/b.json").mse.upper == pytest.approx(VALUES.mse.quantile(0.95))
    assert "c.rescore.csv" in names(tmp_path / "home")
    assert "~" not in names(tmp_path)


@pytest.mark.slow
def test_a_second_fit_prints_the_scores_that_the_file_gives(wa_lab):
    VALUES.to_csv("v.csv")
    wa_lab("calibrate", "v.csv", "--out", "b.json")
    status, out, _ = wa_lab("calibrate", "v.csv", "--out", "b.json", "--component", "ssim", "--note")
    assert (status, "new (official)" in out, "Recalibrate Smoothness" in out) == (0, True, True)
    printed = {words[0]: words[3] for words in map(str.split, out.splitlines()) if len(words) > 3}
    for row in wa.leaderboard(wa.load("v.csv", bounds="b.json")).itertuples():
        assert float(printed[row.model]) == round(row.smoothness, 2)


@pytest.mark.slow
def test_the_receipt_names_all_that_the_file_holds_and_its_sources(fitted, tmp_path):
    notebook.save_calibration(fitted["aepe"], tmp_path)
    result = wa.calibrate(wa.load(A, B))
    receipt = repr(notebook.save_calibration(result, tmp_path))
    assert (
        f"AEPE {fitted['aepe'].bound:.6g} (quantile, q = 0.95; official; fitted to 18 videos of fair, good" in receipt
    )
    assert f"MSE {result.bound:.6g} (quantile, q = 0.95; official; fitted to 8 videos of model_a, model_b)" in receipt
    assert all(name in receipt for name in (A.name, B.name, *names(tmp_path)))


@pytest.mark.parametrize("mine", ["ranks.csv", "change_note.txt", "bounds.benchmark.yaml"])
@pytest.mark.slow
def test_a_refused_file_stops_the_whole_save(fitted, tmp_path, mine):
    notebook.save_calibration(fitted["mse"], tmp_path)
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(wa.WaLabError, match=mine):
        notebook.save_calibration(fitted["mse"].at(0.5), tmp_path)
    assert contents(tmp_path) == before
