import pytest

import wa_lab as wa
from tests.made_up import LEGACY_MANIFEST, MANIFEST, A, C, run_of
from tests.worldatlas.helpers import RIGID, edited

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_cases_are_joined_by_their_image_not_their_id(tmp_path):
    def reuse_the_legacy_id(row):  # rigid_0001 is now another picture
        if row["sample_id"] == RIGID:
            row.update(sample_id=RIGID[:-1] + "1", path=row["path"].replace("007", "001"))

    run = wa.load(A, C)
    assert run.videos.case.nunique() == 5
    assert run.video("model_c", RIGID).sample_id == "image_dynamic_photorealistic_rigid_0001"
    shared_cases = wa.compare(wa.load(edited(A, tmp_path / "a", reuse_the_legacy_id), C), "model_a", "model_c").cases
    assert shared_cases.case.nunique() == 3
    assert not shared_cases.case.str.contains("rigid").any()


@pytest.mark.parametrize("manifest", [MANIFEST, LEGACY_MANIFEST])
def test_either_manifest_describes_both_eras(manifest):
    videos = wa.load(A, C, manifest=manifest).videos
    assert set(videos.prompt[videos.case == RIGID]) == {"Made-up prompt for rigid motion."}
    assert set(videos.prompt_source) == {"prompt_target"}


def test_the_manifest_reveals_missing_cases(tmp_path):
    board = wa.leaderboard(run_of(tmp_path, [{"model": "m", "case": RIGID, "aepe": 0.1}], manifest=MANIFEST))
    assert (board.aepe_scored[0], board.aepe_missing[0], board.smoothness_missing[0]) == (1, 4, 0)
