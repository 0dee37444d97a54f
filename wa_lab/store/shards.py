"""Sharing a corpus out among several writers of one run."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.names import Key
from wa_lab.store.read import read_provenance
from wa_lab.store.tables import MAX_SHARDS


class Shard(NamedTuple):
    number: int
    of: int

    @classmethod
    def parse(cls, text: str | None) -> Shard:
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", "0/1" if text is None else str(text).strip())
        if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
            raise WaLabError(
                f"A shard is I/N, with I from 0 to N − 1 and N up to {MAX_SHARDS:,}, such as 0/4; not {text!r}."
            )
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def holding(cls, key: Key, count: int) -> Shard:
        """By name and not by position, so that shards agree even if videos are added between their starts."""
        name = "/".join(key).removesuffix("/")
        return cls(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % count, count)

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


def begun_shards(folders: Iterable[PathLike]) -> dict[str, set[Shard]]:
    """For each model, the shards that have begun of the split that it was last scored under."""
    records = sorted((r for folder in folders for r in read_provenance(folder)), key=lambda r: r["started"])
    splits = {model: record["shards"] for record in records for model in record["models"]}
    begun: dict[str, set[Shard]] = {model: set() for model in splits}
    for record in records:
        for model in record["models"]:
            if record["shards"] == splits[model]:
                begun[model].add(Shard(record["shard"], record["shards"]))
    return begun


def shards_due(folders: Iterable[PathLike], waiting: Iterable[Key] = ()) -> list[str]:
    """Shards, like "2/4", that have not begun, or that hold one of the videos that are still ``waiting``."""
    begun = begun_shards(folders)
    splits = {model: min(shards).of for model, shards in begun.items()}
    due = {Shard(n, count) for model, count in splits.items() for n in range(count) if (n, count) not in begun[model]}
    due |= {Shard.holding(key, splits[key.model]) for key in waiting if splits.get(key.model, 1) > 1}
    return [str(shard) for shard in sorted(due, key=lambda shard: shard[::-1])]
