"""Sharing a corpus out among several writers of one run."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, product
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
            f"{text!r} is not a shard. Write I/N, such as 0/4, with I from 0 to N − 1 and N up to {MAX_SHARDS:,}."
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


class Coverage:
    """The shards that have begun on each model and metric, according to the ``provenance`` of writers' starts."""

    def __init__(self, provenance: Iterable[dict[str, Any]]) -> None:
        self._begun: dict[tuple[str, str], set[Shard]] = defaultdict(set)
        #: The latest start for each model and metric.
        self.latest: dict[tuple[str, str], dict[str, Any]] = {}
        for start in sorted(provenance, key=lambda start: start["started"]):
            shard = Shard(start["shard"], start["shards"])
            for model_and_metric in product(start["models"], start["meters"]):
                self._begun[model_and_metric].add(shard)
                self.latest[model_and_metric] = start

    def has_begun(self, model: str, metric: str, shard: Shard) -> bool:
        return shard in self._begun[model, metric]

    def is_whole(self, model: str, metric: str) -> bool:
        """Return whether every shard of some split has begun, so that the run has heard of every video."""
        begun_by_split = Counter(shard.of for shard in self._begun[model, metric])
        return any(begun == count for count, begun in begun_by_split.items())


def unfinished_shards(provenances: list[list[dict[str, Any]]], waiting: Iterable[Key]) -> list[Shard]:
    """Return the shards that have not begun, or that hold one of the videos that are still ``waiting``.

    ``provenances`` holds each folder's starts. The split that counts is the latest. A folder that was whole already
    awaits none of its other shards, since a shard notes there the videos that it leaves to them.
    """
    together = Coverage(chain.from_iterable(provenances))
    unfinished = set()
    for folder in map(Coverage, provenances):
        for (model, metric), start in folder.latest.items():
            if start is together.latest[model, metric] and not folder.is_whole(model, metric):
                split = (Shard(number, start["shards"]) for number in range(start["shards"]))
                unfinished |= {shard for shard in split if not together.has_begun(model, metric, shard)}

    splits = defaultdict(set)
    for (model, _), start in together.latest.items():
        if start["shards"] > 1:
            splits[model].add(start["shards"])
    for key in waiting:
        unfinished |= {Shard.holding(key, count) for count in splits[key.model]}
    return sorted(unfinished, key=lambda shard: (shard.of, shard.number))
