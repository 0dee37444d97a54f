"""``wa-lab audit``."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load

if TYPE_CHECKING:
    import pandas as pd

AuditFormat = StrEnum("AuditFormat", ["table", "csv", "json"])


@app.command()
def audit(
    runs: Runs,
    format: Annotated[AuditFormat, Option(help="How to print the findings.")] = AuditFormat.table,
    shared: Annotated[bool, Option("--shared", help="Use only the cases that all models have.")] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """List the reasons to distrust a ranking. Those that could overturn a verdict come first."""
    from wa_lab.runs.csv_output import to_csv

    findings = wa.audit(load(runs, bounds, manifest, root, names, ids), shared=shared)
    if format == AuditFormat.json:
        print(findings.to_json(orient="records", indent=2))
    elif format == AuditFormat.csv:
        print(to_csv(findings).rstrip("\n"))
    else:
        suites = [_suite_text(str(suite), rows) for suite, rows in findings.groupby("suite", sort=False)]
        print("\n\n".join(suites) or "Every check was made, and none found anything.")


def _suite_text(suite: str, findings: pd.DataFrame) -> str:
    """One suite's findings, first those that matter, and then the checks that were not made."""
    made = findings[findings.made]
    sections = {"Could overturn a verdict:": made[made.matters], "Could not overturn a verdict:": made[~made.matters]}
    lines = []
    for heading, rows in sections.items():
        if len(rows):
            lines.append(heading)
            lines += [f"  {row.check:<10} {row.message}" for row in rows.itertuples()]
    if made.empty:
        lines.append("No findings.")
    for reason, rows in findings[~findings.made].groupby("brief", sort=False):
        lines.append(f"Checks not made: {', '.join(rows.check)} ({reason}).")
    return "\n  ".join([suite, *lines])
