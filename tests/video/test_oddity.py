"""Oddities, and the texts that run folders hold them as."""

import pytest

from wa_lab.video.oddity import Oddity, oddities, warning_text

#: As the releases stored them.
STORED = {
    "frames last from 125 to 375 ms (uneven timing or merged duplicates); scored as stored": Oddity.of(
        "uneven_times", shortest_ms=125, longest_ms=375
    ),
    "frame numbers have gaps; scored as stored": Oddity.of("number_gaps"),
    "29.97 fps is no multiple of 12.5, so the frames kept are unevenly spaced": Oddity.of(
        "uneven_thinning", stored_fps=29.97, wanted_fps=12.5
    ),
    "pixels are not square (1.33 times as wide as high); scored as stored": Oddity.of("pixel_aspect", aspect=1.33),
    "HDR BT.2020 colour is not converted, so the pixels and scores may differ from OpenCV's": Oddity.of(
        "wide_colour", colour="HDR BT.2020"
    ),
}


@pytest.mark.parametrize(("text", "oddity"), STORED.items())
def test_each_stored_text_gives_its_record_and_back(text, oddity):
    assert oddities(text) == [oddity]
    assert warning_text([oddity]) == text


def test_one_text_may_hold_several():
    text = "; ".join(STORED)
    assert oddities(text) == list(STORED.values())
    assert warning_text(STORED.values()) == text
    assert [oddity.is_timing for oddity in oddities(text)] == [True, True, True, False, False]


def test_no_text_is_none_and_a_strange_one_is_kept():
    assert oddities(None) == oddities("") == []
    assert warning_text([None]) is None
    assert oddities("upscaled by hand") == [Oddity.of("other", text="upscaled by hand")]
