"""Progress on standard error: a bar in terminals and notebooks, and a line now and then in log files."""

from __future__ import annotations

import sys
from time import monotonic

from tqdm import tqdm

_LOG_SECONDS = 30.0
_COUNTS = "{n_fmt}/{total_fmt} videos, {rate_noinv_fmt}, {remaining} left{postfix}"


class Progress:
    def __init__(self, total: int, *, shown: bool) -> None:
        self.done = self.failed = 0
        self._total, self._shown = total, shown and total > 0
        self._began = self._logged = monotonic()
        self._bar = tqdm(
            total=total,
            unit=" videos",
            postfix="0 failed",
            bar_format="{percentage:3.0f}%|{bar}| " + _COUNTS,
            smoothing=0,  # the mean rate: videos differ too much for a recent one to predict the rest
            disable=not self._shown or not (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")),
        )

    def advance(self, *, failed: bool) -> None:
        self.done += 1
        self.failed += failed
        postfix, now = f"{self.failed} failed", monotonic()
        if not self._bar.disable:
            self._bar.set_postfix_str(postfix, refresh=False)
            self._bar.update()
        elif self._shown and (self.done in (1, self._total) or now - self._logged >= _LOG_SECONDS):
            self._logged, elapsed = now, now - self._began
            line = tqdm.format_meter(
                self.done, self._total, elapsed, unit=" videos", bar_format=_COUNTS, postfix=postfix
            )
            print(line, file=sys.stderr, flush=True)

    def close(self) -> None:
        self._bar.close()
