import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wa_lab.scoring.discover.pattern import Pattern

TEXT = st.text("ab_", min_size=1, max_size=2)
SEGMENT = st.one_of(st.just("**"), st.lists(TEXT | st.just(""), min_size=1, max_size=4))


@settings(max_examples=60, derandomize=True)
@given(st.lists(SEGMENT, max_size=3), st.data())
@pytest.mark.slow
def test_a_pattern_fits_whatever_a_backtracking_expression_fits(segments, data):
    texts = [s if s == "**" else re.sub(r"\*+", "*", "*".join(s)) or "a" for s in segments] + ["*_{case}_{sample}"]
    plain = "".join("([^/]+/)*" if t == "**" else t.replace("*", "[^/]*") + "/" for t in texts)
    plain = plain.replace("{case}", "(?P<case>[^/]+)").replace("{sample}", "(?P<sample>[^/]+)")
    fitting = data.draw(st.from_regex(plain, fullmatch=True, alphabet="ab_/"))
    for path in (fitting, fitting[1:], fitting.replace("_", "a", 1)):
        if "" not in (parts := path[:-1].split("/")):
            assert (Pattern("/".join(texts)).match(parts) is None) == (re.fullmatch(plain, path) is None)


@settings(max_examples=60, derandomize=True)
@given(TEXT, TEXT, st.sampled_from(["{model}/{model}_{case}", "{case}_{model}/{model}", "{model}_{case}/{case}"]))
def test_a_repeated_field_is_read_back_whatever_it_holds(model, case, text):
    fields = {"model": model, "case": case}
    assert Pattern(text).match(text.format(**fields).split("/")) == fields


def test_a_repeated_field_with_two_values_does_not_fit():
    assert Pattern("{model}/{model}_{case}").match(["wan", "svd_boat"]) is None


def test_many_wildcards_do_not_stall_on_a_name_that_nearly_fits():
    """A backtracking matcher would try more ways than it could ever finish."""
    pattern = Pattern("**/a/" * 15 + "*_" * 15 + "{case}" + "_*" * 15 + ".mp4")
    assert pattern.match(["a"] * 60 + ["_" * 250 + ".mov"]) is None
    assert pattern.match(["a"] * 60 + ["_" * 250 + ".mp4"]) == {"case": "_" * 220}
