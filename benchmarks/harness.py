"""What the benchmarks share: their options, their clock, and how a figure is set beside its target."""

from __future__ import annotations

import argparse
import math
import os
import platform
import re
import resource
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Target:
    """A measured figure, and the limits that it should keep."""

    name: str
    figure: float
    unit: str = "×"
    least: float = -math.inf
    most: float = math.inf

    @property
    def is_met(self) -> bool:
        return self.least <= self.figure <= self.most

    def __str__(self) -> str:
        limit = f"at most {self.most:g}" if math.isfinite(self.most) else f"at least {self.least:g}"
        outcome = "met" if self.is_met else "MISSED"
        return f"{self.name}: {self.figure:.3g} {self.unit} ({limit}: {outcome})"


def judge(targets: Iterable[Target]) -> int:
    """Print each target as it comes, and return the exit status, which is 1 if any is missed."""
    status = 0
    for target in targets:
        print(target, flush=True)
        if not target.is_met:
            status = 1
    return status


def parser_of(description: str | None, parts: Collection[str] = ()) -> argparse.ArgumentParser:
    """Return a parser whose help is ``description`` as it is written. With ``parts``, ``--parts`` chooses of them."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if parts:
        parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts), help="By default, all.")
    return parser


class FrameSize(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def frame_size(text: str) -> FrameSize:
    """Read an option such as 832x480."""
    width, height = text.split("x")
    return FrameSize(int(width), int(height))


def checkout(text: str) -> Path:
    """Read an option that names a checkout. Under any other folder, Python would import the installed package."""
    folder = Path(text).expanduser().resolve()
    if not (folder / "wa_lab").is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout of wa_lab")
    return folder


def environment_of(folder: Path) -> dict[str, str]:
    """Return the environment in which ``python -P`` imports the checkout in ``folder``."""
    return os.environ | {"PYTHONPATH": str(folder)}


def cpu_seconds() -> float:
    """Return the CPU time of this process and of the children that it has waited for."""
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def processor() -> str:
    """Return the processor's name as Linux gives it. On ARM it gives none, so the architecture stands in."""
    name = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return name[1] if name else platform.machine()
