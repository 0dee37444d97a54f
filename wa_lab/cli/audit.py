"""``wa-lab audit``."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, ManifestFile, Names, Root, Runs, app, load

if TYPE_CHECKING:
    import pandas as pd

AuditFormat = StrEnum("AuditFormat", ["table", "csv", "json"])


@app.command()
def audit(
    runs: Runs,
    format: AuditFormat = AuditFormat.table,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """List every reason to distrust a ranking."""
    from wa_lab.runs.cells import to_csv

    findings = wa.audit(load(runs, bounds, manifest, root, names))
    if format == AuditFormat.json:
        print(findings.to_json(orient="records", indent=2))
    elif format == AuditFormat.csv:
        print(to_csv(findings).rstrip("\n"))
    else:
        suites = [_suite_text(str(suite), rows) for suite, rows in findings.groupby("suite", sort=False)]
        print("\n\n".join(suites) or "Every check was made, and none found anything.")


def _suite_text(suite: str, findings: pd.DataFrame) -> str:
    lines = [f"{row.check:<10} {row.message}" for row in findings[findings.made].itertuples()] or ["No findings."]
    for reason, rows in findings[~findings.made].groupby("brief", sort=False):
        lines.append(f"Not made: {', '.join(rows.check)} ({reason}).")
    return "\n  ".join([suite, *lines])
