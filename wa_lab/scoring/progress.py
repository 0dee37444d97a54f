"""What scoring says on standard error while it works."""

from __future__ import annotations

import sys

from tqdm import tqdm

_LOG_SECONDS = 30
_COUNTS = "{n_fmt}/{total_fmt} videos, {rate_noinv_fmt}, {remaining} left{postfix}"
_BAR = "{percentage:3.0f}%|{bar}| " + _COUNTS
_LOG_LINE = _COUNTS + "\n"


class Progress:
    """Messages and a progress bar, both silent unless ``shown``."""

    def __init__(self, *, shown: bool) -> None:
        self._shown = shown

    def say(self, message: str) -> None:
        if self._shown:
            print(message, file=sys.stderr, flush=True)

    def bar(self, total: int) -> tqdm:
        """Return a bar for ``total`` videos. In a log file it writes a line now and then instead."""
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        live = sys.stderr.isatty() or in_notebook
        return tqdm(
            total=total,
            unit=" videos",
            postfix="0 failed",
            bar_format=_BAR if live else _LOG_LINE,
            mininterval=0.1 if live else _LOG_SECONDS,
            miniters=1,
            smoothing=0,  # the mean rate: videos differ too much for a recent one to predict the rest
            disable=not self._shown or not total,
        )
