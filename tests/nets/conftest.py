import pytest
import torch


@pytest.fixture(scope="module", autouse=True)
def several_threads():
    """The other tests give torch one thread. Here the kernels must share out their tasks, on any machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
