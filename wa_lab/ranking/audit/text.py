"""The audit's findings in words."""

from __future__ import annotations

import shlex

from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.protocol import Protocol
from wa_lab.ranking.audit.finding import (
    Affected,
    AtZero,
    Bordered,
    Copied,
    Excluded,
    Failed,
    Finding,
    Irregular,
    Less,
    NotMade,
    OtherProtocol,
    Remedy,
    Unequal,
)
from wa_lab.runs.intervals import MIN_CASES
from wa_lab.table import MAX_REPEATED_SHARE, MIN_MOTION

#: What a model does in some of its videos or cases, and which of the two are counted.
_FLAWS = {
    "failed": ("failed on", "video"),
    "missing": ("lacks results for", "case"),
    "fewer_samples": ("lacks samples of", "case"),
    "blank": ("is blank in", "video"),
    "still": ("is nearly still in", "video"),
    "repeating": ("repeats frames in", "video"),
    "border": ("has bars or a still picture in", "video"),
    "cut": ("has cuts in", "video"),
    "uneven_timing": ("has uneven timing in", "video"),
    "uneven_thinning": ("has unevenly spaced frames in", "video"),
    "unusual_pixels": ("has unusual pixels in", "video"),
}
#: The verb for each condition, and the form of its value.
_TERMS = {
    "size": ("is measured at", "{measured_width:.0f}×{measured_height:.0f}"),
    "fps": ("runs at", "{measured_fps:.3g} fps"),
    "length": ("has", "{frame_count:.0f} frames"),
    "codec": ("is stored as", "{codec} ({pixel_format})"),
}
_QUANTITIES = {"motion": "motion", "sharpness": "sharpness", "contrast": "contrast", "bits": "data per pixel"}
#: Above this ratio of means, a few cases hide that a model has less in the others.
_HIDDEN_IN_THE_MEAN = 0.9
_UNITS = {"motion": " px a frame", "contrast": " levels of 255"}

#: Why each kind of finding is a reason for distrust.
_REASONS = {
    "left_out": "Its mean rests on its other videos alone.",
    "other_protocol": ("Values that were measured in different ways do not compare."),
    "failed": "Its mean leaves them out, and they may be the hard cases.",
    "missing": "Means over different cases do not compare.",
    "fewer_samples": ("The samples that it lacks may be its worst."),
    "duplicate": "Copies are not independent results.",
    "clipped": "Beyond the bound, a score no longer tells bad from worse.",
    "blank": "A frame of one colour scores perfectly.",
    "motion": "Less motion raises both scores without making a video better.",
    "still": f"They move under {MIN_MOTION} px a frame, and both metrics reward standing still.",
    "repeating": f"At least {100 * MAX_REPEATED_SHARE:.0f} % of their steps change nothing, and so have no error.",
    "border": "What never changes has no error.",
    "cut": "Both metrics assume one shot, so a cut outweighs the rest.",
    "sharpness": "Blur hides errors and raises smoothness.",
    "contrast": "Lower contrast shrinks every error and raises smoothness.",
    "size": "Smaller frames score higher.",
    "fps": ("At a higher rate, less changes between frames, which raises the scores."),
    "uneven_timing": "Both metrics assume equal steps.",
    "uneven_thinning": "Both metrics assume equal steps.",
    "length": "Errors often change as a video goes on.",
    "codec": "Each format smooths or adds noise in its own way.",
    "bits": ("Harder compression raises smoothness, though plainer pictures also need fewer bits."),
    "unusual_pixels": "Such pixels are measured as they are stored, and not as they are shown.",
}
_NO_COMMON_RATE = "No --fps suits every video and keeps its frames evenly spaced"
#: What is left to do where a finding has no remedy.
_WITHOUT_REMEDY = {
    "left_out": "Score all its videos with the same options, under bounds that suit them.",
    "other_protocol": "Score every model's videos with the same options.",
    "failed": ("Fix the cause, and score them again."),
    "missing": ("Generate and score them."),
    "fewer_samples": ("Score the same number of samples for every model."),
    "duplicate": "No option corrects this: check that each name stands for the video that was meant.",
    "clipped": "Compare the raw values, or calibrate bounds that suit these videos.",
    "blank": "No option corrects this: generate these videos again.",
    "motion": "No option corrects this, so read the scores beside the motion.",
    "still": "--min-motion would leave too few cases, or keep some of these, so read the scores beside the motion.",
    "repeating": "No option corrects this. If the frame rate was padded, save the videos at their true rate.",
    "border": ("No single --crop removes them from every video, so crop the videos before you score them."),
    "cut": "No option corrects this: save each video as one shot.",
    "sharpness": "No option corrects this, so look at the frames before you trust that score.",
    "contrast": "No option corrects this, so look at the frames before you trust that score.",
    "fps": f"{_NO_COMMON_RATE}: generate them at one rate.",
    "uneven_timing": "No option corrects this: save them at a constant rate.",
    "uneven_thinning": f"{_NO_COMMON_RATE}: score them without it, and run wa-lab compare with --equalize.",
    "codec": "No option corrects this: save every model's frames alike, or as PNG.",
    "bits": "No option corrects this: save every model's frames with the same encoder settings, or as PNG.",
    "unusual_pixels": "No option corrects this: save them with square pixels and standard colour.",
}
#: What a check may lack, where that is not a description of the frames.
_NEEDS = {
    "duplicate": "a path",
    "motion": "the motion, which comes with AEPE,",
    "still": "the motion, which comes with AEPE,",
    "size": "the size",
    "fps": "a frame rate",
    "length": "the length",
    "encoding": "the codec",
}


