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


@pytest.mark.parametrize("twin", ["é ", "e\u0301"])
def test_names_never_merge_unseen(twin):
    with pytest.warns(wa.WaLabWarning, match="differ only in spaces or Unicode form"):
        wa.load(pd.DataFrame({"model": ["é", twin], "case": ["a", "b"], "aepe": 0.1}))
