import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.calibration.corpora import OLD, rescored
from tests.made_up import C, corpus, pan, write_video
from wa_lab.calibration.plan import in_even_order

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def old():
    return wa.load(OLD)


@settings(max_examples=10)
@given(st.integers(1, 7), st.integers(1, 30), st.integers(0, 99))
def test_every_beginning_of_the_order_is_even(models, cases, seed):
    videos = corpus(cases, [f"m{i}" for i in range(models)])
    videos = videos.assign(suite="s", style="s", scene="s", environment="e", motion_category=videos.case.str[-1])
    order = in_even_order(videos, seed)
    assert sorted(order.index) == list(videos.index)
    for by, most in (("model", 2), ("case", 1)):
        counts = pd.get_dummies(order[by]).cumsum()
        assert (counts.max(axis=1) - counts.min(axis=1)).max() <= most


@pytest.mark.slow
def test_a_plan_is_even_seeded_and_nested(old):
    small, large = wa.plan(old, 180), wa.plan(old, 500)
    assert list(small.columns[:3]) == ["model", "case", "path"]
    assert small.equals(large.head(180))
    assert small.equals(wa.plan(wa.load(OLD[::-1], rescored(small)), 180))
    assert not small.equals(wa.plan(old, 180, seed=1))
    assert set(small.model.value_counts()) == set(small.value_counts(["style", "motion_category"])) == {30}
    assert small.value_counts(["model", "style", "motion_category"]).between(4, 6).all()
    assert small.case.is_unique
    with pytest.warns(wa.WaLabWarning, match="an estimate needs every model"):
        wa.plan(old, 5)


@pytest.mark.slow
def test_every_video_has_the_same_chance_where_models_and_categories_differ_in_size():
    videos = wa.load(OLD[OLD.model.isin(list("abc")) & (OLD.index % 240 < np.where(OLD.model == "a", 10, 20))]).videos
    videos = videos[["model", "case", "suite", "style", "scene", "environment", "motion_category"]]
    drawn = np.concatenate([in_even_order(videos, seed).index[:15] for seed in range(80)])
    chance = pd.Series(np.bincount(drawn, minlength=50) / 80)
    assert chance.std() < 1.3 * np.sqrt(0.3 * 0.7 / 80)
    assert chance.groupby(videos.model).mean().tolist() == pytest.approx([0.3] * 3, abs=0.03)


def test_samples_are_planned_together():
    run = wa.load(pd.concat([OLD.head(20).assign(sample=name) for name in "xyz"]))
    assert wa.plan(run, 12).groupby("case")["sample"].nunique().tolist() == [3] * 4


@pytest.mark.slow
def test_a_rescored_video_meets_its_legacy_row_though_ids_collide(wa_lab, tmp_path):
    """The legacy ids 1, 2, 3 are today's 2, 3, 1."""
    report = shutil.copytree(C, tmp_path / "old")
    first, rows = json.loads((C / "per_sample_scores.jsonl").read_text().splitlines()[0]), []
    for old_id, image in ((1, 2), (2, 3), (3, 1)):
        name = f"image_dynamic_photorealistic_rigid_{old_id:04d}"
        write_video(tmp_path / f"moved/{name}.mp4", pan(frames=3, noise=4 * old_id, size=(64, 64)))
        paths = {"path": f"/d/dynamic/photorealistic/images/rigid/{image}.jpg", "prediction_path": f"/gone/{name}.mp4"}
        rows.append(json.dumps(first | paths | {"sample_id": name}))
    (report / "per_sample_scores.jsonl").write_text("\n".join(rows))

    assert "3 of the 3 planned videos" in wa_lab("plan", "old", "--out", "lists/plan.csv")[2]
    assert wa_lab("plan", "old", "--out", "lists/plan.csv", "--videos", 1, "--root", "moved")[0] == 0
    status, _, said = wa_lab("calibrate", "old", "--out", "lists/b.json", "--root", "moved")
    assert (status, "lists/b.rescore.csv lists them all" in said) == (2, True)
    for name, count in (("plan.csv", 1), ("b.rescore.csv", 3)):
        listed = pd.read_csv(f"lists/{name}")
        wa.score(f"lists/{name}", "new", backend="classical", metrics="smoothness", progress=False)
        videos = wa.load("old", "new", root="moved").videos
        assert videos.path.str[-5].tolist() == ["3", "1", "2"]
        assert videos.case[videos.smoothness_status == "proxy"].tolist() == sorted(listed.case)
        assert len(listed) == count
    assert videos.mse.rank().tolist() == [3, 1, 2]


@pytest.mark.slow
def test_a_plan_replaces_only_a_plan(wa_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("old.csv", "other.csv"):
        OLD.head(9).to_csv(name, index=False)
    assert "one of the inputs" in wa_lab("plan", "old.csv", "--out", "old.csv")[2]
    assert "no record of writing it as a plan" in wa_lab("plan", "old.csv", "--out", "other.csv")[2]
    assert [wa_lab("plan", "old.csv", "--out", "~/p.csv", "--videos", n)[0] for n in (2, 3, 0)] == [0, 0, 2]
    assert len(pd.read_csv(tmp_path / "home/p.csv")) == 3
    assert len(pd.read_csv("other.csv")) == 9
