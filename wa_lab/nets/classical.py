"""Optical flow and frame interpolation that need no weights. Pictures are uint8 RGB, H×W×3."""

from __future__ import annotations

import cv2
import numpy as np


def flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The flow from one picture to another (H×W×2 float32; x then y, in pixels) by dense inverse search.

    Kroeger et al., "Fast Optical Flow using Dense Inverse Search", ECCV 2016. Like the benchmark's
    SEA-RAFT, the medium preset estimates at half size.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    one, other = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (first, second))
    return search.calc(one, other, np.empty(0, np.float32))


def interpolate(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The frame halfway between two others: each is moved half of the way, and the two are averaged.

    The flow from the middle frame assumes steady motion (Jiang et al., "Super SloMo", CVPR 2018, equation 4).
    """
    onward = (flow(before, after) - flow(after, before)) / 4
    return cv2.addWeighted(_warp(before, -onward), 0.5, _warp(after, onward), 0.5, 0)


def _warp(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    columns = flow[..., 0] + np.arange(width, dtype=np.float32)
    rows = flow[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
