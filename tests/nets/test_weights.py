"""Reading checkpoints, and downloading them from a mock of both publishers on loopback."""

import hashlib
import pickle
import shutil
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest
import safetensors.torch
import torch

from tests.commands import run_command
from tests.seeded import seeded_tensors
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.files import file_hash
from wa_lab.metrics import check
from wa_lab.nets import weights
from wa_lab.nets.weights import fetch_weights, load_network, publishers, weights_label
from wa_lab.nets.weights.checkpoints import ALEXNET, SEA_RAFT, VFIMAMBA
from wa_lab.nets.weights.publishers import HubFile, TorchvisionFile

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")
SAFETENSORS, PTH = SEA_RAFT.file_names
SEA_RAFT_URL = f"/{SEA_RAFT.source.repository}/resolve/{SEA_RAFT.source.revision}/model.safetensors"


class Publisher(BaseHTTPRequestHandler):
    """Serves ``server.files`` as the Hub does: a redirect with the metadata, and then the bytes."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        stored, body = self.path.startswith("/storage"), server.files.get(self.path.removeprefix("/storage"))
        if server.silent == "always" or (server.silent == "storage" and stored):
            server.closing.wait()
        elif server.busy:
            server.busy -= 1
            self.reply(429, {"Content-Length": 0, "Retry-After": 7})
        elif body is None:
            self.reply(403, {"Content-Length": 0})
        elif stored:
            self.reply(200, {"Content-Length": len(body)}, body[::-1] if server.garbles else body)
        else:
            metadata = {"X-Linked-Etag": hashlib.sha256(body).hexdigest(), "X-Linked-Size": len(body)}
            if "/resolve/" in self.path:
                metadata["X-Repo-Commit"] = self.path.split("/")[4]
            elsewhere = f"http://localhost:{server.server_port}/storage{self.path}"
            self.reply(302, metadata | {"Location": elsewhere, "Content-Length": 0})

    do_HEAD = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """The mock, with empty caches, and with the patient timeouts that some clusters set."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Publisher)
    server.files, server.requests, server.silent, server.closing = {}, [], None, threading.Event()
    server.busy, server.garbles = 0, False
    server.handle_error = lambda request, address: None  # the probe hangs up early
    server.url = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_ETAG_TIMEOUT": 120,
        "HF_HUB_DOWNLOAD_TIMEOUT": 120,
    }
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.delenv("WA_LAB_WEIGHTS", raising=False)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def flow_tensors():
    return seeded_tensors("sea_raft_m")


def alexnet_at(publisher, body):
    """AlexNet's record, as if ``body`` were the published file."""
    prefix = hashlib.sha256(body).hexdigest()[:8]
    publisher.files[f"/alexnet-owt-{prefix}.pth"] = body
    return replace(ALEXNET, source=TorchvisionFile(f"{publisher.url}/alexnet-owt-{prefix}.pth"), sha256=prefix)


@pytest.mark.slow
def test_what_a_folder_lacks_is_downloaded_once_from_the_pinned_revision(publisher, seeded_weights, tmp_path):
    body = publisher.files[SEA_RAFT_URL] = (seeded_weights / SAFETENSORS).read_bytes()
    _, file = load_network(SEA_RAFT, tmp_path)
    assert file.published
    assert file.sha256 == hashlib.sha256(body).hexdigest()
    assert SEA_RAFT.source.revision in file.origin
    assert weights_label([file]) == "published"
    publisher.requests.clear()
    assert load_network(SEA_RAFT)[1] == file
    assert not publisher.requests


def test_alexnet_goes_to_torchvisions_cache_if_its_hash_is_right(publisher, seeded_weights, tmp_path):
    body = (seeded_weights / ALEXNET.file_names[0]).read_bytes()
    checkpoint = alexnet_at(publisher, body)
    (address,) = publisher.files
    publisher.files[address] = body[:-1]
    with pytest.raises(WaLabError, match="invalid hash"):
        load_network(checkpoint)
    publisher.files[address] = body
    _, file = load_network(checkpoint)
    assert file.published
    assert list((tmp_path / "torch/hub/checkpoints").iterdir()) == [file.path]


@pytest.mark.slow
def test_alexnets_address_is_torchvisions():
    from torchvision.models import AlexNet_Weights

    assert ALEXNET.source.url == AlexNet_Weights.IMAGENET1K_V1.url


