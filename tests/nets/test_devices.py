"""Choosing a device, its memory, and torch's settings while the networks run."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

from tests.nets.helpers import precision_settings
from wa_lab.errors import WaLabError
from wa_lab.metrics.settings import Settings
from wa_lab.nets import devices

ROOT = Path(__file__).parents[2]
CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("The NVIDIA driver is too old (found version 12020). Please update your GPU driver", "12020)"),
        ("CUDA error: no kernel image is available on the device\nCUDA kernel errors might be", "on the device"),
    ],
    ids=["old driver", "old card"],
)
def test_a_named_card_that_cannot_be_used_is_refused_with_torchs_reason(monkeypatch, failure, reason):
    def zeros(*shape, device):
        raise RuntimeError(failure)

    monkeypatch.setattr(torch, "zeros", zeros)
    with pytest.raises(WaLabError, match="'cuda:1' cannot be used") as refusal:
        devices.choose_device("cuda:1")
    assert f"{reason}). Choose" in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "usable", "cards"),
    [
        ({}, True, ["cuda:0", "cuda:1"]),
        ({}, False, []),
        ({"device": "cuda:1"}, True, []),
        ({"backend": "classical"}, True, []),
    ],
)
def test_every_card_gets_a_worker_unless_one_is_named_or_none_is_of_use(monkeypatch, options, usable, cards):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: usable)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)  # a driver that is too old still counts its cards
    assert Settings.of(**options).cards() == cards


@pytest.mark.parametrize(("fraction", "room"), [(1.0, 72), (0.2, 15)])
def test_a_batch_may_fill_what_is_free_or_cached_within_the_processs_share(monkeypatch, fraction, room):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (70, 80))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 3)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 1)
    monkeypatch.setattr(torch.cuda, "get_per_process_memory_fraction", lambda device: fraction)
    assert devices.free_memory(torch.device("cuda", 0)) == room


@pytest.mark.slow
def test_tf32_is_off_inside_and_as_it_was_afterwards():
    """It takes a new process, since torch's first settings cannot be brought back."""
    done = subprocess.run([sys.executable, "-m", "tests.nets.run_tf32"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_threads_do_not_put_back_each_others_settings():
    before, entered, left = precision_settings(), threading.Event(), threading.Event()

    def other():
        with devices.exact_float32(CPU):
            entered.set()
            left.wait()

    thread = threading.Thread(target=other)
    with devices.exact_float32(CPU):
        thread.start()
        entered.wait(0.05)
    left.set()
    thread.join()
    assert precision_settings() == before
