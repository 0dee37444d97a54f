"""The ``wa-lab`` command. Each subcommand imports what it needs, so that ``--help`` answers at once."""

import atexit
import gc
import sys

# Importing these modules adds their subcommands to the app.
from wa_lab.cli import audit, calibration, compare, export, ranking, reports, scoring, verify, weights  # noqa: F401
from wa_lab.cli.options import app
from wa_lab.errors import WaLabError, print_warnings_plainly


def main() -> None:
    """Run the command. A problem that the user can fix gives one sentence, and exit status 2."""
    _collect_garbage_seldom()
    print_warnings_plainly()
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        app(prog_name="wa-lab")
    except (WaLabError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _collect_garbage_seldom() -> None:
    """Spare a short command the collector's searches of the imported modules, which hold no garbage."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
