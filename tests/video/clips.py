"""Small clips for the tests, and files made of them."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

from wa_lab.video.read import probe


def moving_clip(count=7, width=64, height=48, *, speed=1.0, seed=0):
    """A smooth random texture that moves ``speed`` pixels to the right in each frame."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 6, width // 6, 3), np.uint8)
    texture = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    shifts = [np.array([[1, 0, speed * t], [0, 1, 0]], float) for t in range(count)]
    return np.stack([cv2.warpAffine(texture, move, (width, height), borderMode=cv2.BORDER_WRAP) for move in shifts])


def write_video(
    path, frames, *, codec="libx264", pixels="yuv420p", times=None, rotation=0, rate=8, options=None, **tags
):
    """``times`` are in ticks of 1/``rate`` seconds. ``tags`` are attributes of the encoder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if options is None:
        options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate)
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], pixels
        stream.codec_context.thread_count = 1
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")
            picture.pts, picture.time_base = index if times is None else times[index], 1 / Fraction(rate)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def write_frames(folder, frames, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / name.format(index))
    return folder


def write_animation(path, frames, duration=120):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=duration, lossless=True)
    return path


def basics(path):
    """A video's width, height, rate and warning."""
    info = probe(path)
    return info.width, info.height, info.fps, info.warning


def opencv_frames(path):
    """The benchmark's reading of a file, as RGB."""
    capture, frames = cv2.VideoCapture(str(path)), []
    while (read := capture.read())[0]:
        frames.append(read[1][..., ::-1])
    return np.stack(frames)


def saved(folder, data):
    """The path of a file in ``folder`` that holds the bytes of an MP4."""
    path = folder / "saved.mp4"
    path.write_bytes(data)
    return path
