"""From what a user names (folders, videos and lists of them) to a table of videos. What is not taken is named."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.files import absolute, real_path, user_path
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, Key, composed, listing
from wa_lab.protocol import SUITES
from wa_lab.runs.csv import is_table, read_table, refuse, with_our_columns
from wa_lab.runs.values import read_decimal_commas
from wa_lab.scoring.pattern import Fields, Pattern, model_folder
from wa_lab.table import CASE_FACTS, COLUMNS, in_order, own_labels
from wa_lab.video.pictures import is_animated
from wa_lab.video.source import PICTURE_SUFFIXES, VIDEO_SUFFIXES, exists, frame_files

#: The columns of a table of videos, before ``labels``, which holds JSON. ``_bare`` is empty for a video of a list.
_NAMED = [*KEY, "suite", "path", "_bare"]
#: The columns of ``run.videos`` that scoring fills.
_FILLED = COLUMNS - {*_NAMED, *CASE_FACTS}
#: In the usual layout, a video is read like this from its own folder.
_USUAL = Pattern("{case}")

_NUMBER = "-?[0-9.]+(,[0-9]+)?"
_INPUTS = re.compile(r"(input|ref|reference|cond|condition|thumb|thumbnail|first.frame)s?(.(image|frame)s?)?", re.I)
_WITH_SOUND = re.compile(r"(?<=.)([-_ .]with)?[-_ .](audio|sound)$", re.I)
#: Notes and a system's own files, which nobody would miss.
_UNMISSED = re.compile(r"^(\._|\.DS_Store|__MACOSX|\.git|\.ipynb_)|\.(txt|md|log|jsonl?|ya?ml|csv|lock|sqlite)$", re.I)

#: The reason for each path that was left out.
LeftOut = dict[Path, str]


def discover(given: Any, pattern: str | None, chosen: Fields) -> tuple[pd.DataFrame, list[Path]]:
    """Return a row for each video of a path, a table or several of them, and the paths that were searched.

    ``chosen`` holds the model, case or sample that the user gave. A key may still occur twice.
    """
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | pd.DataFrame) else [given]
    if not items:
        raise WaLabError("No videos were given.")
    compiled = None if pattern is None else Pattern(pattern)
    left_out: LeftOut = {}
    tables = []
    searched = []
    for item in items:
        if not isinstance(item, str | os.PathLike | pd.DataFrame):
            raise WaLabError(f"Videos must be paths, tables that list them, or one clip, not {type(item).__name__}.")
        if isinstance(item, pd.DataFrame) or is_table(user_path(item)):
            videos = as_table(_listed(item))
        else:
            searched.append(absolute(item))
            videos = as_table(_search(searched[-1], compiled, left_out))
        if "model" in chosen and videos.model.nunique() > 1:
            raise WaLabError(
                f"These videos are of several models ({listing(videos.model.unique())}), so they cannot be named "
                f"{chosen['model']!r}. Leave out --model (model= in Python), or name one model's folder."
            )
        tables.append(videos.assign(**chosen))

    videos = pd.concat(tables, ignore_index=True)
    omissions = _omissions(left_out, set(videos.path))
    if videos.empty:
        expected = pattern or "the usual layout: <model>/<case>.mp4, or a folder of frames for each case"
        raise WaLabError(" ".join([f"{listing(searched)} holds no videos that fit {expected}.", *omissions]))
    if "case" in chosen:
        videos["_bare"] = videos.case
    for omission in omissions:
        warn(omission)
    return videos, searched


def as_table(videos: Iterable[Fields]) -> pd.DataFrame:
    """Return a row for each video. All its fields but ``_NAMED`` are labels."""
    rows = []
    for fields in videos:
        named = [fields.pop(name, None) or None for name in _NAMED]
        for label in _FILLED.intersection(fields):
            raise WaLabError(f"A label cannot be called {label!r}, which is a column that scoring fills. Rename it.")
        rows.append((*named, labels_text(fields)))
    return pd.DataFrame(rows, columns=[*_NAMED, "labels"], dtype="str").fillna({"sample": ""})


def labels_text(labels: Fields) -> str | None:
    """Return labels as a run stores them."""
    return json.dumps(labels, sort_keys=True, ensure_ascii=False) if labels else None


def distinct(videos: pd.DataFrame) -> pd.DataFrame:
    """Return each video once, in natural order, with all that is said of it. Two that get one name are refused."""
    by_key = videos.drop(columns="_bare").groupby(KEY)
    differences = by_key.nunique() > 1
    for key, differs in differences[differences.any(axis=1)].iterrows():
        raise WaLabError(
            f"{listing(by_key.get_group(key).path, 3)} would all be {Key(*key)}, but differ in "
            f"{listing(differs.index[differs])}. Tell them apart with --pattern: write {{sample}} for a seed, "
            "{suite:case} or {name:case} for a suite or label that belongs in the case's name, or the suffix that is "
            "meant. In a list, use the column 'sample'. Videos of different models need --model, one at a time."
        )
    return in_order(by_key.first().reset_index())


def _listed(given: Any) -> Iterator[Fields]:
    """Yield the videos of a CSV file or a DataFrame. A file's relative paths start at its folder."""
    if isinstance(given, pd.DataFrame):
        source, start = "The table", Path()
        table = with_our_columns(given.reset_index(drop=True).astype("str").replace("", None), source)
    else:
        source, start = str(given), user_path(given).parent
        table = read_table(given)
        numeric = [name for name in own_labels(table) if table[name].dropna().str.fullmatch(_NUMBER).all()]
        read_decimal_commas(table, pd.Index(numeric), source)
    if "path" not in table:
        raise WaLabError(f"{source} has no column 'path', so it lists no videos to score.")
    refuse(source, table.path, table.path.isna(), "is empty")
    if "aepe_status" in table:  # in a table such as run.videos, our columns plainly tell of an earlier scoring
        table = table.drop(columns=list(_FILLED), errors="ignore")
    for name in table:
        if re.sub("[- ]", "_", str(name).lower()) in Settings.option_names():
            raise WaLabError(
                f"{source} has a column {name!r}, but that option cannot be set for each video. Remove the column and "
                "give the option for the whole run, or rename the column to keep it as a label."
            )
    paths = [str(absolute(start / user_path(path))) for path in table.path]
    if not any(map(exists, paths)):
        raise WaLabError(f"None of the videos that {source} lists exists; the first is {paths[0]}.")
    for row in table.assign(path=paths).to_dict("records"):
        yield {str(name): composed(cell) if name in KEY else cell for name, cell in row.items() if pd.notna(cell)}