def brief(finding: Finding) -> str:
    """The finding as a phrase to follow its model's name, such as "moves half as much"."""
    match finding:
        case NotMade():
            return _why_not_made(finding)
        case Less():
            return _how_much_less(finding)
        case Unequal():
            verb, form = _TERMS[finding.kind]
            return f"{verb} {form.format_map(finding.own)} rather than {form.format_map(finding.theirs)}"
        case OtherProtocol():
            return f"has its {METRICS[finding.metric].title} measured in another way"
        case Excluded():
            return f"has {counted(finding.count, f'{METRICS[finding.metric].title} value')} left out of its mean"
        case AtZero():
            return f"has its {METRICS[finding.metric].title} clipped to 0 in {_out_of(finding, 'case')}"
        case Copied():
            return f"has {counted(finding.count, 'video')} whose file also counts under another name"
        case Affected():
            does, noun = _FLAWS[finding.kind]
            return f"{does} {_out_of(finding, noun)}"
    raise TypeError(f"{finding!r} has no wording")


def message(finding: Finding) -> str:
    """The finding in full: what was found, why that is a reason for distrust, and what to do."""
    if not finding.made:
        return f"The {finding.check} check was not made: {brief(finding)}."
    sentences = [_statement(finding), _REASONS[finding.kind]]
    if isinstance(finding, Bordered):
        sentences.append(f"These strips cover {_percent(finding.extent)} of the frame.")
    if isinstance(finding, Less) and finding.may_be_shake:
        sentences.append(
            "Shake and flicker count as motion here. Score the videos into a new run to tell them from real movement."
        )
    sentences.append(_advice(finding.remedy) if finding.remedy else _WITHOUT_REMEDY[finding.kind])
    if isinstance(finding, Failed) and finding.cause:
        sentences.append(f"The first cause: {finding.cause.rstrip('.')}.")
    return " ".join(sentences)


def _statement(finding: Finding) -> str:
    """The first sentence of a message, which holds the figures."""
    if isinstance(finding, Unequal):
        verb, form = _TERMS[finding.kind]
        own = f"{finding.model} {verb} {form.format_map(finding.own)}"
        theirs = f"{finding.rival} {verb} {form.format_map(finding.theirs)}"
        return f"In {counted(finding.cases, 'case')}, {own} and {theirs}."
    return f"{finding.model} {brief(finding)}{_evidence(finding)}."


