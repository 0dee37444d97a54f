"""Whether a compiled kernel may stand in for plain torch: it must be switched on, and give a known answer."""

from __future__ import annotations

import os
from collections.abc import Callable

from torch import Tensor

from wa_lab.errors import require, warn

TOLERANCE = 1e-4


def switched_on() -> bool:
    setting = os.environ.get("WA_LAB_KERNELS") or "on"
    require("WA_LAB_KERNELS", setting, ("on", "off"))
    return setting == "on"


def passes(name: str, trial: Callable[[], tuple[Tensor, Tensor]], advice: str = "") -> bool:
    """Run ``trial``, which returns a kernel's result and the right one, and warn if it fails or they differ.

    The right result should be float64 on the CPU, where neither TF32 nor autocast can change it.
    ``advice`` is for a kernel that cannot run.
    """
    try:
        result, expected = trial()
        error = float((result.cpu() - expected).abs().max() / expected.abs().max())
        if error <= TOLERANCE:
            return True
        problem = f"differs from plain torch by {error:.1e}."
    except Exception as failure:  # a missing compiler, an old card and a bad driver each raise something else
        problem = f"cannot run ({type(failure).__name__}: {failure}). {advice}".strip()
    warn(f"{name} {problem} Plain torch is used instead: the values are the same, but it is slower.")
    return False
