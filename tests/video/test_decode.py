import hashlib
import tracemalloc
from fractions import Fraction
from itertools import product

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.video.clips import basics, moving_clip, opencv_frames, write_animation, write_frames, write_video
from wa_lab.errors import VideoError
from wa_lab.video import source
from wa_lab.video.choice import Choice
from wa_lab.video.pictures import read_picture
from wa_lab.video.read import chosen_frames, fit, probe, read_frames
from wa_lab.video.source import video_hash

CLIP = moving_clip(12)
CODECS = {"mp4": "libx264", "mov": "libx264", "mkv": "libx264", "webm": "libvpx-vp9", "avi": "mpeg4"}


def read(path):
    return np.stack(list(read_frames(path)))


def write(path, frames=CLIP):
    kind = path.suffix[1:]
    return write_video(path, frames, codec=CODECS[kind]) if kind in CODECS else write_animation(path, frames)


@pytest.mark.parametrize("suffix", CODECS)
def test_files_read_as_opencv_reads_them(tmp_path, suffix):
    path = write(tmp_path / f"clip.{suffix}")
    assert np.array_equal(read(path), opencv_frames(path))
    assert basics(path) == (64, 48, 8.0, None)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_rotation_is_applied(tmp_path, degrees):
    path = write_video(tmp_path / "turned.mp4", CLIP, rotation=degrees)
    assert np.array_equal(read(path), opencv_frames(path))
    assert probe(path).width == (64 if degrees == 180 else 48)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_rounded_timestamps_give_the_exact_rate_and_no_warning(tmp_path, suffix):
    path = write_video(tmp_path / f"ntsc.{suffix}", CLIP, rate=Fraction(30000, 1001))
    assert basics(path) == (64, 48, 30000 / 1001, None)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_uneven_timing_is_read_as_stored_with_a_warning(tmp_path, suffix):
    path = write_video(tmp_path / f"uneven.{suffix}", CLIP[:5], codec="mpeg4", times=[0, 1, 2, 5, 8])
    assert len(read(path)) == 5
    assert "125 to 375 ms" in probe(path).warning


def test_a_fragmented_mp4_is_whole_although_it_declares_no_frames(tmp_path):
    path = write_video(tmp_path / "live.mp4", CLIP, options={"movflags": "frag_keyframe+empty_moov"})
    assert len(read(path)) == 12


def test_animations(tmp_path):
    assert np.array_equal(read(write_animation(tmp_path / "a.webp", CLIP, 125)), CLIP)
    assert basics(tmp_path / "a.webp") == (64, 48, 8.0, None)
    assert basics(write_animation(tmp_path / "a.gif", CLIP, 0)) == (64, 48, None, None)
    merged = write_animation(tmp_path / "merged.gif", CLIP[[0, 1, 1, 2]])
    assert len(read(merged)) == 3
    assert "120 to 240 ms" in probe(merged).warning


@pytest.mark.parametrize("suffix", [*CODECS, "gif", "webp"])
@pytest.mark.slow
def test_cut_files_are_refused(tmp_path, suffix):
    path = write(tmp_path / f"剪 cut.{suffix}", moving_clip(24, 128, 96, speed=3.3))
    whole = path.read_bytes()
    for share, use in product([0, 0.3, 0.6], [probe, read]):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(VideoError, match="剪 cut"):
            use(path)


@pytest.mark.parametrize("suffix", ["mp4", "webm", "avi"])
def test_a_file_cut_between_frames_is_refused(tmp_path, suffix):
    path = write(tmp_path / f"cut.{suffix}")
    with av.open(path) as container:
        last = [packet for packet in container.demux() if packet.size][-2]
        end = path.read_bytes().rindex(bytes(last)) + last.size
    path.write_bytes(path.read_bytes()[:end])
    for use in (probe, read):
        with pytest.raises(VideoError, match="cut short"):
            use(path)


def test_a_playlist_named_like_a_video_is_not_followed(tmp_path):
    write(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(VideoError, match="is not an MP4"):
        probe(tmp_path / "list.mp4")


def test_a_colon_in_a_relative_name_is_not_an_address(tmp_path, monkeypatch):
    write(tmp_path / "take:1.mp4")
    monkeypatch.chdir(tmp_path)
    assert len(read("take:1.mp4")) == 12


def test_frames_are_in_numeric_order_and_gaps_are_told(tmp_path):
    write_frames(tmp_path, CLIP, "frame_{}.png")
    (tmp_path / "._frame_3.png").write_bytes(b"resource fork")
    Image.new("RGB", (8, 8)).save(tmp_path / "thumbnail.png")
    assert np.array_equal(read(tmp_path), CLIP)
    assert basics(tmp_path) == (64, 48, None, None)
    (tmp_path / "frame_4.png").unlink()
    assert "gaps" in probe(tmp_path).warning


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("depth_1.png", (64, 48), "more than one series"), ("1.jpg", (64, 48), "more than one"), ("3.png", (8, 8), "8×8")],
)
def test_a_muddled_folder_is_refused(tmp_path, name, size, cause):
    Image.new("RGB", size).save(write_frames(tmp_path, CLIP[:3]) / name)
    with pytest.raises(VideoError, match=cause):
        read(tmp_path)


