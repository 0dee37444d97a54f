"""The three published checkpoints: finding each, reading it strictly into its network, and telling whose it is."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn

from wa_lab.errors import LackingDataError, WaLabError, warn
from wa_lab.files import file_hash, naming_errors, replacing
from wa_lab.nets.lpips import Lpips
from wa_lab.nets.sea_raft import SeaRaft
from wa_lab.nets.vfimamba import VfiMamba
from wa_lab.protocol import PUBLISHED

Tensors = dict[str, Tensor]
#: What a run's provenance records of a file: name, path, sha256, published, and the digest of its tensors.
Record = dict[str, Any]

TORCHVISION = "https://download.pytorch.org/models"
#: Stored tensors that play no part.
_UNUSED = re.compile(r"num_batches_tracked$|attn_mask|HW|^classifier\.")


class Checkpoint(NamedTuple):
    name: str
    file_names: tuple[str, ...]  # in a weights folder: the published file's, and then any that may stand in for it
    download: Callable[[], str | Path]  # gives the file in the publisher's cache
    sha256: str  # of the published file, or how it begins
    build: Callable[[Tensors], nn.Module]


def _from_torchvision() -> Path:
    [name] = ALEXNET.file_names
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(f"{TORCHVISION}/{name}", str(path), ALEXNET.sha256)
    return path


SEA_RAFT = Checkpoint(
    "SEA-RAFT",
    ("Tartan-C-T-TSKH-spring540x960-M.safetensors", "Tartan-C-T-TSKH-spring540x960-M.pth"),
    partial(
        hf_hub_download,
        "MemorySlices/Tartan-C-T-TSKH-spring540x960-M",
        "model.safetensors",
        revision="eb97ef34ba5d856c3fa2cdcd073150c057ac8b69",
    ),
    sha256="cb8cfbf14c5e0f6734b64add383708b7ff68cc6089a0007c67165d4761346102",
    build=lambda tensors: SeaRaft(),
)
VFIMAMBA = Checkpoint(
    "VFIMamba",
    ("VFIMamba.pkl",),
    partial(
        hf_hub_download,
        "MCG-NJU/VFIMamba_ckpts",
        "ckpt/VFIMamba.pkl",
        revision="7c383874883191d240bcc9435590eecc573f1055",
    ),
    sha256="c1dac5b08f4c41e95452f7a41b35347409fc58b0e25b3ba8de899144ff28a350",
    build=lambda tensors: VfiMamba(16 if len(tensors.get("feature_bone.block0.conv.0.weight", ())) == 16 else 32),
)
ALEXNET: Checkpoint = Checkpoint(
    "AlexNet", ("alexnet-owt-7be5be79.pth",), _from_torchvision, sha256="7be5be79", build=lambda tensors: Lpips()
)
CHECKPOINTS = (SEA_RAFT, VFIMAMBA, ALEXNET)


def load_network(checkpoint: Checkpoint, folder: str | Path | None) -> tuple[nn.Module, Record]:
    """The checkpoint's network on the CPU, from ``folder`` if it is there and otherwise from the publisher."""
    if folder and not Path(folder).is_dir():
        raise WaLabError(f"There is no weights folder at {folder}.")
    in_folder = [Path(folder, name) for name in checkpoint.file_names if folder]
    path = next(filter(Path.is_file, in_folder), None) or _fetch(checkpoint)
    with naming_errors(path, "read"):
        sha256 = file_hash(path)
    tensors = read_tensors(path)
    network = build_network(checkpoint, tensors, path)

    published = sha256.startswith(checkpoint.sha256)
    if not published:
        cure = "Remove it, and the published one is downloaded. `wa-lab weights` says where it lies."
        if path in in_folder[1:]:
            cure = "`wa-lab weights --weights DIR` adds the published one to its folder."
        warn(f"{path.name} is not the published {checkpoint.name} file, so its values are proxy. {cure}")
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.numpy().tobytes())
    record = {"name": checkpoint.name, "path": str(path), "sha256": sha256, "published": published}
    return network, record | {"digest": digest.hexdigest()}


def weights_label(records: list[Record]) -> str:
    """What a protocol calls these weights together. Unless all are published, it follows from their tensors alone."""
    if all(record["published"] for record in records):
        return PUBLISHED
    return hashlib.sha256("".join(record["digest"] for record in records).encode()).hexdigest()[:12]


def fill_folder(folder: Path) -> None:
    """Copy into ``folder`` the published files that it lacks, so that it works without a network."""
    for checkpoint in CHECKPOINTS:
        wanted = folder / checkpoint.file_names[0]
        if not wanted.exists():
            source = _fetch(checkpoint)
            if not file_hash(source).startswith(checkpoint.sha256):
                raise WaLabError(f"{source.resolve()} is not the published {checkpoint.name} file. Remove it.")
            with replacing(wanted) as scratch:
                shutil.copyfile(source, scratch)


def _fetch(checkpoint: Checkpoint) -> Path:
    try:
        return Path(checkpoint.download())
    except Exception as error:  # two HTTP stacks, the disk and the hash check, with no common base
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise LackingDataError(
            f"{checkpoint.name}'s weights cannot be downloaded ({reason}). Put {checkpoint.file_names[0]} in a folder "
            "and give that as the option `weights`, or measure without weights on the classical backend."
        ) from error


def read_tensors(path: Path) -> Tensors:
    """The tensors that play a part, in float32 and under our names. No code in the file is run.

    SEA-RAFT holds each shortcut's batch norm under two names, and its files have either or both.
    """
    try:
        if path.suffix == ".safetensors":
            stored = safetensors.torch.load(path.read_bytes())
        else:
            stored = torch.load(path, map_location="cpu", weights_only=True)
        return {
            name.removeprefix("module.").replace(".bn3.", ".downsample.1."): tensor.detach().float()
            for name, tensor in stored.items()
            if not _UNUSED.search(name)
        }
    except MemoryError:
        raise
    except Exception as error:  # the readers raise a dozen types on damaged bytes
        raise WaLabError(f"{path} is cut short, damaged or not a flat dictionary of tensors. Replace it.") from error


def build_network(checkpoint: Checkpoint, tensors: Tensors, path: Path) -> nn.Module:
    """The network holding exactly these tensors, in evaluation mode. ``path`` is for messages."""
    with torch.device("meta"):
        network = checkpoint.build(tensors)
    wanted = {(name, tensor.shape) for name, tensor in network.state_dict().items() if not _UNUSED.search(name)}
    misfits = wanted ^ {(name, tensor.shape) for name, tensor in tensors.items()}
    if misfits:
        raise WaLabError(
            f"{path} does not hold {checkpoint.name}: its tensor {min(misfits)[0]} is missing, unexpected or of "
            "another shape. Remove it, and the published one is downloaded."
        )
    network.load_state_dict(tensors, assign=True)
    return network.eval()
