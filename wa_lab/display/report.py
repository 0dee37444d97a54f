"""A report: a shipped notebook or a user's own, run through papermill and written out as a page."""

import ast
import json
import logging
import sys
from pathlib import Path
from typing import Any

import msgspec
import nbformat
import papermill
import zmq
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from wa_lab.display.page import PAGE, notebook_page
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, absolute, open_text, shipped, user_path
from wa_lab.host import REPORT_VARIABLE
from wa_lab.names import pick
from wa_lab.ownership import Purpose

_EXECUTED_NOTEBOOK = Purpose("a report's notebook", lambda file: b'"papermill"' in file.read_bytes())
#: The types that the text of a parameter is converted to, and how a message names each.
_TYPES = {bool: "true or false", int: "a whole number", float: "a number", list: "a list", dict: "a JSON object"}


class _Shell(AsyncZMQSocketChannel):
    """A channel that looks for replies after sending.

    nbclient writes to the kernel whenever an ``Output`` widget captures something. That can swallow the socket's one
    signal that the cell's reply has come, for which it would then wait for ever.
    """

    def send(self, msg: dict[str, Any]) -> None:
        super().send(msg)
        self.socket.get(zmq.EVENTS)


class _Kernel(AsyncKernelManager):
    """A kernel in the environment that runs wa-lab, whichever kernels the user has installed."""

    def client(self, **options: Any) -> Any:
        return super().client(shell_channel_class=_Shell, **options)

    @property
    def kernel_spec(self) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "--log-level=CRITICAL", "-f", "{connection_file}"]
        environment = {REPORT_VARIABLE: "1", "PLOTLY_RENDERER": "plotly_mimetype"}
        return KernelSpec(argv=command, language="python", env=environment)


def write_report(notebook: PathLike, out: PathLike, parameters: dict[str, Any]) -> Path:
    """Leave ``<name>.html``, ``<name>.executed.ipynb`` and the result files in ``out``. Returns the page.

    A user's notebook runs in its own folder, and a shipped one in the working folder.
    """
    built_in = {file.stem: file for file in sorted(shipped("notebooks").glob("*.ipynb"))}
    path = user_path(notebook)
    start = path.parent
    if str(notebook) in built_in or not (path.suffix or path.exists()):
        path = built_in[pick(str(notebook), built_in, "notebook")]
    source = _read(path)

    defaults = _defaults(source, path)
    values = {"out": str(absolute(out))} if "out" in defaults else {}
    for name, value in parameters.items():
        default = defaults[pick(name, defaults, f"parameter of {path.stem}")]
        values[name] = _typed(name, value, type(default))

    folder = user_path(out)
    if folder.is_file():
        raise WaLabError(f"{folder} is a file; name a folder for the report.")
    page_file = folder / f"{path.stem}.html"
    notebook_file = folder / f"{path.stem}.executed.ipynb"
    PAGE.check(page_file, [path])
    _EXECUTED_NOTEBOOK.check(notebook_file, [path])

    executed = _execute(source, values, path, start)
    _EXECUTED_NOTEBOOK.write({notebook_file: nbformat.writes(executed)})
    PAGE.write({page_file: notebook_page(executed, path.stem)})
    return page_file


def _read(path: Path) -> NotebookNode:
    with open_text(path) as file:
        text = file.read()
    try:
        return nbformat.reads(text, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise WaLabError(f"{path} is not a notebook: {str(error).splitlines()[0]}") from None


def _defaults(notebook: NotebookNode, path: Path) -> dict[str, Any]:
    """The names that the cell tagged ``parameters`` assigns, with their values, or None for one that is no literal."""
    sources = [cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        statements = ast.parse("\n".join(sources)).body
    except SyntaxError as error:
        raise WaLabError(f"The parameters cell of {path} is not plain Python: {error.msg}.") from None
    defaults = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                try:
                    defaults[name] = ast.literal_eval(value)
                except ValueError:
                    defaults[name] = None
    return defaults


def _typed(name: str, value: Any, wanted: type) -> Any:
    """``value``, if it is text, in the type of its default. Under a default of None the case 0077 stays text."""
    if not isinstance(value, str) or wanted not in _TYPES:
        return value
    if wanted is list and not value.startswith("["):
        return [item.strip() for item in value.split(",") if item.strip()]
    try:
        if wanted is bool:
            return msgspec.convert(value, bool, strict=False)
        return wanted(json.loads(value) if wanted in (list, dict) else value)
    except (ValueError, TypeError, msgspec.ValidationError):
        raise WaLabError(f"The parameter {name} takes {_TYPES[wanted]}, not {value!r}.") from None


def _execute(notebook: NotebookNode, parameters: dict[str, Any], path: Path, start: Path) -> NotebookNode:
    """The notebook with its outputs. Its standard error goes to ours, and a failure is one sentence."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        return papermill.execute_notebook(
            notebook,
            output_path=None,
            parameters=parameters,
            kernel_name="python3",
            language="python",
            progress_bar=sys.stderr.isatty(),
            stderr_file=sys.stderr,
            kernel_manager_class=_Kernel,
            resources={"metadata": {"path": str(start)}},
        )
    except papermill.PapermillExecutionError as error:
        is_ours = error.traceback == [error.evalue]  # a WaLabError gives its message in place of a traceback
        place = "" if is_ours else f"{path} failed in cell {error.exec_count}: {error.ename}: "
        raise WaLabError(place + error.evalue) from None
    except DeadKernelError:
        raise WaLabError(f"The kernel died while running {path.name}; the usual cause is a lack of memory.") from None
