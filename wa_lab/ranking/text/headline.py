"""The headline of a run: who leads, and what could overturn that."""

from __future__ import annotations

from wa_lab.display import html
from wa_lab.display.html import Html
from wa_lab.ranking.audit.api import audit
from wa_lab.ranking.text.sentences import NO_SCORES, caveats, in_suite, no_case_moves, verdict_sentences
from wa_lab.ranking.verdict import metric_verdicts
from wa_lab.runs.cases import moving
from wa_lab.runs.run import Run

#: Of the models that may be first on a metric, the caveats name this many as such.
_IN_FRONT = 3


class Headline(list[str]):
    """A list of sentences. As a cell's last line it shows the verdicts as conclusions, and the caveats as notes."""

    def __init__(self, *verdicts: str) -> None:
        super().__init__(verdicts)
        self._caveats: set[str] = set()

    def add_caveat(self, sentence: str) -> None:
        self.append(sentence)
        self._caveats.add(sentence)

    def _repr_html_(self) -> str:
        blocks = [html.note(sentence) if sentence in self._caveats else html.lead(sentence) for sentence in self]
        return Html(*blocks)._repr_html_()


def headline(run: Run, *, min_motion: float | None = None, shared: bool = False) -> list[str]:
    """For each suite, ``wa.verdicts`` in sentences, and then those of the audit's findings that could overturn them.

    ``min_motion`` and ``shared`` choose the cases, as in ``wa.leaderboard``.

    >>> from wa_lab import notebook
    >>> notebook.headline(run.select(models="model_a"))[0]
    'AEPE (proxy): only model_a has a score.'
    """
    chosen = moving(run, min_motion)
    if chosen is None:
        return Headline(no_case_moves(run, min_motion))
    verdicts = metric_verdicts(chosen, shared=shared)
    findings = audit(chosen, shared=shared)
    suites = list(dict.fromkeys([*(found.suite for found in verdicts), *findings.suite]))
    several_suites = len(suites) > 1

    sentences = Headline() if verdicts else Headline(NO_SCORES)
    for suite in suites:
        front: list[str] = []
        for found in verdicts:
            if found.suite == suite:
                sentences.append(verdict_sentences(found, several_suites))
                front += found.verdict.models[:_IN_FRONT] if found.verdict.duel else ()
        mattering = findings[findings.matters & (findings.suite == suite)]
        mattering = mattering[mattering.check != "clipped"]  # the verdict has said so
        for caveat in caveats(mattering, front, in_suite(suite, several_suites)):
            sentences.add_caveat(caveat)
    return sentences
