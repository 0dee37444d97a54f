"""Find a network's weights, in a folder or at the publisher, and tell whether they are the published ones."""

from __future__ import annotations

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from wa_lab.errors import LackingDataError, WaLabError, warn
from wa_lab.files import PathLike, absolute, file_hash, replacing
from wa_lab.nets.weights.checkpoints import CHECKPOINTS, Checkpoint, build_network, read_tensors, tensor_digest
from wa_lab.nets.weights.publishers import TOO_MANY_REQUESTS
from wa_lab.protocol import PUBLISHED


@dataclass(frozen=True)
class WeightsFile:
    name: str
    path: Path
    origin: str  # "folder", or the publisher's address
    sha256: str  # of the file
    published: bool
    digest: str  # of the tensors


def fetch_weights(weights: PathLike | None = None) -> list[WeightsFile]:
    """Find or download all three checkpoints, and make sure that each loads."""
    return [load_network(checkpoint, weights)[1] for checkpoint in CHECKPOINTS]


def fill_folder(weights: PathLike) -> None:
    """Copy into the folder ``weights`` the published files that it lacks, so that it works without a network."""
    folder = absolute(weights)
    for checkpoint in CHECKPOINTS:
        if not (folder.exists() and _in_folder(checkpoint, folder)):
            source = _from_publisher(checkpoint)
            with replacing(folder / checkpoint.file_names[0]) as scratch:
                shutil.copyfile(source, scratch)


def load_network(checkpoint: Checkpoint, weights: PathLike | None = None) -> tuple[nn.Module, WeightsFile]:
    """The checkpoint's network on the CPU, from the folder ``weights`` (or ``WA_LAB_WEIGHTS``) if it is there."""
    in_folder = _in_folder(checkpoint, weights or os.environ.get("WA_LAB_WEIGHTS"))
    path = in_folder or _from_publisher(checkpoint)
    tensors = read_tensors(checkpoint, path)
    network = build_network(checkpoint, tensors, path)
    sha256, digest = file_hash(path), tensor_digest(tensors)
    published = _is_published(checkpoint, path, sha256) or digest == _published_digest(checkpoint, path)
    origin = "folder" if in_folder else str(checkpoint.source)
    return network, WeightsFile(checkpoint.name, path, origin, sha256, published, digest)


def weights_label(files: list[WeightsFile]) -> str:
    """What a protocol calls these weights together."""
    if all(file.published for file in files):
        return PUBLISHED
    return hashlib.sha256("".join(file.digest for file in files).encode()).hexdigest()[:12]


def _in_folder(checkpoint: Checkpoint, weights: PathLike | None) -> Path | None:
    if not weights:
        return None
    folder = absolute(weights)
    if not folder.is_dir():
        raise WaLabError(f"The weights folder {folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    return next((folder / name for name in checkpoint.file_names if (folder / name).is_file()), None)


def _from_publisher(checkpoint: Checkpoint) -> Path:
    """The file in the publisher's cache, downloaded if it is absent or damaged."""
    cached = checkpoint.source.cached()
    if cached and not _is_damaged(checkpoint, cached):
        return cached
    if cached:
        warn(f"{cached} is damaged: it does not have its publisher's hash. Downloading it again.")
    path = _download(checkpoint)
    if _is_damaged(checkpoint, path):
        raise WaLabError(f"{path} arrived damaged from {checkpoint.source}: it has another hash. Try again.")
    return path


def _download(checkpoint: Checkpoint) -> Path:
    try:
        return checkpoint.source.download()
    except Exception as error:  # two HTTP stacks, the disk and the hash check, with no common base
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        busy = getattr(getattr(cause, "response", None), "status_code", None) == TOO_MANY_REQUESTS
        first = "Hugging Face is limiting requests: try again in a few minutes, or put" if busy else "Put"
        raise LackingDataError(
            f"{checkpoint.name}'s weights cannot be downloaded from {checkpoint.source} ({reason}). "
            f"{first} {' or '.join(checkpoint.file_names)} in a folder and pass --weights DIR, "
            "or measure without weights with --backend classical."
        ) from error


def _is_damaged(checkpoint: Checkpoint, cached: Path) -> bool:
    promised = checkpoint.source.promised_hash(cached)
    return promised is not None and not file_hash(cached).startswith((promised, checkpoint.sha256))


def _is_published(checkpoint: Checkpoint, path: Path, sha256: str) -> bool:
    """Whether the file has the hash that we know, or is in the cache with the one that its publisher gave."""
    promised = checkpoint.source.promised_hash(path) if path == checkpoint.source.cached() else None
    return sha256.startswith((checkpoint.sha256, promised or checkpoint.sha256))


def _published_digest(checkpoint: Checkpoint, path: Path) -> str | None:
    """The digest of the published tensors, if the cache holds them to compare ``path`` with."""
    cached = checkpoint.source.cached()
    if cached and _is_published(checkpoint, cached, file_hash(cached)):
        return tensor_digest(read_tensors(checkpoint, cached))
    warn(
        f"{path} is not the published {checkpoint.name} file, so its values are proxy. If it is only that file in "
        "another format, run `wa-lab weights` once with no weights folder, so that the two can be compared."
    )
    return None
