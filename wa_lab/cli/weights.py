"""``wa-lab weights``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from wa_lab.cli.options import Backend, Device, app

Folder = Annotated[Path | None, typer.Option(help="A folder to fill with the weights, for machines with no network.")]


@app.command()
def weights(weights: Folder = None, backend: Backend = "official", device: Device = None) -> None:
    """Fetch the networks' weights, and check that they work."""
    from wa_lab.metrics.backends import backend_of
    from wa_lab.metrics.check import check_backend

    chosen = backend_of(backend)
    if chosen.uses_device:
        device = _show_device(device)
    if chosen.loads_weights:
        _show_weights(weights)
    checks = check_backend(chosen, weights, device)
    for check in checks:
        outcome = "passed" if check.passed else "FAILED"
        print(f"{outcome}  {check.name}: {check.detail}")
    raise typer.Exit(0 if all(check.passed for check in checks) else 1)


def _show_device(name: str | None) -> str:
    """Print the device that will be used, and return its name for torch."""
    from wa_lab.nets.devices import choose_device, device_name

    device = choose_device(name)
    print(f"Device: {device_name(device)}")
    return str(device)


def _show_weights(folder: Path | None) -> None:
    """Fetch the weights, into ``folder`` if there is one, and print where each file is from."""
    from wa_lab.nets.weights import fetch_weights, fill_folder

    if folder:
        fill_folder(folder)
    for file in fetch_weights(folder):
        standing = "published" if file.published else "not the published weights"
        print(f"{file.name}: {standing}\n  file    {file.path}\n  origin  {file.origin}\n  sha256  {file.sha256}")
