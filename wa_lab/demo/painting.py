"""The means by which the demo's scenes are drawn: photographs, a camera, and layers.

The photographs ship with scikit-image and are CC0 or in the public domain: coffee, cat, grass, gravel,
brick, horse and hubble_deep_field.
"""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from skimage import data

WIDTH = 384
HEIGHT = 256
#: The column and the row of every pixel.
X, Y = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))

Picture = np.ndarray  # uint8 RGB
Colour = tuple[int, int, int]


# Photographs


@cache
def photo(name: str, scale: float) -> Picture:
    """One of scikit-image's photographs, resized and slightly softened."""
    original = getattr(data, name)()
    resized = cv2.resize(original, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(resized, (0, 0), 0.6)


@cache
def tinted(name: str, dark: Colour, light: Colour) -> Picture:
    """A grey photograph in shades from ``dark`` to ``light``."""
    grey = photo(name, 1.0)
    if name == "gravel":
        grey = cv2.equalizeHist(grey)
    shades = np.linspace(dark, light, 256).astype(np.uint8)
    return shades[grey]


@cache
def painted(name: str, scale: float) -> Picture:
    """A photograph in flat, strong colours with ink lines."""
    original = photo(name, scale)
    flat = cv2.pyrMeanShiftFiltering(original, 6, 24)
    stronger = cv2.cvtColor(flat, cv2.COLOR_RGB2HSV) * np.array([1, 1.3, 1.25])
    colours = cv2.cvtColor(stronger.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
    grey = cv2.cvtColor(original, cv2.COLOR_RGB2GRAY).astype(np.float32)
    edges = cv2.GaussianBlur(grey, (0, 0), 2.0) - cv2.GaussianBlur(grey, (0, 0), 1.0)
    ink = ((edges - 1.5) / 5).clip(0, 1)
    return overlay(colours, (35, 20, 45), 0.8 * ink)


# Motion


def camera(picture: Picture, x: float, y: float, zoom: float = 1.0, degrees: float = 0.0) -> Picture:
    """The frame that a camera sees when it is aimed at (x, y) in ``picture``."""
    matrix = cv2.getRotationMatrix2D((x, y), degrees, zoom)
    matrix[:, 2] += np.array([WIDTH / 2 - x, HEIGHT / 2 - y])
    return cv2.warpAffine(picture, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def displace(picture: Picture, dx: np.ndarray | float, dy: np.ndarray | float) -> Picture:
    """A frame in which each pixel shows what lay ``dx``, ``dy`` away from it in ``picture``."""
    height, width = np.broadcast_shapes(np.shape(dx), np.shape(dy))
    columns = (X[:height, :width] + dx).astype(np.float32)
    rows = (Y[:height, :width] + dy).astype(np.float32)
    return cv2.remap(picture, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


# Layers


def overlay(back: Picture, front: np.ndarray | Colour, cover: np.ndarray) -> Picture:
    """``front`` laid over ``back``: wholly where ``cover`` is 1 or more, and not at all where it is 0 or less.

    So a cover that is the distance in pixels inside a shape's edge draws that shape, with a smooth outline.
    """
    alpha = cover.clip(0, 1).astype(np.float32)[..., np.newaxis]
    mixed = back * (1 - alpha) + np.asarray(front, np.float32) * alpha
    return mixed.round().clip(0, 255).astype(np.uint8)


def glow(x: float, y: float, radius: float) -> np.ndarray:
    """A cover that is 1 at (x, y), and fades with distance."""
    squared_distance = (X - x) ** 2 + (Y - y) ** 2
    return np.exp(-squared_distance / radius**2)


def disc(x: float, y: float, radius: float) -> np.ndarray:
    """A cover in the shape of a disc about (x, y)."""
    return radius - np.hypot(X - x, Y - y)


def with_ball(back: Picture, x: float, y: float, radius: float, colour: Colour) -> Picture:
    """``back`` with a striped ball and its shadow. The ball turns as it moves sideways."""
    offset = radius / 3
    shadow = 0.55 * glow(x + offset, y + offset, 1.1 * radius)
    shaded = overlay(back, (0, 0, 0), shadow)
    angle = np.arctan2(Y - y, X - x) - x / radius
    stripes = (0.5 + 6 * np.sin(3 * angle)).clip(0, 1)[..., np.newaxis]
    surface = stripes * colour + (1 - stripes) * 240
    light = 0.6 + 0.45 * glow(x - offset, y - offset, radius)
    return overlay(shaded, light[..., np.newaxis] * surface, disc(x, y, radius))
