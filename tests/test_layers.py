"""The package's layout, as docs/architecture.md gives it: which way imports point, and that a name means one thing."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

import wa_lab

PACKAGE = Path(wa_lab.__file__).parent
#: Each part may import those before it.
LAYERS = [
    *("errors", "files", "ownership", "names", "schema", "protocol", "video", "nets", "metrics", "bounds", "table"),
    *("display", "store", "worldatlas", "runs", "scoring"),
    *("ranking", "calibration", "inspection", "pairs"),
    *("demo", "compat", "analysis", "plot", "notebook", "cli", "__main__"),
]
QUESTIONS = ("ranking", "calibration", "inspection", "pairs")
#: The modules of a question that word, draw or show. All its others are statistics.
SHOWING = {"api", "text", "figures", "outputs", "slider", "inspector", "explorer", "moments", "picker", "cards"}
SHOWING |= {"publishing"}
DRAWING_LIBRARIES = {"plotly", "IPython", "ipywidgets", "anywidget", "markupsafe", "jinja2"}
#: File names that stand for the same job in every question.
ROLES = {"__init__", "api", "text", "figures", "outputs"}

FILES = {file.relative_to(PACKAGE).with_suffix("").parts: file for file in sorted(PACKAGE.rglob("*.py"))}
del FILES["__init__",]


def tree(module):
    return ast.parse(FILES[module].read_text("utf-8"))


def imports(module):
    """Every import of a module, even those inside functions, as the parts of a dotted name."""
    for node in ast.walk(tree(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def own_imports(module):
    return [name[1:] for name in imports(module) if name[0] == "wa_lab" and name[1:] not in ([], ["__version__"])]


def test_imports_point_one_way():
    wrong = [
        (".".join(module), ".".join(name))
        for module in FILES
        for name in own_imports(module)
        if LAYERS.index(name[0]) > LAYERS.index(module[0])
    ]
    assert wrong == [("bounds", "calibration.api.save_and_warn")]  # for Bounds.save, which release 1.1 had


@pytest.mark.parametrize("question", QUESTIONS)
def test_statistics_import_no_text_figures_or_widgets(question):
    statistics = [module for module in FILES if module[0] == question and not SHOWING.intersection(module)]
    assert statistics
    wrong = []
    for module in statistics:
        shown = [name for name in own_imports(module) if name[0] == "display"]
        shown += [name for name in own_imports(module) if name[0] in QUESTIONS and SHOWING.intersection(name)]
        shown += [name for name in imports(module) if name[0] in DRAWING_LIBRARIES]
        wrong += [(".".join(module), ".".join(name)) for name in shown]
    assert wrong == []


def test_only_the_store_knows_its_tables():
    outside = [module for module in FILES if module[0] != "store"]
    statement = re.compile(r"sqlite3|\b(SELECT|INSERT|UPDATE|DELETE) .*\b(FROM|INTO|SET)\b")
    assert [module for module in outside if statement.search(FILES[module].read_text("utf-8"))] == []
    doors = {name[1] for module in outside for name in own_imports(module) if name[0] == "store"}
    assert doors <= {"folder", "records", "shards"}


def test_no_two_things_share_a_name():
    homes = defaultdict(list)
    for module in FILES:
        if module[0] in ("nets", "cli", "analysis"):  # they are named after papers, commands and an earlier release
            continue
        if module[-1] not in ROLES:
            homes[f"{module[-1]}.py"].append(module)
        for node in tree(module).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_the_tests_mirror_the_package():
    folders = {module[0] for module in FILES if len(module) > 1} - {"analysis"}
    assert [name for name in folders if not list((Path(__file__).parent / name).rglob("test_*.py"))] == []


def test_no_test_imports_a_benchmark():
    statement = re.compile(r"^\s*(from|import) benchmarks\b", re.MULTILINE)
    assert [file for file in Path(__file__).parent.rglob("*.py") if statement.search(file.read_text("utf-8"))] == []
