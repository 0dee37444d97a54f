"""The notebook diagnose, as a report and in JupyterLab."""

import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.make_cases import clip, video

pytestmark = pytest.mark.slow


def test_the_report_opens_with_its_answer_and_maps_a_frame_of_the_rhythm(demo, demo_report, open_report):
    models = ["synthetic-slow", "synthetic-morphing"]
    path = demo_report("diagnose", "-p", "model_a", models[0], "-p", "model_b", models[1], "-p", "cases", "4")
    page = open_report(path)
    answer = page.get_by_text(re.compile("Smoothness.*on equal terms.*synthetic-slow")).first
    assert answer.bounding_box()["y"] < 600
    expect(page.get_by_text(re.compile(r"speed × \d\.\d\d, blur σ = .* of the contrast"))).to_have_count(2)

    rhythm = wa.timing(demo.select(models=models)).query("kind == 'rhythm'").iloc[0]
    frame = int(re.search(r"frame (\d+)", page.get_by_text(f"{rhythm.model}, its rhythm:").inner_text())[1])
    assert (frame - rhythm.frame) % rhythm.period == 0
    for name in ("lead", "lead_on_equal_terms"):
        assert pd.read_csv(path.with_name(f"{name}.csv")).loc[0, ["model_a", "model_b"]].tolist() == models


@pytest.fixture(scope="module")
def run_folder(tmp_path_factory):
    """Two cases of a, with three samples, and of b, whose second video was replaced. Model c shares no case."""
    folder = tmp_path_factory.mktemp("diagnose")
    shakes = {"a/{}_0": 2, "a/{}_1": 0.3, "a/{}_2": 0, "b/{}_0": 0.1, "c/other{}_0": 0}
    for name, shake in shakes.items():
        for seed in range(2):
            video(folder / f"v/{name.format(f'c{seed}')}.mp4", clip(seed, 5, shake=shake))
    wa.score(folder / "v", folder / "run", pattern="{model}/{case}_{sample}.mp4", backend="classical", progress=False)
    shutil.copy(folder / "v/b/c0_0.mp4", folder / "v/b/c1_0.mp4")
    return folder / "run"


def test_it_shows_a_typical_sample_and_says_what_it_cannot_do(lab, run_folder):
    with lab.run_all("diagnose", runs=[str(run_folder)], models=["a", "b"], case="c1", frame=2) as page:
        outputs = page.locator(".jp-OutputArea")
        expect(outputs.get_by_text("Written:")).to_be_visible()
        for said in ("No equal terms exist", "Timing was not tested", "has changed since it was scored", "a, sample 1"):
            expect(outputs.get_by_text(said).first).to_be_visible()
        expect(outputs.get_by_text("a, as chosen: frame 2 of c1.")).to_be_visible()
        expect(outputs.get_by_text("No rhythm")).to_have_count(0)


@pytest.mark.parametrize(("name", "value", "cause"), [("model_b", "c", "share no case"), ("case", "c7", "'c7'")])
def test_it_stops_at_two_models_that_share_no_case_or_an_unknown_one(wa_lab, run_folder, tmp_path, name, value, cause):
    status, _, error = wa_lab("report", "diagnose", run_folder, "-p", "model_a", "a", "-p", name, value, "--out", "out")
    assert status != 0
    assert cause in error
    assert not list(tmp_path.rglob("*.csv"))
