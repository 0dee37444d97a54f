"""Twelve small moving scenes. Each is a function from time, in frames, to a picture.

The photographs ship with scikit-image and are CC0 or in the public domain: coffee, cat, rocket, grass, gravel,
brick, horse and hubble_deep_field.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from skimage import data

WIDTH, HEIGHT = 384, 256
X, Y = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))

Picture = np.ndarray  # uint8 RGB
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Scene:
    style: str
    motion_category: str
    environment: str
    place: str
    prompt: str
    draw: Callable[[float], Picture]


def displace(picture: Picture, dx: np.ndarray | float, dy: np.ndarray | float) -> Picture:
    """Each pixel shows what lay ``dx``, ``dy`` away from it."""
    columns, rows = (X + dx).astype(np.float32), (Y + dy).astype(np.float32)
    return cv2.remap(picture, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _view(picture: Picture, x: float, y: float, zoom: float = 1.0, degrees: float = 0.0) -> Picture:
    """What a camera sees when it is aimed at (x, y)."""
    matrix = cv2.getRotationMatrix2D((x, y), degrees, zoom)
    matrix[:, 2] += np.array([WIDTH / 2 - x, HEIGHT / 2 - y])
    return cv2.warpAffine(picture, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _over(back: Picture, front: np.ndarray | Colour, cover: np.ndarray) -> Picture:
    alpha = cover.clip(0, 1).astype(np.float32)[..., None]
    return (back * (1 - alpha) + np.asarray(front, np.float32) * alpha).round().clip(0, 255).astype(np.uint8)


def _glow(x: float, y: float, radius: float) -> np.ndarray:
    return np.exp(-((X - x) ** 2 + (Y - y) ** 2) / radius**2)


@cache
def _photo(name: str, scale: float) -> Picture:
    picture = cv2.resize(getattr(data, name)(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


@cache
def _tinted(name: str, scale: float, dark: Colour, light: Colour) -> Picture:
    grey = cv2.equalizeHist(_photo(name, scale)) if name == "gravel" else _photo(name, scale)
    return np.linspace(dark, light, 256).astype(np.uint8).take(grey.astype(int), axis=0)


@cache
def _painted(name: str, scale: float) -> Picture:
    """Flat, strong colours with ink lines."""
    photo = _photo(name, scale)
    hsv = cv2.cvtColor(cv2.pyrMeanShiftFiltering(photo, 6, 24), cv2.COLOR_RGB2HSV) * np.array([1, 1.3, 1.25])
    flat = cv2.cvtColor(hsv.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)
    ink = (cv2.GaussianBlur(grey, (0, 0), 2.0) - cv2.GaussianBlur(grey, (0, 0), 1.0) - 1.5) / 5
    return _over(flat, (35, 20, 45), 0.8 * ink.clip(0, 1))


def _ball(back: Picture, x: float, y: float, radius: float, colour: Colour) -> Picture:
    """A striped ball, which turns as it moves sideways."""
    back = _over(back, (0, 0, 0), 0.55 * _glow(x + radius / 3, y + radius / 3, 1.1 * radius))
    stripes = (0.5 + 6 * np.sin(3 * (np.arctan2(Y - y, X - x) - x / radius))).clip(0, 1)[..., None]
    light = (0.6 + 0.45 * _glow(x - radius / 3, y - radius / 3, radius))[..., None]
    return _over(back, light * (stripes * colour + (1 - stripes) * 240), radius - np.hypot(X - x, Y - y))


def _coffee_pan(t: float) -> Picture:
    return _view(_photo("coffee", 0.8), 205 + 4 * t, 150 + t)


def _rocket_approach(t: float) -> Picture:
    return _view(_photo("rocket", 0.8), 256, 205 - 1.5 * t, 1 + 0.015 * t)


def _cat_leans(t: float) -> Picture:
    lean = 20 * math.sin(t / 12) * _glow(200, 140, 150)
    return displace(_view(_photo("cat", 0.9), 203, 135), lean, -lean * (X - 200) / 200)


def _stream(t: float) -> Picture:
    bed = _view(_tinted("gravel", 1.0, (8, 52, 78), (150, 214, 205)), 256, 256, 1.7)
    wave = X / 26 + Y / 40 - t / 2
    return _over(
        displace(bed, 2.5 * np.sin(wave), 2 * np.cos(Y / 17 - t / 3)), (235, 250, 255), 0.12 * np.sin(wave) ** 8
    )


def _lawn_balls(t: float) -> Picture:
    lawn = _view(_tinted("grass", 1.0, (22, 62, 20), (150, 200, 88)), 256, 256, 1.3)
    return _ball(_ball(lawn, 80 + 7 * t, 85 + 2 * t, 30, (225, 55, 45)), 310 - 5 * t, 190 - t, 24, (40, 95, 220))


def _deep_field(t: float) -> Picture:
    return _view(_photo("hubble_deep_field", 0.7), 350, 305, 1 + 0.006 * t, 0.9 * t)


@cache
def _horse_shape() -> np.ndarray:
    return cv2.resize((~data.horse()).astype(np.float32), None, fx=0.42, fy=0.42, interpolation=cv2.INTER_AREA)


@cache
def _clouds() -> Picture:
    streaks = cv2.GaussianBlur(_tinted("gravel", 1.0, (0, 0, 0), (255, 255, 255)), (0, 0), sigmaX=10, sigmaY=2)
    return ((streaks - 90.0) * 2).clip(0, 255).astype(np.uint8)


def _horse(t: float) -> Picture:
    sky = _over(np.full((HEIGHT, WIDTH, 3), (84, 58, 140), np.uint8), (255, 170, 90), Y / 150)
    sky = _over(sky, (255, 238, 180), 34 - np.hypot(X - 290, Y - 105))
    sky = _over(sky, (255, 205, 190), _view(_clouds(), 210 + t, 256)[..., 0] / 600)
    hills = _over(sky, (120, 66, 110), Y - 128 - 12 * np.sin((X + t) / 47) - 5 * np.sin((X + t) / 19))
    meadow = _view(_tinted("grass", 1.0, (40, 40, 28), (225, 175, 80)), 210 + 3 * t, 256, 1.4)
    shape = _horse_shape()
    left, top = 90 + 2.5 * t, 84 + 2 * math.sin(t)
    legs = ((Y - top - 72) / 60).clip(0, 1) * np.tanh((X - left - 70) / 12)
    columns, rows = X - left + 9 * math.sin(t / 2) * legs, Y - top
    cover = cv2.remap(shape, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR)
    return _over(_over(hills, meadow, Y - 156 - 4 * np.sin((X + 4 * t) / 60)), (34, 20, 40), cover)


def _cat_banner(t: float) -> Picture:
    wave = X / 45 - t / 2.5
    cloth = displace(_view(_painted("cat", 0.9), 203, 135), 2 * np.cos(wave), 8 * (X / WIDTH + 0.2) * np.sin(wave))
    return _over(cloth, (20, 10, 30), 0.1 * (1 + np.cos(wave)))


def _coffee_swirl(t: float) -> Picture:
    turn = 0.14 * t * _glow(192, 104, 34)
    x, y = X - 192, 1.5 * (Y - 104)
    dx, dy = x * (np.cos(turn) - 1) - y * np.sin(turn), (x * np.sin(turn) + y * (np.cos(turn) - 1)) / 1.5
    cup = _view(_painted("coffee", 0.8), 230, 140)
    cream = _over(cup, (255, 240, 215), 3 * _glow(192, 104, 27) * np.exp(-((y / 5) ** 2)))
    return displace(cream, dx, dy)


def _bouncing_balls(t: float) -> Picture:
    wall = _view(_tinted("brick", 1.0, (20, 0, 30), (255, 170, 120)), 256, 230 + 2 * t, 1.1, 90)
    wall = _over(wall, _view(_tinted("gravel", 1.0, (40, 36, 60), (170, 160, 175)), 256 + 2 * t, 256, 1.1), Y - 190)
    wall = _ball(wall, 90 + 5 * t, 190 - 90 * abs(math.sin(t / 9 + 1.1)), 26, (250, 190, 30))
    return _ball(wall, 300 - 4 * t, 205 - 50 * abs(math.sin(t / 7 + 0.8)), 20, (20, 170, 170))


def _windmill(t: float) -> Picture:
    night = _over(_view(_photo("hubble_deep_field", 0.7), 300 + t, 200), (50, 70, 160), 0.15 + Y / 500)
    night = _over(night, (14, 22, 40), Y - 222 - 8 * np.sin(X / 70))
    night = _over(night, (150, 90, 70), np.minimum(Y - 104, 10 + (Y - 104) / 7 - np.abs(X - 240)))
    for sail in range(4):
        angle = 0.5 + 0.07 * t + sail * math.pi / 2
        along = (X - 240) * math.cos(angle) + (Y - 112) * math.sin(angle)
        across = (Y - 112) * math.cos(angle) - (X - 240) * math.sin(angle)
        cloth = np.minimum(36 - np.abs(along - 56), 10 - np.abs(across - 10))
        night = _over(night, (245, 230, 195), cloth.clip(0, 1) * (0.85 + 0.15 * np.sin(along / 1.5)))
        night = _over(night, (90, 52, 40), np.minimum(48 - np.abs(along - 46), 2.5 - np.abs(across)))
    return night


def _rocket_orbit(t: float) -> Picture:
    return _view(_painted("rocket", 0.8), 230 + 4 * t, 200, 1.05, 0.35 * t - 2)


_PHOTO, _ART = "photorealistic", "stylized"
SCENES = (
    Scene(_PHOTO, "rigid", "indoor", "dining_spaces", "The camera glides past a cup of espresso.", _coffee_pan),
    Scene(_PHOTO, "rigid", "outdoor", "city", "The camera closes in on a rocket at dusk.", _rocket_approach),
    Scene(_PHOTO, "rigid", "outdoor", "terrestrial_landscape", "A field of galaxies wheels overhead.", _deep_field),
    Scene(_PHOTO, "deformable", "indoor", "living_spaces", "A tabby cat tilts its head.", _cat_leans),
    Scene(_PHOTO, "fluid", "outdoor", "aquatic_landscape", "Clear water ripples over pebbles.", _stream),
    Scene(_PHOTO, "multi_motion", "outdoor", "verdant_landscape", "Two balls roll across a lawn.", _lawn_balls),
    Scene(_ART, "articulated", "outdoor", "terrestrial_landscape", "A horse trots through a sunset.", _horse),
    Scene(_ART, "articulated", "outdoor", "suburb", "A windmill turns under the stars.", _windmill),
    Scene(_ART, "deformable", "indoor", "living_spaces", "A banner with a painted cat waves.", _cat_banner),
    Scene(_ART, "fluid", "indoor", "dining_spaces", "Cream swirls in a painted cup of coffee.", _coffee_swirl),
    Scene(_ART, "multi_motion", "outdoor", "city", "Two balls bounce before a brick wall.", _bouncing_balls),
    Scene(_ART, "rigid", "outdoor", "city", "The camera circles a painted launch pad.", _rocket_orbit),
)
