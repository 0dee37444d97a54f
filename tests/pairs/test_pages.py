"""Gap pairs in a browser, for each kind of run. All share one report, since its kernel is the dearest part."""

import json

import imageio.v3 as iio
import pandas as pd
import pytest
from playwright.sync_api import expect

import wa_lab as wa
from tests.browser import browsing
from tests.browser.lab import write_notebook
from tests.made_up import A, B, pan, write_video
from tests.notebooks.test_released import in_one_kernel
from wa_lab.display.report import write_report
from wa_lab.files import shipped

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
KINDS = ("official", "samples", "frames", "imported", "thirty")
LONG_NAME = "a-research-laboratory/world-model-xl-distilled-image-to-video-checkpoint-{:02d}"


def score(folder, clips, **options):
    for name, clip in clips.items():
        write_video(folder / "videos" / f"{name}.mp4", clip)
    wa.score(folder / "videos", folder / "run", progress=False, **options)
    return [str(folder / "run")]


@pytest.fixture(scope="module")
def report(tmp_path_factory, small_weights):
    """The notebook, run once for each of ``KINDS``."""
    folder = tmp_path_factory.mktemp("kinds")
    iio.imwrite(folder / "walk.png", pan()[0])
    tiny = {"clean/walk": pan(frames=3), "noisy/walk": pan(frames=3, noise=9)}
    samples = {f"varied/walk_{noise}": pan(frames=3, noise=noise) for noise in (0, 2, 4)}
    samples["noisy/walk_0"] = pan(frames=3, noise=9)
    longer = {"clean/walk": pan(), "noisy/walk": pan(noise=7)}
    rows = [(LONG_NAME.format(i), case, i / 30, i / 10) for i in range(30) for case in ("first", "second")]
    thirty = pd.DataFrame(rows, columns=["model", "case", "aepe", "magnitude"]).assign(status="official")
    thirty.to_csv(folder / "thirty.csv", index=False)

    wide = json.loads((shipped("data/bounds") / "worldatlas.json").read_text())
    wide["aepe"]["upper"] = 50  # the seeded network's errors lie far beyond the benchmark's bound
    (folder / "wide.json").write_text(json.dumps(wide))

    official = score(folder / "official", tiny, weights=small_weights, metrics="aepe")
    by_sample = "{model}/{case}_{sample}.mp4"
    parameters = {
        "official": {"runs": official, "metric": "aepe", "bounds": str(folder / "wide.json")},
        "samples": {"runs": score(folder / "samples", samples, backend="classical", pattern=by_sample)},
        "frames": {"runs": score(folder / "frames", longer, backend="classical", frames="2:7"), "inputs": str(folder)},
        "imported": {"runs": [str(A), str(B)]},
        "thirty": {"runs": [str(folder / "thirty.csv")], "metric": "aepe", "screen_aepe": True},
    }
    cells = []
    for kind in KINDS:
        given = parameters[kind] | {"shortlist": False, "review": [], "out": str(folder / kind / "review")}
        cells += in_one_kernel([shipped("notebooks") / "gap_pairs.ipynb"], f"globals().update({given!r})")
    write_notebook(folder / "kinds.ipynb", "", *cells)
    return write_report(folder / "kinds.ipynb", folder / "out", {})


def test_each_kind_of_run_gives_its_cards(report, open_report):
    page = open_report(report, width=390)
    views = page.locator(".wa:has(.wa-card)")
    expect(views).to_have_count(len(KINDS))
    official, samples, frames, imported, thirty = views.all()

    for filmed in (official, samples, frames):
        expect(filmed.get_by_alt_text("The worst frame")).to_have_count(2)
        expect(filmed.locator(".scatterlayer .trace")).to_have_count(2)
    expect(official.locator(".wa-card")).to_contain_text("AEPE gap")
    expect(official.locator(".wa-card .wa-badge", has_text="proxy")).to_have_count(1)  # the weights are seeded
    expect(samples).to_contain_text("mean of 3 samples; this is sample 2")

    expect(frames).to_contain_text("input verified")
    measured = frames.locator(".js-plotly-plot").evaluate("figure => figure.data[0].x")
    assert measured == [1, 3]
    browsing.watch(page, frames.locator("video").first)

    expect(imported.locator(".wa-card").first).to_contain_text("The video is missing")
    expect(imported.locator(".wa-card").first).to_contain_text("No per-frame values were stored")

    expect(thirty.locator(".wa-card").first).to_contain_text(LONG_NAME.format(29))
    expect(thirty).to_contain_text("Rejected: 6 because the higher side barely moves.")
    thirty.get_by_text("Show 1 more").click()
    expect(thirty.locator("td:visible", has_text="barely moves")).to_have_count(6)
    assert thirty.locator(".wa-card figure").nth(1).bounding_box()["width"] > 140
    assert browsing.too_wide(page) == []
    expect(page.locator(".wa.busy, .wa-alert:visible")).to_have_count(0)
