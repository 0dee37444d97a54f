"""Where a meter's time goes. On CUDA the clock is the stream's own events, so timing adds no waiting."""

from __future__ import annotations

import time
from collections import defaultdict
from itertools import pairwise
from typing import Any

import torch

from wa_lab.metrics.official import NetworkMeter
from wa_lab.nets import mixing, sea_raft


class Stages:
    """Times the stages of ``meter`` from each ``restart`` on. A stage inside another counts only for the inner one."""

    def __init__(self, meter: NetworkMeter) -> None:
        self.on_cuda = meter.device.type == "cuda"
        self.open = ["upload"]
        self.marks: list[tuple[str, Any]] = []
        network: Any = meter.network
        self.watch("scoring", meter, "_batch")
        self.watch("frame features", meter, "_encode")
        if meter.metric.name == "aepe":
            self.watch("refinement and upsampling", network, "forward")
            self.watch("context encoder", network.cnet, "forward")
            for function in ("correlate", "look_up"):
                self.watch("correlation", sea_raft, function)
        else:
            self.watch("flow modules", network, "forward")
            self.watch("mixing blocks", network.feature_bone, "together")
            self.watch("scan", mixing, "selective_scan")
            self.watch("U-Net", network.unet, "forward")

    def restart(self) -> None:
        self.marks.clear()
        self.mark()

    def watch(self, stage: str, owner: object, name: str) -> None:
        function = getattr(owner, name)

        def timed(*arguments: Any) -> Any:
            self.open.append(stage)
            self.mark()
            try:
                return function(*arguments)
            finally:
                self.open.pop()
                self.mark()

        setattr(owner, name, timed)

    def mark(self) -> None:
        now: Any = time.perf_counter()
        if self.on_cuda:
            now = torch.cuda.Event(enable_timing=True)
            now.record()
        self.marks.append((self.open[-1], now))

    def shares(self) -> dict[str, float]:
        self.mark()
        if self.on_cuda:
            torch.cuda.synchronize()
        spent: dict[str, float] = defaultdict(float)
        for (stage, start), (_, end) in pairwise(self.marks):
            spent[stage] += start.elapsed_time(end) if self.on_cuda else end - start
        return {stage: part / sum(spent.values()) for stage, part in spent.items()}
