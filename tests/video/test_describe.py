import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from tests.make_cases import clip, pan
from tests.video.clips import moving_clip
from wa_lab.video.defects import apply_defect
from wa_lab.video.describe import Describer
from wa_lab.video.read import read_frames
from wa_lab.video.source import BORDERS, FACTS

PHOTO = data.coffee()
PAN = np.stack([PHOTO[100:228, 150 + 3 * t : 342 + 3 * t] for t in range(9)])


def facts(frames):
    describer = Describer()
    for frame in frames:
        describer.add(frame)
    return describer.facts()


def borders(frames):
    seen = facts(encoded(frames))
    return [seen[side] for side in BORDERS]


def encoded(frames):
    return apply_defect(frames, "compression", 0.3)  # CRF 29


def test_sharpness_falls_with_blur_and_not_with_contrast():
    clean, dull = facts(PAN), facts(apply_defect(PAN, "contrast", 0.5))
    assert dull["contrast"] == pytest.approx(clean["contrast"] / 2, rel=0.01)
    assert dull["sharpness"] == pytest.approx(clean["sharpness"], rel=0.03)
    blurred = [facts(apply_defect(PAN, "blur", strength)) for strength in (0.25, 0.5, 1)]
    assert 0.75 * clean["sharpness"] > blurred[0]["sharpness"] > blurred[1]["sharpness"] > blurred[2]["sharpness"]
    assert blurred[1]["contrast"] > 0.9 * clean["contrast"]


def test_enlarging_a_picture_adds_no_sharpness_and_takes_little():
    sizes = [facts([cv2.resize(PHOTO, None, fx=k, fy=k, interpolation=cv2.INTER_CUBIC)] * 2) for k in (1, 2, 3)]
    assert [size["sharpness"] for size in sizes] == pytest.approx([sizes[0]["sharpness"]] * 3, rel=0.05)


def test_bars_and_a_still_picture_are_borders_through_codec_noise():
    assert borders(PAN) == [0, 0, 0, 0]
    assert borders(apply_defect(PAN, "bars", 0.5)) == pytest.approx([0, 0, 0.15, 0.15], abs=0.03)
    assert borders(np.concatenate([PAN[[0] * 9], PAN], axis=2)) == pytest.approx([0.5, 0, 0, 0], abs=0.03)


def test_a_fixed_camera_is_constant_but_no_border_until_it_gets_bars():
    shot = PAN[[0] * 9]
    for t, frame in enumerate(shot):
        cv2.circle(frame, (70 + 5 * t, 64), 20, (30, 90, 250), -1)
    assert facts(encoded(shot))["constant_share"] > 0.8
    assert borders(shot) == [0, 0, 0, 0]
    assert borders(apply_defect(shot, "bars", 0.5)) == pytest.approx([0, 0, 0.15, 0.15], abs=0.03)


def test_cuts_are_counted_and_flicker_shake_and_speed_are_not():
    assert [facts(apply_defect(PAN, "cut", strength))["cuts"] for strength in (0, 0.25, 0.5)] == [0, 1, 2]
    assert facts([*PAN, 0 * PAN[0]])["cuts"] == 1
    for calm in (apply_defect(PAN, "flicker", 1), apply_defect(PAN, "jitter", 0.5), PAN[::4], 0 * PAN):
        assert facts(calm)["cuts"] == 0


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 5), st.integers(1, 20), st.integers(1, 600), st.sampled_from([1, 256]))
def test_any_clip_gets_numbers_or_none(count, height, width, levels):
    seen = facts(np.random.default_rng(0).integers(0, levels, (count, height, width, 3), np.uint8))
    assert tuple(seen) == FACTS
    assert all(value is None or 0 <= value <= 255 for value in seen.values())


@pytest.mark.slow
def test_no_picture_is_kept():
    describer, held = Describer(), []
    tracemalloc.start()
    for count in (50, 500):
        for index in range(count):
            describer.add(PAN[index % 9, :32, :32])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 16 * 500


def test_slow_motion_covers_less_ground_with_new_frames():
    slow = apply_defect(PAN, "slow", 0.5)
    assert np.array_equal(slow[::2], PAN[:5])
    halfway = apply_defect(PAN[::2], "slow", 0.5)[1].astype(float)
    assert np.abs(halfway - PAN[1]).mean() < np.abs(PAN[[0, 2]].mean(axis=0) - PAN[1]).mean() / 3


def test_repeats_are_found_through_codec_noise():
    doubled = np.repeat(moving_clip(8, 192, 128, speed=2.3), 2, axis=0)
    decoded = apply_defect(doubled, "compression", 0.22)  # CRF 26
    assert not np.array_equal(decoded[0::2], decoded[1::2])
    assert facts(decoded)["repeated_share"] == 8 / 15
    assert facts(doubled[[0, 0, 0]])["repeated_share"] == 1
    assert facts(doubled[:1])["repeated_share"] is None


def test_slow_motion_and_a_small_subject_are_not_repeats():
    assert facts(moving_clip(9, 192, 128, speed=0.1))["repeated_share"] == 0
    still = moving_clip(9, 640, 360, speed=0)
    for t, frame in enumerate(still):
        frame[100:108, 100 + t : 108 + t] = 255
    assert facts(still)["repeated_share"] == 0


@pytest.mark.parametrize(("step", "shake"), [(2, 0), (2, 1), (0, 1)])
def test_a_video_travels_by_its_pan_and_not_by_its_shake(step, shake):
    travel = facts(clip(frames=49, step=step, shake=shake))["travel"]
    assert 192 * travel == pytest.approx(step, abs=0.6 if step == 0 else 0.3)  # shake moves 1.8 px a step


def test_motion_that_turns_round_is_travel():
    there_and_back = pan(0, 3 * np.minimum(np.arange(13), np.arange(13)[::-1]))
    assert 192 * facts(there_and_back)["travel"] == pytest.approx(3, rel=0.1)


def test_a_subject_under_a_fixed_camera_travels(case):
    folder = case("fixed_camera") / "v"
    slow, brisk = (
        np.mean([facts(read_frames(path))["travel"] for path in (folder / model).iterdir()])
        for model in ("slow", "brisk")
    )
    assert slow / brisk == pytest.approx(1 / 3, abs=0.1)
