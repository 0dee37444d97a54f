"""The package's layout, as docs/architecture.md gives it: imports point one way, and form no circle."""

import ast
import graphlib
from pathlib import Path

import wa_lab

PACKAGE = Path(wa_lab.__file__).parent
#: Each part may import those before it.
LAYERS = [
    *("errors", "names", "files", "ownership", "host", "protocol", "video", "nets", "metrics"),
    *("bounds", "table", "words", "worldatlas", "runs", "scoring", "analysis", "calibration", "pairs"),
    *("plot", "display", "demo", "notebook", "cli", "__main__"),
]


def name_of(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


FILES = {name_of(file): file for file in PACKAGE.rglob("*.py")}


def imports_of(file):
    """The modules of ours that a file imports, even inside functions."""
    found = set()
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            members = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {member if member in FILES else node.module for member in members}
    return (found & FILES.keys()) - {"wa_lab"}


IMPORTS = {name: imports_of(file) for name, file in FILES.items()}


def test_imports_point_one_way():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    assert [(name, other) for name in IMPORTS for other in IMPORTS[name] if layer(other) > layer(name)] == []


def test_no_imports_form_a_circle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(FILES)


def test_only_the_store_speaks_sql():
    speaking = {name for name, file in FILES.items() if "sqlite3" in file.read_text("utf-8")}
    assert speaking
    assert all(name.startswith("wa_lab.runs.store") for name in speaking)
