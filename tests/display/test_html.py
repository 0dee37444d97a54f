import re
import subprocess
import sys

import pandas as pd
import pytest

from wa_lab.display import html
from wa_lab.display.words import MEANINGS, Mark


def texts(markup, name="td"):
    return re.findall(f"<{name}(?: [^>]*)?>(.*?)</{name}>", markup)


def explained(markup):
    """The marks in the glossary under a table."""
    return [word for word, meaning in MEANINGS.items() if f"{word}: {meaning}" in markup.striptags()]


def test_an_element_escapes_its_text_and_its_attributes():
    made = html.tag("p", "<b>", html.tag("input", hidden=True), title='"', data_x=0, left_out=None, off=False)
    assert made == '<p title="&#34;" data-x="0">&lt;b&gt;<input hidden=""></p>'


def test_a_table_guesses_neither_marks_nor_models_from_its_text():
    cells = pd.DataFrame({"Model": ["proxy"], "Status": ["legacy"], "Winner": ["proxy"]})
    assert explained(html.table(cells)) == []
    told = html.table(cells, {"proxy": "red"}, model_columns=["Winner"], marks={"Status": [Mark("official", True)]})
    assert explained(told) == ["provisional"]
    assert f'<td title="{MEANINGS["provisional"]}">legacy</td>' in told
    assert texts(told) == ["proxy", "legacy", html.model_name("proxy", "red")]


def test_the_marks_of_a_column_that_is_not_shown_are_not_explained():
    assert explained(html.table(pd.DataFrame({"Model": ["a"]}), marks={"AEPE status": [Mark("proxy")]})) == []


@pytest.mark.parametrize(
    ("columns", "marks"),
    [
        ({"status": ["proxy", None]}, ["proxy"]),
        ({"aepe_status": ["official", "published"], "provisional": [False, True]}, ["provisional", "published"]),
        ({"provisional": pd.array([False, None], "boolean")}, []),
        ({"model": ["proxy", "legacy"], "review_status": ["no proxy", "accepted"]}, []),
    ],
)
def test_a_users_table_is_marked_by_the_values_of_its_columns(columns, marks):
    assert explained(html.data_table(pd.DataFrame(columns))) == marks


def test_a_users_table_keeps_a_named_index_and_shows_four_digits():
    frame = pd.DataFrame({"status": ["proxy", "failed"], "mse": [1 / 3, None], "n": [12345.6, 2]}).set_index("status")
    shown = html.data_table(frame)
    assert texts(shown, "th") == ["status", "mse", "n"]
    assert texts(shown) == ["proxy", "0.3333", "12346", "failed", "–", "2"]
    assert explained(shown) == ["proxy"]


def test_a_result_says_how_many_rows_it_leaves_out():
    shown = html.result_html("<b>", pd.DataFrame({"n": range(1000)}, index=[f"row {i}" for i in range(1000)]))
    assert texts(shown, "p") == ["&lt;b&gt;", "These are the first 60 of 1,000 rows."]
    assert texts(shown) == [str(n) for n in range(60)]


@pytest.mark.slow
def test_a_run_can_show_itself_without_plotly_or_ipython():
    code = "import sys, wa_lab.display.html; print({'plotly', 'IPython', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
