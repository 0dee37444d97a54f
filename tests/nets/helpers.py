from contextlib import suppress

import numpy as np
import pytest
import torch

from wa_lab.nets.layers import to_maps

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def as_batch(array, device="cpu"):
    """H×W×C as 1×C×H×W float32."""
    return to_maps(torch.from_numpy(np.array(array))[None].to(device).float())


def precision_settings():
    """torch's four switches that bear on TF32, and then its two older ones, which it may refuse to read."""
    backends = torch.backends
    operations = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv)
    settings = [operation.fp32_precision for operation in operations]
    for read in (torch.get_float32_matmul_precision, lambda: backends.cudnn.allow_tf32):
        with suppress(RuntimeError):
            settings.append(read())
    return settings
