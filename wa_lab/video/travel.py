"""Travel: how fast a video's content gets somewhere, as against how much it moves from frame to frame."""

from __future__ import annotations

import cv2
import numpy as np


class Paths:
    """Sums each pixel's flow into a path, and fits a line to the path over time, in constant memory.

    Shake and flicker make a path wobble about its line, and so add little to the line's slope.

    >>> import numpy as np
    >>> from wa_lab.video.travel import Paths
    >>> paths = Paths()
    >>> for step in (5, -5, 5, -5):
    ...     paths.add(np.full((1, 1, 2), (step, 0)))
    >>> paths.travel()
    0.0
    """

    def __init__(self) -> None:
        self.steps = 0
        self._place = np.zeros((1, 1, 2))
        self._sum_of_places = np.zeros((1, 1, 2))
        self._sum_of_moments = np.zeros((1, 1, 2))  # of time × place
        self._sum_of_squares = np.zeros((1, 1, 2))

    def add(self, flow: np.ndarray) -> None:
        """Take the next step's flow, H×W×2."""
        self.steps += 1
        self._place = self._place + flow
        self._sum_of_places = self._sum_of_places + self._place
        self._sum_of_moments = self._sum_of_moments + self.steps * self._place
        self._sum_of_squares = self._sum_of_squares + self._place**2

    def travel(self) -> float:
        """Return the mean length of the slopes, in the flow's unit a step. It needs one step."""
        return float(np.linalg.norm(self._slopes(), axis=2).mean())

    def travel_beyond_chance(self) -> float:
        """Return ``travel`` less what the wobble would give a short path by chance. It needs two steps."""
        slopes = self._slopes()
        spread = self._sum_of_squares - self._sum_of_places**2 / (self.steps + 1)
        wobble = spread - slopes**2 * self._spread_of_times()
        variance_of_slopes = wobble / (self.steps - 1) / self._spread_of_times()
        squares = (slopes**2 - variance_of_slopes).sum(axis=2)
        return float(np.sqrt(squares.clip(min=0)).mean())

    def _slopes(self) -> np.ndarray:
        mean_time = self.steps / 2
        return (self._sum_of_moments - mean_time * self._sum_of_places) / self._spread_of_times()

    def _spread_of_times(self) -> float:
        """Return the sum of the squared distances of the times 0 … ``steps`` from their mean."""
        return self.steps * (self.steps + 1) * (self.steps + 2) / 12


def stretched(picture: np.ndarray) -> np.ndarray:
    """Return a picture's levels spread from 0 to 255, as uint8, so that its flow does not depend on its contrast."""
    return cv2.normalize(picture, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
