"""Random sequences of a user's steps, against a simple model of what must remain."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

import wa_lab as wa
from tests.commands import run_command
from tests.scoring.helpers import write_video

MODELS = st.sampled_from(["a", "b"])
CASES = st.sampled_from(["boat", "fire", "rain"])
#: A video is two frames of one grey, and its number is its brightness in twenties.
CONTENTS = range(1, 7)
LABELS = st.dictionaries(st.sampled_from(["prompt", "note", "suite"]), st.sampled_from(["red", "blue"]), min_size=1)
#: Which of the videos on disk a step is about.
PICKS = st.integers(0, 5)
#: Its motion is the video's number, so a value on the wrong video shows.
TELLTALE = wa.Backend("telltale", flow=lambda first, second: np.full((32, 32, 2), (round(first.mean() / 20), 0.0)))


@dataclass(frozen=True)
class Known:
    """What the run must say of a video."""

    path: Path
    content: int
    labels: dict[str, str]


def key_of(path):
    return path.parent.name, path.stem


class User(RuleBasedStateMachine):
    """Keeps videos as ``<corpus>/<model>/<case>.mp4``, scores them into one run, and exports it beside own files."""

    def __init__(self, clips, parent):
        super().__init__()
        self.clips = clips
        self.home = Path(tempfile.mkdtemp(dir=parent))
        self.corpus = self.home / "here"
        self.run = self.home / "run"
        self.on_disk = {}  # content by path
        self.known = {}  # by key
        self.pruned = {}
        self.own_files = {}  # text by path

    @initialize(labels=LABELS)
    def begin(self, labels):
        for content, key in enumerate([("a", "boat"), ("a", "fire"), ("b", "boat"), ("b", "fire")], 1):
            self.generate(*key, content)
        self.score_a_list(labels, replace=False, prune=False)
        self.edit("mine.csv")

    def teardown(self):
        shutil.rmtree(self.home)

    # What happens to the files

    @rule(model=MODELS, case=CASES, content=st.sampled_from(CONTENTS))
    def generate(self, model, case, content):
        path = self.corpus / model / f"{case}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.clips[content])
        self.on_disk[path] = content

    @rule()
    def move(self):
        moved = self.corpus.rename(self.home / ("there" if self.corpus.name == "here" else "here"))
        self.on_disk = {moved / path.relative_to(self.corpus): content for path, content in self.on_disk.items()}
        self.corpus = moved

    @rule(pick=PICKS, case=CASES)
    def rename(self, pick, case):
        path = self.video(pick)
        renamed = path.replace(path.with_stem(case))
        self.on_disk[renamed] = self.on_disk.pop(path)

    @precondition(lambda self: len(self.on_disk) > 1)
    @rule(pick=PICKS)
    def delete(self, pick):
        path = self.video(pick)
        path.unlink()
        del self.on_disk[path]

    @rule(name=st.just("export.csv"))
    def edit(self, name):
        path = self.home / name
        with path.open("a") as file:
            file.write("model,licence\na,MIT\n")
        self.own_files[path] = path.read_text()

    # Commands

    @rule(pick=PICKS, level=st.sampled_from(["corpus", "model", "video"]), replace=st.booleans(), prune=st.booleans())
    def score_a_path(self, pick, level, replace, prune):
        video = self.video(pick)
        given = {"corpus": self.corpus, "model": video.parent, "video": video}[level]
        found = [path for path in self.on_disk if path.is_relative_to(given)]
        models = set() if level == "video" else {path.parent.name for path in found}

        def is_in_reach(old):
            return old.path.parent.name in models or old.path.is_relative_to(given)

        self.score(given, found, {}, is_in_reach, replace=replace, prune=prune)

    @rule(labels=LABELS, replace=st.booleans(), prune=st.booleans())
    def score_a_list(self, labels, replace, prune):
        found = list(self.on_disk)
        listed = pd.DataFrame([(*key_of(path), path) for path in found], columns=["model", "case", "path"])

        def is_in_reach(old):
            suite = old.labels.get("suite")
            return old.path.parent.name in set(listed.model) and labels.get("suite", suite) == suite

        self.score(listed.assign(**labels), found, labels, is_in_reach, replace=replace, prune=prune)

    @rule(pick=PICKS, regenerate=st.booleans())
    def move_and_tidy_one_model(self, pick, regenerate):
        """Steps that chance seldom brings together. After a move, only the run knows what its videos were."""
        self.move()
        path = self.video(pick)
        if regenerate:
            self.generate(*key_of(path), self.on_disk[path] % len(CONTENTS) + 1)
        self.score_a_path(pick, "model", replace=False, prune=True)

    @rule(name=st.sampled_from(["mine.csv", "export.csv"]))
    def export(self, name):
        path = self.home / name
        status, _, _ = run_command("export", self.run, "--format", "csv", "--out", path)
        assert status == (2 if path in self.own_files else 0)
        if status == 0:
            self.check(wa.load(path))
        self.load()

    @rule()
    def load(self):
        run = wa.load(self.run)
        self.check(run)
        motion = run.frames.groupby(["model", "case"]).magnitude.mean()
        assert motion.to_dict() == {key: known.content for key, known in self.known.items()}

    # The model

    def video(self, pick):
        return sorted(self.on_disk)[pick % len(self.on_disk)]

    def score(self, given, found, labels, is_in_reach, **flags):
        """Score ``given``, which holds the paths ``found``, and check the run."""
        options = {"backend": TELLTALE, "progress": False, **flags}
        if not flags["replace"] and any(self.displaces_another(path) for path in found):
            with pytest.raises(wa.WaLabError, match="--replace"):
                wa.score(given, self.run, **options)
            self.load()
            return

        for path in found:
            self.learn(path, labels)
        if flags["prune"]:
            stale = {key for key, old in self.known.items() if old.path not in self.on_disk and is_in_reach(old)}
            listed = wa.score(given, self.run, dry_run=True, **options).query("would_prune")
            assert set(zip(listed.model, listed.case, strict=True)) == stale
            self.pruned |= {key: self.known.pop(key) for key in stale}
        self.check(wa.score(given, self.run, **options))

    def displaces_another(self, path):
        old = self.known.get(key_of(path))
        return old is not None and old.path != path and old.content != self.on_disk[path]

    def learn(self, path, labels):
        key = key_of(path)
        content = self.on_disk[path]
        old = self.known.get(key)
        pruned = self.pruned.pop(key, None)
        if pruned and pruned.content == content:
            old = pruned
        old_labels = old.labels if old else {}
        self.known[key] = Known(path, content, old_labels | labels)

    def check(self, run):
        held = {}
        for row in run.videos.to_dict("records"):
            key = row["model"], row["case"]
            assert key in self.known
            # A video without a prompt or a suite may be lent its case's, by another model's video.
            names = {"note", *self.known[key].labels}
            labels = {name: row[name] for name in names if pd.notna(row.get(name))}
            held[key] = Known(Path(row["path"]), row["magnitude"], labels)
        assert held == self.known
        assert {path: path.read_text() for path in self.own_files} == self.own_files
        assert all(path.read_bytes() == self.clips[content] for path, content in self.on_disk.items())


@pytest.mark.filterwarnings("ignore::wa_lab.errors.WaLabWarning")
@pytest.mark.slow
def test_nothing_goes_unless_the_user_asks_for_just_that(tmp_path):
    clips = {}
    for content in CONTENTS:
        frames = np.full((2, 32, 32, 3), 20 * content, np.uint8)
        clips[content] = write_video(tmp_path / f"{content}.mp4", frames).read_bytes()
    run_state_machine_as_test(lambda: User(clips, tmp_path), settings=settings(max_examples=8, stateful_step_count=12))
