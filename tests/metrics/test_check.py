"""The known-answer check of ``wa-lab weights``."""

import numpy as np
import pytest

import wa_lab as wa
from wa_lab.cli.weights import known_answers


@pytest.mark.parametrize(
    ("flow", "passes"),
    [
        ((11.85, 6.74), True),  # as reported for the published SEA-RAFT
        ((11.4, 8.96), True),  # four times that error
        ((0, 0), False),
        ((6, 3), False),
        ((24, 12), False),
        ((6, 12), False),
        ((-12, -6), False),
    ],
)
def test_the_margin_admits_a_working_network_and_no_mistake_of_scale_axis_or_sign(flow, passes):
    steady = wa.Backend("steady", lambda first, _: np.full((*first.shape[:2], 2), flow, np.float32), np.minimum)
    assert list(known_answers(backend=steady).values()) == [passes, False]


@pytest.mark.slow
def test_the_classical_backend_passes(wa_lab):
    status, out, _ = wa_lab("weights", "--backend", "classical")
    assert (status, out.count("passed")) == (0, 2)
