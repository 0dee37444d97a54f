"""A real JupyterLab on loopback."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, expect

from tests.commands import run_command

SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"
_OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",  # whose search for language servers is slow
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "docmanager-extension/plugin": {"autosave": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # or cells off the screen are not in the page
}


def write_notebook(path, *cells):
    """A notebook of these code cells, of which the first holds the parameters."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.cells[0].metadata.tags = ["parameters"]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, path)


def wait_until_idle(page):
    page.wait_for_function(f"{SESSION}?.session?.kernel?.status === 'idle'", timeout=120_000, polling=100)


@dataclass
class Lab:
    browser: Browser
    folder: Path
    address: str
    dialogs: list[str] = field(default_factory=list)

    def _accept(self, dialog):
        self.dialogs.append(dialog.type)
        dialog.accept()

    def _new_page(self, first_script=""):
        """JupyterLab with the internet off. Loading it takes seconds, so most tests share one page."""
        page = self.browser.new_page(viewport={"width": 1440, "height": 900})
        page.on("dialog", self._accept)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.add_init_script(first_script)
        page.goto(self.address)
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)", timeout=120_000)
        return page

    @cached_property
    def _shared_page(self):
        return self._new_page()

    def _edited_copy(self, name, parameters):
        """Write a copy of a notebook whose parameters cell also sets ``parameters``. Returns the copy's name."""
        notebook = nbformat.read(self.folder / f"{name}.ipynb", 4)
        cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
        for key, value in parameters.items():
            cell.source += f"\n{key} = {value!r}"
        nbformat.write(notebook, self.folder / f"edited_{name}.ipynb")
        return f"edited_{name}"

    @contextmanager
    def run_all(self, name, first_script="", errors=0, **parameters):
        """Open a notebook, edit its parameters if any are given, and run every cell in a new kernel."""
        if parameters:
            name = self._edited_copy(name, parameters)
        page = self._new_page(first_script) if first_script else self._shared_page
        page.evaluate(
            "path => jupyterapp.commands.execute('docmanager:open', { path }).then(() => {})", f"{name}.ipynb"
        )
        try:
            wait_until_idle(page)
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(errors)
            yield page
            assert "alert" not in self.dialogs
        finally:
            page.evaluate(f"{SESSION}.shutdown().then(() => jupyterapp.shell.currentWidget.dispose())")
            if first_script:
                page.close()


@contextmanager
def jupyterlab(browser, folder, home):
    """Serve a copy of the notebooks from ``folder``, with Jupyter's own files under ``home``."""
    assert run_command("notebooks", folder)[0] == 0
    _write_settings(home)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", *_OPTIONS, f"--port={port}", f"--IdentityProvider.token={token}"]
    environment = os.environ | {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
    try:
        _wait_for_port(port)
        yield Lab(browser, folder, f"http://127.0.0.1:{port}/lab?token={token}&reset")
    finally:
        server.terminate()
        server.wait(60)


def _write_settings(home):
    for name, content in _SETTINGS.items():
        file = home / "lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(content))


def _wait_for_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
