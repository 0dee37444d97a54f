"""The view of a whole review: its summary, the list of candidates, their cards and the refusals."""

from __future__ import annotations

import warnings
from collections import Counter

from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.host import is_reporting
from wa_lab.display.html import tag
from wa_lab.display.player import Screen, View
from wa_lab.display.style import BLUE, RED, model_colours
from wa_lab.display.words import Mark
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.pairs import text
from wa_lab.pairs.api import GapPairs
from wa_lab.pairs.cards.card import card, controls, media
from wa_lab.pairs.manifest import Pair, Refusal
from wa_lab.pairs.publishing import add_findings
from wa_lab.pairs.review import PairInReview

#: The key of the screen with the accepted and proposed pairs. Every other screen has the key of its one pair.
_SELECTED = "selected"
#: How many refusals are listed at all, and how many of those without a click.
_REFUSALS_LISTED = 200
_REFUSALS_IN_SIGHT = 5
_MODEL_COLUMNS = ["Higher", "Lower"]


class PairReview(View):
    """A review as one widget: its summary, its cards with their buttons, and the candidates that were rejected.

    Args:
        pairs: What ``wa.gap_pairs`` or ``wa.load_gap_pairs`` gave.

    >>> from wa_lab import notebook
    >>> cards = notebook.PairReview(wa.gap_pairs(run, shortlist=False))
    """

    def __init__(self, pairs: GapPairs) -> None:
        self._pairs = pairs
        self._review = pairs.review
        self._key = _SELECTED
        # The warnings of each card's last action, by its key. Such a card stays in view, so that it can be undone.
        self._touched: dict[str, list[str]] = {}

    def finding(self) -> html.Html:
        """The summary as it stands now, for the notebooks of earlier releases."""
        return _snapshot(self._summary(static=is_reporting()))

    def rejected(self) -> html.Html:
        """The rejected candidates as they stand now, for the notebooks of earlier releases."""
        return _snapshot(self._rejected())

    # What stands around the cards

    def _summary(self, static: bool) -> Markup:
        lead = html.lead(text.headline(self._review))
        notes = html.join(html.note(caveat) for caveat in text.caveats(self._review, advice=not static))
        if self._review.pairs:
            return lead + self._counts() + notes + html.synthetic_note(self._colours())
        if misses := self._review.near_misses:
            caption = tag("p", "The nearest misses, and the gates they failed:")
            return lead + notes + caption + self._refusal_table(misses)
        return lead + notes

    def _counts(self) -> Markup:
        pairs = self._review.pairs
        verified = sum(pair.input_verification.verified for pair in pairs)
        standings = Counter(candidate.standing for candidate in self._review.candidates())
        withheld = f", and {standings['withheld']} withheld" if standings["withheld"] else ""
        return html.tiles(
            ("Candidates", len(pairs), f"{verified} with a verified input"),
            ("Accepted", standings["accepted"], f"by a reviewer{withheld}"),
            ("Proposed", standings["proposed"], "awaiting a verdict"),
            ("Rejected", len(self._review.refusals()), "by a check or a reviewer"),
        )

    def _rejected(self) -> Markup:
        refusals = self._review.refusals()
        parts = [tag("p", text.rejections(refusals))]
        if refusals:
            parts.append(self._refusal_table(refusals[:_REFUSALS_IN_SIGHT]))
        if further := refusals[_REFUSALS_IN_SIGHT:_REFUSALS_LISTED]:
            parts.append(tag("details", tag("summary", f"Show {len(further)} more"), self._refusal_table(further)))
        if len(refusals) > _REFUSALS_LISTED:
            parts.append(html.small(f"The manifest lists all {len(refusals):,}."))
        return html.join(parts)

    def _refusal_table(self, refusals: list[Refusal]) -> Markup:
        cells = text.refusal_cells(refusals, self._pairs.show_names)
        return html.table(cells, self._colours(), model_columns=_MODEL_COLUMNS)

    # The screens

    def _screen(self, key: str, static: bool) -> Screen:
        candidates = self._review.candidates()
        parts = [self._summary(static)]
        if candidates:
            parts += self._cards_and_listing(candidates, key, static)
        parts += [_heading("Rejected candidates"), self._rejected(), html.small(" ".join(text.method(self._review)))]
        return Screen(html.join(parts))

    def _cards_and_listing(self, candidates: list[PairInReview], key: str, static: bool) -> list[Markup]:
        """A page begins with its cards. A reviewer chooses from the list, so that comes first in a live view."""
        listing = self._listing(candidates, key, static)
        cards = [self._card(candidate, static) for candidate in candidates if self._shows(candidate, key, static)]
        if static:
            return [*cards, _heading("All candidates"), listing]
        back = html.bar(
            html.choices({_SELECTED: "Accepted and proposed pairs"}, key),
            tag("span", "or click any candidate", cls="wa-small"),
        )
        return [back, listing, *cards]

    def _shows(self, candidate: PairInReview, key: str, static: bool) -> bool:
        """Whether the screen ``key`` has a card for ``candidate``."""
        if key != _SELECTED:
            return key == candidate.pair.key
        return candidate.is_published or (not static and candidate.pair.key in self._touched)

    def _listing(self, candidates: list[PairInReview], key: str, static: bool) -> Markup:
        """The table of all candidates. In a live view, a click on a row opens its card."""
        pairs = [candidate.pair for candidate in candidates]
        return html.table(
            text.candidate_cells(candidates, self._pairs.show_names),
            self._colours(),
            model_columns=_MODEL_COLUMNS,
            marks={"Status": [Mark(pair.high.status, pair.high.provisional) for pair in pairs]},
            opens=None if static else [pair.key for pair in pairs],
            chosen=key,
            short=not static,
        )

    def _card(self, candidate: PairInReview, static: bool) -> Markup:
        pair = candidate.pair
        add_findings(self._review, pair)
        pictures = media(pair, self._review.assets, self._side_colours(pair), self._pairs.show_names)
        if static:
            return card(candidate, pictures)
        notes = [html.note(warning) for warning in self._touched.get(pair.key, [])]
        return card(candidate, pictures, controls(candidate), *notes)

    def _colours(self) -> dict[str, str]:
        shown = [model for pair in self._review.pairs for model in sorted(pair.models)]
        return model_colours([*self._review.models, *shown])

    def _side_colours(self, pair: Pair) -> list[str]:
        """The colours of the higher and the lower side. A model's own colour would give a hidden name away."""
        if not self._pairs.show_names:
            return [BLUE, RED]
        colours = self._colours()
        return [colours[pair.high.model], colours[pair.low.model]]

    # The buttons

    def _act(self, name: str, fields: dict[str, str]) -> None:
        by_key = {candidate.pair.key: candidate for candidate in self._review.candidates()}
        if fields["pair"] not in by_key:
            raise WaLabError("This pair is no longer a candidate. Run the cell again.")
        candidate = by_key[fields["pair"]]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", WaLabWarning)
            self._decide(candidate, name, fields)
        ours = [str(warning.message) for warning in caught if warning.category is WaLabWarning]
        self._touched[candidate.pair.key] = ours

    def _decide(self, candidate: PairInReview, action: str, fields: dict[str, str]) -> None:
        pair = candidate.pair
        # A field that was left as it was shown must not replace a note that someone else has written since.
        typed = None if fields["text"] == fields["shown"] else fields["text"]
        if action == "undo":
            self._pairs.undo(pair)
        elif action == "reject":
            # Enter saves a reason as a note, so a note serves where there is no other.
            self._pairs.reject(pair, typed or candidate.reason or fields["text"])
        elif action == "accept":
            self._pairs.accept(pair, typed)
        elif typed is not None:
            self._pairs.observe(pair, typed)


def _heading(title: str) -> Markup:
    return tag("h4", title, style="margin-top: 18px")


def _snapshot(content: Markup) -> html.Html:
    """An output that does not follow the review. In JupyterLab it says so."""
    if is_reporting():
        return html.Html(content)
    return html.Html(content, html.small("This is the review when the cell ran. The cards' own output is up to date."))
