"""`redraft.toml`: a project's defaults. It comes with a clone, so it is trusted with little."""

import fnmatch
import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, unknown
from redraft.core.secrets import is_private
from redraft.core.settings import KEYWORDS, OPTIONS, Settings

Options = dict[str, Any]

_HARMLESS = (
    *("require", "criterion", "guide", "critics", "strategy", "rounds"),
    *("budget_tokens", "budget_usd", "deadline", "model", "critic_model"),
)
_COMMANDS = ("check", "judge_tool", "maximize", "minimize")
_MAY_BE_CODE = ("critics", "strategy", "judge_tool", "maximize", "minimize")
_PLAIN_CRITIC = re.compile(r"(?:perspectives|rubric)(?::.*)?|verify|cross-check")
_PLAIN_MODEL = re.compile(r"local(?::small)?|(?!local|trained)[a-z-]+:(?!.*//)[\w./:@-]+")
_PLAIN = {"critics": _PLAIN_CRITIC, "model": _PLAIN_MODEL, "critic_model": _PLAIN_MODEL}
_FILE_RULE = re.compile(r"(\s*(?:glossary|json-schema)\s*=)(?!\s*\{)(.+)", re.DOTALL)
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}


@dataclass
class Project:
    file: Path | None = None
    defaults: Options = field(default_factory=dict)
    paths: list[tuple[re.Pattern[str], Options]] = field(default_factory=list)

    @property
    def own_files(self) -> set[Path]:
        named = files_named(self.options(range(len(self.paths))))
        return named | ({self.file.resolve()} if self.file else set())

    def tables_for(self, name: str | Path) -> tuple[int, ...]:
        """The numbers of the [[paths]] tables whose globs match a file."""
        if not (self.file and self.paths):
            return ()
        from redraft.editing.tree import names_within

        names = names_within(self.file.parent, Path(name))
        return tuple(n for n, (glob, _) in enumerate(self.paths) if any(map(glob.match, names)))

    def options(self, tables: Iterable[int] = ()) -> Options:
        """A table's lists add to the project's, and its other values replace them."""
        merged = dict(self.defaults)
        for number in tables:
            for name, value in self.paths[number][1].items():
                merged[name] = (*merged.get(name, ()), *value) if OPTIONS[name].repeats else value
        return merged


