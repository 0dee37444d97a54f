"""A review of gap pairs as cards: with buttons in JupyterLab, and as plain markup in a report."""

import os
import shlex
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from wa_lab.display.outputs import as_output
from wa_lab.display.videos import captioned, data_url, in_step, player
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, real_path
from wa_lab.host import is_reporting
from wa_lab.names import listing
from wa_lab.pairs.copies import copies_of
from wa_lab.pairs.manifest import Pair, Side
from wa_lab.pairs.review import GapPairs, load_gap_pairs, manifest_file
from wa_lab.pairs.standing import PUBLISHED, candidates, lacks, summary, title
from wa_lab.plot.pairs import pair as curves
from wa_lab.video.match import MIN_INLIERS
from wa_lab.words import NOTE, Html, as_html, marks

_REFUSALS_LISTED = 200
_METHOD = (
    "Higher and lower refer to the score only, not to the videos' overall quality. An input is verified if both first "
    f"frames match it, with at least {MIN_INLIERS} SIFT inliers."
)
_FOLDED = Html("<details><summary>{}</summary>{}</details>")
_PICTURE = Html('<img src="{}" alt="{}" style="width: 100%; height: auto">')
_ABSENT = Html("<p><small>{}</small></p>")


class PairReview:
    """A review's summary, a card for each candidate, and the pairs that were turned down.

    In JupyterLab each card has its buttons. A report shows the accepted and proposed pairs, and tells the terminal
    what is lacking.

    Args:
        pairs: What ``wa.gap_pairs`` or ``wa.load_gap_pairs`` gave.

    >>> from wa_lab import notebook
    >>> cards = notebook.PairReview(wa.gap_pairs(run, shortlist=False))
    """

    def __init__(self, pairs: GapPairs) -> None:
        self._pairs = pairs

    def _ipython_display_(self) -> None:
        if not is_reporting():
            display(self._widget())
            return
        for fact, advice in lacks(self._pairs.manifest):
            print(f"{fact} {advice}".strip(), file=sys.stderr)
        display(summary(self._pairs.manifest))
        for pair in candidates(self._pairs.manifest):
            if pair.review_status in PUBLISHED:
                display(Html('<h3 style="overflow-wrap: anywhere">{}</h3>').format(_heading(pair)), *self._card(pair))
        display(self._the_rest())

    def _the_rest(self) -> Html:
        """What the words mean, and the tables of all candidates and refusals."""
        pairs = self._pairs
        tables = {"Candidates": pairs.table, "Turned down": pairs.rejected, "Nearest misses": pairs.near_misses}
        folded = [
            _FOLDED.format(f"{name} ({len(table):,})", as_html(pairs.cells(table), rows=_REFUSALS_LISTED))
            for name, table in tables.items()
            if len(table)
        ]
        return as_html(_METHOD, *folded)

    def _card(self, pair: Pair) -> list[Any]:
        """What is displayed of a pair: its case, its videos and their worst frames, and then their curves."""
        copies = copies_of(pair, self._pairs.copies)
        findings = [f"The higher side {phrase}." for phrase in pair.contrasts]
        videos = []
        frames = []
        for role, side in pair.sides.items():
            caption = f"{role.capitalize()}er"
            video = _ABSENT.format("The video is missing, changed or unreadable.")
            if role in copies:
                video = player(copies[role], leads=role == "high" or "high" not in copies)
            videos.append(captioned(f"{caption}: {100 * side.normalized:.1f}", video, self._remarks(side)))
            if side.worst_frame:
                frames.append(_picture(f"{caption}: worst frame, {side.worst_frame}", copies.get(f"{role}_frame")))
            if side.flags:
                findings.append(f"The {role}er video is flagged: {listing(side.flags)}.")
        if pair.motion_screen == "unscreened":
            findings.append("Nothing shows that the higher side moves enough.")

        parts = [Html("<small>{}</small>").format(_labels(pair)), pair.prompt or ""]
        if pair.observation and is_reporting():  # in JupyterLab it stands in the card's field
            parts.append(Html("<p><b>Observation:</b> {}</p>").format(pair.observation))
        if findings:
            parts.append(NOTE.format(" ".join(findings)))
        pictures = [_picture("Input image", copies.get("input")), *frames]
        card = as_html(*parts, in_step(videos), in_step(pictures, abreast=3))
        return [card, curves(pair)] if frames else [card]

    def _remarks(self, side: Side) -> str:
        remarks = [side.model] if self._pairs.show_names else []
        if side.magnitude is not None:
            remarks.append(f"moves {side.magnitude:.2f} px a frame")
        if side.samples > 1:
            remarks.append(f"mean of {side.samples} samples; this is sample {side.sample}")
        return " · ".join(remarks)

    def _widget(self) -> widgets.VBox:
        """The summary, above a list of the candidates in which a click opens a card."""
        pairs = candidates(self._pairs.manifest)
        lead = widgets.HTML()
        rest = widgets.HTML()
        cards = widgets.Accordion([widgets.VBox() for _ in pairs])

        def refresh() -> None:
            now = {pair.key: pair for pair in candidates(self._pairs.manifest)}
            pairs[:] = [now.get(pair.key, pair) for pair in pairs]
            cards.titles = tuple(map(_heading, pairs))
            lead.value = summary(self._pairs.manifest)._repr_html_()
            rest.value = self._the_rest()._repr_html_()

        def fill(change: Any) -> None:
            if change.new is not None and not cards.children[change.new].children:
                pair = pairs[change.new]
                card = widgets.Output(outputs=list(map(as_output, self._card(pair))))
                cards.children[change.new].children = [*self._controls(pair, refresh), card]

        refresh()
        cards.observe(fill, "selected_index")
        cards.selected_index = 0 if pairs else None
        return widgets.VBox([lead, cards, rest])

    def _controls(self, pair: Pair, refresh: Callable[[], None]) -> list[widgets.Widget]:
        """The field for a note, which is saved when it is left, the buttons, and a place for what they say."""
        pairs = self._pairs
        field = widgets.Text(
            pair.observation,
            placeholder="What the pair shows, or why to reject it",
            continuous_update=False,
            layout={"flex": "1"},
        )
        messages = widgets.Output()

        def undo() -> None:
            pairs.undo(pair)
            field.value = pairs.decision(pair).observation

        def act(action: Callable[[], None], _: object) -> None:
            with messages:
                messages.clear_output()
                action()
            refresh()

        field.observe(partial(act, lambda: pairs.observe(pair, field.value)), "value")
        actions = {
            "Accept": lambda: pairs.accept(pair),
            "Reject": lambda: pairs.reject(pair, field.value),
            "Undo": undo,
        }
        buttons = [widgets.Button(description=label, layout={"width": "6em"}) for label in actions]
        for button in buttons:
            button.on_click(partial(act, actions[button.description]))
        return [widgets.HBox([field, *buttons]), messages]


