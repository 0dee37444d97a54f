"""The benchmarks' own arithmetic, and the GPU command on a faked card."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import wa_lab as wa
from benchmarks import gpu
from benchmarks.speed import case, floor, rounds, summary
from benchmarks.speed.__main__ import main
from tests.made_up import pan
from tests.seeded import write_seeded_checkpoints
from wa_lab.nets import devices


@pytest.mark.parametrize(
    ("layer", "multiplications"),
    [
        (nn.Conv2d(2, 3, 3, 1, 1), 2 * 3 * 25 * 36),  # 5 × 5 tiles
        (nn.Conv2d(2, 3, 3, 2, 1), 2 * 3 * 4 * 121),  # 2 × 2 tiles
        (nn.ConvTranspose2d(2, 3, 4, 2, 1), 2 * 3 * 64 * 36),  # 4 × 4 tiles in each of four phases
        (nn.Conv2d(2, 3, 1), 2 * 3 * 400),
        (nn.Conv2d(2, 2, 3, 1, 1, groups=2), 2 * 400 * 9),
    ],
)
@pytest.mark.slow
def test_the_floor_counts_the_multiplications_that_are_needed(layer, multiplications):
    mapping = {torch.ops.aten.convolution: floor.convolution_flop}
    with FlopCounterMode(display=False, custom_mapping=mapping) as counter:
        layer(torch.zeros(1, 2, 20, 20))
    assert counter.get_total_flops() == pytest.approx(2 * multiplications)


def test_a_folder_that_is_no_checkout_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["--against", str(tmp_path)])
    assert "is not a checkout of wa_lab" in capsys.readouterr().err


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_without_a_gpu_the_command_says_so(capsys):
    assert gpu.main() == 2
    assert "This benchmark needs a GPU" in capsys.readouterr().err


def turns(folder, device, metric, ways, rounds):
    """Twenty times the baseline for AEPE, and only twice for smoothness."""
    seconds = {"reference": 0.01, "fast": 0.005, "baseline": 0.2 if metric == "aepe" else 0.02}
    rest = {"peak_gb": 28, "values": {"mse": [2.0]}, "shares": {"upload": 0.1}, "scan": "triton_scan"}
    return {way: rounds * [rest | {"seconds": seconds.get(way, 0.01), "cpu_seconds": 1}] for way in ways}


@pytest.mark.slow
def test_the_gpu_command_prints_the_machine_the_goldens_and_the_times(monkeypatch, tmp_path, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 535.183.01; echo 535.183.01\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "test_card.py").write_text("def test_right(): pass\ndef test_wrong(): assert 0\n")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr(gpu, "TESTS", [str(tmp_path)])
    monkeypatch.setattr(devices, "choose_device", torch.device)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "NVIDIA H100")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 80 * 2**30))
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 91002)
    monkeypatch.setattr(rounds, "take_turns", turns)
    monkeypatch.setattr(rounds, "ceiling", lambda *_: 1000)
    monkeypatch.setattr(rounds, "needed_gflop", lambda *_: 5)
    monkeypatch.setattr(rounds, "write_clip", lambda *_: None)
    monkeypatch.setattr(rounds, "write_seeded_checkpoints", Path)

    assert gpu.main() == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == ["card NVIDIA H100, 80 GiB", "driver 535.183.01"]
    assert f"torch {torch.__version__}" in lines
    assert "goldens 1 passed, 0 skipped, 1 failed test_wrong" in lines
    assert "1280x720 aepe baseline 0.2 40 20 20.00 to 20.00 1 1 28 1 0 0.9 triton_scan" in lines
    assert "On NVIDIA H100, aepe at 1280x720 is 20.00 times as fast as the original's schedule." in lines
    assert all(any(line.startswith(f"1920x1080 smoothness {way} ") for line in lines) for way in rounds.GPU_WAYS)
    assert [line for line in lines if "MISSED" in line] == ["smoothness at 1280x720, gain: 2 × (at least 3: MISSED)"]


@pytest.fixture
def ways(tmp_path, monkeypatch):
    """Opens a way in this process, and undoes what it changes."""
    small_weights = write_seeded_checkpoints(tmp_path, small=True)
    for owner, name in ((F, "conv2d"), (F, "conv_transpose2d"), (devices, "number_format")):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    with torch.backends.cudnn.flags(enabled=True):
        yield lambda way, metric="smoothness": case.open_way(small_weights, "cpu", metric, way)
    wa.release()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is not the published")
def test_the_ways_of_a_card_change_what_they_name_and_no_value(ways, monkeypatch):
    fractions, layouts = [], set()
    monkeypatch.setenv("WA_LAB_KERNELS", "off")  # so that torch convolves, as on a card
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 80e9))
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", lambda share, device: fractions.append(share))
    frames = pan(frames=3, size=(64, 64))
    expected = ways("capped").measure(frames)
    assert (fractions, torch.backends.cudnn.benchmark) == ([0.2], False)
    ways("cudnn.benchmark")
    assert torch.backends.cudnn.benchmark
    assert summary.drift(ways("baseline").measure(frames), expected) < 5e-4

    def recorded(maps, weight, *rest, **options):
        layouts.add(maps.is_contiguous() and weight.is_contiguous())
        return torch.conv2d(maps, weight, *rest, **options)

    F.conv2d = recorded
    assert summary.drift(ways("float32, planar").measure(frames), expected) < 5e-4
    assert layouts == {True}
    assert devices.number_format("aepe", torch.device("cuda"), "reference") == torch.float32
    assert np.isfinite(ways("float32, planar", "aepe").measure(pan(frames=2))["aepe"]).all()


def test_the_baseline_runs_without_tf32(tmp_path, monkeypatch):
    seen = []
    np.save(tmp_path / "clip.npy", pan(frames=2))
    meter = SimpleNamespace(measure=lambda frames: seen.append(torch.backends.cudnn.conv.fp32_precision))
    monkeypatch.setattr(case, "open_way", lambda *_: meter)
    monkeypatch.setattr("sys.stdin", [])
    case.main(tmp_path, "cpu", "aepe", "baseline", "1")
    assert seen == ["ieee"]


def test_the_gain_over_another_checkout_is_judged_in_cpu_time(capsys):
    same = {"values": {"mse": [2.0]}, "shares": {}, "scan": None}
    ours = [same | {"seconds": 4, "cpu_seconds": 5, "peak_gb": 2}]
    theirs = [same | {"seconds": 8, "cpu_seconds": 4, "peak_gb": 4}]
    row = {"size": "64x64", "metric": "smoothness", "way": "other"} | summary.summarize(theirs, ours, floor=1)
    assert summary.report(pd.DataFrame([row]), "cpu", "a Xeon") == 1
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "On a Xeon, smoothness at 64x64 is 2.00 times as fast as the other checkout (0.80 in CPU time).",
        "smoothness at 64x64, gain over the other checkout: 0.8 × (at least 0.95: MISSED)",
        "smoothness at 64x64, memory against the other checkout: 0.5 × (at most 1.2: met)",
    ]
