"""The three published checkpoints: where each comes from, and reading one strictly into its network."""

from __future__ import annotations

import hashlib
import pickle
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from wa_lab.errors import WaLabError
from wa_lab.nets.lpips import AlexNet
from wa_lab.nets.sea_raft import SeaRaft
from wa_lab.nets.vfimamba import VfiMamba
from wa_lab.nets.weights.publishers import HubFile, TorchvisionFile

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    file_names: tuple[str, ...]  # in a weights folder; the first that exists is used
    source: HubFile | TorchvisionFile
    sha256: str  # of the published file, or how it begins
    rename: Callable[[str], str | None]  # a stored tensor's name in our network; None for one that plays no part
    build: Callable[[Tensors], nn.Module]


def _sea_raft_name(name: str) -> str | None:
    # The original holds each shortcut's batch norm under two names, and files have either or both.
    return None if name.endswith("num_batches_tracked") else name.replace(".bn3.", ".downsample.1.")


def _vfimamba_name(name: str) -> str | None:
    return None if re.search("attn_mask|HW", name) else name.removeprefix("module.")


def _vfimamba(tensors: Tensors) -> VfiMamba:
    first = tensors.get("feature_bone.block0.conv.0.weight")
    return VfiMamba(16 if first is not None and first.shape[:1] == (16,) else 32)


SEA_RAFT = Checkpoint(
    name="SEA-RAFT",
    file_names=("Tartan-C-T-TSKH-spring540x960-M.safetensors", "Tartan-C-T-TSKH-spring540x960-M.pth"),
    source=HubFile(
        "MemorySlices/Tartan-C-T-TSKH-spring540x960-M", "eb97ef34ba5d856c3fa2cdcd073150c057ac8b69", "model.safetensors"
    ),
    sha256="cb8cfbf14c5e0f6734b64add383708b7ff68cc6089a0007c67165d4761346102",
    rename=_sea_raft_name,
    build=lambda tensors: SeaRaft(),
)
VFIMAMBA = Checkpoint(
    name="VFIMamba",
    file_names=("VFIMamba.pkl",),
    source=HubFile("MCG-NJU/VFIMamba_ckpts", "7c383874883191d240bcc9435590eecc573f1055", "ckpt/VFIMamba.pkl"),
    sha256="c1dac5b08f4c41e95452f7a41b35347409fc58b0e25b3ba8de899144ff28a350",
    rename=_vfimamba_name,
    build=_vfimamba,
)
ALEXNET = Checkpoint(
    name="AlexNet",
    file_names=("alexnet-owt-7be5be79.pth",),
    source=TorchvisionFile("https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"),
    sha256="7be5be79",
    rename=lambda name: None if name.startswith("classifier.") else name,
    build=lambda tensors: AlexNet(),
)
CHECKPOINTS = (SEA_RAFT, VFIMAMBA, ALEXNET)


def _unusable(path: Path, problem: str) -> WaLabError:
    return WaLabError(f"{path} {problem}. Replace it, or leave out --weights to download the published file.")


def read_tensors(checkpoint: Checkpoint, path: Path) -> Tensors:
    """The tensors that play a part, under our names. No code in the file is run."""
    tensors: Tensors = {}
    for stored_name, tensor in _read(path).items():
        name = checkpoint.rename(stored_name)
        if name is None:
            continue
        if not isinstance(tensor, Tensor):
            raise _unusable(path, f"is not a flat dictionary of tensors: {stored_name} is a {type(tensor).__name__}")
        if name in tensors and not torch.equal(tensors[name], tensor):
            raise _unusable(path, f"holds {name} under two names, with different values")
        tensors[name] = tensor
    return tensors


def _read(path: Path) -> dict[str, object]:
    try:
        if path.suffix == ".safetensors":
            return dict(safetensors.torch.load(path.read_bytes()))
        with warnings.catch_warnings(action="ignore"):  # about the protocol of a pickle that is refused anyway
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise _unusable(path, "is not a checkpoint of plain tensors, and other pickles are not loaded") from error
    except PermissionError as error:
        raise WaLabError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # the readers raise a dozen types on damaged bytes
        raise WaLabError(f"{path} is cut short, damaged or not a checkpoint: fetch it again.") from error
    if not isinstance(stored, dict) or not all(isinstance(name, str) for name in stored):
        raise _unusable(path, "is not a flat dictionary of tensors")
    return stored


def build_network(checkpoint: Checkpoint, tensors: Tensors, path: Path) -> nn.Module:
    """The network holding exactly these tensors, in evaluation mode. ``path`` is for messages."""
    with torch.device("meta"):
        network = checkpoint.build(tensors)
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items() if tensor.is_floating_point()}
    if not shapes.keys() & tensors.keys():
        raise _unusable(path, f"is the wrong file: it holds none of {checkpoint.name}'s tensors")
    problems = {
        "missing": shapes.keys() - tensors.keys(),
        "unexpected": tensors.keys() - shapes.keys(),
        "of the wrong shape": {name for name in shapes.keys() & tensors.keys() if tensors[name].shape != shapes[name]},
    }
    found = [f"{len(names)} {problem}, such as {min(names)}" for problem, names in problems.items() if names]
    if found:
        verdict = "incomplete" if len(found) == 1 and problems["missing"] else "the wrong file"
        raise _unusable(path, f"is {verdict} for {checkpoint.name}. Tensors: {'; '.join(found)}")
    network.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=True)
    return network.eval()


def tensor_digest(tensors: Tensors) -> str:
    """A SHA-256 of names and values that does not depend on the file's format or order."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].detach().float().contiguous().numpy().data)
    return digest.hexdigest()
