import pandas as pd

from wa_lab.display import words
from wa_lab.display.words import Mark


def test_only_a_metric_with_a_legacy_form_is_provisional():
    videos = pd.DataFrame(
        {"aepe_status": ["proxy", "failed"], "smoothness_status": ["proxy", "legacy"], "provisional": [True, False]}
    )
    assert words.metric_marks(videos) == {
        "AEPE status": [Mark("proxy"), Mark("failed")],
        "Smoothness status": [Mark("proxy", provisional=True), Mark("legacy")],
    }
    assert words.standing(videos.iloc[0], "smoothness") == "proxy, provisional"


def test_the_glossary_explains_each_mark_once():
    sentences = words.glossary([Mark("legacy"), Mark("official", provisional=True)], [Mark("legacy"), Mark("failed")])
    assert sentences == [f"{word}: {words.MEANINGS[word]}." for word in ("provisional", "legacy")]
    assert words.glossary([Mark("official")]) == []


def test_columns_are_as_wide_as_their_longest_text():
    cells = pd.DataFrame({"Model": ["a", "a longer one"], "Score": ["100.0", "–"]})
    assert words.aligned(cells).splitlines() == ["Model         Score", "a             100.0", "a longer one  –"]
