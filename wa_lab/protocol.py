"""How a raw value was measured, and the status that follows from it."""

from __future__ import annotations

from dataclasses import astuple, dataclass

PRECISIONS = ("reference", "fast")
SUITES = ("image_static", "image_dynamic", "video_static", "video_dynamic", "memory_loop", "experimental", "auxiliary")

BENCHMARK_BACKEND = "official"
BENCHMARK_MAX_SIDE = 1920
PUBLISHED = "published"
NO_WEIGHTS = "none"
#: Stands for what a table does not say about its values.
UNSTATED = "unstated"
#: The benchmark's scoring versions: of AEPE, and of smoothness after and before its MSE was corrected.
FIRST, CORRECTED, WRAPPED = "v1", "v2_float32_mse", "v1_uint8_mse"

#: Statuses of rows that hold a value, most trusted first.
MEASURED = ("official", "proxy", "legacy")


@dataclass(frozen=True)
class Protocol:
    """All that decides one metric's raw value. Values are pooled only when their protocols are equal.

    Tables and files hold it as text: ``official/published/1920/reference/v2_float32_mse``, followed by any choice
    of frames or pixels, as in ``/frames=0:16,fps=8``.
    """

    backend: str
    weights: str  # PUBLISHED, NO_WEIGHTS, or a digest of the tensors
    max_side: int
    precision: str
    version: str
    choice: str = ""

    @classmethod
    def benchmark(cls, version: str) -> Protocol:
        """The benchmark's own procedure, under one of its scoring versions."""
        return cls(BENCHMARK_BACKEND, PUBLISHED, BENCHMARK_MAX_SIDE, "reference", version)

    @classmethod
    def parse(cls, text: str) -> Protocol:
        """The inverse of ``str``. Raises ``ValueError`` for anything else."""
        parts = text.split("/")
        if len(parts) not in (5, 6) or not all(parts) or not parts[2].isdecimal():
            raise ValueError(f"{text!r} is not a protocol such as {cls.benchmark(CORRECTED)}")
        return cls(parts[0], parts[1], int(parts[2]), *parts[3:])

    def __str__(self) -> str:
        return "/".join(map(str, astuple(self))).removesuffix("/")

    @property
    def status(self) -> str:
        if self.version == WRAPPED:
            return "legacy"
        return "official" if self in (Protocol.benchmark(FIRST), Protocol.benchmark(CORRECTED)) else "proxy"
