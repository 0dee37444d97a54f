"""How a raw value was measured, and the status that follows from it."""

from __future__ import annotations

from dataclasses import dataclass, replace

PRECISIONS = ("reference", "fast")
SUITES = ("image_static", "image_dynamic", "video_static", "video_dynamic", "memory_loop", "experimental", "auxiliary")

BENCHMARK_BACKEND = "official"
BENCHMARK_MAX_SIDE = 1920
PUBLISHED = "published"
NO_WEIGHTS = "none"
#: Stands for what a table does not say about its values.
UNSTATED = "unstated"
#: The benchmark's scoring version of AEPE.
FIRST = "v1"
#: Its version of smoothness since the MSE was corrected.
CORRECTED = "v2_float32_mse"
#: Its version of smoothness before that, whose MSE wrapped modulo 256.
WRAPPED = "v1_uint8_mse"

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
        """Return the benchmark's own procedure, under one of its scoring versions."""
        return cls(BENCHMARK_BACKEND, PUBLISHED, BENCHMARK_MAX_SIDE, "reference", version)

    @classmethod
    def parse(cls, text: str) -> Protocol:
        """Return the protocol that ``str`` writes as ``text``. Any other text raises ``ValueError``."""
        parts = text.split("/")
        if len(parts) not in (5, 6) or not all(parts) or not parts[2].isdecimal():
            raise ValueError(f"{text!r} is not a protocol such as {cls.benchmark(CORRECTED)}")
        backend, weights, max_side, precision, version, *choice = parts
        return cls(backend, weights, int(max_side), precision, version, *choice)

    def __str__(self) -> str:
        text = f"{self.backend}/{self.weights}/{self.max_side}/{self.precision}/{self.version}"
        return f"{text}/{self.choice}" if self.choice else text

    def is_of(self, version: str) -> bool:
        """Return whether it names its backend and has this scoring version, so that it can be followed again."""
        return self.backend != UNSTATED and self.version == version

    def treated(self, treatment: str) -> Protocol:
        """Return this protocol for videos that were altered before they were measured. No treatment changes nothing."""
        return replace(self, version=f"{self.version}+{treatment}") if treatment else self

    @property
    def status(self) -> str:
        """The status of values that were measured this way: one of ``MEASURED``."""
        if self.version == WRAPPED:
            return "legacy"
        if self in (Protocol.benchmark(FIRST), Protocol.benchmark(CORRECTED)):
            return "official"
        return "proxy"