def _search(root: Path, pattern: Pattern | None, left_out: LeftOut) -> Iterator[Fields]:
    """Yield the videos at or under ``root``."""
    if not exists(root):
        raise WaLabError(f"{root} does not exist, or cannot be read.")
    candidates = _candidates(root, pattern, left_out) if root.is_dir() else [(root, True)]
    first_at_depth: dict[int, Path] = {}
    for path, is_file in candidates:
        if re.search("[\ud800-\udfff]", str(path)):
            left_out[path] = "a name that is not valid UTF-8"
            continue
        fields = None
        if pattern:  # a video that was given itself may fit with any end of its path
            readings = (pattern.read(path, start, is_file) for start in (root.parents if path == root else [root]))
            fields = next(filter(None, readings), None)
        elif (depth := len(model_folder(path.parent).parts) - len(root.parts)) <= 1:
            first_at_depth.setdefault(depth, path)
            fields = _USUAL.read(path, path.parent, is_file)
        if fields:
            yield fields
        else:
            left_out[path] = "outside the pattern" if pattern else "outside the usual layout, so give --pattern"
    if len(first_at_depth) > 1:
        raise WaLabError(
            f"{root} can be read in two ways, since it has videos at different depths: "
            f"{listing(first_at_depth.values())}. Say which with --pattern, such as '{{model}}/{{case}}.mp4', "
            "'{case}' or '*.png', or name the models' folders."
        )


def _candidates(root: Path, pattern: Pattern | None, left_out: LeftOut) -> Iterator[tuple[Path, bool]]:
    """Yield all under ``root`` that could be a video, and whether it is a file."""
    for folder, files in _walk(root, left_out):
        videos = _videos_among(files)
        stems = {video.stem for video in videos}
        for video in videos:
            if (silent := _WITH_SOUND.sub("", video.stem)) != video.stem and silent in stems:
                left_out[video] = "a copy with sound"
            else:
                yield video, True

        others = sorted(set(files).difference(videos))
        pictures = [file for file in others if file.suffix.lower() in PICTURE_SUFFIXES]
        # A model's videos may each have a few stills beside them. More pictures may be frames, with a preview.
        has_stills = len(pictures) <= 3 * len(videos) and root in (folder, folder.parent)
        could_be_a_model = videos and (folder == root if pattern else has_stills)
        frames = []
        if pattern and pattern.takes_pictures:
            frames = pictures
            yield from ((picture, True) for picture in pictures)
        elif len(pictures) > 1 and not (could_be_a_model or folder.name in SUITES or _INPUTS.fullmatch(folder.name)):
            frames = frame_files(folder)
            if frames:
                yield folder, False
        left_out |= dict.fromkeys(set(others).difference(frames), "neither a video that can be read nor its frame")


def _videos_among(files: list[Path]) -> list[Path]:
    """Return the files that are videos, as a PNG or WebP can be. A damaged WebP counts, and so fails with its cause.

    To spare opening every frame, the last of the pictures whose names differ only in numbers speaks for all.
    """
    families = defaultdict(list)
    for file in files:
        families[re.sub("[0-9]+", "", file.stem), file.suffix.lower()].append(file)
    videos = []
    for (_, suffix), family in families.items():
        animated = is_animated(family[-1]) if suffix in (".png", ".webp") else None
        if animated or (animated is None and suffix in VIDEO_SUFFIXES):
            videos += family
    return videos


def _walk(root: Path, left_out: LeftOut) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder under ``root`` with its files. Links are followed, unless they lead back."""

    def unreadable(error: OSError) -> None:
        left_out[Path(error.filename)] = f"a folder that cannot be read: {error.strerror}"

    def visible(folder: Path, names: list[str]) -> list[Path]:
        paths = [folder / name for name in sorted(names) if not _UNMISSED.search(name)]
        left_out.update({path: "hidden" for path in paths if path.name.startswith(".")})
        return [path for path in paths if not path.name.startswith(".")]

    def leads_back(link: Path) -> bool:
        return any(real_path(above).is_relative_to(real_path(link)) for above in link.parents)

    for name, subfolders, files in os.walk(root, onerror=unreadable, followlinks=True):
        folder = Path(name)
        subfolders[:] = [
            path.name for path in visible(folder, subfolders) if not (path.is_symlink() and leads_back(path))
        ]
        yield folder, visible(folder, files)


def _omissions(left_out: LeftOut, taken: set[str]) -> list[str]:
    """Return a sentence for each reason and suffix. What one path left out and another took is not among them."""
    groups = defaultdict(list)
    for path, reason in sorted(left_out.items()):
        if str(path) not in taken:
            groups[reason, path.suffix].append(os.fsencode(path).decode(errors="backslashreplace"))
    return [f"Left out ({reason}): {listing(paths, 3)}." for (reason, _), paths in groups.items()]
