"""A command replaces only what the same command wrote for the same purpose."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.helpers import contents
from tests.cases import CASES
from tests.made_up import C
from wa_lab import notebook
from wa_lab.ownership import NOTE, Purpose
from wa_lab.runs.csv_output import write_csv

PLAN = Purpose("a plan")
PAGE = Purpose("a page", lambda file: file.read_text().startswith("ours"))


@pytest.mark.parametrize("name", ["plan.csv", 'odd "é"\n name', "x" * 250 + ".csv"], ids=["plain", "odd", "long"])
def test_a_file_of_ours_is_replaced_even_after_its_folder_has_moved(tmp_path, name):
    PLAN.write({tmp_path / "here" / name: "first"})
    path = (tmp_path / "here").rename(tmp_path / "there") / name
    for text in ("second", "first", "second"):
        PLAN.write({path: text})
        assert path.read_text() == text
    assert len(path.with_name(NOTE).read_text().splitlines()) == 2


def test_a_file_is_not_replaced_for_another_purpose_nor_as_an_input(tmp_path):
    path = tmp_path / "plan.csv"
    PLAN.write({path: "first"})
    with pytest.raises(wa.WaLabError, match="no record of writing it as an export"):
        Purpose("an export").write({path: "second"})
    (tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(wa.WaLabError, match="one of the inputs"):
        PLAN.write({path: "second"}, inputs=[tmp_path / "link.csv"])
    assert path.read_text() == "first"


@pytest.mark.parametrize("purpose", [PLAN, PAGE])
def test_a_file_of_ours_that_was_edited_is_kept(tmp_path, purpose):
    path = tmp_path / "file"
    purpose.write({path: "ours"})
    path.write_text("ours, with a remark")
    with pytest.raises(wa.WaLabError, match="has been changed since wa-lab wrote it"):
        purpose.write({path: "ours again"})
    path.unlink()
    purpose.write({path: "ours again"})
    assert path.read_text() == "ours again"


@pytest.mark.parametrize(("purpose", "earlier"), [(PAGE, "ours, from before"), (PLAN, "ours"), (PLAN, "")])
def test_a_file_without_a_note_is_replaced_if_it_is_signed_the_same_or_empty(tmp_path, purpose, earlier):
    path = tmp_path / "file"
    path.write_text(earlier)
    purpose.write({path: "ours"})
    purpose.write({path: "ours, later"})
    assert path.read_text() == "ours, later"


def test_all_files_in_the_way_are_named_at_once(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("typed")
    with pytest.raises(wa.WaLabError, match=r"/a already exists.*\n.*/b already exists"):
        PLAN.write({tmp_path / name: "ours" for name in "abc"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_tables_of_an_earlier_release_are_explained_once_and_replaced_after_one_deletion(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        path.write_text("from 1.1")
    with pytest.raises(wa.WaLabError, match="delete it and try again") as refusal:
        PLAN.write(dict.fromkeys(paths, "first"))
    assert str(refusal.value).count("Releases up to 1.1 kept no such record") == 1
    for path in paths:
        path.unlink()
    for text in ("first", "second"):
        PLAN.write(dict.fromkeys(paths, text))
    assert paths[0].read_text() == "second"


def test_a_damaged_note_makes_no_file_ours(tmp_path):
    PLAN.write({tmp_path / "plan.csv": "first"})
    (tmp_path / NOTE).write_bytes(b"\xff\x00 [\n\n")
    with pytest.raises(wa.WaLabError, match="no record"):
        PLAN.write({tmp_path / "plan.csv": "second"})


def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "latest.csv"
    link.symlink_to("store/plan.csv")
    PLAN.write({link: "first"})
    PLAN.write({link: "second"})
    assert link.is_symlink()
    assert (tmp_path / "store/plan.csv").read_text() == "second"
    assert PLAN.owns(tmp_path / "store/plan.csv")


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path / "pipe", "not a regular file"), (tmp_path, "a folder")):
        with pytest.raises(wa.WaLabError, match=f"is {cause}. Name a file"):
            PLAN.write({path: "text"})


def test_a_table_is_written_for_spreadsheets(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_csv(pd.DataFrame({"=label": pd.Series(["@x"], dtype=object)}), "~/v.csv", "an export")
    assert (tmp_path / "v.csv").read_bytes() == b"\xef\xbb\xbf'=label\n'@x\n"


@pytest.mark.slow
def test_no_command_replaces_a_table_of_ones_own(wa_lab):
    CASES["a_table_of_ones_own"](Path())
    shutil.copytree(C, "report")
    Path("typed.csv").write_text("model,case,path\nmine,cat,cat.mp4\n")
    assert wa_lab("export", "values.csv", "--out", "exported.csv")[0] == 0
    before = contents(Path())
    for words in (
        "export values.csv --out models.csv",
        "plan report --out typed.csv",
        "plan report --out exported.csv",
    ):
        status, _, error = wa_lab(*words.split())
        assert (status, "It was left as it is" in error) == (2, True), error
    assert contents(Path()) == before
    assert wa_lab("export", "report", "--out", "exported.csv")[0] == 0


@pytest.mark.slow
def test_a_notebook_writes_none_of_its_tables_if_one_would_replace_what_it_read(wa_lab):
    CASES["a_table_of_ones_own"](Path())
    assert wa_lab("export", "values.csv", "--out", "leaderboard.csv")[0] == 0
    before = contents(Path())
    board = wa.leaderboard(wa.load("leaderboard.csv"))
    with pytest.raises(wa.WaLabError, match=r"leaderboard\.csv already exists"):
        notebook.save(".", first=board, leaderboard=board)
    assert contents(Path()) == before
    for rows in (0, 1):
        notebook.save("results", leaderboard=board.head(rows))
    assert len(pd.read_csv("results/leaderboard.csv")) == 1


def test_the_demo_keeps_a_manifest_of_ones_own(wa_lab):
    Path("manifest.jsonl").write_text('{"sample_id": "mine"}\n')
    status, _, error = wa_lab("demo", "--out", ".")
    assert (status, "is not the demo's manifest" in error) == (2, True), error
    assert list(contents(Path())) == ["manifest.jsonl"]