@pytest.mark.parametrize("network", ["SEA-RAFT", "AlexNet"])
@pytest.mark.parametrize("silent", [None, "always", "storage"])
@pytest.mark.slow
def test_unreachable_weights_fail_soon_and_name_both_ways_out(publisher, monkeypatch, network, silent):
    monkeypatch.setattr(publishers, "PATIENCE", 0.3)
    checkpoint = SEA_RAFT if network == "SEA-RAFT" else alexnet_at(publisher, b"weights")
    publisher.files = publisher.files | {SEA_RAFT_URL: b"weights"} if silent else {}
    publisher.silent = silent
    start = time.monotonic()
    with pytest.raises(WaLabError, match=f"{network}.*--weights DIR.*--backend classical") as failure:
        load_network(checkpoint)
    assert time.monotonic() - start < 30
    assert ("timed out" if silent else "403") in str(failure.value)


@pytest.fixture
def alexnet_on_the_hub(publisher, seeded_weights):
    """The smallest network, served as the hub serves the others: its record and its bytes."""
    body = (seeded_weights / ALEXNET.file_names[0]).read_bytes()
    publisher.files[f"/a/b/resolve/{40 * 'e'}/alexnet.pth"] = body
    return replace(ALEXNET, source=HubFile("a/b", 40 * "e", "alexnet.pth")), body


@pytest.mark.parametrize("source", ["hub", "torchvision"])
def test_a_damaged_file_in_the_cache_is_downloaded_again_or_refused(publisher, alexnet_on_the_hub, source):
    checkpoint, body = alexnet_on_the_hub
    checkpoint = checkpoint if source == "hub" else alexnet_at(publisher, body)
    _, file = load_network(checkpoint)
    damaged = body[:1_000_000] + bytes(4) + body[1_000_004:]  # one weight, so that it would still load
    file.path.write_bytes(damaged)
    with pytest.warns(WaLabWarning, match="is damaged"):
        assert load_network(checkpoint)[1] == file

    file.path.write_bytes(damaged)
    publisher.files.clear()
    with pytest.warns(WaLabWarning, match="is damaged"), pytest.raises(WaLabError, match="cannot be downloaded"):
        load_network(checkpoint)


def test_a_download_that_arrives_damaged_is_refused(publisher, alexnet_on_the_hub):
    publisher.garbles = True
    with pytest.raises(WaLabError, match="arrived damaged"):
        load_network(alexnet_on_the_hub[0])


def test_a_copied_cache_is_published_only_by_the_known_hash(alexnet_on_the_hub):
    checkpoint, body = alexnet_on_the_hub
    path = load_network(checkpoint)[1].path
    path.unlink()
    path.write_bytes(body)
    assert not load_network(checkpoint)[1].published
    assert load_network(replace(checkpoint, sha256=hashlib.sha256(body).hexdigest()))[1].published


