"""The metrics' arithmetic on NumPy arrays. The official backend's ``batched`` does the same on a torch device.

Flows are H×W×2 float32 (x then y, in pixels). Pictures are H×W×3 uint8, in either channel order.
"""

from __future__ import annotations

import numpy as np

#: Pixels that the round trip removes from every edge of both fields.
CROP = 15
SSIM_WINDOW = 11
SSIM_SIGMA = 1.5
SSIM_K1 = 0.01
SSIM_K2 = 0.03


def round_trip_error(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """How far each pixel of the cropped field ends from home, going forward and then back. Its mean is the AEPE.

    The backward flow is read at the nearest pixel (ties to even), clamped to the cropped field; nothing is masked.
    """
    there = forward[CROP:-CROP, CROP:-CROP].astype(np.float64)
    height, width = there.shape[:2]
    column = np.rint(there[..., 0] + np.arange(width)).clip(0, width - 1)
    row = np.rint(there[..., 1] + np.arange(height)[:, None]).clip(0, height - 1)
    targets = (row * width + column).astype(np.intp)
    back = backward[CROP:-CROP, CROP:-CROP].reshape(-1, 2).take(targets, axis=0)
    miss = np.add(there, back, out=there)
    return np.sqrt(miss[..., 0] ** 2 + miss[..., 1] ** 2)


def median_magnitude(flow: np.ndarray, scale: tuple[float, float] = (1.0, 1.0)) -> float:
    """The median length of the vectors, stretched by ``scale`` (x, y). Of two middle values, the lower."""
    squares = ((flow[..., 0] * scale[0]) ** 2 + (flow[..., 1] * scale[1]) ** 2).ravel()
    middle = (squares.size - 1) // 2
    return float(np.sqrt(np.partition(squares, middle)[middle]))


def squared_error(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """H×W×3 float32 squared differences on the 0…255 scale. Their mean is the MSE."""
    return np.square(np.subtract(one, other, dtype=np.float32))


def wrapped_mse(one: np.ndarray, other: np.ndarray) -> float:
    """The MSE as the benchmark computed it before ``v2_float32_mse``: in uint8, so each square modulo 256."""
    return float(np.square(one - other).mean())


def blend_mse(before: np.ndarray, truth: np.ndarray, after: np.ndarray) -> float:
    """The MSE of the unrounded mean of a frame's two neighbours: the error with no interpolator at all."""
    return float(squared_error(np.add(before, after, dtype=np.float32) / 2, truth).mean(dtype=np.float64))


def ssim_map(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """H×W×3 structural similarity (Wang et al., 2004) as torchmetrics computes it by default.

    The data range is the wider of the two pictures' ranges, and the border is mirrored, not cropped.
    """
    data_range = int(max(np.ptp(one), np.ptp(other))) or 255
    # Centring leaves the variances as they are, and keeps float32 from cancelling them on near-flat pictures.
    centre_a, centre_b = np.float32(one.mean().round()), np.float32(other.mean().round())
    a, b = one - centre_a, other - centre_b
    mean_a, mean_b = _blur(a), _blur(b)
    variances = np.maximum(_blur(a * a) - mean_a**2, 0) + np.maximum(_blur(b * b) - mean_b**2, 0)
    covariance = _blur(a * b) - mean_a * mean_b
    mean_a += centre_a
    mean_b += centre_b
    c1, c2 = (SSIM_K1 * data_range) ** 2, (SSIM_K2 * data_range) ** 2
    return (2 * mean_a * mean_b + c1) * (2 * covariance + c2) / ((mean_a**2 + mean_b**2 + c1) * (variances + c2))


def _blur(picture: np.ndarray) -> np.ndarray:
    import cv2  # whatever reads a stored run imports this module, through the table of metrics

    return cv2.GaussianBlur(picture, (SSIM_WINDOW, SSIM_WINDOW), SSIM_SIGMA, borderType=cv2.BORDER_REFLECT_101)
