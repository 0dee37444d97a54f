"""How a raw value was measured, and the status that follows from it."""

from __future__ import annotations

from dataclasses import dataclass

METRICS = ("aepe", "smoothness")
BACKENDS = ("official", "classical")
PRECISIONS = ("reference", "fast")
SUITES = ("image_static", "image_dynamic", "video_static", "video_dynamic", "memory_loop", "experimental", "auxiliary")

#: The raw values that one pass of each metric yields.
RAW_VALUES = {
    "aepe": ("aepe", "magnitude"),
    "smoothness": ("mse", "mse_wrapped", "mse_blend", "ssim", "lpips"),
}

BENCHMARK_MAX_SIDE = 1920
PUBLISHED = "published"
NO_WEIGHTS = "none"
CORRECTED = "v2_float32_mse"
WRAPPED = "v1_uint8_mse"
#: The scoring version under which wa_lab measures each metric.
VERSIONS = {"aepe": "v1", "smoothness": CORRECTED}

#: Statuses of rows that hold a value, most trusted first.
MEASURED = ("official", "proxy", "legacy")


@dataclass(frozen=True)
class Protocol:
    """All that decides one metric's raw value. Values are pooled only when their protocols are equal.

    Tables and files hold it as text: ``official/published/1920/reference/v2_float32_mse``.
    """

    backend: str
    weights: str  # PUBLISHED, NO_WEIGHTS, or a digest of the tensors
    max_side: int
    precision: str
    version: str

    @classmethod
    def benchmark(cls, metric: str) -> Protocol:
        """The benchmark's own procedure for ``metric``."""
        return cls("official", PUBLISHED, BENCHMARK_MAX_SIDE, "reference", VERSIONS[metric])

    @classmethod
    def parse(cls, text: str) -> Protocol:
        """The inverse of ``str``. Raises ``ValueError`` for anything else."""
        parts = text.split("/")
        if len(parts) != 5 or not all(parts) or not parts[2].isdecimal():
            raise ValueError(f"{text!r} is not a protocol such as {cls.benchmark('smoothness')}")
        return cls(parts[0], parts[1], int(parts[2]), parts[3], parts[4])

    def __str__(self) -> str:
        return f"{self.backend}/{self.weights}/{self.max_side}/{self.precision}/{self.version}"

    @property
    def status(self) -> str:
        if self.version == WRAPPED:
            return "legacy"
        return "official" if any(self == Protocol.benchmark(metric) for metric in METRICS) else "proxy"
