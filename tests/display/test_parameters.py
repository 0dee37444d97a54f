from pathlib import Path

import nbformat
import pytest

from wa_lab import WaLabError
from wa_lab.display.parameters import parameter_values

DEFAULTS = "case = None\nq: float = 0.95\nshared = False\nmodels = []\nnames = {}\nhome = Path.home()\nout = 'results'"


def values_for(**given):
    cell = nbformat.v4.new_code_cell(DEFAULTS, metadata={"tags": ["parameters"]})
    return parameter_values(nbformat.v4.new_notebook(cells=[cell]), Path("mine.ipynb"), given, Path("report"))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("case", "0077", "0077"),
        ("q", "0.9", 0.9),
        ("shared", "true", True),
        ("models", "a, b,", ["a", "b"]),
        ("models", '["a,b"]', ["a,b"]),
        ("names", '{"old": "new"}', {"old": "new"}),
        ("home", "12", "12"),
        ("out", "elsewhere", "elsewhere"),
    ],
)
def test_text_takes_the_type_of_the_default(name, text, value):
    assert values_for(**{name: text}) == {"out": "report", name: value}


def test_text_of_another_type_is_refused():
    with pytest.raises(WaLabError, match="names takes a JSON object, not 'old=new'"):
        values_for(names="old=new")