def find_project(*, allows_commands: bool) -> Project:
    """The nearest, up to the repository's root."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        for file in (folder / "redraft.toml", folder / "pyproject.toml"):
            if file.is_file() and (table := _table_in(file)) is not None:
                try:
                    return _project(file, table, allows_commands)
                except InputError as error:
                    raise InputError(f"{os.path.relpath(file)}: {error}") from None
        if (folder / ".git").exists():
            break
    return Project()


def _table_in(file: Path) -> Any:
    from redraft.tasks.files import read_file

    is_ours = file.name == "redraft.toml"
    if not (is_ours or b"redraft" in file.read_bytes()):
        return None
    try:
        table = tomllib.loads(read_file(file).text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{os.path.relpath(file)} is no valid TOML: {error}") from None
    return table if is_ours else table.get("tool", {}).get("redraft")


def _project(file: Path, table: Any, allows_commands: bool) -> Project:
    tables = table.pop("paths", []) if isinstance(table, dict) else None
    if not (isinstance(tables, list) and all(isinstance(entry, dict) for entry in tables)):
        raise InputError('Give options by keyword, and each of [[paths]] a glob = "docs/**".')
    paths = [
        (_glob(entry.pop("glob", None)), _vetted(entry, file.parent, allows_commands))
        for entry in tables
    ]
    return Project(file, _vetted(table, file.parent, allows_commands), paths)


def _glob(value: Any) -> re.Pattern[str]:
    """As in .gitignore: one with no slash matches at any depth, and a folder holds its files."""
    globs = value if isinstance(value, list) else [value]
    if not (globs and all(isinstance(glob, str) and glob.strip("./") for glob in globs)):
        raise InputError('Each of [[paths]] needs a glob, as in glob = "docs/**/*.md".')
    wanted = [_pattern(glob) for glob in globs if not glob.startswith("!")]
    unwanted = "".join(f"(?!{_pattern(glob[1:])})" for glob in globs if glob.startswith("!"))
    try:
        return re.compile(f"{unwanted}(?:{'|'.join(wanted)})")
    except re.error:
        raise InputError(f"The braces of the glob {value} do not match.") from None


def _pattern(glob: str) -> str:
    bare = glob.removeprefix("./").strip("/")
    pattern = re.sub(r"\[!?[\w-]+\]|\*\*/?|.", _translated, bare)
    return "(?:.*/)?" * ("/" not in glob.rstrip("/")) + rf"{pattern}(?:/|\Z)"


def _translated(match: re.Match[str]) -> str:
    part = match[0]
    if part.endswith("]") and part != "]":  # a set of characters, or a folder such as [id]
        unanchored = fnmatch.translate(part)[:-2]
        return f"(?:{unanchored}|{re.escape(part)})"
    return _GLOB.get(part) or re.escape(part)


def _vetted(table: Mapping[str, Any], root: Path, allows_commands: bool) -> Options:
    keywords = {name.replace("-", "_"): value for name, value in table.items()}
    for name in keywords:
        if name in KEYWORDS and name not in (*_HARMLESS, *_COMMANDS, "critic"):
            raise InputError(f'A project file may not set "{name}". Give that as a flag.')
        if name not in KEYWORDS:
            raise unknown("option", name, (*_HARMLESS, *_COMMANDS))
    settings, options = Settings.of(keywords), Options()
    for name in {"critics" if key == "critic" else key for key in keywords}:
        value = getattr(settings, name)
        values = value if OPTIONS[name].repeats else [value]
        vetted = [_value(name, value, root, allows_commands) for value in values]
        options[name] = tuple(vetted) if OPTIONS[name].repeats else vetted[0]
    return options


def _value(name: str, value: Any, root: Path, allows_commands: bool) -> Any:
    from redraft.critics.function import names_a_function
    from redraft.tasks.files import read_file

    is_code = name in _MAY_BE_CODE and names_a_function(value)
    if (is_code or name in _COMMANDS) and not allows_commands:
        raise InputError(
            f"It runs a command of its own: {value}\nIf you trust the file, add --allow-commands."
        )
    if is_code:
        file, _, function = value.rpartition(":")
        return f"{_inside(root, file)}:{function}"
    if name == "critics" and value.startswith("aligned:"):
        return f"aligned:{_inside(root, value.removeprefix('aligned:'))}"
    if name in _PLAIN and not _PLAIN[name].fullmatch(value):
        raise InputError(f'A project file may not name "{value}". Give that as a flag.')
    if name == "require" and (rule := _FILE_RULE.fullmatch(value)):
        return rule[1] + _inside(root, rule[2])
    if name == "criterion" and value.startswith("@"):
        return value[1:] if value.startswith("@@") else read_file(_inside(root, value[1:])).as_value
    return _inside(root, value) if name == "guide" else value


def _inside(root: Path, name: str) -> str:
    """As a path from here. What a clone does not bring, such as .git/config, is not its to show."""
    path = (root / name.replace("\0", "")).resolve()
    if not path.is_relative_to(root.resolve()) or name.startswith("~"):
        raise InputError(f"{name} is outside the project.")
    if ".git" in path.relative_to(root.resolve()).parts or (path.is_file() and is_private(path)):
        raise InputError(f"{name} may hold a secret.")
    if (relative := os.path.relpath(path)).startswith("~"):  # it would be read as a home folder
        return str(path)
    return relative


def files_named(options: Mapping[str, Any]) -> set[Path]:
    """The guides and glossaries, which hold the very words that they forbid."""
    rules: Sequence[str] = options.get("require") or ()
    named = [
        *(options.get("guide") or ()),
        *(match[2] for match in map(_FILE_RULE.fullmatch, rules) if match),
    ]
    return {Path(name).resolve() for name in named}
