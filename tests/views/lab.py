"""A real JupyterLab on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, expect


@dataclass
class Lab:
    browser: Browser
    folder: Path
    address: str

    @contextmanager
    def run_all(self, name, **parameters):
        """Open a notebook, edit its parameters if any are given, and run every cell."""
        if parameters:
            notebook = nbformat.read(self.folder / f"{name}.ipynb", 4)
            notebook.cells[1].source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
            nbformat.write(notebook, self.folder / f"{(name := f'edited_{name}')}.ipynb")
        with self.browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            page, dialogs = context.new_page(), []
            page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.dismiss()))
            page.goto(self.address.format(f"{name}.ipynb"))
            session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
            page.wait_for_function(f"{session}?.session?.kernel?.status === 'idle'", timeout=60_000)
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
            yield page
            page.evaluate(f"{session}.shutdown()")
            assert "alert" not in dialogs


@contextmanager
def jupyterlab(browser, folder, home):
    """Serve a copy of the notebooks from ``folder``, with Jupyter's own files under ``home``."""
    subprocess.run([sys.executable, "-m", "wa_lab", "notebooks", folder], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"),
        *("--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    settings = home / "lab/user-settings/@jupyterlab"
    for name, content in {
        "apputils-extension/notification": {"fetchNews": "false"},
        "notebook-extension/tracker": {"windowingMode": "none"},  # or cells off the screen are not in the page
    }.items():
        (file := settings / f"{name}.jupyterlab-settings").parent.mkdir(parents=True)
        file.write_text(json.dumps(content))
    environment = os.environ | {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=environment, stderr=log
        )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield Lab(browser, folder, f"http://127.0.0.1:{port}/lab/tree/{{}}?token={token}&reset")
    finally:
        server.terminate()
        server.wait(60)
