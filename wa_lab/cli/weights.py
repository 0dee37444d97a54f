"""``wa-lab weights``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import wa_lab as wa
from wa_lab.cli.options import Backend, Device, app

Folder = Annotated[Path | None, typer.Option(help="A folder to fill with the weights, for machines with no network.")]

#: How far the test picture moves from the first frame to the last, along x and y.
SHIFT = (12, 6)
#: The published SEA-RAFT is reported to miss this shift by 0.76 px. No motion at all misses it by 13.4.
SHIFT_TOLERANCE = 4


@app.command()
def weights(weights: Folder = None, backend: Backend = "official", device: Device = None) -> None:
    """Fetch the networks' weights, and check that they work."""
    from wa_lab.metrics.settings import Settings

    options: dict[str, Any] = {"backend": backend, "weights": weights, "device": device}
    settings = Settings.of(**options)
    if weights and settings.weights:
        from wa_lab.nets.weights import fill_folder

        fill_folder(Path(settings.weights))
    for metric in settings.metrics:
        provenance = settings.meter(metric).provenance
        for file in provenance["weights"]:
            standing = "published" if file["published"] else "not the published weights"
            print(f"{file['name']}: {standing}\n  file    {file['path']}\n  sha256  {file['sha256']}")
    print(f"Device: {provenance['device']}")
    checks = known_answers(**options)
    for check, passed in checks.items():
        print("passed" if passed else "FAILED", check)
    raise typer.Exit(0 if all(checks.values()) else 1)


def known_answers(**options: Any) -> dict[str, bool]:
    """Show the estimators a photograph that moves by ``SHIFT``, and return whether each passes, by what it gave."""
    import numpy as np
    import skimage.data

    frames = [np.roll(skimage.data.astronaut(), (3 * t, 6 * t), (0, 1))[96:416, 96:416] for t in range(3)]
    [step] = wa.flows(frames[::2], **options)
    miss = np.hypot(*np.median(step.flow, axis=(0, 1)) - SHIFT)
    values = wa.measure(frames, metrics="smoothness", **options).values
    return {
        f"the flow misses a known shift by {miss:.2f} px, of {SHIFT_TOLERANCE} allowed": miss <= SHIFT_TOLERANCE,
        f"a rebuilt frame has an MSE of {values.mse:.1f}, and the plain blend {values.mse_blend:.1f}": (
            values.mse < values.mse_blend
        ),
    }
