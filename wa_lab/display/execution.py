"""Running a notebook through papermill, in a kernel of our own."""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from wa_lab.display.host import REPORT_VARIABLE
from wa_lab.errors import WaLabError


class ReportKernel(AsyncKernelManager):
    """A kernel in the environment that runs wa-lab, whichever kernels the user has installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "--log-level=ERROR", "-f", "{connection_file}"]
        environment = {REPORT_VARIABLE: "1", "PLOTLY_RENDERER": "plotly_mimetype"}
        return KernelSpec(argv=command, language="python", env=environment)

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """Shut down without the usual interrupt, of which a kernel that is finishing its last reply complains."""
        await self.request_shutdown()
        await self.finish_shutdown()


def execute(notebook: NotebookNode, parameters: dict[str, Any], path: Path) -> NotebookNode:
    """The notebook from ``path`` with the outputs that it gives under ``parameters``. A failure is one sentence."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        return papermill.execute_notebook(
            notebook,
            output_path=None,
            parameters=parameters,
            kernel_name="python3",
            language="python",
            progress_bar=sys.stderr.isatty(),
            kernel_manager_class=ReportKernel,
        )
    except papermill.PapermillExecutionError as error:
        raise WaLabError(_failure(error, path)) from None
    except DeadKernelError:
        raise WaLabError(f"The kernel died while running {path.name}; the usual cause is a lack of memory.") from None


def _failure(error: papermill.PapermillExecutionError, path: Path) -> str:
    """The sentence for an error in a cell. Any ``WaLabError`` gives its message in place of a traceback."""
    is_ours = error.traceback == [error.evalue]
    if is_ours:
        return error.evalue
    return f"{path} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
