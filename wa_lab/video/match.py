"""The benchmark's first-frame check: does a video begin with the picture it was given?"""

from __future__ import annotations

import io
from pathlib import Path

import av
import cv2
import imageio.v3 as iio
import numpy as np
from PIL import Image

from wa_lab.files import PathLike
from wa_lab.video.decode import read_picture
from wa_lab.video.preview import web_copy
from wa_lab.video.source import Pixels, naming

#: A first frame passes with at least this many inliers.
MIN_INLIERS = 40
_FEATURES, _RATIO, _RANSAC_PIXELS = 2200, 0.72, 5.0


def count_inliers(input_picture: Pixels, first_frame: Pixels) -> int:
    """How many SIFT matches between two RGB pictures fit one homography. Below about 10 is chance.

    The count is repeatable: OpenCV's RANSAC seeds a generator of its own on every call.
    """
    sift = cv2.SIFT.create(nfeatures=_FEATURES)
    input_points, input_descriptors = sift.detectAndCompute(cv2.cvtColor(input_picture, cv2.COLOR_RGB2GRAY), None)
    frame_points, frame_descriptors = sift.detectAndCompute(cv2.cvtColor(first_frame, cv2.COLOR_RGB2GRAY), None)
    if len(input_points) < 4 or len(frame_points) < 2:
        return 0
    neighbours = cv2.BFMatcher(cv2.NORM_L2).knnMatch(input_descriptors, frame_descriptors, k=2)
    matches = [best for best, second in neighbours if best.distance < _RATIO * second.distance]
    if len(matches) < 4:
        return 0
    source = np.array([input_points[match.queryIdx].pt for match in matches], np.float32)
    target = np.array([frame_points[match.trainIdx].pt for match in matches], np.float32)
    _, inliers = cv2.findHomography(source, target, cv2.RANSAC, _RANSAC_PIXELS)
    return 0 if inliers is None else int(np.count_nonzero(inliers))


def first_frame_inliers(image_path: PathLike, video_path: PathLike) -> int:
    """``count_inliers`` on the web copies of an input image and of a video, as the benchmark runs it."""
    picture = iio.imread(web_picture(image_path), plugin="pillow")
    with naming(Path(video_path), av.FFmpegError), av.open(io.BytesIO(web_copy(video_path)), "r") as container:
        frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
    with naming(Path(image_path), cv2.error):
        return count_inliers(picture, np.asarray(frame, np.uint8))


def web_picture(path: PathLike) -> bytes:
    """The benchmark's web copy of an input image: within 960×720 by Lanczos, as JPEG of quality 90."""
    image = Image.fromarray(read_picture(path))
    image.thumbnail((960, 720), Image.Resampling.LANCZOS)  # imageio does not resize
    return iio.imwrite("<bytes>", np.asarray(image), plugin="pillow", extension=".jpg", quality=90)
