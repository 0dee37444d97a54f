"""Every docstring's example and every Python block of the manual, run as written on a small synthetic corpus."""

import doctest
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import imageio.v3 as iio
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
ROOT = Path(__file__).parents[1]
FILES = (ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/**/*.md")))
PAGES = {file.relative_to(ROOT).as_posix(): file for file in FILES}
BLOCKS = {name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for name, page in PAGES.items()}
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("wa_lab/**/*.py"))
    if ">>> " in file.read_text("utf-8")
]
PUBLIC = {f"{module.__name__}.{name}": (module, name) for module in (wa, wa.plot) for name in module.__all__}
NO_FUNCTIONS = ("Error", "Warning", ".plot", ".metrics")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "inputs").mkdir()
    for number, case in enumerate(("bloom", "boat", "horse", "campfire")):
        options = {"frames": 5, "speed": 1 + number % 2, "size": (192 + 8 * number, 192)}
        for model, noise in (("model_a", 0), ("model_b", 3), ("model_c", 6)):
            write_video(folder / f"videos/{model}/{case}.mp4", pan(noise=noise, **options))
        iio.imwrite(folder / f"inputs/{case}.png", pan(**options)[0])
    wa.score(folder / "videos", folder / "runs/first", backend="classical", progress=False)
    return folder


@pytest.fixture
def names(project, tmp_path, monkeypatch):
    """What an example may take for granted, in a copy of the project's folder."""
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project"))
    return {"wa": wa, "run": wa.load("runs/first")}


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_a_modules_examples(module, names):
    failed, tried = doctest.testmod(import_module(module), extraglobs=names, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, blocks in BLOCKS.items() if blocks and "recipes" not in name])
def test_a_pages_python(page, names):
    """The recipes need weights, and have tests of their own."""
    for block in BLOCKS[page]:
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("name", [name for name in PUBLIC if not name.endswith(NO_FUNCTIONS)])
def test_a_public_function_has_its_arguments_and_an_example(name):
    function = getattr(*PUBLIC[name])
    assert ">>> " in function.__doc__
    assert [word for word in inspect.signature(function).parameters if word not in function.__doc__] == []
    assert re.search(rf"[`.]{PUBLIC[name][1]}[`(]", PAGES["docs/reference/python.md"].read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    for target, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        file = PAGES[page].parent / target if target else PAGES[page]
        assert file.exists(), target
        if section:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*\.md)", PAGES["README.md"].read_text("utf-8")))
    assert linked == {page for page in PAGES if page.startswith("docs/")}


def test_the_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("wa_lab/**/*.py"), *ROOT.glob("benchmarks/*.py"), *ROOT.glob("notebooks/*.ipynb")]
    named = {page for source in sources for page in re.findall(r"docs/[\w/-]+\.md", source.read_text("utf-8"))}
    assert named
    assert named <= set(PAGES)
