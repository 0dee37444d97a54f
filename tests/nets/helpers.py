import numpy as np
import pytest
import torch

from wa_lab.nets.layers import to_maps

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def as_batch(array, device="cpu"):
    """H×W×C as 1×C×H×W float32."""
    return to_maps(torch.from_numpy(np.array(array))[None].to(device).float())


def without_tf32():
    """The goldens are float32. On CUDA, convolutions default to TF32; matrix products do not."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
