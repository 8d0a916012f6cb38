"""Writes the new task file: the old one, with its comments, and the lessons and examples."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from redraft.core.errors import RedraftError, os_errors
from redraft.core.files import json_line, replacing
from redraft.tasks.task import Example

PLAIN_TASK = """version = 1

[inputs.prompt]
description = "What the model should write."

[prompts]
draft = "{{ prompt }}"
"""
_NAMES_A_PATH = re.compile(
    r"(?P<path>(?<=^json-schema=).+|(?<=^glossary=).+|(?<=^trained:).+|(?<=^faithful:nli:).+"
    r"|(?<=^aligned:).+|^.+\.py(?=:\w+$))"
)


def with_learning(
    old: str, lessons: Sequence[str], examples: Sequence[Example], folders: tuple[Path, Path]
) -> str:
    """`folders` are the old file's and the new one's, from which their paths start."""
    task = tomlkit.parse(old)
    for key in ("require", "critics"):
        for index, line in enumerate(task.get(key, ())):
            if (moved := _rebased(line, *folders)) != line:
                task[key][index] = moved
    if grader := task.get("grader"):
        task["grader"] = _rebased(grader, *folders)
    task.pop("lessons", None)
    task.pop("examples", None)
    if lessons:
        task["lessons"] = tomlkit.item([as_toml(lesson) for lesson in lessons]).multiline(True)
    if examples:
        task["examples"] = [
            {k: as_toml(v) for k, v in vars(example).items()} for example in examples
        ]
    return tomlkit.dumps(task).rstrip("\n") + "\n"


def as_toml(text: str) -> tomlkit.items.String:
    """With its line breaks as they are, where TOML can hold them so."""
    is_plain = text.replace("\n", "").isprintable() and "''" not in text
    if is_plain and "\n" in text and text == text.strip("\n'"):
        return tomlkit.string(text, literal=True, multiline=True)
    # JSON's escapes are TOML 1.0's too. tomlkit would write some of 1.1, which Python cannot read.
    return tomlkit.string(json_line(text)[1:-1], escape=False)


def _rebased(line: str, old: Path, new: Path) -> str:
    def moved(found: re.Match[str]) -> str:
        path = old / found["path"]
        is_local = not Path(found["path"]).is_absolute() and os.path.exists(path)  # noqa: PTH110 (it never raises)
        return os.path.relpath(path.resolve(), new.resolve()) if is_local else found["path"]

    return line if old.resolve() == new.resolve() else _NAMES_A_PATH.sub(moved, line, count=1)


def write(path: Path, text: str) -> Path | None:
    """Gives the copy that it kept of another text at that path, which a person may have edited."""
    with os_errors(
        f"Cannot write {path}", "Put that right, and run the same command.", RedraftError
    ):
        kept = None
        if path.exists() and (earlier := path.read_bytes()) != text.encode():
            names = (path.with_name(f"{path.name}.{n}.bak") for n in itertools.count(1))
            (kept := next(name for name in names if not name.exists())).write_bytes(earlier)
        with replacing(path) as partial:
            partial.write_bytes(text.encode())
    return kept
