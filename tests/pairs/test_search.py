"""The benchmark's shortlist, and the checks of a pair's videos."""

import shutil
from itertools import permutations

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import wa_lab as wa
from tests.made_up import corpus, pan, run_of, write_video
from tests.pairs.helpers import FILE_NAME, FIRST, published, rerun, search, stored
from wa_lab.pairs.shortlist import rated
from wa_lab.video.source import video_hash


@pytest.fixture
def filmed(tmp_path):
    """The best model is still and the worst shows another scene, which leaves the two in the middle."""
    clips = {"still": pan(speed=0), "steady": pan(), "noisy": pan(noise=6), "elsewhere": pan("coffee")}
    rows = []
    for place, (model, clip) in enumerate(clips.items()):
        path = tmp_path / f"videos/{model}/walk.mp4"
        write_video(path, clip)
        values = {"mse": 2 + 10 * place, "ssim": 1, "lpips": 0, "aepe": place / 4, "magnitude": 2 * bool(place)}
        rows.append({"model": model, "case": "walk", "path": path, "sha256": video_hash(path), **values})
    Image.fromarray(clips["steady"][0]).save(tmp_path / "walk.png")
    return run_of(tmp_path, rows)


def test_the_rule_gives_the_benchmarks_rank_scores(shared):
    examples = stored(shared / "worldatlas/samples/real")["examples"]
    rows = [
        {"case": each["sample_id"], "high": each["high"]["normalized"], "low": each["low"]["normalized"]}
        | each["distribution"]
        for each in examples
    ]
    table = rated(pd.DataFrame(rows), gated=True).sort_index()
    assert table.rank_score.tolist() == pytest.approx([each["rank_score"] for each in examples], abs=1e-8)
    assert table.passes.all()


def test_the_rule_by_hand():
    quantiles = {"q10": 0.1, "q20": 0.2, "q35": 0.35, "q65": 0.65, "q80": 0.8, "q90": 0.9}
    scores = pd.DataFrame(
        [(0.8, 0.2), (1, 0), (0.9, 0.35), (0.64, 0), (0.7, 0.35), (0.9, 0.36)], columns=["high", "low"]
    )
    table = rated(scores.assign(case="x", **quantiles), gated=True).sort_index()
    assert table.rank_score[:2].tolist() == pytest.approx([0.75, 1.25 - 0.175 - 0.7])
    assert table.passes.tolist() == [True, True, True, False, False, False]


@pytest.mark.slow
def test_the_shortlist_is_the_best_twelve_of_the_gaps(tmp_path):
    run = run_of(tmp_path, corpus(cases=60))
    pairs = wa.gap_pairs(run, min_motion=0)
    table = pairs.table
    scores = run.videos.smoothness_score
    assert table.case.tolist() == pairs.gaps.query("passes").nlargest(12, "rank_score").case.tolist()
    assert table.high_score.min() >= scores.quantile(0.65)
    assert table.low_score.max() <= scores.quantile(0.35)
    assert table.review.tolist() == ["proposed"] * 3 + ["candidate"] * 9
    assert not table.verified.any()
    assert wa.gap_pairs(run, models=["good", "fair"]).table.gap.is_monotonic_decreasing


