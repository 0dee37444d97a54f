"""``wa-lab weights``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from wa_lab.cli.options import (
    Backend,
    Device,
    Weights,
    app,
)

if TYPE_CHECKING:
    pass


@app.command()
def weights(weights: Weights = None, backend: Backend = "official", device: Device = None) -> None:
    """Fetch the weights and run a known-answer check."""
    from wa_lab.metrics.check import check_backend, fetch_weights

    for file in fetch_weights(weights) if backend == "official" else []:
        standing = "published" if file.published else "not the published weights"
        print(f"{file.name}: {standing}\n  file    {file.path}\n  origin  {file.origin}\n  sha256  {file.sha256}")
    checks = check_backend(backend, weights, device)
    for check in checks:
        print(f"{'passed' if check.passed else 'FAILED'}  {check.name}: {check.detail}")
    raise typer.Exit(0 if all(check.passed for check in checks) else 1)
