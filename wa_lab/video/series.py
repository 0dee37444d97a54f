"""Which numbered pictures are the frames of one video, and in what order, going by their names alone.

A series is some of a folder's pictures. It is named like them, with a star for the frame number: ``cat_*_.png``.
"""

import os
import re
from pathlib import Path

from wa_lab.names import natural

#: Beside frames in these formats, pictures in any other are not frames of the folder.
_USUAL_SUFFIXES = (".png", ".jpg", ".jpeg")
PICTURE_SUFFIXES = (*_USUAL_SUFFIXES, ".webp", ".avif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")


def is_series(path: Path) -> bool:
    """Whether ``path`` names one series of frames within a folder."""
    return "*" in path.name and path.name.lower().endswith(PICTURE_SUFFIXES) and not os.path.lexists(path)


def frame_files(path: Path) -> list[Path]:
    """The frames of a folder or of a series, in order."""
    folder = path.parent if is_series(path) else path
    numbered = filter(re.compile(r"(?!\.).*[0-9]").match, os.listdir(folder))
    names = [name for name in numbered if name.lower().endswith(PICTURE_SUFFIXES)]
    if folder == path:
        names = [name for name in names if name.lower().endswith(_USUAL_SUFFIXES)] or names
    else:
        own_name = re.escape(path.name).replace(r"\*", r"(?:[0-9]++|\*)")  # a star may also be one in the files' names
        names = [name for name in names if re.fullmatch(own_name, name)]
    return [folder / name for name in sorted(names, key=natural)]
