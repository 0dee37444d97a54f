"""``wa.gap_pairs``: same-input pairs that show a metric at work, found in a run or opened from a review."""

from collections.abc import Sequence

from wa_lab.errors import WaLabError, require_number, warn
from wa_lab.files import PathLike, absolute
from wa_lab.host import is_reporting
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.pairs.copies import Copies, read_copies
from wa_lab.pairs.manifest import THEIRS, VERSION, Found, Manifest, read_manifest
from wa_lab.pairs.review import PAGES_COPY, GapPairs, evidence, manifest_file
from wa_lab.pairs.search import Search
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION


def gap_pairs(
    run: Run,
    metric: str = "smoothness",
    inputs: PathLike | None = None,
    models: Sequence[str] | None = None,
    shortlist: bool = True,
    min_motion: float = MIN_MOTION,
    *,
    screen_aepe: bool = False,
    show_names: bool = True,
    out: PathLike | None = None,
    review: PathLike | None = None,
) -> GapPairs:
    """Find the cases in which two models, given the same input, differ most.

    Args:
        run: The scores. A model's samples of one case are averaged, and the one nearest their mean is shown.
        metric: The metric whose gaps count.
        inputs: A folder of ``<case>.png`` (or .jpg). They come before the images that the manifest gives.
        models: The models to consider, by default all. Naming two skips the quantile gates.
        shortlist: False skips the benchmark's quantile gates, and ranks by gap.
        min_motion: The pixels a frame that the higher side must move.
        screen_aepe: Whether ``min_motion`` holds for AEPE too.
        show_names: False keeps the models' names out of what is displayed.
        out: The folder to save in. Decisions saved there before are kept; those about other runs are not shown.
        review: The folder of another review, which is only read. Its decisions and input checks are merged in.

    >>> wa.gap_pairs(run, shortlist=False, min_motion=0).table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    metric = pick(metric, METRICS, "metric")
    name = THEIRS.get(metric, metric)
    require_number("min_motion", min_motion)
    if inputs and not absolute(inputs).is_dir():
        raise WaLabError(f"The inputs folder {absolute(inputs)} does not exist. Name a folder of <case>.png files.")
    options = {
        "inputs": str(absolute(inputs)) if inputs else None,
        "models": _named_models(models, run),
        "shortlist": bool(shortlist),
        "min_motion": float(min_motion),
        "screen_aepe": bool(screen_aepe),
    }

    manifest = Manifest(version=VERSION, examples=[], searches={name: Found()}, visible_model_names=show_names)
    reviews = [load_gap_pairs(review)] if review else []
    for other in reviews:
        manifest.visible_model_names &= other.show_names
        if any(decision.pair[0] != name for decision in other.manifest.decisions):
            warn("The review also holds decisions about another metric. Open it without runs to see them all.")

    # A report replaces the copy that lies beside its page, and never adds one review to another.
    is_page = out and is_reporting() and (reviews or PAGES_COPY.owns(manifest_file(out)))
    if out and not is_page and manifest_file(out).is_file():
        reviews.insert(0, load_gap_pairs(out))
    copies: Copies = {}
    for other in reviews:
        manifest.take_in(other.manifest)
        copies |= other.copies

    pairs = GapPairs(manifest, copies, Search(run, metric, options, manifest))
    if out and is_page:
        pairs.publish(out)
    elif out:
        pairs.save(out)
    return pairs


def load_gap_pairs(path: PathLike, metric: str | None = None) -> GapPairs:
    """Open the manifest at ``path``, ours or the benchmark's, or its folder. By default every ``metric`` is read.

    It needs neither the run nor the videos, and writes nothing. Its ``table`` lists the pairs to publish.

    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/saved")
    >>> len(wa.load_gap_pairs(saved))
    3
    """
    file = absolute(path)
    if file.is_dir():
        file = manifest_file(file)
    manifest = read_manifest(file)
    if metric:
        manifest = manifest.only([THEIRS.get(pick(metric, METRICS, "metric"), metric)])
    pairs = GapPairs(manifest, {})
    read_copies(evidence(manifest), file.parent, pairs.copies)
    pairs.folder = file.parent
    pairs.published_only = True
    return pairs


def _named_models(models: Sequence[str] | None, run: Run) -> list[str]:
    """The models that a user named, in a list or with commas, each once."""
    if isinstance(models, str):
        models = models.split(",")
    named = {pick(model, run.models, "model") for model in models or []}
    if len(named) == 1:
        raise WaLabError("A pair needs two models, but models names one. Name more, or leave it out to search all.")
    return sorted(named)