def _evidence(finding: Finding) -> str:
    """What follows the brief in the first sentence."""
    match finding:
        case Less():
            own = f"{finding.own:.3g}{_UNITS.get(finding.kind, '')}"
            cases = counted(finding.cases, "case")
            return f": on average {own}, against {finding.others:.3g} for the other models on the same {cases}"
        case OtherProtocol():
            own = _values_of(finding.protocol) if finding.protocol else "a published mean"
            return f": {own}, against {_values_of(finding.usual)} for {listing(finding.usual_models, 3)}"
        case Excluded():
            mixed = f"a mean never mixes protocols, and these are {listing(finding.protocols)}"
            return f" ({finding.cause or mixed})"
        case Failed():
            return f" for {listing(METRICS[metric].title for metric in finding.metrics)} ({_examples(finding)})"
        case Copied():
            return f" ({finding.examples[0]} is the same file as {finding.twin})"
        case Irregular():
            return f" ({finding.examples[0]}: {finding.oddity})"
        case Affected():
            return f" ({_examples(finding)})"
    return ""


def _advice(remedy: Remedy) -> str:
    if remedy.kind == "equalize":
        models = shlex.quote(",".join(map(_csv_cell, remedy.options.values())))
        return f"For equal terms, use wa.equalize, or run wa-lab compare with --models {models} --equalize."
    if remedy.options.get("shared"):
        return "Rank on the cases that all models have, with --shared or shared=True."
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in remedy.options.items())
    if remedy.kind == "rank":
        return f"Rank on the cases in which all models move, with {options}."
    if remedy.seconds:
        trimming = f"trim copies of all videos to {remedy.seconds:.4g} seconds in a video editor,"
        return f"For equal terms, {trimming} and score them into a new run with {options or 'the same options'}."
    return f"For equal terms, score every model into a new run with {options}."


def _csv_cell(name: str) -> str:
    """A model's name as ``--models`` reads it."""
    needs_quotes = "," in name or name.startswith(('"', " "))
    return '"' + name.replace('"', '""') + '"' if needs_quotes else name


def _how_much_less(finding: Less) -> str:
    if finding.ratio > _HIDDEN_IN_THE_MEAN:
        return f"has less {_QUANTITIES[finding.kind]} in a typical case"
    less = _percent(min(1 - finding.ratio, 0.99))
    if finding.kind == "motion" and abs(finding.ratio - 0.5) < 0.03:
        return "moves half as much"
    phrases = {
        "motion": f"moves {less} less",
        "sharpness": f"is {less} less sharp",
        "contrast": f"has {less} less contrast",
        "bits": f"is stored with {less} fewer bits per pixel",
    }
    return phrases[finding.kind]


def _why_not_made(finding: NotMade) -> str:
    models = listing(finding.models)
    needed = _NEEDS.get(finding.check, "a description of the frames")
    reasons = {
        "unknown": f"{needed} is lacking for {counted(finding.videos, 'video')} of {models}",
        "few_cases": (f"fewer than {MIN_CASES} cases of {models} can be compared with another model's"),
        "only_published": f"there are only published means for {models}",
        "nothing_measured": "no video has values of its own",
    }
    return reasons[finding.reason]


def _examples(finding: Affected) -> str:
    """``c1, c2 sample 3 and 4 more``."""
    names = ", ".join(f"{key.case} sample {key.sample}" if key.sample else key.case for key in finding.examples)
    more = finding.count - len(finding.examples)
    return f"{names} and {more:,} more" if more else names


def _out_of(finding: Affected, noun: str) -> str:
    return f"{finding.count:,} of {counted(finding.total, noun)}"


def _values_of(protocol: str) -> str:
    return f"{Protocol.parse(protocol).status} values of {protocol}"


def _percent(share: float) -> str:
    return f"{100 * share:.0f} %"