def _heading(pair: Pair) -> str:
    return f"{pair.review_status.capitalize()} · {pair.sample_id} · {title(pair.metric)} gap {100 * pair.gap:.1f}"


def _labels(pair: Pair) -> str:
    labels = [marks(pair.high.status, pair.high.provisional), f"input {pair.input}"]
    if pair.input == "verified":
        labels.append("{high_inliers} and {low_inliers} inliers".format_map(pair.input_verification))
    if pair.rank_score is not None:
        labels.append(f"rank {pair.selection_rank} on the benchmark's shortlist")
    return " · ".join(filter(None, [*labels, pair.suite, pair.style, pair.scene, pair.motion_category]))


def _picture(caption: str, jpeg: bytes | None) -> Html:
    picture = _PICTURE.format(data_url("image/jpeg", jpeg), caption) if jpeg else _ABSENT.format("There is no picture.")
    return captioned(caption, picture)


def saved_review(
    review: PathLike, metric: str | None = None, show_names: bool = True, out: PathLike | None = None
) -> GapPairs:
    """A review exactly as it was last saved. It needs neither its run nor its videos, and opening it only reads.

    Args:
        review: The review's folder, which also takes any further decisions.
        metric: The metric to show. By default it is every one that has decisions, or else the one searched last.
        show_names: False hides the models' names. Those that the review hides stay hidden.
        out: In a report, the page's folder, which gets a copy of the review. It is not used in JupyterLab.

    >>> from wa_lab import notebook
    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/finished")
    >>> notebook.saved_review(saved).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    pairs = load_gap_pairs(review, metric)
    whole = pairs.manifest
    if metric and not whole.searches:
        raise WaLabError(f"The review in {review} has no {metric} pairs. Leave metric out, or name runs to search.")
    decided = [decision.pair[0] for decision in whole.decisions if decision.in_force and not decision.elsewhere]
    pairs.manifest = whole.only(decided or list(whole.searches)[-1:])
    pairs.published_only = False
    pairs.show_names &= show_names
    if out and is_reporting() and real_path(manifest_file(out)) != real_path(manifest_file(review)):
        pairs.publish(out)
    return pairs


def publish_command(review: PathLike, show_names: bool = True) -> Html:
    """The command that makes the ``gap_pairs`` page of a saved review. It names this Python, so it works anywhere.

    Args:
        review: The review's folder.
        show_names: False hides the models' names on the page.

    >>> from wa_lab import notebook
    >>> notebook.publish_command(review="mine")  # doctest: +ELLIPSIS
    cd ... && ... -m wa_lab report gap_pairs --out reports/pairs -p review mine
    """
    folder, python, review = map(shlex.quote, [os.getcwd(), sys.executable, str(review)])
    command = f"cd {folder} && {python} -m wa_lab report gap_pairs --out reports/pairs -p review {review}"
    if not show_names:
        command += " -p show_names false"
    return Html() if is_reporting() else Html("<pre>{}</pre>").format(command)
