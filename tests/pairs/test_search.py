import json
import shutil

import av
import imageio.v3 as iio
import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import corpus, pan, run_of, write_video
from wa_lab import notebook
from wa_lab.files import shipped
from wa_lab.video.source import video_hash

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
MANIFEST = "curated_same_case_manifest.json"


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    """Values without videos."""
    return run_of(tmp_path_factory.mktemp("corpus"), corpus(cases=60))


@pytest.fixture
def filmed(tmp_path):
    """The best model is still and the worst shows another scene, which leaves the two in the middle."""
    clips = {"still": pan(speed=0), "steady": pan(), "noisy": pan(noise=6), "elsewhere": pan("coffee")}
    rows = []
    for place, (model, clip) in enumerate(clips.items()):
        write_video(path := tmp_path / f"videos/{model}/walk.mp4", clip)
        values = {"mse": 20 * place, "ssim": 1, "lpips": 0, "aepe": place / 4, "magnitude": 2 * bool(place)}
        rows.append({"model": model, "case": "walk", "path": path, "sha256": video_hash(path), **values})
    iio.imwrite(tmp_path / "walk.png", clips["steady"][0])
    return run_of(tmp_path, rows)


@pytest.mark.slow
def test_the_shortlist(scores):
    table = wa.gap_pairs(scores).table
    pooled = scores.videos.smoothness_score
    assert len(table) == 12
    assert table.rank_score.is_monotonic_decreasing
    assert table.high_score.min() >= pooled.quantile(0.65)
    assert table.low_score.max() <= pooled.quantile(0.35)
    assert table.review.tolist() == ["proposed"] * 3 + ["candidate"] * 9
    assert not table.verified.any()
    for options in ({"shortlist": False}, {"models": ["good", "fair"]}):
        assert wa.gap_pairs(scores, **options).table.gap.is_monotonic_decreasing


@pytest.mark.slow
def test_an_empty_result_shows_the_nearest_misses(tmp_path):
    rows = [{"model": m, "case": str(i), "aepe": i / 10 + d} for i in range(10) for m, d in (("a", 0), ("b", 0.01))]
    pairs = wa.gap_pairs(run_of(tmp_path, rows), "aepe")
    assert len(pairs) == 0
    assert ["narrow_gap" in miss.kinds for miss in pairs.review.near_misses] == [True] * 5
    assert pairs.near_misses.reason.str.contains("under 0.45 of the spread").all()
    assert "percentile" in repr(pairs)
    assert set(wa.gap_pairs(run_of(tmp_path, rows), "aepe", shortlist=False, screen_aepe=True).table.motion_screen) == {
        "unscreened"
    }


@pytest.mark.slow
def test_a_refused_side_gives_way_to_the_next_pair(filmed, tmp_path):
    pairs = wa.gap_pairs(filmed, inputs=tmp_path, shortlist=False)
    assert pairs.table[["high", "low", "verified"]].to_numpy().tolist() == [["steady", "noisy", True]]
    (refusal,) = pairs.review.refusals()
    assert [(each.kind, each.side, each.limit) for each in refusal.objections] == [
        ("still", "high", 0.25),
        ("other_start", "low", 40),
    ]
    assert wa.gap_pairs(filmed, "aepe", shortlist=False).table.high[0] == "still"
    assert wa.gap_pairs(filmed, "aepe", shortlist=False, screen_aepe=True).table.high[0] == "steady"


@pytest.mark.slow
def test_the_manifest_and_its_assets_outlive_the_videos(filmed, tmp_path):
    pairs = wa.gap_pairs(filmed, inputs=tmp_path, shortlist=False, out=tmp_path / "out")
    saved = json.loads((tmp_path / "out" / MANIFEST).read_text())
    assert (saved["version"], saved["reviewed_at"]) == (5, None)
    assert "reviewed" not in json.dumps(saved["examples"])
    with av.open(tmp_path / "out" / saved["examples"][0]["low_asset"]) as video:
        assert (video.streams.video[0].codec.name, video.streams.video[0].pix_fmt) == ("h264", "yuv420p")
    shutil.rmtree(tmp_path / "videos")
    again = wa.load_gap_pairs(tmp_path / "out")
    assert again.table.equals(pairs.table)
    again.accept("walk", "Grain.")
    example = json.loads(again.save(tmp_path / "copy").read_text())["examples"][0]
    assert (example["selection_source"], example["observation"]) == ("reviewed_alternate_model_pair", "Grain.")
    assert all((tmp_path / "copy" / example[f"{role}_asset"]).stat().st_size for role in ("input", "high", "low"))


@pytest.mark.slow
def test_a_rerun_keeps_decisions_and_the_other_metric(scores, tmp_path):
    pairs = wa.gap_pairs(scores, out=tmp_path)
    first, *_, last = pairs.table.case
    pairs.reject(first, "too dark")
    pairs.accept(last, "=clear")
    wa.gap_pairs(scores, "aepe", out=tmp_path)
    again = wa.gap_pairs(scores, out=tmp_path)
    assert again.table.review.tolist() == ["rejected", "proposed", "proposed", *["candidate"] * 8, "accepted"]
    assert again.rejected.reason[0] == "rejected in review: too dark"
    narrowed = wa.gap_pairs(scores, min_motion=99)  # finds nothing by itself
    narrowed.save(tmp_path)
    assert narrowed.table[["case", "review", "observation"]].to_numpy().tolist() == [[last, "accepted", "=clear"]]
    assert len(wa.load_gap_pairs(tmp_path, "aepe")) == 3


