"""Sharing a corpus out among several writers of one run."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from wa_lab.errors import WaLabError
from wa_lab.names import Key

MAX_SHARDS = 100_000
_TEXT = re.compile(r"(?P<number>[0-9]{1,9})/(?P<of>[0-9]{1,9})")


class Shard(NamedTuple):
    """Share ``number``, counting from 0, of a corpus that is split into ``of`` shares."""

    number: int
    of: int

    @classmethod
    def parse(cls, text: str | None) -> Shard:
        """Return the shard that is written as "I/N". None stands for the whole corpus."""
        if text is None:
            return cls(0, 1)
        if match := _TEXT.fullmatch(str(text).strip()):
            shard = cls(int(match["number"]), int(match["of"]))
            if shard.number < shard.of <= MAX_SHARDS:
                return shard
        raise WaLabError(
            f"A shard is I/N, with I from 0 to N − 1 and N up to {MAX_SHARDS:,}, such as 0/4; not {text!r}."
        )

    @classmethod
    def holding(cls, key: Key, count: int) -> Shard:
        """Return the one of ``count`` shards that a video belongs to.

        It goes by name and not by position, so that shards agree even if videos are added between their starts.
        """
        name = "/".join(key).removesuffix("/")
        digest = hashlib.sha256(name.encode()).digest()
        return cls(int.from_bytes(digest[:8]) % count, count)

    def holds(self, key: Key) -> bool:
        return self.of == 1 or Shard.holding(key, self.of) == self

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


def begun_shards(provenance: Iterable[dict[str, Any]]) -> dict[str, set[Shard]]:
    """Return, for each model, the shards that have begun of the split that it was last scored under."""
    starts = sorted(provenance, key=lambda start: start["started"])
    last_split = {model: start["shards"] for start in starts for model in start["models"]}
    begun: dict[str, set[Shard]] = {model: set() for model in last_split}
    for start in starts:
        for model in start["models"]:
            if start["shards"] == last_split[model]:
                begun[model].add(Shard(start["shard"], start["shards"]))
    return begun


def unfinished_shards(provenance: Iterable[dict[str, Any]], waiting: Iterable[Key]) -> list[Shard]:
    """Return the shards that have not begun, or that hold one of the videos that are still ``waiting``."""
    splits = {}
    unfinished = set()
    for model, begun in begun_shards(provenance).items():
        count = min(begun).of
        splits[model] = count
        unfinished |= {Shard(number, count) for number in range(count)} - begun
    for key in waiting:
        count = splits.get(key.model, 1)
        if count > 1:
            unfinished.add(Shard.holding(key, count))
    return sorted(unfinished, key=lambda shard: (shard.of, shard.number))
