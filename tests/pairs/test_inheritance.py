from wa_lab.pairs.inheritance import inherit
from wa_lab.pairs.manifest import InputCheck, Pair, Side


def pair_of(high, low, **fields):
    sides = {"high": Side(model=high, normalized=0.8), "low": Side(model=low, normalized=0.2)}
    return Pair(metric="m", sample_id="c", gap=0.6, **sides, **fields)


def test_evidence_follows_its_video_when_the_sides_change_places():
    check = InputCheck(high_inliers=100, low_inliers=50)
    earlier = pair_of("a", "b", high_asset="a.mp4", low_asset="b.mp4", input_verification=check, contrasts=["is pale"])
    earlier.high.flags = ["still"]
    pair = pair_of("b", "a")
    inherit(pair, earlier, ["a", "b"], freshly_checked=True)
    assert (pair.high_asset, pair.low_asset) == ("b.mp4", "a.mp4")
    assert (pair.input_verification.high_inliers, pair.input_verification.low_inliers) == (50, 100)
    assert (pair.high.flags, pair.low.flags, pair.contrasts) == ([], ["still"], [])
