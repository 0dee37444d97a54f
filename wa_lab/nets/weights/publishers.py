"""Files in the publishers' caches, and downloading them there.

On a silent network huggingface_hub retries for minutes and torch waits for ever, so each download begins by
opening the file itself with a short timeout of our own.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import huggingface_hub
import torch.hub
from huggingface_hub.utils import build_hf_headers

PATIENCE = 5.0  # seconds
TOO_MANY_REQUESTS = 429


@dataclass(frozen=True)
class HubFile:
    """One file at a pinned revision of a Hugging Face repository."""

    repository: str
    revision: str
    file: str

    def __str__(self) -> str:
        return f"Hugging Face {self.repository}@{self.revision}"

    def cached(self) -> Path | None:
        found = huggingface_hub.try_to_load_from_cache(self.repository, self.file, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def promised_hash(self, path: Path) -> str | None:
        """The cache links each file to a blob named after the hub's SHA-256 of it, unless it was copied."""
        name = path.readlink().name if path.is_symlink() else ""
        return name if re.fullmatch("[0-9a-f]{64}", name) else None

    def download(self) -> Path:
        url = huggingface_hub.hf_hub_url(self.repository, self.file, revision=self.revision)
        session = huggingface_hub.get_session()
        with session.stream("GET", url, headers=build_hf_headers(), timeout=PATIENCE, follow_redirects=True) as reply:
            if reply.status_code != TOO_MANY_REQUESTS:  # no refusal: the library waits as long as the hub asks
                reply.raise_for_status()
        again = self.cached() is not None
        return Path(
            huggingface_hub.hf_hub_download(self.repository, self.file, revision=self.revision, force_download=again)
        )


@dataclass(frozen=True)
class TorchvisionFile:
    """A file of torchvision's, kept where torchvision keeps it. Its name ends in the start of its hash."""

    url: str

    def __str__(self) -> str:
        return self.url

    @property
    def _path(self) -> Path:
        return Path(torch.hub.get_dir(), "checkpoints", self.url.rpartition("/")[2])

    def cached(self) -> Path | None:
        return self._path if self._path.is_file() else None

    def promised_hash(self, path: Path) -> str:
        return path.stem.rpartition("-")[2]

    def download(self) -> Path:
        urlopen(self.url, timeout=PATIENCE).close()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(self.url, str(self._path), hash_prefix=self.promised_hash(self._path))
        return self._path
