import shutil

import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, A, C
from tests.worldatlas.helpers import RIGID

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def test_root_finds_moved_videos_by_their_longest_tail(tmp_path):
    for folder in ("predictions/model_a", "."):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / f"{RIGID}.mp4").touch()
    assert wa.load(A, root=tmp_path).video("model_a", RIGID).path == str(tmp_path / f"predictions/model_a/{RIGID}.mp4")
    with pytest.warns(wa.WaLabWarning, match="No stored video was found"):
        wa.load(C, root=tmp_path)


def test_a_file_that_two_models_claim_goes_to_neither_but_an_image_is_shared(tmp_path):
    for name in ("both.mp4", "own.mp4", "input.jpg"):
        (tmp_path / name).touch()
    paths = ["/old/a/both.mp4", "/old/b/both.mp4", r"C:\old\c\own.mp4"]
    images = ["/one/input.jpg", "/two/input.jpg", "/two/input.jpg"]
    table = pd.DataFrame({"model": ["a", "b", "c"], "case": "x", "aepe": 0.1, "path": paths, "image": images})
    videos = wa.load(table, root=tmp_path).videos
    assert videos.path.tolist() == [*paths[:2], str(tmp_path / "own.mp4")]
    assert set(videos.image) == {str(tmp_path / "input.jpg")}


def test_a_run_finds_only_the_very_files_that_were_scored(tmp_path):
    shutil.copytree(MADE_UP.parent / "run_v1", tmp_path / "run")
    root = shutil.copytree(tmp_path / "run/videos", tmp_path / "moved")
    shutil.copy(root / "synthetic/fast.mp4", root / "synthetic/slow.mp4")
    with pytest.warns(wa.WaLabWarning, match="synthetic/slow are not the ones that were scored"):
        run = wa.load(tmp_path / "run", root=root)
    assert run.video("synthetic", "fast").path == str(root / "synthetic/fast.mp4")
    assert run.video("synthetic", "slow").path == str(tmp_path / "run/videos/synthetic/slow.mp4")
    shutil.rmtree(tmp_path / "run/videos")
    assert pd.isna(wa.load(tmp_path / "run", root=root).video("synthetic", "slow").path)