@pytest.mark.slow
@settings(max_examples=10, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=2, max_size=6))
def test_a_case_gives_the_widest_of_all_its_pairs_whose_higher_side_moves(videos):
    table = pd.DataFrame(videos, columns=["aepe", "magnitude"], dtype=float)
    run = wa.load(table.assign(aepe=table.aepe / 5, model=list("abcdef")[: len(table)], case="x", status="official"))
    rows = list(run.videos.itertuples())
    gaps = [high.aepe_score - low.aepe_score for high, low in permutations(rows, 2) if high.magnitude]
    expected = [max(gaps)] if max(gaps, default=0) > 0 else []
    assert wa.gap_pairs(run, "aepe", shortlist=False, screen_aepe=True).table.gap.tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_a_refused_side_gives_way_to_the_next_pair(filmed, tmp_path):
    pairs = wa.gap_pairs(filmed, inputs=tmp_path, shortlist=False, out=tmp_path / "out")
    assert pairs.table[["high", "low", "verified"]].to_numpy().tolist() == [["steady", "noisy", True]]
    objections = [each for refusal in stored(tmp_path / "out")["rejected"] for each in refusal["objections"]]
    assert [(each["kind"], each["side"], each["limit"]) for each in objections] == [
        ("still", "high", 0.25),
        ("other_start", "low", 40),
    ]
    assert wa.gap_pairs(filmed, "aepe", shortlist=False).table.high[0] == "still"
    assert wa.gap_pairs(filmed, "aepe", shortlist=False, screen_aepe=True).table.high[0] == "steady"

    shutil.rmtree(tmp_path / "videos")
    again = wa.load_gap_pairs(tmp_path / "out")
    assert again.table.equals(pairs.table)
    again.accept("walk")
    example = published(again.save(tmp_path / "copy").parent)["walk"]
    assert example["selection_source"] == "reviewed_alternate_model_pair"
    with av.open(tmp_path / "copy" / example["low_asset"]) as video:
        assert (video.streams.video[0].codec.name, video.streams.video[0].pix_fmt) == ("h264", "yuv420p")


@pytest.mark.slow
def test_a_pair_without_its_image_or_its_scored_video_ranks_last(tmp_path):
    here = shutil.copytree(FIRST, tmp_path / "here")
    (here / "inputs/kept.jpg").unlink()
    (here / "videos/synthetic-steady/dropped.mp4").unlink()
    table = rerun(here, out=None).table
    assert table.case.tolist() == ["noted", "plain", "kept", "dropped"]
    assert table.verified.tolist() == [True, True, False, False]


@pytest.mark.slow
def test_the_worst_frame_counts_among_the_measured_frames(tmp_path):
    clip = pan(speed=8)
    spoilt = clip.copy()
    spoilt[5] //= 2
    write_video(tmp_path / "videos/clean/walk.mp4", clip)
    write_video(tmp_path / "videos/spoilt/walk.mp4", spoilt)
    run = wa.score(tmp_path / "videos", backend="classical", frames="2:7", progress=False)
    wa.gap_pairs(run, shortlist=False, out=tmp_path)
    low = published(tmp_path)["walk"]["low"]
    shown = np.asarray(Image.open(tmp_path / low["frame_asset"]), float)
    assert list(low["per_frame"]) == ["1", "3"]
    assert np.abs(spoilt - shown).mean(axis=(1, 2, 3)).argmin() == 5


@pytest.mark.slow
def test_series_of_frames_odd_files_and_odd_names(tmp_path):
    picture = Image.open(FIRST / "inputs/kept.jpg")
    for name in ("a_0", "a_1", "a_2", "b_0", "b_1", "b_2", "series", "unreadable"):
        picture.save(tmp_path / f"{name}.png")
    (tmp_path / "junk.mp4").write_text("no video")
    (tmp_path / "no picture.png").write_text("no picture")
    a, b, junk = (str(tmp_path / name) for name in ("a_*.png", "b_*.png", "junk.mp4"))
    long = "𠮷" * 300
    lows = {"series": b, "unreadable": junk, "no picture": b, "no input": junk, long: b, "one file": a}
    rows = [row for case, low in lows.items() for row in (("a", case, 0.1, a), ("b", case, 0.5, low))]
    run = wa.load(pd.DataFrame(rows, columns=["model", "case", "aepe", "path"]).assign(status="official"))
    pairs = wa.gap_pairs(run, "aepe", tmp_path, shortlist=False, out=tmp_path / "out")
    assert dict(zip(pairs.table.case, pairs.table.verified, strict=True)) == {"series": 1, "no input": 0, long: 0}
    kinds = {refusal["case"]: refusal["objections"][0]["kind"] for refusal in stored(tmp_path / "out")["rejected"]}
    assert kinds == {"no picture": "unreadable", "unreadable": "unreadable", "one file": "same_file"}
    assert str(tmp_path) not in " ".join(pairs.rejected.reason)
    assets = {case: bool(example["low_asset"]) for case, example in published(tmp_path / "out").items()}
    assert assets == {"series": True, "no input": False, long: True}


