"""Choosing frames and pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab.metrics.settings import Settings
from wa_lab.video.choice import Choice
from wa_lab.video.read import chosen_frames, read_frames

NUMBERED = np.arange(30, dtype=np.uint8)[:, None, None, None] * np.ones((1, 4, 6, 3), np.uint8)


@pytest.mark.parametrize(
    ("options", "rate", "kept"),
    [
        ({"frames": "26:"}, None, [26, 27, 28, 29]),
        ({"frames": (2, 5)}, None, [2, 3, 4]),
        ({"frames": ":3"}, None, [0, 1, 2]),
        ({"frames": "1:11", "fps": 8}, 24, [1, 4, 7, 10]),
        ({"frames": ":7", "fps": 15}, 29.97, [0, 2, 4, 6]),
        ({"frames": ":7", "fps": 16}, 24, [0, 2, 3, 4, 6]),
    ],
)
def test_which_frames_are_kept(options, rate, kept):
    choice = Choice.of(1920, **options)
    assert [frame[0, 0, 0] for frame in chosen_frames(choice, NUMBERED, rate)] == kept
    assert bool(choice.warning(rate)) == (options.get("fps") == 16)


@given(
    st.none() | st.tuples(st.integers(0, 9), st.none() | st.integers(10, 99)),
    st.none() | st.sampled_from([8, 12.5, 23.976]),
    st.none() | st.tuples(*[st.integers(1, 999)] * 4),
)
def test_a_protocol_gives_back_its_settings(frames, fps, crop):
    settings = Settings.of(backend="classical", frames=frames, fps=fps, crop=crop, max_side=512)
    assert Settings.of_protocol(str(settings.protocol("aepe", "none"))) == settings


def test_any_choice_is_proxy_and_all_frames_are_none():
    def status(**options):
        return Settings.of(**options).protocol("aepe", "published").status

    assert [status(), status(frames="0:")] == ["official"] * 2
    assert [status(frames="1:"), status(fps=8), status(crop="64:64:0:0")] == ["proxy"] * 3


def test_values_are_those_of_the_chosen_frames_and_pixels(tmp_path):
    write_video(path := tmp_path / "v.mp4", pan(frames=12, size=(160, 128)))
    chosen = np.stack(list(read_frames(path)))[1:10:2, 16:112, 32:160]
    values = wa.measure(path, backend="classical", frames="1:10", fps=4, crop="128:96:32:16", max_side=64).values
    expected = wa.measure(chosen, backend="classical", max_side=64).values
    assert values[["aepe", "magnitude", "mse"]].tolist() == expected[["aepe", "magnitude", "mse"]].tolist()
    facts = ["width", "fps", "frame_count", "measured_width", "measured_height", "measured_fps"]
    assert values[facts].tolist() == [160, 8, 5, 64, 48, 4]
    assert values.aepe_protocol == "classical/none/64/reference/v1/frames=1:10,fps=4,crop=128:96:32:16"
    for options, cause in (({"fps": 16}, "cannot add frames"), ({"crop": "128:96:64:0"}, "beyond its 160×128")):
        with pytest.raises(wa.WaLabError, match=cause):
            wa.measure(path, backend="classical", **options)
    with pytest.raises(wa.WaLabError, match="no frame rate"):
        wa.measure(chosen, backend="classical", fps=4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frames": "5"}, "A:B"),
        ({"frames": "-3:"}, "A:B"),
        ({"frames": "9:4"}, "B must exceed A"),
        ({"frames": ":" + "9" * 30}, "A:B"),
        ({"fps": 0}, "above 0"),
        ({"fps": "fast"}, "above 0"),
        ({"crop": "640x360"}, "W:H:X:Y"),
        ({"crop": "0:10:0:0"}, "W:H:X:Y"),
    ],
)
def test_a_bad_choice_shows_the_form(options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        Settings.of(**options)
