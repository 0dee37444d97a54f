"""Ten small moving scenes. Each is drawn by a function from the time ``t``, in frames, to a picture."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from skimage import data

from wa_lab.demo.painting import (
    HEIGHT,
    WIDTH,
    Picture,
    X,
    Y,
    camera,
    disc,
    displace,
    glow,
    overlay,
    painted,
    photo,
    tinted,
    with_ball,
)


@dataclass(frozen=True)
class MovingScene:
    """One scene of the demo: its labels and its prompt, as in the benchmark's manifest, and how to draw it."""

    style: str
    motion_category: str
    environment: str
    place: str
    prompt: str
    draw: Callable[[float], Picture]


# Photorealistic scenes


def _coffee_pan(t: float) -> Picture:
    return camera(photo("coffee", 0.8), 205 + 4 * t, 150 + t)


def _deep_field(t: float) -> Picture:
    return camera(photo("hubble_deep_field", 0.7), 350, 305, zoom=1 + 0.006 * t, degrees=0.9 * t)


def _cat_leans(t: float) -> Picture:
    cat = camera(photo("cat", 0.9), 203, 135)
    lean = 20 * math.sin(t / 12) * glow(200, 140, 150)
    tilt = -lean * (X - 200) / 200
    return displace(cat, lean, tilt)


def _stream(t: float) -> Picture:
    pebbles = tinted("gravel", (8, 52, 78), (150, 214, 205))
    bed = camera(pebbles, 256, 256, zoom=1.7)
    wave = np.sin(X / 26 + Y / 40 - t / 2)
    swell = np.cos(Y / 17 - t / 3)
    water = displace(bed, 2.5 * wave, 2 * swell)
    glints = 0.12 * wave**8
    return overlay(water, (235, 250, 255), glints)


def _lawn_balls(t: float) -> Picture:
    grass = tinted("grass", (22, 62, 20), (150, 200, 88))
    picture = camera(grass, 256, 256, zoom=1.3)
    picture = with_ball(picture, 80 + 7 * t, 85 + 2 * t, 30, (225, 55, 45))
    return with_ball(picture, 310 - 5 * t, 190 - t, 24, (40, 95, 220))


# Stylized scenes


def _horse(t: float) -> Picture:
    hills = Y - 128 - 12 * np.sin((X + t) / 47) - 5 * np.sin((X + t) / 19)
    picture = overlay(_sunset(t), (120, 66, 110), hills)
    grass = tinted("grass", (40, 40, 28), (225, 175, 80))
    meadow = camera(grass, 210 + 3 * t, 256, zoom=1.4)
    ground = Y - 156 - 4 * np.sin((X + 4 * t) / 60)
    picture = overlay(picture, meadow, ground)
    return overlay(picture, (34, 20, 40), _trotting_horse(t))


def _sunset(t: float) -> Picture:
    sky = np.full((HEIGHT, WIDTH, 3), (84, 58, 140), np.uint8)
    sky = overlay(sky, (255, 170, 90), Y / 150)
    sky = overlay(sky, (255, 238, 180), disc(290, 105, 34))
    clouds = camera(_clouds(), 210 + t, 256)[..., 0]
    return overlay(sky, (255, 205, 190), clouds / 600)


@cache
def _clouds() -> Picture:
    gravel = tinted("gravel", (0, 0, 0), (255, 255, 255))
    streaks = cv2.GaussianBlur(gravel, (0, 0), sigmaX=10, sigmaY=2)
    return ((streaks - 90.0) * 2).clip(0, 255).astype(np.uint8)


def _trotting_horse(t: float) -> np.ndarray:
    """A cover in the shape of a horse, whose fore and hind legs swing against each other."""
    left = 90 + 2.5 * t
    top = 84 + 2 * math.sin(t)
    below_belly = ((Y - top - 72) / 60).clip(0, 1)
    fore_or_hind = np.tanh((X - left - 70) / 12)
    swing = 9 * math.sin(t / 2) * (below_belly * fore_or_hind)
    columns = (X - left + swing).astype(np.float32)
    rows = (Y - top).astype(np.float32)
    return cv2.remap(_horse_shape(), columns, rows, cv2.INTER_LINEAR)


@cache
def _horse_shape() -> np.ndarray:
    silhouette = (~data.horse()).astype(np.float32)
    return cv2.resize(silhouette, None, fx=0.42, fy=0.42, interpolation=cv2.INTER_AREA)


