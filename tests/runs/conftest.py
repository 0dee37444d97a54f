import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import corpus


@pytest.fixture(scope="module")
def run():
    """Three models of eight cases, with two labels of a user's own."""
    table = corpus(cases=8)
    return wa.load(table.assign(status="official", Lens=["wide", "long"] * 12, step=np.repeat([500, 1000, 2000], 8)))
