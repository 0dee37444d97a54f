"""The recipes of docs/how-to/recipes.md, run as written on synthetic pans. Each model adds more noise than the last."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
PAGE = (Path(__file__).parents[1] / "docs/how-to/recipes.md").read_text("utf-8")
MODELS = {"model_a": 0, "model_b": 4, "model_c": 12}


def blocks_of(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


@pytest.fixture(scope="module")
def made(tmp_path_factory, small_weights):
    """What the recipes leave behind. RAFT runs as it is built, and AlexNet is seeded, so nothing is downloaded."""
    from torchvision.models.optical_flow import Raft_Small_Weights, raft_small

    folder = tmp_path_factory.mktemp("recipes")
    for number, case in enumerate(("bloom", "boat", "horse", "campfire")):
        for model, noise in MODELS.items():
            frames = pan(frames=5, speed=1 + number % 2, noise=noise, size=(128 + 8 * number, 128))
            write_video(folder / f"videos/{model}/{case}.mp4", frames)
    (folder / "videos/model_c/broken.mp4").write_bytes(b"no video")
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("WA_LAB_WEIGHTS", str(small_weights))
        patch.setattr(Raft_Small_Weights, "get_state_dict", lambda *_, **__: raft_small().state_dict())
        wa.score("videos", "runs/first", backend="classical", progress=False)
        for block in blocks_of(PAGE):
            exec(compile(block, "recipes.md", "exec"), names)
    yield SimpleNamespace(**names)
    wa.release()


@pytest.mark.parametrize("title", ["AEPE relative", "AEPE's sensitivity", "LPIPS on RGB", "PSNR"])
def test_a_recipe_about_pixels_has_at_most_ten_lines(title):
    section = PAGE.partition(f"\n## {title}")[2].partition("\n## ")[0]
    assert 0 < len("".join(blocks_of(section)).splitlines()) <= 10


def test_a_training_loop_logs_plain_numbers(made):
    assert [type(value) for value in made.logged.values()] == [float] * 5


def test_an_own_network_is_scored_as_a_proxy(made):
    assert made.mine.videos.aepe_protocol.tolist() == ["raft-small/none/1920/reference/v1"]
    assert made.mine.videos.aepe.notna().all()


def test_the_votes_agree_where_they_prefer_less_noise(made):
    assert made.by_case.to_dict() == {"bloom": 1, "boat": 1, "horse": 0}


def test_the_worst_frame_is_ranked_and_no_better_than_the_mean(made):
    board = made.by_worst_frame.set_index("model")
    assert board.worst_mse_rank.to_dict() == {"model_a": 1, "model_b": 2, "model_c": 3}
    assert (board.worst_mse[list(MODELS)] >= made.videos.groupby("model").mse.mean()).all()


def test_relative_aepe_divides_by_the_known_speed(made):
    videos = made.relative.videos
    speed = np.where(videos.case.isin(["boat", "campfire"]), 2, 1)
    assert videos.relative.tolist() == pytest.approx((videos.aepe / (speed + 0.1)).tolist(), rel=0.1)
    board = made.by_relative_aepe
    assert (board.relative_low < board.relative).all() and (board.relative < board.relative_high).all()


def test_the_benchmarks_crop_gives_the_stored_aepe_and_the_others_do_not(made):
    videos = made.cropped.videos
    assert videos.crop_15.tolist() == pytest.approx(videos.aepe.tolist())
    assert not np.isclose(videos[["crop_0", "crop_60"]], videos[["aepe"]], rtol=1e-4).any()
    assert made.ranks.loc["model_c"].tolist() == [3, 3, 3]


def test_lpips_depends_on_the_order_of_the_channels_and_sees_noise_in_both(made):
    assert (made.orders.videos.rgb != made.orders.videos.bgr).all()
    assert made.on_rgb.summary.difference.item() < 0
    assert made.on_bgr.summary.difference.item() < 0


def test_fidelity_falls_with_the_noise_that_was_added(made):
    means = made.close.videos.groupby("model")[["ref_psnr", "ref_ssim", "ref_lpips"]].mean()
    assert np.sign(means.loc["model_b"] - means.loc["model_c"]).tolist() == [1, 1, -1]
    assert means.ref_psnr["model_c"] == pytest.approx(20 * np.log10(255 / 12), abs=4)  # the encoder drops some noise
    assert wa.leaderboard(made.close, value="ref_lpips").model.tolist() == ["model_b", "model_c"]
