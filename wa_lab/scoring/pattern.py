"""Patterns that name the parts of a path, such as ``{model}/*/{case}-{sample}.mp4``, and what they read off it."""

import re
import string
import unicodedata
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.names import KEY, composed
from wa_lab.protocol import SUITES
from wa_lab.table import LABELS
from wa_lab.video.source import PICTURE_SUFFIXES, VIDEO_SUFFIXES

#: What is known of a video by name: ``model``, ``case``, ``path``, and perhaps ``sample``, ``suite`` and labels.
Fields = dict[str, str]


class Pattern:
    """A pattern, as a regular expression over a path in which every name ends with a slash.

    Within one name, ``{case}`` (or else ``{model}``) takes as much as it can, and all others as little.
    """

    def __init__(self, text: str) -> None:
        self.takes_pictures = text.lower().endswith(PICTURE_SUFFIXES)
        self._has_suffix = re.sub(r"\.\{[^/.]*\}$", ".*", text.lower()).endswith(
            (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, ".*")
        )
        #: The fields in order, each with what follows its colon.
        self._fields: dict[str, str] = {}
        names = [name for name in text.split("/") if name not in ("", ".")]
        if self.takes_pictures:  # the last star stands for the frame number
            names[-1] = "{_frame}".join(names[-1].rsplit("*", 1))
        try:
            if text.startswith(("/", "~/")) or ".." in names:
                raise ValueError("it must begin inside the folder that is given")
            self._regex = re.compile("".join(map(self._translated, names)))
            if "case" not in self._fields and not self.takes_pictures:
                raise ValueError("it has no {case}, as in '{model}/*/{case}.mp4'")
        except ValueError as error:
            raise WaLabError(f"The pattern {text!r} cannot be used: {error}.") from None

        labels = [name for name in self._fields if name not in (*KEY, "suite", "_frame")]
        always = LABELS if "model" in self._fields else labels
        self._before_case = [name for name, note in self._fields.items() if name in always or note == "case"]

    def read(self, path: Path, root: Path, is_file: bool) -> Fields | None:
        """Return the names of a video whose path below ``root`` fits. ``_bare`` is its case without any labels."""
        *folders, name = path.parts[len(root.parts) :]
        stem = path.stem if is_file else name
        match = self._regex.fullmatch("/".join([*folders, name if self._has_suffix else stem, ""]))
        if not match:
            return None
        fields = {field: composed(value) for field, value in match.groupdict().items()}
        if fields.pop("_frame", None):
            start, end = (place - match.end() + 1 for place in match.span("_frame"))
            path = path.with_name(name[:start] + re.sub("[0-9]+", "*", name[start:end]) + name[end:])
            stem = path.parent.name

        case = fields.get("case") or composed(stem)
        suites = [suite for suite in SUITES if case.startswith(f"{suite}_")]
        suites += [folder for folder in (root.name, *folders) if folder in SUITES]
        usual = {"model": composed(model_folder(root).name) or "model", "suite": suites[-1] if suites else ""}
        long_case = "_".join([*(fields[label] for label in self._before_case), case])
        return usual | fields | {"case": long_case, "_bare": case, "path": str(path)}

    def _translated(self, name: str) -> str:
        """Return the expression for the part of a pattern between two slashes."""
        if name == "**":
            return "(?:[^/]+/)*?"
        if re.search(r"(\*|\{\w+\})(\*|\{\w+\})", name):
            raise ValueError(f"nothing in {name} tells where one part ends and the next begins")
        regex = ""
        for text, field, note, _ in string.Formatter().parse(name):
            regex += "[^/]*?".join(map(_literal, text.split("*")))
            if field is None:
                continue
            if not field.isidentifier() or not re.fullmatch("|case|[1-9][0-9]?", note or ""):
                raise ValueError(f"{name} has a field that is not written like {{name}}, {{name:4}} or {{name:case}}")
            is_greedy = field == "case" or (field == "model" and "{case" not in name)
            length = f"{{{note}}}" if note and note != "case" else "+" if is_greedy else "+?"
            regex += f"(?P={field})" if field in self._fields else f"(?P<{field}>[^/]{length})"
            self._fields.setdefault(field, note or "")
        return f"{regex}/"


def model_folder(folder: Path) -> Path:
    """Return the folder that names the model of the videos in ``folder``. A suite's folder names none."""
    return folder.parent if folder.name in SUITES else folder


def _literal(text: str) -> str:
    """Return an expression for ``text`` in either Unicode form, since file systems differ in which they store."""
    forms = {re.escape(unicodedata.normalize(form, text)) for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(forms)})"
