"""The sizes that frames are shrunk to, rounded as the benchmark rounds them."""

from __future__ import annotations


def scaled_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """A width and a height times ``scale``. Ties round to even, odd sides stay odd, and no side vanishes."""
    return max(1, round(width * scale)), max(1, round(height * scale))


def fitted_size(width: int, height: int, max_width: int, max_height: int) -> tuple[int, int]:
    """The size of a frame that is shrunk to fit within a box, keeping its shape. It is never enlarged."""
    scale = min(1.0, max_width / width, max_height / height)
    return scaled_size(width, height, scale)


def capped_size(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """The size of a frame under the benchmark's size cap."""
    if max_side is None:
        return width, height
    return fitted_size(width, height, max_side, max_side)