def test_a_busy_hub_is_waited_for_and_then_named_as_busy(publisher, alexnet_on_the_hub, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    publisher.busy = 100
    with pytest.raises(WaLabError, match=r"429.*try again in a few minutes"):
        load_network(alexnet_on_the_hub[0])
    publisher.busy = 4
    assert load_network(alexnet_on_the_hub[0])[1].published
    assert max(waits) >= 7


def test_the_command_fills_a_folder_for_a_machine_with_no_network(publisher, alexnet_on_the_hub, monkeypatch, tmp_path):
    on_hub, body = alexnet_on_the_hub
    sha256 = hashlib.sha256(body).hexdigest()
    records = [replace(on_hub, file_names=("hub.pth",), sha256=sha256), alexnet_at(publisher, body)]
    monkeypatch.setattr(weights, "CHECKPOINTS", records)
    monkeypatch.setattr(check, "check_backend", lambda *options: [])
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run_command("weights", "--weights", "~/new/weights")[0] == 0
    copies = sorted((tmp_path / "new/weights").iterdir())
    assert [(copy.name, copy.is_symlink()) for copy in copies] == [(ALEXNET.file_names[0], False), ("hub.pth", False)]

    for cache in ("hub", "torch"):
        shutil.rmtree(tmp_path / cache)
    publisher.requests.clear()
    status, out, _ = run_command("weights", "--weights", "~/new/weights")
    assert (status, out.count("AlexNet: published"), publisher.requests) == (0, 2, [])

    copies[1].write_text("mine")
    assert run_command("weights", "--weights", "~/new/weights")[0] == 2
    assert copies[1].read_text() == "mine"


def test_offline_mode_makes_no_request(publisher, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WaLabError, match="offline"):
        load_network(VFIMAMBA)
    assert not publisher.requests


@pytest.mark.slow
def test_a_full_folder_needs_no_network(publisher, seeded_weights, monkeypatch):
    monkeypatch.setenv("WA_LAB_WEIGHTS", str(seeded_weights))
    files = fetch_weights()
    assert [(file.name, file.origin, file.published) for file in files] == [
        (name, "folder", False) for name in ("SEA-RAFT", "VFIMamba", "AlexNet")
    ]
    assert len({weights_label(files[1:]), weights_label(files[1:2]), weights_label(files[2:])}) == 3
    assert weights_label([replace(files[1], published=True), files[2]]) == weights_label(files[1:])
    assert not publisher.requests


def test_a_file_with_the_published_hash_is_published(seeded_weights):
    known = replace(SEA_RAFT, sha256=file_hash(seeded_weights / SAFETENSORS))
    assert load_network(known, seeded_weights)[1].published


@pytest.mark.slow
def test_a_pth_is_published_once_the_download_shows_the_same_tensors(publisher, seeded_weights, flow_tensors, tmp_path):
    torch.save(flow_tensors, tmp_path / PTH)
    with pytest.warns(WaLabWarning, match="run `wa-lab weights`"):
        _, unchecked = load_network(SEA_RAFT, tmp_path)
    assert not unchecked.published
    assert weights_label([unchecked]) == weights_label([load_network(SEA_RAFT, seeded_weights)[1]])

    publisher.files[SEA_RAFT_URL] = (seeded_weights / SAFETENSORS).read_bytes()
    load_network(SEA_RAFT)
    assert load_network(SEA_RAFT, tmp_path)[1].published

    torch.save(flow_tensors | {"init_conv.bias": flow_tensors["init_conv.bias"] + 1e-3}, tmp_path / PTH)
    _, changed = load_network(SEA_RAFT, tmp_path)
    assert not changed.published
    assert weights_label([changed]) != weights_label([unchecked])


@pytest.mark.slow
def test_vfimambas_width_comes_from_the_file_and_leftover_keys_are_dropped(tmp_path):
    tensors = seeded_tensors("vfimamba_s") | {"block.attn_mask": torch.zeros(1), "block.HW": torch.zeros(1)}
    torch.save({f"module.{name}": tensor for name, tensor in tensors.items()}, tmp_path / "VFIMamba.pkl")
    network, _ = load_network(VFIMAMBA, tmp_path)
    assert sum(parameter.numel() for parameter in network.parameters()) == 16_792_786


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"init_conv.bias": None}, "incomplete.*1 missing, such as init_conv.bias"),
        ({"extra": torch.zeros(1)}, "wrong file.*1 unexpected, such as extra"),
        ({"init_conv.bias": torch.zeros(3)}, "wrong file.*1 of the wrong shape, such as init_conv.bias"),
        ({"cnet.layer2.0.bn3.bias": torch.zeros(128)}, "two names, with different values"),
        ({"model": {}}, "not a flat dictionary of tensors: model is a dict"),
    ],
)
@pytest.mark.slow
def test_loading_is_strict(flow_tensors, tmp_path, change, message):
    torch.save({name: value for name, value in (flow_tensors | change).items() if value is not None}, tmp_path / PTH)
    with pytest.raises(WaLabError, match=f"{PTH}.*{message}"):
        load_network(SEA_RAFT, tmp_path)


def test_another_networks_file_is_named_as_wrong(tmp_path):
    safetensors.torch.save_file(seeded_tensors("alexnet"), tmp_path / SAFETENSORS)
    with pytest.raises(WaLabError, match="wrong file: it holds none of SEA-RAFT's"):
        load_network(SEA_RAFT, tmp_path)


@pytest.mark.parametrize("checkpoint", [SEA_RAFT, ALEXNET], ids=["safetensors", "pth"])
@pytest.mark.parametrize("size", [0, 100, 5_000_000])
def test_a_cut_file_is_named_as_cut(seeded_weights, tmp_path, checkpoint, size):
    name = checkpoint.file_names[0]
    with (seeded_weights / name).open("rb") as whole:
        (tmp_path / name).write_bytes(whole.read(size))
    with pytest.raises(WaLabError, match=f"{name} is cut short"):
        load_network(checkpoint, tmp_path)


def test_a_pickle_that_would_run_code_is_not_loaded(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "VFIMamba.pkl").write_bytes(pickle.dumps({"module.x": Touches()}))
    with pytest.raises(WaLabError, match="not a checkpoint of plain tensors"):
        load_network(VFIMAMBA, tmp_path)
    assert not (tmp_path / "touched").exists()


def test_a_mistyped_folder_is_not_taken_for_an_empty_one(publisher, tmp_path):
    with pytest.raises(WaLabError, match="wieghts does not exist"):
        load_network(SEA_RAFT, tmp_path / "wieghts")
    assert not publisher.requests
