"""What remains of a lead, as a record and in words."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from wa_lab.ranking.equalize.leads import remainders
from wa_lab.ranking.equalize.text import remainder_sentence

#: a − b before, and on equal terms with its interval; the kind; the sentence.
LEADS = [
    ((52.8, 17.7, 7.7, 27.7), "remains", "Of a's lead of 52.8 points, 17.7 remain on equal terms (7.7 to 27.7)."),
    ((-52.8, -17.7, -27.7, -7.7), "remains", "Of b's lead of 52.8 points, 17.7 remain on equal terms (7.7 to 27.7)."),
    ((-3, 0, np.nan, np.nan), "remains", "Of b's lead of 3.0 points, 0.0 remain on equal terms."),
    (
        (9, -5, -8, 1),
        "reverses",
        "Of a's lead of 9.0 points, nothing remains on equal terms: it becomes −5.0 (−8.0 to 1.0).",
    ),
    ((9, 12, 8, 16), "grows", "All of a's lead of 9.0 points remains on equal terms: it becomes 12.0 (8.0 to 16.0)."),
    ((0, 0, np.nan, np.nan), "no_lead", "a and b were level, and differ by 0.0 points on equal terms."),
]


@pytest.mark.parametrize(("figures", "kind", "sentence"), LEADS)
def test_the_sentence_is_of_whichever_model_led(figures, kind, sentence):
    summary = pd.DataFrame([figures], columns=["before", "difference", "low", "high"]).assign(suite="s", metric="aepe")
    (found,) = remainders(SimpleNamespace(model_a="a", model_b="b", summary=summary))
    assert (found.kind, remainder_sentence(found)) == (kind, sentence)
