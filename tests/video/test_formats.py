"""Picture formats, series of frames, how a video is stored, and files that are not what they seem."""

import hashlib
import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.video.clips import basics, moving_clip, opencv_frames, write_animation, write_frames, write_video
from wa_lab.errors import VideoError
from wa_lab.video.encode import web_copy
from wa_lab.video.match import first_frame_inliers, web_picture
from wa_lab.video.pictures import read_picture
from wa_lab.video.read import probe, read_frames
from wa_lab.video.source import exists, video_hash, video_stamp

CLIP = moving_clip(11)


def read(path):
    return np.stack(list(read_frames(path)))


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "TIFF", "ppm", "jpg", "webp", "avif"])
def test_frames_in_any_common_format_read_as_pillow_shows_them(tmp_path, suffix):
    write_frames(tmp_path, CLIP[:3], "{}." + suffix)
    assert np.array_equal(read(tmp_path), [Image.open(tmp_path / f"{index}.{suffix}") for index in range(3)])
    assert probe(tmp_path).codec == {"tif": "tiff", "jpg": "jpeg"}.get(suffix, suffix.lower())


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_reads_as_opencv_reads_it(tmp_path, mode, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(CLIP[0]).convert(mode).save(path := tmp_path / "a.zip.jpg", exif=exif)
    assert np.array_equal(read_picture(path), cv2.imread(path)[..., ::-1])
    assert (
        np.abs(read_picture(path) - np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB"), int)).max() < 3
    )


def test_deep_pictures(tmp_path):
    cv2.imwrite(tmp_path / "1.tif", np.full((4, 4, 3), (65535, 200, 0), np.uint16))
    assert read(tmp_path)[0, 0, 0].tolist() == [0, 1, 255]
    assert probe(tmp_path).pixel_format == "rgb48"
    Image.new("F", (4, 4), 0.5).save(tmp_path / "1.tif")
    with pytest.raises(VideoError, match=r"1\.tif holds signed or floating"):
        read(tmp_path)


@pytest.mark.parametrize("cover", [False, True])
def test_an_animated_png_is_a_video(tmp_path, cover):
    first, *rest = map(Image.fromarray, CLIP)
    first.save(path := tmp_path / "1.png", save_all=True, append_images=rest, duration=125, default_image=cover)
    assert np.array_equal(read(path), CLIP[int(cover) :])
    assert basics(path) == (64, 48, 8.0, None)
    with pytest.raises(VideoError, match="is an animation, not a frame"):
        read(tmp_path)
    whole = path.read_bytes()
    for end in (len(whole) // 2, whole.rindex(b"fcTL") - 4):
        path.write_bytes(whole[:end])
        with pytest.raises(VideoError, match=r"1\.png"):
            probe(path)


@pytest.mark.parametrize(("real", "named"), [("gif", "mp4"), ("webp", "gif"), ("mp4", "gif"), ("mp4", "webp")])
def test_content_decides_and_not_the_suffix(tmp_path, real, named):
    path = (write_video if real == "mp4" else write_animation)(tmp_path / f"a.{real}", CLIP)
    frames, info = read(path), probe(path)
    path = path.rename(tmp_path / f"a.{named}")
    assert np.array_equal(read(path), frames)
    assert probe(path) == info


def test_an_avi_from_a_pipe_declares_no_length(tmp_path):
    path = write_video(tmp_path / "piped.avi", CLIP, codec="mpeg4", options={"seekable": "0"})
    assert np.array_equal(read(path), opencv_frames(path))
    assert len(read(path)) == 11


def test_damage_inside_the_last_frame_is_noticed(tmp_path):
    path = write_video(tmp_path / "a.mp4", moving_clip(12, 128, 96, speed=3.3))
    with av.open(path) as container:
        last = [packet for packet in container.demux() if packet.size][-1]
    whole = path.read_bytes()
    path.write_bytes(whole[: last.pos] + b"\xff" * last.size + whole[last.pos + last.size :])
    with pytest.raises(VideoError, match=r"a\.mp4"):
        read(path)


@pytest.mark.parametrize("name", ["frame_{}_seed42.png", "v2_{}_512x512.png", "{0}_t{0}{0}.png"])
def test_the_number_that_changes_counts_the_frames(tmp_path, name):
    assert np.array_equal(read(write_frames(tmp_path, CLIP, name)), CLIP)
    assert probe(tmp_path).warning is None


def test_a_path_can_name_one_series_in_a_folder(tmp_path):
    write_frames(tmp_path / "two", CLIP, "cat_{}_.png")
    cat = tmp_path / "two/cat_*_.png"
    stamp = video_stamp(cat)
    write_frames(tmp_path / "two", CLIP[:3], "cat_big_{}_.png")
    assert np.array_equal(read(cat), CLIP)
    assert basics(cat) == (64, 48, None, None)
    assert video_hash(cat) == video_hash(write_frames(tmp_path / "alone", CLIP))
    assert video_stamp(cat) == stamp
    (tmp_path / "two/cat_3_.png").unlink()
    assert video_stamp(cat) != stamp
    assert [exists(tmp_path / name) for name in ("two/cat_*_.png", "two", "two/dog_*.png", "no/*.png", "no")] == [
        *(True, True),
        *(False, False, False),
    ]
    with pytest.raises(VideoError, match="holds no numbered frames"):
        probe(tmp_path / "two/dog_*.png")


def test_other_formats_beside_png_and_jpeg_frames_change_neither_frames_nor_hash(tmp_path):
    write_frames(tmp_path, CLIP)
    (tmp_path / "3.png").rename(tmp_path / "3.JPG")
    files = [tmp_path / ("3.JPG" if index == 3 else f"{index}.png") for index in range(11)]
    write_frames(tmp_path, 255 - CLIP, "depth_{}.tif")
    write_frames(tmp_path, 255 - CLIP, "{}.bmp")
    digests = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    assert video_hash(tmp_path) == hashlib.sha256(digests).hexdigest()
    assert np.array_equal(read(tmp_path), CLIP)


def test_how_a_video_is_stored(tmp_path):
    raw = probe(write_video(tmp_path / "raw.avi", CLIP, codec="rawvideo"))
    assert (raw.codec, raw.pixel_format, raw.bits_per_pixel) == ("rawvideo", "yuv420p", 12)
    plain = probe(write_video(tmp_path / "plain.mp4", CLIP, pixels="yuv444p"))
    assert (plain.codec, plain.pixel_format, plain.colour, plain.pixel_aspect) == ("h264", "yuv444p", None, 1)
    tagged = probe(write_video(tmp_path / "tagged.mp4", CLIP, colorspace=1, color_primaries=1, color_trc=13))
    assert (tagged.colour, tagged.warning) == ("matrix bt709, primaries bt709, transfer srgb, range limited", None)
    gif = probe(path := write_animation(tmp_path / "a.gif", CLIP))
    assert (gif.codec, gif.pixel_format, gif.colour, gif.pixel_aspect) == ("gif", "pal8", None, 1)
    assert gif.bits_per_pixel == pytest.approx(8 * path.stat().st_size / (11 * 64 * 48))
    bmp = probe(write_frames(tmp_path / "frames", CLIP, "{}.bmp"))
    assert (bmp.pixel_format, bmp.bits_per_pixel) == ("rgb24", pytest.approx(24 + 8 * 54 / (64 * 48)))


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ({"colorspace": 9, "color_primaries": 9, "color_trc": 16}, "HDR BT.2020"),
        ({"color_trc": 18}, "HDR"),
        ({"colorspace": 9}, "BT.2020"),
        ({"color_primaries": 12}, "P3"),
    ],
)
def test_wide_colour_is_read_with_a_warning(tmp_path, tags, kind):
    path = write_video(tmp_path / "wide.mp4", CLIP, **tags)
    assert probe(path).warning.startswith(f"{kind} colour is not converted")
    assert read(path).shape == CLIP.shape


@pytest.mark.parametrize(("rotation", "aspect"), [(0, 2), (90, 0.5)])
def test_pixels_that_are_not_square_are_warned_of(tmp_path, rotation, aspect):
    info = probe(write_video(tmp_path / "wide.mp4", CLIP, rotation=rotation, sample_aspect_ratio=Fraction(2)))
    assert info.pixel_aspect == aspect
    assert f"not square ({aspect} times" in info.warning


@pytest.mark.parametrize("size", [(1, 1), (3, 1), (5000, 1), (2, 3000)])
def test_thin_pictures_and_videos_have_web_copies_that_match_nothing(tmp_path, size):
    write_frames(tmp_path, np.zeros((2, size[1], size[0], 3), np.uint8))
    assert first_frame_inliers(tmp_path / "0.png", tmp_path) == 0


def test_a_very_slow_video_has_a_web_copy(tmp_path):
    (tmp_path / "copy.mp4").write_bytes(web_copy(write_animation(tmp_path / "a.webp", CLIP[:2], 5_000_000)))
    assert len(read(tmp_path / "copy.mp4")) == 2


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.write_text("<html>"), lambda path: None])
@pytest.mark.parametrize("use", [web_copy, web_picture, lambda path: first_frame_inliers(path, path)])
def test_what_is_no_picture_or_video_is_a_video_error(tmp_path, make, use):
    make(tmp_path / "odd.png")
    with pytest.raises(VideoError, match=r"odd\.png"):
        use(tmp_path / "odd.png")
