"""``wa.timing`` and its figure, on stored runs of synthetic errors."""

import numpy as np
import pytest

import wa_lab as wa
from tests.inspection.simulated import noise, rhythm, spike, stored, videos_of
from tests.made_up import corpus, run_of
from wa_lab.inspection import text
from wa_lab.inspection.timing import Untested
from wa_lab.table import NO_SUITE
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames

pytestmark = pytest.mark.filterwarnings("error")


def errors(cases=12, steps=12, seed=0):
    """Errors with little noise, so that what is put into them is surely found."""
    return noise(np.random.default_rng(seed), cases, steps) ** 0.2


def beating(cases=12, steps=12, period=4):
    return errors(cases, steps) * rhythm(period, 3, 2, steps)


def findings(run, value="aepe"):
    return wa.timing(run, value)[["model", "kind", "period", "frame"]].fillna(-1).values.tolist()


def marks(figure):
    return next(note.text for note in figure.layout.annotations if note.name == "marks")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    videos = videos_of(beat=beating(), calm=errors(seed=1), jolt=errors(seed=2) * spike(5, 3, 12))
    return stored(tmp_path_factory.mktemp("timing") / "run", videos)


@pytest.mark.parametrize("value", ["aepe", "mse", "ssim", "AEPE"])
def test_every_value_gives_the_same_frames(run, value):
    assert findings(run, value) == [["beat", "rhythm", 4, 3], ["jolt", "spike", -1, 5]]


def test_a_finding_has_its_size_status_and_words(run):
    row = wa.timing(run).iloc[0]
    assert row.low < 2 < row.high
    assert (row.cases, row.status) == (12, "proxy")
    assert row.message.startswith(f"beat has a rhythm of 4 frames: at frames 3, 7, 11, … its AEPE is {row.ratio:.2f}")


def test_an_untested_model_without_a_suite_is_not_in_no_suite():
    models = [Untested("short", NO_SUITE, "a"), Untested("short", "dynamic", "b")]
    (sentence,) = text.untested(models, "aepe", name_suites=True)
    assert "a outside the suites" in sentence
    assert "b in dynamic" in sentence


def test_no_finding_is_an_empty_table_of_the_same_types(run):
    none = wa.timing(run.select(models="calm"))
    assert none.empty
    assert none.dtypes.equals(wa.timing(run).dtypes)


def test_smoothness_doubles_an_odd_period_and_misses_a_period_of_two(tmp_path):
    run = stored(
        tmp_path / "run", videos_of(five=beating(steps=40, period=5), two=errors(steps=40) * rhythm(2, 1, 2, 40))
    )
    assert findings(run) == [["five", "rhythm", 5, 3], ["two", "rhythm", 2, 1]]
    assert findings(run, "mse") == [["five", "rhythm", 10, 3]]
    assert "the period may be 5" in wa.timing(run, "mse").message[0]


def test_a_choice_of_frames_is_traced_to_the_files(tmp_path):
    run = stored(tmp_path / "run", videos_of(beat=beating()), stored_fps=24.0, frames="5:", fps=16)
    numbered = (np.full((1, 1, 3), number, np.uint8) for number in range(40))
    kept = [frame[0, 0, 0] for frame in chosen_frames(Choice.of(64, frames="5:", fps=16), numbered, 24.0)]
    assert findings(run) == [["beat", "rhythm", 4, 3]]
    assert wa.timing(run).message[0].endswith(f"in the files that is frames {kept[3]}, {kept[7]}, {kept[11]}, ….")
    assert "frames=5:,fps=16" in marks(wa.plot.timing(run))


def test_many_samples_of_two_cases_claim_nothing(tmp_path):
    videos = {("beat", f"c{number % 2}", str(number)): own for number, own in enumerate(beating(20))}
    run = stored(tmp_path / "run", videos)
    with pytest.warns(wa.WaLabWarning, match="not tested for beat: the test needs at least 3 cases"):
        assert wa.timing(run).empty
    band, line = wa.plot.timing(run).data
    assert (len(band.x), len(line.x), max(line.marker.size)) == (0, 12, 0)


def test_still_videos_do_no_harm(tmp_path, run):
    still = np.zeros((5, 12))
    with_still = stored(tmp_path / "run", videos_of(beat=[*beating(), *still], frozen=still))
    with pytest.warns(wa.WaLabWarning, match="not tested for frozen: no video has any error"):
        assert wa.timing(with_still).equals(wa.timing(run).head(1))
    assert "no curve for frozen" in marks(wa.plot.timing(with_still))
    with pytest.raises(wa.WaLabError, match="no video has any error"):
        wa.plot.timing(with_still.select(models="frozen"))


def test_repeated_frames_are_a_rhythm_of_two(tmp_path):
    run = stored(tmp_path / "run", videos_of(doubled=errors() * rhythm(2, 0, 0, 12)))
    assert findings(run) == [["doubled", "rhythm", 2, 1]]


def test_videos_may_differ_in_length(tmp_path):
    cases = [own[: 6 + 3 * number] for number, own in enumerate(beating(steps=40))]
    run = stored(tmp_path / "run", videos_of(beat=cases, short=errors(steps=3)))
    with pytest.warns(wa.WaLabWarning, match="short: the test needs videos of at least 5 frames"):
        assert findings(run) == [["beat", "rhythm", 4, 3]]
    band, line = wa.plot.timing(run).data[:2]
    assert (max(band.x), max(line.x)) == (32, 38)


def test_suites_and_protocols_are_not_mixed(tmp_path):
    def videos(prefix, cases):
        return {("m", f"{prefix}{number}"): own for number, own in enumerate(cases)}

    stored(tmp_path / "a", videos("a", beating()), suite="image_dynamic")
    stored(tmp_path / "b", videos("b", errors()), suite="image_static")
    stored(tmp_path / "c", videos("c", beating(8, period=5)), suite="image_static", max_side=64)
    run = wa.load(*(tmp_path / name for name in "abc"))
    assert wa.timing(run)[["suite", "period", "cases"]].values.tolist() == [["image_dynamic", 4, 12]]
    assert [trace.yaxis for trace in wa.plot.timing(run).data] == ["y", "y", "y2", "y2"]


def test_runs_without_frames_say_so(tmp_path, run):
    imported = run_of(tmp_path, corpus(4, models=["table"]))
    for function in (wa.timing, wa.plot.timing):
        with pytest.raises(wa.WaLabError, match="no per-frame values of AEPE"):
            function(imported)
    with pytest.warns(wa.WaLabWarning, match=r"not tested for table.*no per-frame values"):
        assert findings(wa.load(*run.sources, *imported.sources)) == findings(run)
    with pytest.raises(wa.WaLabError, match="no per-frame values of LPIPS"):
        wa.timing(run, "lpips")
    with pytest.raises(wa.WaLabError, match=r"no raw value called 'smoothness'; choose from .*mse"):
        wa.timing(run, "smoothness")


def test_the_figure_marks_the_frames_of_findings(run):
    figure = wa.plot.timing(run, "mse")
    lines = [trace for trace in figure.data if trace.showlegend]
    diamonds = {line.name: np.array(line.x)[np.nonzero(line.marker.size)].tolist() for line in lines}
    assert diamonds == {"beat": [3, 7, 11], "calm": [], "jolt": [5]}
    assert lines[0].y == pytest.approx([2**-0.5, 2**0.5] * 3, rel=0.05)
    assert "Smoothness: proxy" in marks(figure)
