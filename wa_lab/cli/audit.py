"""``wa-lab audit``."""

from typing import Annotated, Literal

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load
from wa_lab.cli.ranking import Shared, as_data

#: By whether a check was made, and whether its finding matters.
_HEADINGS = {
    (True, True): "Could overturn a verdict",
    (True, False): "Overturns no verdict",
    (False, False): "Not made",
}


@app.command()
def audit(
    runs: Runs,
    format: Annotated[Literal["table", "csv", "json"], Option(help="How to print the findings.")] = "table",
    shared: Shared = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """List the reasons to distrust a ranking. Those that could overturn a verdict come first."""
    from wa_lab.analysis.verdicts import in_suite

    findings = wa.audit(load(runs, bounds, manifest, root, names, ids), shared=shared)
    if format != "table":
        print(as_data(findings, format))
        return
    if findings.empty:
        print("Every check was made, and none found anything.")
    in_order = findings.sort_values(["matters", "made"], ascending=False, kind="stable")
    for (suite, made, matters), rows in in_order.groupby(["suite", "made", "matters"], sort=False):
        print(f"{_HEADINGS[made, matters]}{in_suite(suite, findings.suite.nunique())}:")
        print(*(f"  {row.check:<10} {row.message if made else row.brief}" for row in rows.itertuples()), sep="\n")
