"""Videos that play in step, in rows."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.player import Screen, View
from wa_lab.display.words import TITLES, number, standing
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics import METRICS
from wa_lab.video.preview import web_copy

#: More videos than this make a page heavy.
MAX_VIDEOS = 12


def videos(groups: Mapping[str, pd.DataFrame]) -> View:
    """Play videos in step, two abreast, each with its scores.

    Args:
        groups: Under each heading, some rows of a run's ``videos``. There may be twelve rows in all.

    >>> from wa_lab import notebook
    >>> view = notebook.videos({"The boat": run.select(cases="boat").videos})
    """
    count = sum(len(rows) for rows in groups.values())
    if count > MAX_VIDEOS:
        raise WaLabError(
            f"There are {count:,} videos to play, and the limit is {MAX_VIDEOS}: select one case, and one sample of it."
        )
    return _SideBySide(groups)


class _SideBySide(View):
    def __init__(self, groups: Mapping[str, pd.DataFrame]) -> None:
        self._has_leader = False
        parts = []
        for heading, rows in groups.items():
            figures = [self._figure(video) for _, video in rows.iterrows()]
            parts += [tag("h4", heading), tag("div", *figures, cls="wa-grid pairs")]
        self._card = tag("div", *parts, cls="wa-card")

    def _screen(self, key: str, static: bool) -> Screen:
        return Screen(self._card)

    def _figure(self, video: pd.Series) -> Markup:
        scores = [
            f"{TITLES[metric]} {number(100 * video[f'{metric}_score'])} ({standing(video, metric)})"
            for metric in METRICS
            if pd.notna(video[f"{metric}_score"])
        ]
        maker = f"{video.model}, sample {video['sample']}" if video["sample"] else video.model
        return html.captioned(maker, self._player(video.path), " · ".join(scores))

    def _player(self, path: object) -> Markup:
        """The video at ``path``, or why it is absent. The first one that plays gets the controls."""
        if not isinstance(path, str):
            return html.absent("Its source names no file")
        try:
            mp4 = web_copy(path)
        except VideoError:
            return html.absent("The video is missing or unreadable")
        leads = not self._has_leader
        self._has_leader = True
        return html.video(mp4, leads)
