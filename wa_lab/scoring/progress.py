"""What scoring says while it works."""

from __future__ import annotations

from tqdm import tqdm

from wa_lab.display.host import is_notebook, progress_stream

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
            print(message, file=progress_stream(), flush=True)

    def bar(self, total: int) -> tqdm:
        """Return a bar for ``total`` videos. In a log file it writes a line now and then instead."""
        stream = progress_stream()
        live = stream.isatty() or is_notebook()
        return tqdm(
            total=total,
            file=stream,
            unit=" videos",
            postfix="0 failed",
            bar_format=_BAR if live else _LOG_LINE,
            mininterval=0.1 if live else _LOG_SECONDS,
            miniters=1,
            smoothing=0,  # the mean rate: videos differ too much for a recent one to predict the rest
            disable=not self._shown or not total,
        )
