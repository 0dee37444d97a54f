import io
import os
import pty
import re
import sys
import termios

import nbformat
import pytest
from nbclient import NotebookClient

LINE = r"3/3 videos, +[\d.]+ videos/s, 00:00 left, 1 failed"
SCRIPT = """
from wa_lab.scoring.progress import Progress
with Progress(shown=True).bar(3) as bar:
    bar.set_postfix_str("1 failed", refresh=False)
    for _ in range(3):
        bar.update()
"""


def test_a_log_file_gets_a_few_whole_lines(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    exec(SCRIPT, {})
    first, last = filter(None, map(str.strip, sys.stderr.getvalue().split("\n")))
    assert first.startswith("0/3 videos")
    assert re.fullmatch(LINE, last)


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


@pytest.mark.slow
def test_a_notebook_gets_a_bar_that_is_not_coloured_as_an_error():
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SCRIPT)])).execute()
    assert re.search(rf"\r100%\|█+\| {LINE}", "".join(output.text for output in notebook.cells[0].outputs))
    assert {output.name for output in notebook.cells[0].outputs} == {"stdout"}
