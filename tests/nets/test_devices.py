"""Choosing a device on machines whose card torch cannot use, and torch's settings while the networks run."""

import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest
import torch

from tests.commands import run_command
from tests.nets.helpers import fake_nvidia_smi, precision_settings
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.nets import devices

ROOT = Path(__file__).parents[2]
CPU = torch.device("cpu")
INSTALL = r"`pip install torch==[\d.]+\+{0} torchvision==[\d.]+\+{0} --index-url https://download.pytorch.org/whl/{0}`"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def fake(driver, build="13.0"):
        fake_nvidia_smi(monkeypatch, tmp_path, driver)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.version, "cuda", build)

    return fake


@pytest.mark.parametrize(
    ("driver", "build", "message"),
    [
        ("535.183.01", "13.0", r"driver 535.183.01, .* CUDA 13.0, needs 580\. Run " + INSTALL.format("cu126")),
        ("470.57.02", "12.6", r"needs 525\. Update the driver to 580, or to 525 and run " + INSTALL.format("cu126")),
        ("535.183.01", None, r"built without CUDA\. Run " + INSTALL.format("cu126")),
        ("580.65.06", None, r"built without CUDA\. Run " + INSTALL.format("cu130")),
        ("580.65.06", "13.0", "does not start on it. Check CUDA_VISIBLE_DEVICES"),
    ],
    ids=["old driver", "older driver", "CPU build", "CPU build and new driver", "card withheld"],
)
def test_an_idle_card_draws_a_warning_with_the_cause_and_the_cure(machine, driver, build, message):
    machine(driver, build)
    with pytest.warns(WaLabWarning, match=f"run on the CPU.*{message}"):
        assert devices.choose_device(None) == CPU


@pytest.mark.parametrize(
    ("driver", "installed", "advised"),
    [
        ("535.183.01", ("2.11.0+cu130", "0.26.0+cu130"), "torch==2.11.0+cu126 torchvision==0.26.0+cu126"),
        ("535.183.01", ("2.15.0", "0.30.0"), "torch==2.14.1+cu126 torchvision==0.29.1+cu126"),
        ("535.183.01", ("3.0.0.dev20270101", "1.0.0.dev20270101"), "torch==2.14.1+cu126 torchvision==0.29.1+cu126"),
        ("580.65.06", ("2.15.0+cpu", "0.30.0+cpu"), "torch==2.15.0+cu130 torchvision==0.30.0+cu130"),
    ],
)
def test_the_cure_names_a_release_that_has_the_build(machine, monkeypatch, driver, installed, advised):
    machine(driver, build=None)
    monkeypatch.setattr(devices, "version", dict(zip(("torch", "torchvision"), installed, strict=True)).get)
    with pytest.warns(WaLabWarning, match=re.escape(f"pip install {advised} ")):
        devices.choose_device(None)


@pytest.mark.parametrize("why", ["no card", "no driver", "hidden", "asked for"])
def test_the_cpu_draws_no_warning_where_it_is_meant(machine, monkeypatch, tmp_path, why):
    machine(None if why == "no card" else "535.183.01")
    if why == "no driver":
        monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    if why == "hidden":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with warnings.catch_warnings(action="error"):
        assert devices.choose_device("cpu" if why == "asked for" else None) == CPU


@pytest.mark.parametrize(
    "failure",
    [
        "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver",
        "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be",
    ],
    ids=["old driver", "old card"],
)
def test_a_named_card_that_cannot_be_used_is_refused_with_the_cure(machine, monkeypatch, failure):
    def zeros(*shape, device):
        raise RuntimeError(failure)

    machine("535.183.01")
    monkeypatch.setattr(torch, "zeros", zeros)
    with pytest.raises(WaLabError, match=f"'cuda:1' cannot be used .{failure[:30]}.*" + INSTALL.format("cu126")):
        devices.choose_device("cuda:1")


def test_the_weights_command_prints_the_device_and_the_cause_before_anything_can_fail(machine, tmp_path):
    machine("535.183.01")
    (tmp_path / "file").touch()
    status, out, err = run_command("weights", "--weights", tmp_path / "file")
    assert (status, out.split()[:2]) == (2, ["Device:", "cpu"])
    assert len(re.findall(INSTALL.format("cu126"), err)) == 1
    assert "file is not a folder" in err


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
