"""Travel: how fast a video's content moves on, as against how much it shakes."""

import cv2
import numpy as np

#: The width and height of the grey pictures on which motion is followed.
THUMBNAIL = (48, 32)


class Travel:
    """Finds the speed of a video of ``width`` × ``height`` from its thumbnails, in constant memory.

    With f the flow of a step and g that of the next, steady motion gives |f + g|² = 4 |f|², and shake only |f|². So a
    pixel's speed is √((mean |f + g|² − mean |f|²) / 3), with the means over time. The video's is the mean over pixels.
    """

    def __init__(self, width: int, height: int) -> None:
        self._to_longer_sides = np.divide((width, height), THUMBNAIL) / max(width, height)
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._count = 0
        self._picture = self._flow = self._sums = np.zeros(2)

    def add(self, thumbnail: np.ndarray) -> None:
        """Take the next frame. Its levels are spread from 0 to 255 first, so that flicker and fading do not count."""
        picture = cv2.normalize(thumbnail, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        if self._count:
            flow = self._search.calc(self._picture, picture, np.empty(0, np.float32))
            if self._count > 1:
                self._sums = self._sums + (self._flow + flow) ** 2 - (self._flow**2 + flow**2) / 2
            self._flow = flow
        self._picture = picture
        self._count += 1

    def speed(self) -> float | None:
        """The speed in longer sides of the frame a step, or None with under three frames."""
        if self._count < 3:
            return None
        squares = self._sums @ self._to_longer_sides**2 / (3 * (self._count - 2))
        return float(np.sqrt(squares.clip(min=0)).mean())
