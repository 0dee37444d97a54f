"""Reading checkpoints, and downloading them from a mock of both publishers on loopback."""

import hashlib
import pickle
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest
import safetensors.torch
import torch

import wa_lab as wa
from tests.commands import run_command
from tests.seeded import seeded_tensors
from wa_lab.cli import weights as command
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.files import file_hash
from wa_lab.metrics import official
from wa_lab.metrics.settings import Settings
from wa_lab.nets import weights
from wa_lab.nets.weights import ALEXNET, SEA_RAFT, VFIMAMBA, load_network, weights_label

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")
SAFETENSORS, PTH = SEA_RAFT.file_names
SEA_RAFT_URL = "/{}/resolve/{revision}/{}".format(*SEA_RAFT.download.args, **SEA_RAFT.download.keywords)


class Publisher(BaseHTTPRequestHandler):
    """Serves ``server.files`` as the Hub does: a redirect with the metadata, and then the bytes."""

    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        stored, body = self.path.startswith("/storage"), server.files.get(self.path.removeprefix("/storage"))
        if body is None:
            self.reply(403, {"Content-Length": 0})
        elif stored:
            self.reply(200, {"Content-Length": len(body)}, body)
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
    """The mock, with empty caches."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Publisher)
    server.files, server.requests = {}, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setattr(weights, "TORCHVISION", server.url)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.delenv("WA_LAB_WEIGHTS", raising=False)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def flow_tensors():
    return seeded_tensors("sea_raft_m")


@pytest.fixture
def pinned(publisher, small_weights, monkeypatch):
    """SEA-RAFT's and AlexNet's records, as if the seeded files were the published ones, which the mock serves."""
    records = []
    for checkpoint, address in ((SEA_RAFT, SEA_RAFT_URL), (ALEXNET, f"/{ALEXNET.file_names[0]}")):
        file = small_weights / checkpoint.file_names[0]
        publisher.files[address] = file.read_bytes()
        records.append(checkpoint._replace(sha256=file_hash(file)))
    monkeypatch.setattr(weights, "ALEXNET", records[1])
    monkeypatch.setattr(weights, "CHECKPOINTS", records)
    monkeypatch.setattr(official.OfficialFlowMeter, "checkpoints", records[:1])
    yield records
    wa.release()


def test_what_a_folder_lacks_is_downloaded_once_from_the_pinned_revision(publisher, pinned, tmp_path):
    for checkpoint in pinned:
        _, record = load_network(checkpoint, tmp_path)
        assert weights_label([record]) == "published"
        publisher.requests.clear()
        assert load_network(checkpoint, None)[1] == record
        assert not publisher.requests
    assert record["path"] == str(tmp_path / "torch/hub/checkpoints" / ALEXNET.file_names[0])


def test_a_download_of_alexnet_that_is_cut_is_not_kept(publisher, pinned, tmp_path):
    publisher.files[f"/{ALEXNET.file_names[0]}"] = b"cut"
    with pytest.raises(WaLabError, match="invalid hash"):
        load_network(pinned[1], None)
    assert not list((tmp_path / "torch/hub/checkpoints").iterdir())


@pytest.mark.slow
def test_alexnets_address_is_torchvisions(monkeypatch):
    from torchvision.models import AlexNet_Weights

    monkeypatch.undo()
    assert AlexNet_Weights.IMAGENET1K_V1.url == f"{weights.TORCHVISION}/{ALEXNET.file_names[0]}"


@pytest.mark.parametrize("checkpoint", [SEA_RAFT, ALEXNET], ids=["hub", "torchvision"])
def test_refused_weights_name_the_cause_and_both_ways_out(checkpoint):
    with pytest.raises(WaLabError, match=f"{checkpoint.name}.*403.*option `weights`.*classical"):
        load_network(checkpoint, None)


def test_random_tensors_in_a_well_formed_entry_of_the_cache_are_proxy(publisher, small_weights, tmp_path):
    publisher.files[SEA_RAFT_URL] = (small_weights / SAFETENSORS).read_bytes()
    for _ in ("as it is downloaded", "from the cache"):
        with pytest.warns(WaLabWarning, match=r"^[^/]* is not the published SEA-RAFT"):
            assert wa.measure(torch.zeros(2, 242, 242, 3), metrics="aepe").values.aepe_status == "proxy"
        wa.release()
    status, _, err = run_command("weights", "--weights", tmp_path / "new")
    assert (status, "not the published SEA-RAFT" in err, (tmp_path / "new").exists()) == (2, True, False)


def test_the_benchmarks_folder_is_proxy_whatever_the_cache_holds_until_the_command_adds_the_pinned_file(
    publisher, pinned, small_weights, flow_tensors, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(command, "known_answers", lambda **options: {})
    folder = tmp_path / "benchmark"
    folder.mkdir()
    torch.save(flow_tensors, folder / PTH)
    (folder / "VFIMamba.pkl").symlink_to(small_weights / "VFIMamba.pkl")
    own = file_hash(folder / PTH)

    def protocol():
        wa.release()
        return wa.measure(torch.zeros(2, 242, 242, 3), metrics="aepe", weights=folder).values.aepe_protocol

    with pytest.warns(WaLabWarning, match="wa-lab weights --weights DIR"):
        before = protocol()
    assert before.split("/")[1] == weights_label([load_network(SEA_RAFT, small_weights)[1]])  # the same tensors
    load_network(pinned[0], None)
    assert protocol() == before

    wa.release()
    status, out, _ = run_command("weights", "--weights", "~/benchmark")
    assert (status, "SEA-RAFT: published" in out, file_hash(folder / PTH)) == (0, True, own)
    assert not any((folder / record.file_names[0]).is_symlink() for record in pinned)
    for cache in ("hub", "torch"):
        shutil.rmtree(tmp_path / cache)
    publisher.requests.clear()
    assert (protocol(), publisher.requests) == ("official/published/1920/reference/v1", [])


def test_the_command_replaces_no_file_of_the_users(pinned, tmp_path):
    (tmp_path / SAFETENSORS).write_text("mine")
    assert run_command("weights", "--weights", tmp_path)[0] == 2
    assert (tmp_path / SAFETENSORS).read_text() == "mine"


def test_offline_mode_makes_no_request(publisher, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WaLabError, match=r"(?i)offline"):
        load_network(VFIMAMBA, None)
    assert not publisher.requests


def test_seeded_weights_need_no_network_fail_the_check_and_keep_their_labels(publisher, seeded_weights, monkeypatch):
    """Stored runs hold these labels, so they may not change."""
    monkeypatch.setenv("WA_LAB_WEIGHTS", str(seeded_weights))
    status, out, _ = run_command("weights", "--device", "cpu")
    labels = [Settings.of(device="cpu").meter(metric).weights for metric in ("aepe", "smoothness")]
    wa.release()
    assert (status, out.count("not the published weights"), out.count("FAILED"), publisher.requests) == (1, 3, 2, [])
    assert labels == ["12ab4dedb56c", "9f0e11a648a0"]


@pytest.mark.slow
def test_vfimambas_width_comes_from_the_file_and_leftover_keys_are_dropped(tmp_path):
    tensors = seeded_tensors("vfimamba_s") | {"block.attn_mask": torch.zeros(1), "block.HW": torch.zeros(1)}
    torch.save({f"module.{name}": tensor for name, tensor in tensors.items()}, tmp_path / "VFIMamba.pkl")
    network, _ = load_network(VFIMAMBA, tmp_path)
    assert sum(parameter.numel() for parameter in network.parameters()) == 16_792_786


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"init_conv.bias": None}, "its tensor init_conv.bias is missing"),
        ({"extra": torch.zeros(1)}, "its tensor extra is missing, unexpected"),
        ({"init_conv.bias": torch.zeros(3)}, "its tensor init_conv.bias .* another shape"),
        ({"model": {}}, "not a flat dictionary of tensors"),
    ],
)
@pytest.mark.slow
def test_loading_is_strict(flow_tensors, tmp_path, change, message):
    torch.save({name: value for name, value in (flow_tensors | change).items() if value is not None}, tmp_path / PTH)
    with pytest.raises(WaLabError, match=f"{PTH}.*{message}"):
        load_network(SEA_RAFT, tmp_path)


def test_another_networks_file_is_named_as_wrong(tmp_path):
    safetensors.torch.save_file(seeded_tensors("alexnet"), tmp_path / SAFETENSORS)
    with pytest.raises(WaLabError, match="does not hold SEA-RAFT"):
        load_network(SEA_RAFT, tmp_path)


@pytest.mark.parametrize("checkpoint", [SEA_RAFT, ALEXNET], ids=["safetensors", "pth"])
@pytest.mark.parametrize("size", [0, 100, 5_000_000])
def test_a_cut_file_is_named_as_cut(seeded_weights, tmp_path, checkpoint, size):
    name = checkpoint.file_names[0]
    with (seeded_weights / name).open("rb") as whole:
        (tmp_path / name).write_bytes(whole.read(size))
    with pytest.raises(WaLabError, match=f"{name} is cut short"):
        load_network(checkpoint, tmp_path)


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_a_pickle_that_would_run_code_is_not_loaded(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "VFIMamba.pkl").write_bytes(pickle.dumps({"module.x": Touches()}))
    with pytest.raises(WaLabError, match="not a flat dictionary of tensors"):
        load_network(VFIMAMBA, tmp_path)
    assert not (tmp_path / "touched").exists()


def test_a_mistyped_folder_is_not_taken_for_an_empty_one(publisher, tmp_path):
    with pytest.raises(WaLabError, match=r"no weights folder at .*wieghts"):
        load_network(SEA_RAFT, tmp_path / "wieghts")
    assert not publisher.requests
