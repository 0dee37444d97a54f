"""Writing the treated copies of one case's videos, without loss, and finding those that an earlier call wrote."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from wa_lab.files import write_text
from wa_lab.names import KEY
from wa_lab.ranking.equalize.selection import digest
from wa_lab.ranking.equalize.treatment import Footage, Treatment, treatments
from wa_lab.schema import read_json
from wa_lab.video.choice import Choice
from wa_lab.video.lossless import write_lossless
from wa_lab.video.preview import DEFAULT_FPS

_FOLDER = "equalized"


class _Receipt(BaseModel):
    """What was done to each model's videos of a case. It is written last, so it also says that the copies are whole."""

    treatments: dict[str, Treatment]


def treated_copies(videos: pd.DataFrame, choice: Choice, run_folder: Path) -> pd.DataFrame:
    """Return a list for ``wa.score`` of the copies of one case's ``videos``, and write them unless they are there.

    They lie in a folder that is named after the content of all the originals, since each copy depends on them all.
    """
    folder = run_folder / _FOLDER / digest(*videos[[*KEY, "sha256"]].to_numpy().ravel())
    paths = [folder / f"{number}.mkv" for number in range(len(videos))]
    receipt_file = folder / "treatments.json"
    if all(path.is_file() for path in (receipt_file, *paths)):
        receipt = read_json(receipt_file, _Receipt, "a record of equalized videos")
    else:
        receipt = _Receipt(treatments=_write_copies(videos, choice, paths))
        write_text(receipt_file, receipt.model_dump_json(indent=2) + "\n")

    done = [receipt.treatments[model] for model in videos.model]
    return videos[KEY].assign(
        path=[str(path) for path in paths],
        equal_speed=[round(treatment.speed, 3) for treatment in done],
        equal_blur=[round(treatment.blur, 3) for treatment in done],
        equal_contrast=[round(treatment.gain, 3) for treatment in done],
    )


def _write_copies(videos: pd.DataFrame, choice: Choice, paths: list[Path]) -> dict[str, Treatment]:
    originals = [Footage(Path(path), choice) for path in videos.path]
    by_model = defaultdict(list)
    for model, original in zip(videos.model, originals, strict=True):
        by_model[model].append(original)
    found = treatments(by_model)
    # The video with the higher rate takes the smaller steps, so it is the one that the other is slowed to.
    fps = max((original.fps for original in originals if original.fps), default=DEFAULT_FPS)
    for model, original, path in zip(videos.model, originals, paths, strict=True):
        write_lossless(path, found[model].frames(original), fps)
    return found