def test_pictures_become_upright_8_bit_rgb(tmp_path):
    cv2.imwrite(tmp_path / "deep.png", np.full((4, 4, 3), (65535, 200, 0), np.uint16))
    assert read_picture(tmp_path / "deep.png")[0, 0].tolist() == [0, 1, 255]
    cv2.imwrite(tmp_path / "grey.png", np.full((4, 4), 75 * 257, np.uint16))
    assert read_picture(tmp_path / "grey.png")[0, 0].tolist() == [75, 75, 75]
    Image.new("RGBA", (4, 4), (1, 2, 3, 0)).save(tmp_path / "clear.png")
    assert read_picture(tmp_path / "clear.png")[0, 0].tolist() == [1, 2, 3]
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "turned.jpg", exif=exif)
    assert read_picture(tmp_path / "turned.jpg").shape == (8, 4, 3)


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg"])
def test_a_cut_picture_is_refused(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(moving_clip(1, 256, 256)[0]).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(VideoError, match=name):
        read_picture(path)


def test_the_size_cap_is_the_benchmarks():
    assert Choice().size(3840, 2160) == (1920, 1080)
    assert Choice(4000).size(1921, 1081) == (1921, 1081)
    assert [Choice(100).size(200, side)[1] for side in (1, 5, 7)] == [1, 2, 4]  # ties go to even
    capped = list(chosen_frames(Choice(40), CLIP[:2]))
    assert np.array_equal(capped[1], cv2.resize(CLIP[1], (40, 30), interpolation=cv2.INTER_AREA))


@pytest.mark.slow
def test_8k_is_read_and_larger_is_refused_from_the_header(tmp_path):
    Image.new("1", (8192, 4320)).save(tmp_path / "0.png")
    assert next(chosen_frames(Choice(), read_frames(tmp_path))).shape == (1012, 1920, 3)
    Image.new("1", (9000, 9000)).save(tmp_path / "0.png")
    (tmp_path / "0.png").write_bytes((tmp_path / "0.png").read_bytes()[:100])
    with pytest.raises(VideoError, match="9000×9000 is over the limit"):
        probe(tmp_path)


@pytest.mark.parametrize("suffix", ["mp4", "webm", "gif"])
@pytest.mark.parametrize("limit", ["MAX_FRAMES", "MAX_PIXELS"])
def test_limits_hold_for_every_kind_of_file(tmp_path, monkeypatch, suffix, limit):
    monkeypatch.setattr(source, limit, 11)
    with pytest.raises(VideoError, match="over the limit of 11"):
        probe(write(tmp_path / f"clip.{suffix}"))


def test_fit_keeps_the_shape_and_never_enlarges():
    frame = np.zeros((100, 200, 3), np.uint8)
    assert [fit(frame, *box).shape[0] for box in [(50, 50), (500, 50), (500, 500)]] == [25, 50, 100]


@pytest.mark.parametrize(("name", "use"), [("a.mp4", "a.mp4"), ("a.gif", "a.gif"), ("frames/1.png", "frames")])
def test_a_git_lfs_pointer_is_called_one(tmp_path, name, use):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    with pytest.raises(VideoError, match=f"{name} is a Git LFS pointer"):
        probe(tmp_path / use)


def test_frames_are_streamed(tmp_path):
    path = write_video(tmp_path / "long.mp4", moving_clip(300, 128, 96))
    tracemalloc.start()
    count = sum(1 for _ in read_frames(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < 10 * 128 * 96 * 3


def test_hashes_follow_content_and_order_but_not_names(tmp_path):
    path = write(tmp_path / "clip.mp4")
    assert video_hash(path) == hashlib.sha256(path.read_bytes()).hexdigest()
    first = video_hash(write_frames(tmp_path / "a", CLIP))
    assert first == video_hash(write_frames(tmp_path / "b", CLIP, "f{:03d}.png"))
    digests = [hashlib.sha256((tmp_path / f"a/{index}.png").read_bytes()).digest() for index in range(12)]
    assert first == hashlib.sha256(b"".join(digests)).hexdigest()  # as run folders hold it
    assert first != video_hash(write_frames(tmp_path / "c", CLIP[::-1]))
    with pytest.raises(VideoError, match=r"absent.*No such file"):
        video_hash(tmp_path / "absent.mp4")


@pytest.mark.parametrize("suffix", ["mp4", "webm", "avi", "gif", "webp", "png"])
@pytest.mark.slow
def test_any_damage_gives_frames_or_a_video_error(tmp_path, suffix):
    path = write(tmp_path / f"fuzzed.{suffix}", CLIP[:4])
    whole = path.read_bytes()

    @given(st.dictionaries(st.integers(0, len(whole) - 1), st.integers(0, 255), min_size=1, max_size=6))
    def check(changes):
        path.write_bytes(bytes(changes.get(index, byte) for index, byte in enumerate(whole)))
        try:
            info, frames = probe(path), read(path)
        except VideoError as error:
            assert "fuzzed" in str(error)
        else:
            assert frames.dtype == np.uint8
            assert frames.shape[1:] == (info.height, info.width, 3)

    check()
