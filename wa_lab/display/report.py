"""Running a notebook through papermill, with its parameters checked first."""

from __future__ import annotations

import ast
import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from pydantic import TypeAdapter

from wa_lab.display.page import SIGNATURE, notebook_page
from wa_lab.display.player import REPORT_VARIABLE
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, check_output, shipped, user_path, write_text
from wa_lab.names import pick
from wa_lab.schema import open_text

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", list: "a list", dict: "a JSON object"}


class _ThisPython(AsyncKernelManager):
    """A kernel in the environment that runs wa-lab, whichever kernels the user has installed."""

    @property
    def kernel_spec(self) -> KernelSpec:
        argv = [sys.executable, "-m", "ipykernel_launcher", "--log-level=ERROR", "-f", "{connection_file}"]
        return KernelSpec(
            argv=argv, language="python", env={REPORT_VARIABLE: "1", "PLOTLY_RENDERER": "plotly_mimetype"}
        )

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """Without the usual interrupt first, of which a kernel that is finishing its last reply complains."""
        await self.request_shutdown()
        await self.finish_shutdown()


def write_report(notebook: PathLike, out: PathLike, parameters: dict[str, Any]) -> Path:
    """Leave ``<name>.html``, ``<name>.executed.ipynb`` and the result files in ``out``. Returns the page."""
    (path, text), folder = _find(notebook), user_path(out)
    source = _parse(text, path)
    defaults = _defaults(source, path)
    values = {"out": str(folder)} if "out" in defaults else {}
    for name, value in parameters.items():
        values[name] = _typed(name, value, defaults[pick(name, defaults, f"parameter of {path.stem}")])
    page, record = folder / f"{path.stem}.html", folder / f"{path.stem}.executed.ipynb"
    if folder.is_file():
        raise WaLabError(f"{folder} is a file; name a folder for the report.")
    check_output(page, "a report", lambda file: SIGNATURE.encode() in file.read_bytes(), [path])
    check_output(record, "a report's notebook", lambda file: b'"papermill"' in file.read_bytes(), [path])
    folder.mkdir(parents=True, exist_ok=True)
    executed = _execute(source, values, path)
    write_text(record, nbformat.writes(executed))
    write_text(page, notebook_page(executed, path.stem))
    return page


def shipped_notebooks() -> dict[str, Path]:
    return {file.stem: file for file in sorted(shipped("notebooks").glob("*.ipynb"))}


def as_shipped(path: Path) -> str:
    """A built-in notebook's text. In a checkout that is what git holds, whatever JupyterLab has saved since."""
    text = path.read_text(encoding="utf-8")
    if not (path.parents[1] / ".git").exists() or not shutil.which("git"):
        return text
    command = ["git", "show", f":./{path.name}"]
    kept = subprocess.run(command, cwd=path.parent, capture_output=True, encoding="utf-8").stdout or text
    if kept != text:
        warn(f"{path} has been edited. The name {path.stem} means the notebook as shipped; give the path for yours.")
    return kept


def _execute(source: Any, values: dict[str, Any], path: Path) -> Any:
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        return papermill.execute_notebook(
            source,
            None,
            values,
            kernel_name="python3",
            language="python",
            progress_bar=sys.stderr.isatty(),
            kernel_manager_class=_ThisPython,
        )
    except papermill.PapermillExecutionError as error:
        ours = error.ename in ("WaLabError", "VideoError", "MixedCorpusError")
        raise WaLabError(
            error.evalue if ours else f"{path} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
        ) from None
    except DeadKernelError:
        raise WaLabError(f"The kernel died while running {path.name}; the usual cause is a lack of memory.") from None


def _find(notebook: PathLike) -> tuple[Path, str]:
    """The notebook's file and its text. A built-in name comes before a file of that name."""
    ours, path = shipped_notebooks(), user_path(notebook)
    if str(notebook) not in ours and path.is_file():
        with open_text(path) as file:
            return path, file.read()
    if len(path.parts) > 1:
        raise WaLabError(f"There is no notebook at {absolute(path)}.")
    path = ours[pick(path.name.removesuffix(".ipynb"), ours, "notebook")]
    return path, as_shipped(path)


def _parse(text: str, path: Path) -> Any:
    try:
        return nbformat.reads(text, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise WaLabError(f"{path} is not a notebook: {str(error).splitlines()[0]}") from None


def _defaults(notebook: Any, path: Path) -> dict[str, Any]:
    """The names assigned in the cell tagged ``parameters``, with their values where those are literals."""
    source = "\n".join(cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise WaLabError(f"The parameters cell of {path} is not plain Python: {error.msg}.") from None
    defaults = {}
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
            ):
                try:
                    defaults[name] = ast.literal_eval(value)
                except ValueError:
                    defaults[name] = None
    return defaults


def _typed(name: str, value: Any, default: Any) -> Any:
    """Text from the command line takes the type of the parameter's default, so the case 0077 stays text."""
    kind = type(default)
    if not isinstance(value, str) or kind not in _KINDS:
        return value
    if kind is list and not value.startswith("["):
        return [item.strip() for item in value.split(",") if item.strip()]
    try:
        return TypeAdapter(kind).validate_python(json.loads(value) if kind in (list, dict) else value)
    except ValueError:
        raise WaLabError(f"The parameter {name} takes {_KINDS[kind]}, not {value!r}.") from None
