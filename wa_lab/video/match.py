"""The benchmark's first-frame check: does a video begin with the picture it was given?"""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wa_lab.files import PathLike
from wa_lab.video.encode import decode_mp4, web_copy
from wa_lab.video.pictures import read_picture
from wa_lab.video.source import Pixels, naming

#: A first frame passes with at least this many inliers.
MIN_INLIERS = 40

_FEATURES = 2200
_RATIO = 0.72  # a match counts if it is this much closer than the second best
_RANSAC_PIXELS = 5.0
_FEWEST_MATCHES = 4  # that determine a homography
_WEB_PICTURE_SIZE = (960, 720)


def count_inliers(input_picture: Pixels, first_frame: Pixels) -> int:
    """How many SIFT matches between two RGB pictures fit one homography. Below about 10 is chance.

    The count is repeatable: OpenCV's RANSAC seeds a generator of its own on every call.
    """
    sift = cv2.SIFT.create(nfeatures=_FEATURES)
    input_points, input_descriptors = sift.detectAndCompute(cv2.cvtColor(input_picture, cv2.COLOR_RGB2GRAY), None)
    frame_points, frame_descriptors = sift.detectAndCompute(cv2.cvtColor(first_frame, cv2.COLOR_RGB2GRAY), None)
    if len(input_points) < _FEWEST_MATCHES or len(frame_points) < 2:
        return 0

    neighbours = cv2.BFMatcher(cv2.NORM_L2).knnMatch(input_descriptors, frame_descriptors, k=2)
    matches = [best for best, second in neighbours if best.distance < _RATIO * second.distance]
    if len(matches) < _FEWEST_MATCHES:
        return 0

    source = np.array([input_points[match.queryIdx].pt for match in matches], np.float32)
    target = np.array([frame_points[match.trainIdx].pt for match in matches], np.float32)
    _, inliers = cv2.findHomography(source, target, cv2.RANSAC, _RANSAC_PIXELS)
    return 0 if inliers is None else int(np.count_nonzero(inliers))


def first_frame_inliers(image_path: PathLike, video_path: PathLike) -> int:
    """``count_inliers`` on the web copies of an input image and of a video, as the benchmark runs it."""
    picture = np.asarray(Image.open(io.BytesIO(web_picture(image_path))))
    frame = next(decode_mp4(web_copy(video_path)))
    with naming(Path(image_path), cv2.error):
        return count_inliers(picture, frame)


def web_picture(path: PathLike) -> bytes:
    """The benchmark's web copy of an input image: within 960×720 by Lanczos, as JPEG of quality 90."""
    image = Image.fromarray(read_picture(path))
    image.thumbnail(_WEB_PICTURE_SIZE, Image.Resampling.LANCZOS)  # the benchmark's filter, which ``fit`` is not
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()