def _windmill(t: float) -> Picture:
    stars = camera(photo("hubble_deep_field", 0.7), 300 + t, 200)
    picture = overlay(stars, (50, 70, 160), 0.15 + Y / 500)
    ground = Y - 222 - 8 * np.sin(X / 70)
    picture = overlay(picture, (14, 22, 40), ground)
    below_roof = Y - 104
    within_walls = 10 + below_roof / 7 - np.abs(X - 240)
    picture = overlay(picture, (150, 90, 70), np.minimum(below_roof, within_walls))
    for sail in range(4):
        picture = _with_sail(picture, 0.5 + 0.07 * t + sail * math.pi / 2)
    return picture


def _with_sail(back: Picture, angle: float) -> Picture:
    x = X - 240
    y = Y - 112
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    cloth = np.minimum(36 - np.abs(along - 56), 10 - np.abs(across - 10))
    slats = 0.85 + 0.15 * np.sin(along / 1.5)
    picture = overlay(back, (245, 230, 195), cloth.clip(0, 1) * slats)
    beam = np.minimum(48 - np.abs(along - 46), 2.5 - np.abs(across))
    return overlay(picture, (90, 52, 40), beam)


def _cat_banner(t: float) -> Picture:
    banner = camera(painted("cat", 0.9), 203, 135)
    phase = X / 45 - t / 2.5
    looseness = X / WIDTH + 0.2
    cloth = displace(banner, 2 * np.cos(phase), 8 * looseness * np.sin(phase))
    folds = 0.1 * (1 + np.cos(phase))
    return overlay(cloth, (20, 10, 30), folds)


def _coffee_swirl(t: float) -> Picture:
    foreshortening = 1.5  # the coffee's surface is seen at a slant
    x = X - 192
    y = foreshortening * (Y - 104)
    cup = camera(painted("coffee", 0.8), 230, 140)
    streak = 3 * glow(192, 104, 27) * np.exp(-((y / 5) ** 2))
    with_cream = overlay(cup, (255, 240, 215), streak)
    turn = 0.14 * t * glow(192, 104, 34)
    dx = x * (np.cos(turn) - 1) - y * np.sin(turn)
    dy = x * np.sin(turn) + y * (np.cos(turn) - 1)
    return displace(with_cream, dx, dy / foreshortening)


def _bouncing_balls(t: float) -> Picture:
    bricks = tinted("brick", (20, 0, 30), (255, 170, 120))
    wall = camera(bricks, 256, 230 + 2 * t, zoom=1.1, degrees=90)
    gravel = tinted("gravel", (40, 36, 60), (170, 160, 175))
    floor = camera(gravel, 256 + 2 * t, 256, zoom=1.1)
    picture = overlay(wall, floor, Y - 190)
    high_bounce = 90 * abs(math.sin(t / 9 + 1.1))
    picture = with_ball(picture, 90 + 5 * t, 190 - high_bounce, 26, (250, 190, 30))
    low_bounce = 50 * abs(math.sin(t / 7 + 0.8))
    return with_ball(picture, 300 - 4 * t, 205 - low_bounce, 20, (20, 170, 170))


_PHOTO = "photorealistic"
_ART = "stylized"
SCENES = (
    MovingScene(_PHOTO, "rigid", "indoor", "dining_spaces", "The camera glides past a cup of espresso.", _coffee_pan),
    MovingScene(
        _PHOTO, "rigid", "outdoor", "terrestrial_landscape", "A field of galaxies wheels overhead.", _deep_field
    ),
    MovingScene(_PHOTO, "deformable", "indoor", "living_spaces", "A tabby cat tilts its head.", _cat_leans),
    MovingScene(_PHOTO, "fluid", "outdoor", "aquatic_landscape", "Clear water ripples over pebbles.", _stream),
    MovingScene(_PHOTO, "multi_motion", "outdoor", "verdant_landscape", "Two balls roll across a lawn.", _lawn_balls),
    MovingScene(_ART, "articulated", "outdoor", "terrestrial_landscape", "A horse trots through a sunset.", _horse),
    MovingScene(_ART, "articulated", "outdoor", "suburb", "A windmill turns under the stars.", _windmill),
    MovingScene(_ART, "deformable", "indoor", "living_spaces", "A banner with a painted cat waves.", _cat_banner),
    MovingScene(_ART, "fluid", "indoor", "dining_spaces", "Cream swirls in a painted cup of coffee.", _coffee_swirl),
    MovingScene(_ART, "multi_motion", "outdoor", "city", "Two balls bounce before a brick wall.", _bouncing_balls),
)
