"""Change torch's TF32 settings as callers do, and check after each change that the networks leave no trace in them."""

from contextlib import suppress

import torch

from tests.nets.helpers import precision_settings
from wa_lab.nets.devices import exact_float32

backends = torch.backends


def settings_now_and_later():
    """The settings, and what they would be under each value of the switch at the top."""
    top = backends.fp32_precision
    answers = [precision_settings()]
    for value in ("none", "ieee", "tf32", "bf16"):
        backends.fp32_precision = value
        answers.append(precision_settings())
    backends.fp32_precision = top
    return answers


def check():
    before = settings_now_and_later()
    with suppress(KeyboardInterrupt), exact_float32(torch.device("cpu")):
        assert precision_settings()[:5] == ["ieee"] * 4 + ["highest"], precision_settings()
        assert not backends.cuda.matmul.allow_tf32
        raise KeyboardInterrupt
    assert settings_now_and_later() == before, (settings_now_and_later(), before)


check()
backends.fp32_precision = "tf32"
check()
backends.fp32_precision = "none"
backends.cudnn.fp32_precision = "tf32"
check()
with backends.mkldnn.flags(enabled=True, allow_tf32=None, fp32_precision="bf16"):
    check()
backends.cuda.matmul.allow_tf32 = True
backends.cudnn.allow_tf32 = True
check()
torch.set_float32_matmul_precision("medium")
check()
backends.cuda.matmul.fp32_precision = "none"
backends.cudnn.conv.fp32_precision = "ieee"
check()
