"""Deciding what is left to do in a run."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from wa_lab.errors import VideoError, WaLabError
from wa_lab.runs.jobs import Job
from wa_lab.runs.store import MAX_SHARDS
from wa_lab.runs.store_writer import Writer
from wa_lab.video.find import Video
from wa_lab.video.source import video_hash, video_stamp


def parse_shard(text: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", "0/1" if text is None else str(text).strip())
    if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
        raise WaLabError(
            f"A shard is I/N, with I from 0 to N − 1 and N up to {MAX_SHARDS:,}, such as 0/4; not {text!r}."
        )
    return int(match[1]), int(match[2])


def shard_of(video: Video, count: int) -> int:
    """By name and not by position, so that shards agree even if videos are added between their starts."""
    return int.from_bytes(hashlib.sha256(f"{video.model}/{video.case}".encode()).digest()[:8]) % count


def plan(
    videos: list[Video], metrics: tuple[str, ...], writer: Writer, say: Callable[[str], None]
) -> tuple[list[Job], list[Job]]:
    """The jobs to do, and the videos whose records are out of date: new, moved or changed."""
    known, done = writer.known()
    jobs, touched = {}, []
    for video in videos:
        key = video.model, video.case
        record = known.get(key)
        job = jobs[key] = Job(video, metrics, _or_nothing(video_stamp, video.path), record.sha256 if record else "")
        if record and record.sha256 and job.stamp != record.stamp:
            touched.append(job)

    if touched:
        say(f"Checking by hash {len(touched):,} videos that were moved or touched.")
    hashing = ThreadPoolExecutor(4)
    try:
        hashes = hashing.map(lambda job: _or_nothing(video_hash, job.video.path), touched)
        for job, sha256 in zip(touched, hashes, strict=True):
            # What cannot be read just now keeps its results, and with no stamp it is checked again next time.
            jobs[job.video.model, job.video.case] = replace(job, sha256=sha256) if sha256 else replace(job, stamp="")
    finally:
        hashing.shutdown(wait=False, cancel_futures=True)

    to_do, out_of_date = [], []
    for key, job in jobs.items():
        record = known.get(key)
        now = job.video.suite, writer.stored_path(job.video.path), job.stamp, job.sha256
        if record is None or now != (record.suite, record.path, record.stamp, record.sha256):
            out_of_date.append(job)
        if record is None or job.sha256 != record.sha256:
            to_do.append(job)
        elif missing := tuple(metric for metric in metrics if (*key, metric) not in done):
            to_do.append(replace(job, metrics=missing))
    return to_do, out_of_date


def _or_nothing(read: Callable[[Path], str], path: Path) -> str:
    try:
        return read(path)
    except VideoError:  # the worker will state it
        return ""
