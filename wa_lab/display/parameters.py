"""A notebook's parameters: which it has, and what a value from the command line means for each."""

from __future__ import annotations

import ast
import json
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from pydantic import TypeAdapter

from wa_lab.errors import WaLabError
from wa_lab.names import pick

#: The types that text is converted to, and how a message names each.
_TYPES = {bool: "true or false", int: "a whole number", float: "a number", list: "a list", dict: "a JSON object"}


def parameter_values(notebook: NotebookNode, path: Path, given: dict[str, Any], out: Path) -> dict[str, Any]:
    """The values to run the notebook from ``path`` with: those ``given``, each in its parameter's type.

    A parameter called ``out`` gets the folder ``out``, unless it is given. A name that the notebook lacks is refused.
    """
    defaults = _defaults(notebook, path)
    values = {"out": str(out)} if "out" in defaults else {}
    for name, value in given.items():
        parameter = pick(name, defaults, f"parameter of {path.stem}")
        values[name] = _typed(name, value, defaults[parameter])
    return values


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
            case ast.Assign(targets=[ast.Name(name)], value=value):
                defaults[name] = _literal(value)
            case ast.AnnAssign(target=ast.Name(name), value=value) if value is not None:
                defaults[name] = _literal(value)
    return defaults


def _literal(expression: ast.expr) -> Any:
    try:
        return ast.literal_eval(expression)
    except ValueError:
        return None


def _typed(name: str, value: Any, default: Any) -> Any:
    """``value``, if it is text, in the type of ``default``. Under a default of None the case 0077 stays text."""
    wanted = type(default)
    if not isinstance(value, str) or wanted not in _TYPES:
        return value
    if wanted is list and not value.startswith("["):
        items = [item.strip() for item in value.split(",")]
        return [item for item in items if item]
    try:
        parsed = json.loads(value) if wanted in (list, dict) else value
        return TypeAdapter(wanted).validate_python(parsed)
    except ValueError:
        raise WaLabError(f"The parameter {name} takes {_TYPES[wanted]}, not {value!r}.") from None
