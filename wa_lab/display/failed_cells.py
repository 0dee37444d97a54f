"""After a failed cell, nothing in a notebook runs on what an earlier run of that cell left behind."""

from __future__ import annotations

import ast
import time
import traceback
from collections.abc import Iterator

from IPython import get_ipython
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell

#: After an error, a kernel cancels only the cells that have reached it, and those of "Run All" may be this far behind.
#: ipykernel 7 ignores its own setting for this, ``stop_on_error_timeout``.
_LAG_SECONDS = 0.5


def guard_against_older_data(shell: InteractiveShell) -> None:
    """Make a failed cell stop "Run All", and take away the older values of the names that it did not get to set."""
    if _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)


def names_left_unset(cell: str, failed_line: int) -> set[str]:
    """The names that ``cell`` would have assigned from that line on. One that is only being updated is left out."""
    names = set()
    for statement in ast.parse(cell).body:
        if (statement.end_lineno or 0) < failed_line:
            continue
        for assignment in _assignments(statement):
            names |= _names(assignment, ast.Store) - _names(assignment, ast.Load)
    return names


def _after_cell(result: ExecutionResult | None) -> None:
    if result is None or result.success:
        return
    time.sleep(_LAG_SECONDS)
    if result.error_in_exec is not None and result.info is not None:
        _forget_older_values(result.info.raw_cell or "", result.error_in_exec)


def _forget_older_values(cell: str, error: BaseException) -> None:
    frames = traceback.extract_tb(error.__traceback__)
    failed_line = next((frame.lineno for frame in frames if frame.name == "<module>"), None)
    if failed_line is None:
        return
    shell = get_ipython()
    for name in names_left_unset(shell.transform_cell(cell), failed_line):
        shell.user_ns.pop(name, None)


def _assignments(node: ast.AST) -> Iterator[ast.AST]:
    """The assignments in ``node`` that set the notebook's own names."""
    if isinstance(node, ast.Assign | ast.AnnAssign):
        yield node
    elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _assignments(child)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, use)}
