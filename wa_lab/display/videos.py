"""Videos that play in step."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from wa_lab.errors import LackingDataError, VideoError, WaLabError
from wa_lab.metrics import METRICS
from wa_lab.scoring.steps import scored_file
from wa_lab.video.encode import web_copy
from wa_lab.words import TITLES, Html, as_html, standing

#: More videos than this make a page heavy.
MAX_VIDEOS = 12

#: Brings the other videos of a group to the same share of their length as the one with the controls. It stands in
#: attributes, since those also run in a widget, where a script would not.
_FOLLOW = """if (this.controls)
for (const other of this.closest('.wa-in-step').querySelectorAll('video')) {
  const ratio = other.duration / this.duration;
  if (other === this || !isFinite(ratio)) continue;
  other.playbackRate = Math.min(16, Math.max(1 / 16, this.playbackRate * ratio));
  const time = this.currentTime * ratio;
  if (this.paused || Math.abs(other.currentTime - time) > 0.08) other.currentTime = time;
  this.paused ? other.pause() : other.play().catch(() => {});
}"""
_PLAYER = Html(
    '<video src="{source}" {controls} muted loop playsinline preload="auto" style="width: 100%" onplay="{follow}"'
    ' onpause="this.onplay(event)" onseeked="this.onplay(event)" ontimeupdate="this.onplay(event)"></video>'
)
_FIGURE = Html(
    '<figure style="margin: 0; min-width: 0; overflow-wrap: anywhere"><figcaption>{}</figcaption>{}'
    "<div><small>{}</small></div></figure>"
)
_GROUP = Html(
    '<div class="wa-in-step" style="display: grid; grid-template-columns: repeat({}, 1fr); gap: 10px">{}</div>'
)


def data_url(kind: str, content: bytes) -> str:
    """A URL that holds ``content``, whose media type is ``kind``."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def player(mp4: bytes, *, leads: bool) -> Html:
    """A video element. Within ``in_step``, the one that ``leads`` has the controls, and the others follow it."""
    controls = "controls autoplay" if leads else ""
    return _PLAYER.format(source=data_url("video/mp4", mp4), controls=controls, follow=_FOLLOW)


def captioned(caption: str, content: Html, remark: str = "") -> Html:
    """A picture or a video, with a caption above it and a remark below."""
    return _FIGURE.format(caption, content, remark)


def in_step(parts: Iterable[Html], abreast: int = 2) -> Html:
    """A grid of ``captioned`` parts, whose videos play in step."""
    return _GROUP.format(abreast, Html().join(parts))


def videos(groups: Mapping[str, pd.DataFrame]) -> Html:
    """Play videos in step, two abreast, each with its scores and with any ``remark`` that its row has.

    Args:
        groups: Under each heading, some rows of a run's ``videos``. There may be twelve rows in all.

    >>> from wa_lab import notebook
    >>> view = notebook.videos({"The boat": run.select(cases="boat").videos})
    """
    count = sum(len(rows) for rows in groups.values())
    if count > MAX_VIDEOS:
        raise WaLabError(f"There are {count:,} videos to play, and the limit is {MAX_VIDEOS}: select fewer.")
    parts = []
    has_leader = False
    for heading, rows in groups.items():
        parts.append(Html('<h4 style="grid-column: 1 / -1; margin: 8px 0 0">{}</h4>').format(heading))
        for _, video in rows.iterrows():
            try:
                content = player(web_copy(scored_file(video)), leads=not has_leader)
                has_leader = True
            except LackingDataError as lack:
                content = as_html(str(lack))
            except VideoError:  # whose message names a folder, which no page may show
                content = as_html(f"{Path(video.path).name} cannot be read.")
            maker = f"{video.model}, sample {video['sample']}" if video["sample"] else video.model
            parts.append(captioned(maker, content, _remarks(video)))
    return in_step(parts)


def _remarks(video: pd.Series) -> str:
    remarks = [
        f"{TITLES[metric]} {100 * video[f'{metric}_score']:.1f} ({standing(video, metric)})"
        for metric in METRICS
        if pd.notna(video[f"{metric}_score"])
    ]
    if "remark" in video:
        remarks.append(str(video.remark))
    return " · ".join(remarks)
