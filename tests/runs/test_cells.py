import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import corpus
from wa_lab.runs import cells

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 5)
    corpus(cases=2).to_csv(tmp_path / "v.csv")
    with pytest.raises(wa.WaLabError, match=r"v\.csv is .* than the limit"):
        wa.load(tmp_path / "v.csv")


def test_a_table_is_written_over_nothing_but_its_like(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for _ in range(2):
        cells.write_csv(run.videos.assign(**{"=label": pd.Series(["@x"] * 24, dtype=object)}), "~/v.csv")
    assert ",'=label\n" in (text := (tmp_path / "v.csv").read_text()) and text.endswith(",'@x\n")
    with pytest.raises(wa.WaLabError, match="one of the inputs"):
        cells.write_csv(run.videos, "~/v.csv", wa.load("~/v.csv").sources)
    (tmp_path / "notes.csv").write_text("day,note\n")
    with pytest.raises(wa.WaLabError, match="is not such a table"):
        cells.write_csv(run.videos, tmp_path / "notes.csv")


@pytest.mark.parametrize("twin", ["é ", "e\u0301"])
def test_names_never_merge_unseen(twin):
    with pytest.warns(wa.WaLabWarning, match="differ only in spaces or Unicode form"):
        wa.load(pd.DataFrame({"model": ["é", twin], "case": ["a", "b"], "aepe": 0.1}))
