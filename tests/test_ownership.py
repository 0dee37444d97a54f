"""Which files a command replaces."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import A, B
from wa_lab import notebook
from wa_lab.ownership import NOTE

OLD, NEW = pd.DataFrame({"x": [1]}), pd.DataFrame({"x": [2]})


@pytest.mark.parametrize("name", ["values.csv", 'a "b"\n模型.csv', "x" * 240 + ".csv"], ids=["plain", "odd", "long"])
def test_a_file_of_ours_is_replaced_even_after_its_folder_has_moved(wa_lab, name):
    assert wa_lab("export", A, "--out", f"first/{name}")[0] == 0
    shutil.move("first", "second")
    assert wa_lab("export", B, "--out", f"second/{name}")[0] == 0
    assert wa.load(f"second/{name}").models == ["model_b"]


def test_a_file_is_not_replaced_for_another_purpose_nor_as_an_input(wa_lab):
    wa_lab("export", A, "--out", "values.csv")
    exported = Path("values.csv").read_bytes()
    with pytest.raises(wa.WaLabError, match=r"values\.csv already exists"):
        notebook.save(".", values=NEW)
    assert "one of the inputs" in wa_lab("export", "values.csv", B, "--out", "values.csv")[2]
    assert Path("values.csv").read_bytes() == exported


@pytest.mark.parametrize("spoilt", ["b.csv", NOTE])
def test_an_edited_or_unknown_file_is_kept_and_nothing_is_written(tmp_path, spoilt):
    notebook.save(tmp_path, b=OLD)
    (tmp_path / spoilt).write_bytes(b"\xff mine")
    before = (tmp_path / "b.csv").read_bytes()
    with pytest.raises(wa.WaLabError, match=r"b\.csv already exists"):
        notebook.save(tmp_path, a=NEW, b=NEW)
    assert (tmp_path / "b.csv").read_bytes() == before
    assert not (tmp_path / "a.csv").exists()


def test_a_full_disk_leaves_every_file_as_it_was(tmp_path, monkeypatch):
    notebook.save(tmp_path, a=OLD, b=OLD)
    write = Path.write_text

    def write_while_there_is_room(path, text, **options):
        if "long" in text:
            raise OSError(28, "No space left on device")
        write(path, text, **options)

    monkeypatch.setattr(Path, "write_text", write_while_there_is_room)
    with pytest.raises(wa.WaLabError, match=r"b\.csv cannot be written: No space"):
        notebook.save(tmp_path, a=NEW, b=NEW.assign(y="long"))
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "b.csv", NOTE}
    assert pd.read_csv(tmp_path / "a.csv").equals(OLD)
    notebook.save(tmp_path, a=NEW, b=NEW)


def test_a_link_stays_a_link_and_a_pipe_is_refused(tmp_path):
    notebook.save(tmp_path / "real", a=OLD)
    (tmp_path / "a.csv").symlink_to("real/a.csv")
    notebook.save(tmp_path, a=NEW)
    assert pd.read_csv(tmp_path / "real/a.csv").equals(NEW)
    os.mkfifo(tmp_path / "b.csv")
    with pytest.raises(wa.WaLabError, match="Name a file"):
        notebook.save(tmp_path, b=NEW)
