"""The conformance kit's seeded weights, written as the publishers lay out theirs."""

from functools import cache
from pathlib import Path

from tests.data.conformance.seeded_weights import seeded_weights

KIT = Path(__file__).parent / "data" / "conformance"
GOLDENS = KIT / "goldens"


@cache
def seeded_tensors(network):
    """The tensors of one of the kit's manifests, by name. They are drawn once and shared, so change only copies."""
    import torch

    return {name: torch.from_numpy(array) for name, array in seeded_weights(KIT / f"{network}.tensors.json").items()}


def write_seeded_checkpoints(folder, small=False):
    """Fill a weights folder and return it. ``small`` stores VFIMamba_S, a quarter of the work, as VFIMamba.pkl."""
    import safetensors.torch
    import torch

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    flow = {name: tensor for name, tensor in seeded_tensors("sea_raft_m").items() if ".downsample.1." not in name}
    safetensors.torch.save_file(flow, folder / "Tartan-C-T-TSKH-spring540x960-M.safetensors")
    interpolator = seeded_tensors("vfimamba_s" if small else "vfimamba")
    torch.save({f"module.{name}": tensor for name, tensor in interpolator.items()}, folder / "VFIMamba.pkl")
    unused = {"classifier.6.bias": torch.zeros(1000)}
    torch.save(seeded_tensors("alexnet") | unused, folder / "alexnet-owt-7be5be79.pth")
    return folder