@pytest.mark.slow
def test_the_real_clips_are_verified_as_the_benchmark_would(shared, tmp_path):
    clips = shared / "clips"
    paths = [path for case in ("bloom", "campfire") for path in sorted(clips.glob(f"generated/*/{case}.*"))]
    redrawn = ("videocrafter1", "dynamicrafter-m800")
    rows = [
        {"model": path.parent.name, "case": path.stem, "path": path, "aepe": (path.parent.name in redrawn) + i / 100}
        for i, path in enumerate(paths)
    ]
    pairs = wa.gap_pairs(run_of(tmp_path, rows), "aepe", clips / "inputs", shortlist=False)
    assert pairs.table[["case", "verified"]].to_numpy().tolist() == [["bloom", True]]
    refused = set(zip(pairs.rejected.case, pairs.rejected.low, strict=True))
    assert refused == {(case, model) for case in ("bloom", "campfire") for model in redrawn}


def test_only_the_values_that_count_in_the_leaderboard_are_paired(tmp_path):
    """One official value of a makes its proxy values count nowhere, so the wide gap in y is no pair."""
    proxy = {"status": "proxy", "aepe_protocol": "classical/none/1920/reference/v1"}
    rows = [
        {"model": "a", "case": "x", "aepe": 0.1, "status": "official"},
        {"model": "a", "case": "y", "aepe": 0.0, **proxy},
        {"model": "b", "case": "y", "aepe": 0.5, **proxy},
        {"model": "c", "case": "y", "aepe": 0.6, **proxy},
    ]
    run = run_of(tmp_path, rows)
    with pytest.warns(wa.WaLabWarning, match="Left out 2 videos"):
        pairs = wa.gap_pairs(run, "aepe", shortlist=False)
    assert pairs.table[["case", "high", "low"]].to_numpy().tolist() == [["y", "b", "c"]]


def test_no_pair_says_what_to_change(tmp_path):
    rows = [{"model": m, "case": str(i), "aepe": i / 10 + d} for i in range(10) for m, d in (("a", 0), ("b", 0.01))]
    run = run_of(tmp_path, pd.DataFrame(rows).assign(magnitude=0.1))
    narrow = wa.gap_pairs(run, "aepe")
    assert narrow.near_misses.reason.str.contains("of the spread").tolist() == [True] * 5
    reviews = {
        "set shortlist to False": narrow,
        "Lower min_motion": wa.gap_pairs(run, "aepe", shortlist=False, screen_aepe=True),
        "under the same case names": search([("a", "x", 0.1), ("b", "y", 0.2)], tmp_path),
        "Score them alike": wa.gap_pairs(run, "smoothness"),
        "Try the other metric": search([("a", "x", 0.1), ("b", "x", 0.1)]),
    }
    for advice, pairs in reviews.items():
        assert len(pairs) == 0
        assert advice in repr(pairs)
    assert (tmp_path / FILE_NAME).exists()


def test_an_input_image_is_found_under_any_spelling_of_its_case(tmp_path):
    files = {"café": "cafe\u0301.JPG", "in/side": "in/side.png", "v1.2": "v1.2.webp"}
    (tmp_path / "in").mkdir()
    for name in files.values():
        (tmp_path / name).touch()
    pairs = search([(model, case, aepe) for case in files for model, aepe in (("a", 0.1), ("b", 0.5))], inputs=tmp_path)
    assert {case: pairs.pair(case).source_path for case in files} == {
        case: str(tmp_path / name) for case, name in files.items()
    }


def test_a_label_named_like_a_field_of_the_manifest_changes_nothing():
    table = pd.DataFrame({"model": ["a", "b"], "case": "x", "aepe": [0.1, 0.5], "status": "official"})
    labelled = wa.load(table.assign(observation="mine", normalized=7, row=3, id="same"))
    assert wa.gap_pairs(labelled, "aepe").table.equals(wa.gap_pairs(wa.load(table), "aepe").table)
