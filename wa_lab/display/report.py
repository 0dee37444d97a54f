"""A report: a built-in notebook or a user's own, run and written out as a page."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from wa_lab.display.execution import execute
from wa_lab.display.page import PAGE, notebook_page
from wa_lab.display.parameters import parameter_values
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, shipped, user_path
from wa_lab.names import pick
from wa_lab.ownership import Purpose
from wa_lab.schema import open_text

_EXECUTED_NOTEBOOK = Purpose("a report's notebook", lambda file: b'"papermill"' in file.read_bytes())


def write_report(notebook: PathLike, out: PathLike, parameters: dict[str, Any]) -> Path:
    """Leave ``<name>.html``, ``<name>.executed.ipynb`` and the result files in ``out``. Returns the page."""
    path, text = _find(notebook)
    source = _parse(text, path)
    folder = user_path(out)
    values = parameter_values(source, path, parameters, folder)

    if folder.is_file():
        raise WaLabError(f"{folder} is a file; name a folder for the report.")
    page_file = folder / f"{path.stem}.html"
    notebook_file = folder / f"{path.stem}.executed.ipynb"
    PAGE.check(page_file, [path])
    _EXECUTED_NOTEBOOK.check(notebook_file, [path])
    folder.mkdir(parents=True, exist_ok=True)

    executed = execute(source, values, path)
    _EXECUTED_NOTEBOOK.write({notebook_file: nbformat.writes(executed)})
    PAGE.write({page_file: notebook_page(executed, path.stem)})
    return page_file


def shipped_notebooks() -> dict[str, Path]:
    """The file of each built-in notebook, by its name."""
    return {file.stem: file for file in sorted(shipped("notebooks").glob("*.ipynb"))}


def as_shipped(path: Path) -> str:
    """A built-in notebook's text. In a checkout that is what git holds, whatever JupyterLab has saved since."""
    on_disk = path.read_text(encoding="utf-8")
    in_git = _text_in_git(path)
    if not in_git or in_git == on_disk:
        return on_disk
    warn(f"{path} has been edited. The report uses {path.stem} as shipped. To use yours, give its path.")
    return in_git


def _text_in_git(path: Path) -> str:
    """What git's index holds of a built-in notebook. It is empty outside a checkout, and without git."""
    checkout = path.parent.parent
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "show", f":./{path.name}"]
    return subprocess.run(command, cwd=path.parent, capture_output=True, encoding="utf-8").stdout


def _find(notebook: PathLike) -> tuple[Path, str]:
    """The notebook's file and its text. A built-in name comes before a file of that name."""
    built_in = shipped_notebooks()
    path = user_path(notebook)
    if str(notebook) not in built_in and path.is_file():
        with open_text(path) as file:
            return path, file.read()
    names_a_folder = len(path.parts) > 1
    if names_a_folder:
        raise WaLabError(
            f"There is no notebook at {absolute(path)}. Check the path, or name one of {', '.join(built_in)}."
        )
    name = pick(path.name.removesuffix(".ipynb"), built_in, "notebook")
    return built_in[name], as_shipped(built_in[name])


def _parse(text: str, path: Path) -> NotebookNode:
    try:
        return nbformat.reads(text, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        reason = str(error).splitlines()[0]
        raise WaLabError(f"{path} is not a notebook: {reason}") from None
