"""What a pair takes over from an earlier record of the same videos, so that its evidence outlives the files."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from pydantic import BaseModel

from wa_lab.pairs.manifest import CaseEntry, Pair, Side


def inherit(pair: Pair, earlier: Pair, models: Collection[str], *, freshly_checked: bool) -> None:
    """Fill in whatever ``pair`` lacks and ``earlier`` has.

    Args:
        pair: Today's record, which is changed.
        earlier: The saved record.
        models: Today's models, by which a renamed one is recognized.
        freshly_checked: Whether the input check of ``pair`` is newer than the saved one.
    """
    if not earlier.high.fingerprint.is_now(pair.high.fingerprint, models):
        earlier = _swapped(earlier)
    _inherit_input_check(pair, earlier, freshly_checked)
    _inherit_side(pair.high, earlier.high)
    _inherit_side(pair.low, earlier.low)
    _fill(pair, earlier, ["high_asset", "low_asset", "prompt", "prompt_source", "contrasts", *CaseEntry.model_fields])


def _swapped(pair: Pair) -> Pair:
    """A copy of ``pair`` in which the sides have changed places."""
    check = pair.input_verification
    counts = {"high_inliers": check.low_inliers, "low_inliers": check.high_inliers}
    changes: dict[str, object] = {
        "high": pair.low,
        "low": pair.high,
        "high_asset": pair.low_asset,
        "low_asset": pair.high_asset,
        "input_verification": check.model_copy(update=counts),
        "contrasts": [],  # they describe the side that was the higher
    }
    return pair.model_copy(update=changes)


def _inherit_input_check(pair: Pair, earlier: Pair, freshly_checked: bool) -> None:
    """Keep the saved check and its image, unless ours is newer and came to a result."""
    ours = pair.input_verification
    saved = earlier.input_verification
    ours_stands = freshly_checked and ours.outcome != "unverified"
    if saved.outcome != "unverified" and not ours_stands:
        pair.input_verification = saved.model_copy()
        pair.source_path = earlier.source_path
        pair.input_asset = earlier.input_asset
        return
    same_image = ours.source_sha256 in (None, saved.source_sha256)
    if same_image and not pair.input_asset:
        pair.input_asset = earlier.input_asset
    _fill(ours, saved, ["source_sha256", "prompt_sha256"])


def _inherit_side(side: Side, earlier: Side) -> None:
    _fill(side, earlier, ["prediction_sha256", "magnitude", "flags"])
    if side.raw == earlier.raw:
        _fill(side, earlier, ["per_frame", "frame_asset"])


def _fill(new: BaseModel, old: BaseModel, names: Iterable[str]) -> None:
    """Copy from ``old`` those of ``names`` that are empty in ``new``, and likewise the fields that we do not know."""
    unknown = old.model_extra or {}
    for name in [*names, *unknown]:
        if getattr(new, name, None) in (None, [], {}):
            setattr(new, name, getattr(old, name))
