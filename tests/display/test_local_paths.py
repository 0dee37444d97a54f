import nbformat
import pytest
from markupsafe import escape

from wa_lab.display import html
from wa_lab.display.local_paths import without_folders
from wa_lab.display.page import notebook_page
from wa_lab.display.player import PLOTLY_MIME, VIEW_MIME


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("/home/ann/videos/a.mp4 cannot be read: in/out.", "a.mp4 cannot be read: in/out."),
        ('<code title="/mnt/gone/run">(~/runs/first)</code>', '<code title="run">(first)</code>'),
        (r"No file at C:\Users\ann\a.mp4.", "No file at a.mp4."),
        ("load(&#39;/data/run&#39;)", "load(&#39;run&#39;)"),
    ],
)
def test_a_path_keeps_its_last_name(text, left):
    assert without_folders(text) == left


@pytest.mark.parametrize(
    "text", ["A / B", "lab/model/v2", "https://example.org/a/b", "data:image/jpeg;base64,/9j/4A/b", "<p>/imagine</p>"]
)
def test_what_is_no_path_stays(text):
    assert without_folders(text) == text


def test_a_page_holds_no_path_and_no_note_for_the_author(tmp_path):
    folder = tmp_path / "ann's private & secret"
    folder.mkdir()
    warning = f"{folder / 'a.mp4'} is missing."
    shown = [
        {"text/html": html.Html(html.note(warning), html.for_author("Run this command."))._repr_html_()},
        {"text/html": html.Html(html.files_written([folder / "table.csv"]))._repr_html_()},
        {VIEW_MIME: {"screens": {"": {"html": str(escape(warning))}}}},
        {PLOTLY_MIME: {"data": [{"hovertext": [warning], "x": {"bdata": "/AA/BB"}}]}},
    ]
    outputs = [nbformat.v4.new_output("display_data", data) for data in shown]
    cell = nbformat.v4.new_code_cell(f'print("{warning}")', outputs=outputs)
    page = notebook_page(nbformat.v4.new_notebook(cells=[cell]), "page")
    assert page.count("a.mp4 is missing.") == 4
    assert "/AA/BB" in page
    assert [word for word in ("secret", str(tmp_path), "Run this command", "table.csv") if word in page] == []