@pytest.mark.slow
def test_acceptance_lapses_when_a_video_changes(tmp_path):
    def search(digest):
        rows = {"model": ["a", "b"], "case": "c", "aepe": [0, 1], "sha256": ["aa", digest]}
        return wa.gap_pairs(run_of(tmp_path, rows), "aepe", shortlist=False, out=tmp_path)

    search("bb").accept("c")
    assert search("bb").table.review[0] == "accepted"
    with pytest.warns(wa.WaLabWarning, match="review it again"):
        assert search("cc").table.review[0] == "proposed"


@pytest.mark.slow
def test_a_manifest_that_cannot_be_read_is_left_alone(scores, tmp_path):
    for text, cause in (('{"version": 6, "examples": []}', "newer"), ('{"version": 5, "exam', "Invalid JSON")):
        (tmp_path / MANIFEST).write_text(text)
        with pytest.raises(wa.WaLabError, match=f"{MANIFEST}.*{cause}"):
            wa.gap_pairs(scores, models=["good", "fair"], out=tmp_path)
        assert (tmp_path / MANIFEST).read_text() == text


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    scores = run_of(tmp_path_factory.mktemp("three"), corpus(cases=3))
    return wa.gap_pairs(scores, shortlist=False, min_motion=0).save(tmp_path_factory.mktemp("pairs")).read_bytes()


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.binary(max_size=3))
@pytest.mark.slow
def test_a_damaged_manifest_is_refused_or_still_lists_its_pairs(saved, tmp_path_factory, at, junk):
    at %= len(saved)
    (path := tmp_path_factory.getbasetemp() / MANIFEST).write_bytes(saved[:at] + junk + saved[at + 2 :])
    try:
        assert len(wa.load_gap_pairs(path).table) >= 3  # a damaged name makes one copy of a pair another pair
    except wa.WaLabError as error:
        assert MANIFEST in str(error)


@pytest.mark.slow
def test_the_real_clips_are_verified_as_the_benchmark_would(shared, tmp_path):
    clips = shared / "clips"
    paths = [
        path for case in ("bloom", "campfire", "sunflower") for path in sorted(clips.glob(f"generated/*/{case}.*"))
    ]
    redrawn = ("videocrafter1", "dynamicrafter-m800")
    rows = [
        {"model": path.parent.name, "case": path.stem, "path": path, "aepe": (path.parent.name in redrawn) + i / 100}
        for i, path in enumerate(paths)
    ]
    pairs = wa.gap_pairs(run_of(tmp_path, rows), "aepe", clips / "inputs", shortlist=False)
    assert sorted(pairs.table.case) == ["bloom", "sunflower"]
    assert pairs.table.verified.all()
    assert set(zip(pairs.rejected.case, pairs.rejected.low, strict=True)) == {
        (c, m) for c in ("bloom", "campfire") for m in redrawn
    }


def test_only_the_values_that_count_in_the_leaderboard_are_paired(tmp_path):
    """One official value of a makes its proxy values count nowhere, so the wide gap in y is no pair."""
    proxy = {"status": "proxy", "aepe_protocol": "classical/none/1920/reference/v1"}
    rows = [
        {"model": "a", "case": "x", "aepe": 0.1, "status": "official"},
        {"model": "a", "case": "y", "aepe": 0.0, **proxy},
        {"model": "b", "case": "y", "aepe": 0.5, **proxy},
        {"model": "c", "case": "y", "aepe": 0.6, **proxy},
    ]
    with pytest.warns(wa.WaLabWarning, match="Left out 2 videos"):
        pairs = wa.gap_pairs(run_of(tmp_path, rows), "aepe", shortlist=False)
    assert pairs.table[["case", "high", "low"]].to_numpy().tolist() == [["y", "b", "c"]]


def test_each_of_many_still_models_is_refused_once_a_case(tmp_path):
    rows = [{"model": f"m{i}", "case": case, "aepe": i / 200, "magnitude": 0.1} for i in range(200) for case in "xy"]
    pairs = wa.gap_pairs(run_of(tmp_path, rows), "aepe", shortlist=False, screen_aepe=True)
    assert pairs.rejected.query("case == 'x'").high.tolist() == [f"m{i}" for i in range(199)]
    assert set(pairs.rejected.low) == {"m199"}
    assert len(repr(pairs).splitlines()) == 25
    assert "all 398 pairs" in repr(pairs)


@pytest.mark.slow
def test_the_notebooks_rule_is_the_searchs(scores, tmp_path):
    cells = nbformat.read(shipped("notebooks") / "gap_pairs.ipynb", 4).cells
    by_hand = "\n".join(cell.source for cell in cells if cell.cell_type == "code" and "gaps" in cell.source)
    pairs = wa.gap_pairs(scores, min_motion=0)
    names = {"pairs": pairs, "notebook": notebook}
    exec(by_hand, names)
    shortlist = names["gaps"][names["passes"]].nlargest(12, "rank_score")
    assert shortlist.case.tolist() == pairs.table.case.tolist()
    assert shortlist.rank_score.tolist() == pytest.approx(pairs.table.rank_score.tolist())

    names["pairs"] = wa.load_gap_pairs(pairs.save(tmp_path))  # a saved review has no scores
    exec(by_hand, names)
    assert names["gaps"].empty
