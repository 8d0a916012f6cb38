"""The findings on a file, for a terminal, a pull request, or a tool that reads SARIF."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import redraft
from redraft.cli import terminal
from redraft.core.feedback import unmet
from redraft.core.results import Run, on_best_draft
from redraft.formats.spans import line_and_column

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


@dataclass(frozen=True)
class Note:
    file: str
    start: tuple[int, int]
    end: tuple[int, int]
    """Each is a line and a column, from 1."""
    critic: str
    message: str
    level: str
    """A warning is a doubt."""


def notes_on(name: str, run: Run) -> Iterator[Note]:
    for feedback in unmet(on_best_draft(run)):
        level = "error" if feedback.verdict == "fail" else "warning"
        for finding in feedback.findings:
            start, end = (line_and_column(run.text or "", at) for at in finding.span or (0, 0))
            message = finding.message if finding.span else str(finding)
            yield Note(name, start, end, feedback.critic, message, level)


def as_text(note: Note) -> str:
    """Further lines are indented, so that none can be taken for a finding."""
    line = f"{note.file}:{note.start[0]}:{note.start[1]}: {note.message}"
    return terminal.printable(line.replace("\n", "\n  "))


def _from_the_root(name: str) -> Path:
    """GitHub and SARIF's readers look for a file from the repository's root."""
    path = Path(name).parent.resolve() / Path(name).name
    root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    return path.relative_to(root) if root and name != "-" else Path(name)


def for_github(note: Note) -> str:
    def escaped(text: object, also: str = "") -> str:
        return "".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in str(text))

    place = {
        "file": _from_the_root(note.file).as_posix(),
        "line": note.start[0],
        "endLine": note.end[0],
    }
    if note.start[0] == note.end[0]:  # it takes no columns for several lines
        place |= {"col": note.start[1], "endColumn": max(note.end[1] - 1, note.start[1])}
    fields = ",".join(f"{k}={escaped(v, ':,')}" for k, v in {**place, "title": note.critic}.items())
    return terminal.printable(f"::{note.level} {fields}::{escaped(note.message)}")


def as_sarif(runs: Mapping[str, Run]) -> dict[str, Any]:
    notes = [note for name, run in runs.items() for note in notes_on(name, run)]
    rules = [{"id": name} for name in dict.fromkeys(note.critic for note in notes)]
    errors = [f"{name}: {run.error}" for name, run in runs.items() if run.error]
    invocation = {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": [
            {"level": "error", "message": _sarif_message(error)} for error in errors
        ],
    }
    run = {
        "tool": {"driver": {"name": "redraft", "version": redraft.__version__, "rules": rules}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, notes)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(note: Note) -> dict[str, Any]:
    path = _from_the_root(note.file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    names = ("startLine", "startColumn", "endLine", "endColumn")
    place = {
        "artifactLocation": {"uri": uri},
        "region": dict(zip(names, note.start + note.end, strict=True)),
    }
    return {
        "ruleId": note.critic,
        "level": note.level,
        "message": _sarif_message(note.message),
        "locations": [{"physicalLocation": place}],
    }


def _sarif_message(text: str) -> dict[str, str]:
    """SARIF would read brackets as a link."""
    return {"text": text.replace("[", r"\[").replace("]", r"\]")}
