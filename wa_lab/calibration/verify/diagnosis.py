"""The likely cause of a mismatch that its video does not explain. Weights move every video, and a file only one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from wa_lab.calibration.verify.recheck import LikelyCause, Recheck

#: A difference of fewer tolerances than this is slight. TF32 moves SSIM by about 13.
_SLIGHT = 20


def diagnosed(rechecks: list[Recheck]) -> list[Recheck]:
    """Return the rechecks, with a cause for every mismatch that lacks one."""
    of_video = defaultdict(list)
    unexplained_of_value = defaultdict(list)
    for recheck in rechecks:
        of_video[recheck.key].append(recheck)
        if recheck.cause is None:
            unexplained_of_value[recheck.value].append(recheck)

    with_causes = []
    for recheck in rechecks:
        if not recheck.matches and recheck.cause is None:
            peers = _peers(recheck, unexplained_of_value[recheck.value])
            recheck = replace(recheck, cause=_likely_cause(recheck, peers, of_video[recheck.key]))
        with_causes.append(recheck)
    return with_causes


def _peers(mismatch: Recheck, of_value: list[Recheck]) -> list[Recheck]:
    """Return the rechecks to judge a mismatch by, itself among them: those of its source, unless it is alone there."""
    of_source = [recheck for recheck in of_value if recheck.source == mismatch.source]
    return of_source if len(of_source) > 1 else of_value


def _likely_cause(mismatch: Recheck, peers: list[Recheck], of_video: list[Recheck]) -> LikelyCause:
    may_be_size = not mismatch.has_size
    if any(peer.matches for peer in peers):
        other_values = [recheck for recheck in of_video if recheck is not mismatch]
        if other_values and all(recheck.matches for recheck in other_values):
            return LikelyCause("stored_value")
        return LikelyCause("file", may_be_size=may_be_size)
    if mismatch.weights != mismatch.stored_weights:
        return LikelyCause("named_weights", mismatch.stored_weights, mismatch.weights)
    all_slight = all(abs(peer.difference) < _SLIGHT * peer.tolerance for peer in peers)
    return LikelyCause("weights", may_be_size=may_be_size, may_be_arithmetic=all_slight)
