"""``wa-lab compare``."""

import csv
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Device, Ids, ManifestFile, Names, Root, Runs, Weights, app, load
from wa_lab.cli.ranking import Format, MinMotion, Value, as_data
from wa_lab.errors import WaLabError


@app.command()
def compare(
    runs: Runs,
    models: Annotated[str | None, Option(metavar="A,B", help="The two models. By default the best two.")] = None,
    format: Format = "table",
    suite: Annotated[str | None, Option(help="Compare in this suite only.")] = None,
    pool: Annotated[bool, Option("--pool", help="Treat all suites as one.")] = False,
    min_motion: MinMotion = None,
    value: Value = None,
    equalize: Annotated[
        bool, Option("--equalize", help="Measure again at equal size, length, speed, sharpness and contrast.")
    ] = False,
    cases: Annotated[
        int | None, Option(help="With --equalize: how many cases to draw from each suite (30 by default).")
    ] = None,
    seed: Annotated[int | None, Option(help="With --equalize: the seed of the draw (0 by default).")] = None,
    out: Annotated[
        Path | None, Option(help="With --equalize: a run folder that keeps the work, so that it can be resumed.")
    ] = None,
    weights: Weights = None,
    device: Device = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Compare two models case by case. With --equalize, say how much of a lead remains on equal terms."""
    from wa_lab.display import tables

    options = {"cases": cases, "seed": seed, "out": out, "weights": weights, "device": device}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if given and not equalize:
        raise WaLabError(f"--{next(iter(given))} works only with --equalize. Add --equalize, or leave it out.")
    named = _two_names(models)

    run = load(runs, bounds, manifest, root, names, ids)
    comparison = wa.compare(run, *named, suite=suite, min_motion=min_motion, pool=pool, value=value)
    if equalize:
        pair = comparison.model_a, comparison.model_b
        compared = run.select(cases=comparison.cases.case.unique())
        comparison = wa.compare(wa.equalize(compared, *pair, **given), *pair, pool=pool, value=value)

    if format == "table":
        print(comparison)
    elif format == "markdown":
        print(tables.markdown(comparison.cells(), *comparison.notes(), *comparison.sentences))
    elif format == "latex":
        print(wa.latex(comparison))
    else:
        print(as_data(comparison.summary.assign(model_a=comparison.model_a, model_b=comparison.model_b), format))


def _two_names(models: str | None) -> tuple[str | None, str | None]:
    """Return the names in ``--models``, which is read as a row of CSV."""
    if models is None:
        return None, None
    cells = next(csv.reader(models.splitlines(), skipinitialspace=True), [])
    if len(cells) != 2 or not all(cells):
        raise WaLabError(
            f"--models must name two models, as in A,B, not {models!r}. Put double quotes around a name that holds a "
            "comma."
        )
    return cells[0], cells[1]
