"""Plans, and bounds that are estimated from them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.calibration.corpora import MODELS, OLD, TRUE, VALUES, rescored
from tests.made_up import A, C, corpus, pan, write_video
from wa_lab import notebook
from wa_lab.bounds import Bounds
from wa_lab.calibration.sample import even_order, lopsidedness
from wa_lab.runs.cases import labelled

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def old():
    return wa.load(OLD)


@settings(max_examples=20)
@given(st.integers(1, 7), st.integers(1, 30), st.integers(0, 99))
def test_every_beginning_of_the_order_is_even(models, cases, seed):
    videos = corpus(cases, [f"m{i}" for i in range(models)])
    videos = videos.assign(suite="s", style="s", category=videos.case.str[-1])
    order = videos.loc[even_order(videos, seed)]
    assert sorted(order.index) == list(videos.index)
    for by in ("model", "case"):
        counts = pd.get_dummies(order[by]).cumsum()
        assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1


@pytest.mark.slow
def test_a_plan_is_even_seeded_and_nested(old):
    small, large = wa.plan(old, 180), wa.plan(old, 500)
    assert list(small.columns[:3]) == ["model", "case", "path"]
    assert small.equals(large.head(180))
    assert small.equals(wa.plan(wa.load(OLD[::-1], rescored(small)), 180))
    assert not small.equals(wa.plan(old, 180, seed=1))
    assert set(small.model.value_counts()) == {30}
    assert small.value_counts(["model", "style", "motion_category"]).between(4, 6).all()
    assert small.case.is_unique
    with pytest.warns(wa.WaLabWarning, match="an estimate needs every model"):
        wa.plan(old, 5)


@pytest.mark.slow
def test_every_video_has_the_same_chance_where_models_and_categories_differ_in_size():
    rows = OLD[OLD.model.isin(list("abc")) & (OLD.index % 240 < np.where(OLD.model == "a", 10, 20))]
    videos = labelled(wa.load(rows).videos)[["model", "case", "suite", "style", "category"]]
    drawn = np.concatenate([even_order(videos, seed)[:15] for seed in range(200)])
    chance = pd.Series(np.bincount(drawn, minlength=50) / 200)
    assert chance.std() < 1.3 * np.sqrt(0.3 * 0.7 / 200)
    assert chance.groupby(videos.model).mean().tolist() == pytest.approx([0.3] * 3, abs=0.03)


def test_samples_are_planned_together():
    run = wa.load(pd.concat([OLD.head(20).assign(sample=name) for name in "xyz"]))
    assert wa.plan(run, 12).groupby("case")["sample"].nunique().tolist() == [3] * 4


@pytest.mark.slow
def test_a_sample_gives_an_estimate_that_says_so(old, wa_lab, tmp_path):
    sample = rescored(wa.plan(old, 240))
    result = wa.calibrate(wa.load(OLD, sample))
    assert result.bound == pytest.approx(sample.mse.quantile(0.95))
    assert result.interval[0] < TRUE.mse.quantile(0.95) < result.interval[1]
    assert "estimated from 240 of 1,440 videos" in repr(result)

    OLD.to_csv("old.csv"), sample.to_csv("new.csv")
    assert wa_lab("calibrate", "old.csv", "new.csv", "--out", "b.json", "--rule", "matched")[0] == 0
    assert Bounds.read("b.json").mse.calibration.rule == "matched, estimated from 240 of 1,440 videos"
    assert "estimated from 240" in (tmp_path / "b.benchmark.yaml").read_text()


@pytest.mark.slow
def test_the_last_video_does_not_change_what_the_interval_means(case):
    case("rescored_sample")
    nearly, whole = (wa.calibrate(wa.load("legacy.csv", name)) for name in ("all_but_one.csv", "all.csv"))
    assert whole.interval == pytest.approx((410, 987), abs=1)
    assert nearly.interval == pytest.approx(whole.interval, rel=0.03)


@pytest.mark.slow
def test_a_model_that_is_corrected_in_full_counts_no_more_than_the_others(tmp_path):
    sources = [OLD[OLD.model != "f"], TRUE[TRUE.model == "f"]]
    plan = wa.plan(wa.load(*sources), 200)
    assert set(plan.model) == set("abcde")
    videos = notebook.videos_to_fit(wa.load(*sources, rescored(plan)), "mse", tmp_path)
    assert videos.model.value_counts().to_dict() == dict.fromkeys(MODELS, 40)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (TRUE[TRUE.model == "a"], "no video of b, c, d and 2 more"),
        (TRUE[(TRUE.model == "a") | (TRUE.index % 79 == 0)], "100% of the videos of a,"),
        (TRUE.sample(300, weights=1 + 4 * (TRUE.model == "b"), random_state=0), "of the videos of b,"),
        (TRUE[TRUE.case.str.contains("fluid")], "of the videos of fluid,"),
    ],
)
@pytest.mark.slow
def test_a_lopsided_part_is_refused_and_the_rest_is_listed(part, cause, tmp_path):
    with pytest.raises(wa.WaLabError, match=f"{cause}.*wa-lab plan"):
        notebook.videos_to_fit(wa.load(OLD, part), "mse", tmp_path)
    assert len(pd.read_csv(tmp_path / "rescore.csv")) == len(OLD) - len(part)


@pytest.mark.slow
def test_plans_and_random_draws_are_even_but_the_hardest_videos_are_not(old):
    videos = labelled(old.videos)
    rows = videos.index.to_series()
    for seed, size in enumerate((6, 12, 18, 25, 40, 240, 1000, 1439)):
        assert lopsidedness(videos, rows.isin(even_order(videos, seed)[:size])) == ""
    assert lopsidedness(videos, rows.isin(videos.sample(200, random_state=0).index)) == ""
    shuffled = videos.assign(mse_wrapped=np.random.default_rng(0).permutation(videos.mse_wrapped))
    assert "wrapped MSE" in lopsidedness(shuffled, shuffled.mse_wrapped > shuffled.mse_wrapped.quantile(0.8))


@pytest.mark.slow
def test_values_of_two_protocols_are_never_pooled():
    for sources in ((A, C), (C,)):
        with pytest.raises(wa.WaLabError, match=r"Rescore 4 videos.*model_c/image_dynamic.*wrapped"):
            wa.calibrate(wa.load(*sources))
    with pytest.raises(wa.WaLabError, match=r"Rescore 80 videos.*another protocol"):
        wa.calibrate(wa.load(VALUES.assign(status=np.where(VALUES.model == "good", "official", "proxy"))))
    assert wa.calibrate(wa.load(A, C), "aepe").status == "official"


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
    assert "is not a plan" in wa_lab("plan", "old.csv", "--out", "other.csv")[2]
    assert [wa_lab("plan", "old.csv", "--out", "~/p.csv", "--videos", n)[0] for n in (2, 3, 0)] == [0, 0, 2]
    assert len(pd.read_csv(tmp_path / "home/p.csv")) == 3
    assert len(pd.read_csv("other.csv")) == 9
