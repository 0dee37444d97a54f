import io
import os
import pty
import re
import sys
import termios

import nbformat
from nbclient import NotebookClient

from wa_lab.runs import progress

LINE = r"3/3 videos, +[\d.]+ videos/s, 00:00 left, 1 failed"
SCRIPT = """
from wa_lab.runs.progress import Progress
shown = Progress(3, shown=True)
for failed in (False, True, False):
    shown.advance(failed=failed)
shown.close()
"""


def test_a_log_file_gets_whole_lines_now_and_then(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    shown = progress.Progress(6, shown=True)
    for number in range(6):
        shown.advance(failed=number == 2)
    assert sys.stderr.getvalue().split("\n") == [
        "1/6 videos,  0.10 videos/s, 00:50 left, 0 failed",
        "4/6 videos,  0.10 videos/s, 00:20 left, 1 failed",
        "6/6 videos,  0.10 videos/s, 00:00 left, 1 failed",
        "",
    ]


def test_a_terminal_gets_a_bar(monkeypatch):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with open(terminal, "w", encoding="utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        exec(SCRIPT, {})
        text = b""
        while not text.endswith(b"\n"):
            text += os.read(screen, 10_000)
    os.close(screen)
    assert re.search(rf"\r100%\|█+\| {LINE}", text.decode())


def test_a_notebook_gets_a_bar():
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SCRIPT)])).execute()
    assert re.search(rf"\r100%\|█+\| {LINE}", "".join(output.text for output in notebook.cells[0].outputs))
