"""``wa-lab compare`` on a table of values. tests/analysis/test_equalize.py has it with ``--equalize``."""

import io

import pandas as pd
import pytest

from tests.make_cases import errors, rows, save


@pytest.fixture
def compare(wa_lab, tmp_path):
    values = rows(a=errors(8, 0.1), **{"b, large": errors(8, 0.3, 1)}, c=errors(8, 0.6, 2))
    protocol = "classical/none/1920/reference/v1"  # so that --equalize asks for no weights
    save(tmp_path / "values.csv", values.assign(status="proxy", aepe_protocol=protocol, smoothness_protocol=protocol))
    return lambda *words: wa_lab("compare", "values.csv", *words)


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_it_says_who_is_ahead(compare, format):
    status, out, _ = compare("--models", "c, a", "--format", format)
    assert status == 0
    assert "points ahead of c on 8 shared cases" in out


@pytest.mark.parametrize(
    ("words", "pair"), [((), ["a", "b, large"]), (("--models", '"b, large",c'), ["b, large", "c"])]
)
def test_csv_names_the_models(compare, words, pair):
    summary = pd.read_csv(io.StringIO(compare(*words, "--format", "csv")[1]))
    assert summary[["model_a", "model_b"]].values.tolist() == [pair, pair]
    assert (summary.difference > 0).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--models", "a"), "--models must name two models"),
        (("--models", "a,b, large"), "a name that holds a comma"),
        (("--models", "a,d"), "no model called 'd'"),
        (("--cases", "5"), "--cases works only with --equalize"),
        (("--equalize",), "missing"),
    ],
)
def test_refusals(compare, words, message):
    status, out, err = compare(*words)
    assert (status, out) == (2, "")
    assert message in err
