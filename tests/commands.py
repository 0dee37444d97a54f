"""Running the command in this process."""

import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from unittest.mock import patch

import pytest

from wa_lab import cli


def run_command(*words):
    """The exit status, standard output and standard error of ``wa-lab``."""
    out, err = (TextIOWrapper(BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    arguments = patch.object(sys, "argv", ["wa-lab", *map(str, words)])
    with arguments, redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings(action="always"):  # noqa: SIM117
        with pytest.raises(SystemExit) as stop:
            cli.main()
    return stop.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
