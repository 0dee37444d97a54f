"""Writing a bounds file and its snippets so that no bound, and no other file, is lost."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, file_hash, user_path, write_text
from wa_lab.metrics import METRIC_OF
from wa_lab.ownership import Purpose
from wa_lab.worldatlas.snippets import SNIPPET_BEGINNINGS, SNIPPET_ENDINGS, snippets


@dataclass(frozen=True)
class SavedBounds:
    """What saving did. Bounds are given by component."""

    path: Path
    snippets: list[Path]
    #: Bounds of other components, which the file held and still holds.
    kept: dict[str, float]
    #: Bounds that the file held, and that only ``copy`` holds now.
    replaced: dict[str, float]
    copy: Path | None


def save_bounds(bounds: Bounds, path: PathLike, inputs: Sequence[Path] = ()) -> SavedBounds:
    """Write a bounds file and, for official values, its snippets. Every refusal comes before the first write.

    Where the file has a bound of its own and ``bounds`` has the benchmark's, the file's stays. Where both have their
    own, the file is first copied. Snippets of what it held before are removed.

    Args:
        bounds: What to write.
        path: A new file, or a bounds file.
        inputs: Files that must not be written over.
    """
    path = user_path(path)
    check_bounds(bounds, path, inputs)
    earlier = _held_by(path)
    merged = as_saved(bounds, path)
    texts = _snippet_texts(merged, path)

    replaced = _only_in(earlier, merged)
    copy = _keep_copy(path) if replaced else None
    if merged != earlier:
        for file in _snippets_of(path):
            if file not in texts:
                file.unlink()
    write_text(path, merged.as_text())
    _SNIPPET.write(texts)
    return SavedBounds(path, list(texts), kept=_only_in(merged, bounds), replaced=replaced, copy=copy)


def check_bounds(bounds: Bounds, path: Path, inputs: Sequence[Path]) -> None:
    """Raise the error with which ``save_bounds`` would refuse, and write nothing."""
    _BOUNDS_FILE.check(path, inputs)
    texts = _snippet_texts(as_saved(bounds, path), path)
    if texts or _snippets_of(path):
        _refuse_twin(path)
    for file, text in texts.items():
        _SNIPPET.check(file, inputs, text)


def _snippet_texts(bounds: Bounds, path: Path) -> dict[Path, str]:
    return {beside(path, ending): text for ending, text in snippets(bounds).items()}


def _held_by(path: Path) -> Bounds:
    """The bounds in a file; the benchmark's if it is no bounds file."""
    return Bounds.read(path) if _is_bounds(path) else Bounds.read()


def as_saved(bounds: Bounds, path: Path) -> Bounds:
    """``bounds``, with whatever only the file has changed. The benchmark's own set takes nothing over."""
    earlier = _held_by(path)
    benchmark = Bounds.read()
    if bounds == benchmark:
        return bounds
    taken_over = _changed_fields(earlier, benchmark) - _changed_fields(bounds, benchmark)
    fields = {name: value for name, value in asdict(earlier).items() if name in taken_over}
    return bounds.model_copy(update={**fields, "protocols": _protocols(bounds, earlier, fields, path)})


def _changed_fields(bounds: Bounds, benchmark: Bounds) -> set[str]:
    """The names of the ranges and scales that are not the benchmark's."""
    changed = {name for name, value in asdict(bounds).items() if value != getattr(benchmark, name, None)}
    return changed - {"name", "protocols"}


def _protocols(bounds: Bounds, earlier: Bounds, taken_over: Iterable[str], path: Path) -> dict[str, str]:
    """The protocols of ``bounds``, with those of the ranges that are ``taken_over`` from ``earlier``."""
    protocols = dict(bounds.protocols)
    for name in taken_over:
        metric = METRIC_OF.get(name)
        if metric not in earlier.protocols:
            continue
        theirs = earlier.protocols[metric]
        ours = protocols.setdefault(metric, theirs)
        if ours != theirs:
            raise WaLabError(
                f"{path} holds a bound on {name} for protocol {theirs}, and the new bound is for {ours}. "
                "One score cannot mix protocols: name another file to write."
            )
    return protocols


def _only_in(bounds: Bounds, other: Bounds) -> dict[str, float]:
    """Each component's bound in ``bounds`` that neither ``other`` nor the benchmark has."""
    benchmark = Bounds.read()
    found = {}
    for component in METRIC_OF:
        own = bounds.range_of(component)
        if own not in (other.range_of(component), benchmark.range_of(component)):
            found[component] = own.worst
    return found


def _keep_copy(path: Path) -> Path:
    """Copy the file to a name that holds its hash, and return that."""
    copy = beside(path, f".earlier-{file_hash(path)[:8]}.json")
    write_text(copy, path.read_text(encoding="utf-8"))
    return copy


def _refuse_twin(path: Path) -> None:
    """Refuse ``name`` beside a bounds file ``name.json``, and the reverse: their snippets have the same names."""
    twin = beside(path, "" if path.name.endswith(".json") else ".json")
    if _is_bounds(twin):
        raise WaLabError(f"The snippets of {path} would replace those of {twin}: name another file to write.")


def beside(path: Path, ending: str) -> Path:
    """The file that has ``ending`` in place of any ``.json``."""
    return path.parent / (path.name.removesuffix(".json") + ending)


def _snippets_of(path: Path) -> list[Path]:
    """The snippets that lie beside a bounds file now."""
    candidates = [beside(path, ending) for ending in SNIPPET_ENDINGS]
    return [file for file in candidates if _SNIPPET.owns(file)]


def _is_bounds(path: Path) -> bool:
    return re.search(r'"format"\s*:\s*"wa_lab.bounds"', _beginning(path)) is not None


def _is_snippet(path: Path) -> bool:
    return _beginning(path).startswith(SNIPPET_BEGINNINGS)


def _beginning(path: Path) -> str:
    """Enough of a file's text to tell its kind; empty if there is no file."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100_000)


#: A bounds file is never noted, since users may edit it: saving takes over or copies what it holds.
_BOUNDS_FILE = Purpose("a bounds file", _is_bounds)
_SNIPPET = Purpose("a snippet of wa-lab's", _is_snippet)
