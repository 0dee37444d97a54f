"""Writing a bounds file and its snippets so that no bound, and no other file, is lost."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec.structs import asdict, replace

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, warn
from wa_lab.files import file_hash, naming_errors, real_path, write_text
from wa_lab.metrics import METRIC_OF
from wa_lab.names import counted, listing, together
from wa_lab.ownership import Purpose
from wa_lab.protocol import Protocol
from wa_lab.words import TITLES
from wa_lab.worldatlas.snippets import BEGINNINGS, ENDINGS, MIGRATION_NOTE, snippets


@contextmanager
def saving(bounds: Bounds, path: Path, inputs: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield the files that will be written once the block succeeds: ``path`` with ``bounds``, and the snippets.

    Every refusal comes before the block. The file keeps what ``joined`` keeps, and is copied if it would lose a bound.
    """
    _BOUNDS_FILE.check(path, inputs)
    twin = beside(path, "" if path.suffix == ".json" else ".json")
    if _is_bounds(twin):
        raise WaLabError(f"{path} and {twin} would share the names of their snippets: name another file to write.")
    target = real_path(path)
    with naming_errors(path, "written"), FileLock(target.with_name(f".{target.name}.lock")):
        earlier = _held_by(path)
        whole = joined(bounds, path)
        texts = {beside(path, ending): text for ending, text in snippets(whole).items()}
        for file, text in texts.items():
            _SNIPPET.check(file, inputs, text)
        yield [path, *texts]

        if not _own_fields(earlier).items() <= _own_fields(whole).items():
            copy = beside(path, f".earlier-{file_hash(path)[:8]}.json")
            write_text(copy, path.read_text(encoding="utf-8"))
            warn(f"{path.name} held other bounds: {contents(earlier)}. That file is kept as {copy.name}.")
        # The old snippets go first, so that none is ever beside a file of other bounds, wherever this is stopped.
        for ending in ENDINGS:
            if _SNIPPET.owns(beside(path, ending)):
                beside(path, ending).unlink()
        write_text(path, whole.as_text())
        _SNIPPET.write(texts)


def joined(bounds: Bounds, path: Path) -> Bounds:
    """``bounds`` with what only the file at ``path`` has changed, unless that is for values of another kind."""
    earlier = _held_by(path)
    if not fit_together(earlier.protocols, bounds.protocols):
        return bounds
    fields = _own_fields(earlier) | _own_fields(bounds)
    return replace(bounds, protocols=earlier.protocols | bounds.protocols, **fields)


def fit_together(one: dict[str, str], other: dict[str, str]) -> bool:
    """Whether one file may hold bounds for both sets of protocols: one for a metric, of one backend and standing."""
    protocols = map(Protocol.parse, [*one.values(), *other.values()])
    kinds = {(protocol.backend, protocol.status == "proxy") for protocol in protocols}
    return len(kinds) <= 1 and one | other == other | one


def holdings(bounds: Bounds) -> str:
    """The sentences of a receipt: all that a bounds file holds, and what it is good for."""
    use = MIGRATION_NOTE if snippets(bounds) else "It is only for values measured alike, and not for the benchmark."
    return f"The bounds file holds {contents(bounds)}. {use}"


def contents(bounds: Bounds) -> str:
    """Each bound that is not the benchmark's, with where it came from."""
    names = _own_fields(bounds)
    return together(f"{TITLES[name]} {described(bounds, name)}" if name in METRIC_OF else name for name in names)


def described(bounds: Bounds, component: str) -> str:
    """A component's bound, with any rule, interval, status and corpus in brackets."""
    limits = bounds.range_of(component)
    origin = limits.calibration
    if origin is None:
        return f"{limits.worst:.6g}"
    facts = [f"{origin.rule}, q = {origin.q:g}" if origin.q else origin.rule, origin.status]
    if origin.interval:
        facts.insert(0, "95 % interval {:.5g} to {:.5g}".format(*origin.interval))
    if origin.models:
        facts.append(f"fitted to {counted(origin.videos, 'video')} of {listing(origin.models, 2)}")
    return f"{limits.worst:.6g} ({'; '.join(facts)})"


def beside(path: Path, ending: str) -> Path:
    """The file that has ``ending`` in place of any ``.json``."""
    return path.parent / (path.name.removesuffix(".json") + ending)


def _own_fields(bounds: Bounds) -> dict:
    """The ranges and scales that are not the benchmark's."""
    benchmark = asdict(replace(Bounds.read(), name=bounds.name, protocols=bounds.protocols))
    return {name: value for name, value in asdict(bounds).items() if value and value != benchmark[name]}


def _held_by(path: Path) -> Bounds:
    return Bounds.read(path if _is_bounds(path) else None)


def _is_bounds(path: Path) -> bool:
    return bool(re.search(r'"format"\s*:\s*"wa_lab.bounds"', _beginning(path)))


def _beginning(path: Path) -> str:
    """Enough of a file's text to tell its kind; empty if there is no file."""
    if not path.is_file():
        return ""
    with naming_errors(path, "read"), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100_000)


#: A bounds file is never noted, since users may edit it: saving takes over or copies what it holds.
_BOUNDS_FILE = Purpose("a bounds file", _is_bounds)
_SNIPPET = Purpose("a snippet of wa-lab's", lambda path: _beginning(path).startswith(BEGINNINGS))
