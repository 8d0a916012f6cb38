"""Finds a task file, and reports its mistakes by file and key."""

import dataclasses
import functools
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError, unknown
from redraft.core.registry import STRATEGIES
from redraft.core.settings import OPTIONS, Settings
from redraft.tasks import templates
from redraft.tasks.files import Snapshot
from redraft.tasks.patterns import compile_pattern
from redraft.tasks.task import FORMAT_VERSION, AnswerForm, Example, Input, Prompts, Rubric, Task

_BUILT_IN = Path(__file__).parent / "builtin"
_TABLES = {
    "inputs": Input,
    "prompts": Prompts,
    "answer": AnswerForm,
    "rubric": Rubric,
    "examples": Example,
}


def built_in_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}


def load_task(name: str, snapshot: Snapshot) -> Task:
    known = built_in_tasks()
    if name in known:
        snapshot.texts.setdefault(name, known[name].read_text(encoding="utf-8"))
    elif name not in snapshot.texts and not (Path(name).suffix or Path(name).is_file()):
        raise unknown("task", name, [*known, "FILE.toml"])
    return _parse(snapshot.read(name), name)


@functools.lru_cache(maxsize=64)
def _parse(text: str, file: str) -> Task:
    import pydantic

    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None
    version = data.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{file}: version: {version} is newer than this redraft. Upgrade redraft.")
    if version != FORMAT_VERSION:
        raise InputError(f"{file}: version: begin the file with version = {FORMAT_VERSION}.")
    try:
        task = pydantic.TypeAdapter(Task).validate_python(data)
    except pydantic.ValidationError as error:
        mistakes = [_describe(mistake) for mistake in error.errors()]
    else:
        mistakes = list(_contradictions(task))
    if mistakes:
        raise InputError("\n".join(f"{file}: {mistake}" for mistake in mistakes))
    return dataclasses.replace(task, defaults=_read_defaults(task.defaults, file))


def _read_defaults(table: dict[str, Any], file: str) -> dict[str, Any]:
    import pydantic

    allowed = [name for name, option in OPTIONS.items() if option.in_tasks]
    defaults: dict[str, Any] = {}
    for name, value in table.items():
        try:
            if name not in allowed:
                raise unknown("key", name, allowed)
            wanted: Any = {"whole": int, "number": float, "flag": bool}.get(OPTIONS[name].kind, str)
            wanted = tuple[str, ...] if OPTIONS[name].repeats else wanted
            defaults[name] = pydantic.TypeAdapter(wanted).validate_python(value)
        except InputError as error:
            raise InputError(f"{file}: defaults.{name}: {error}") from None
        except pydantic.ValidationError as error:
            raise InputError(f"{file}: defaults.{name}: {error.errors()[0]['msg']}.") from None
    try:
        if ".py:" not in (strategy := str(Settings(**defaults).strategy or "auto")):
            STRATEGIES.load(strategy)
    except InputError as error:
        raise InputError(f"{file}: defaults: {error}") from None
    return defaults


def _describe(mistake: Any) -> str:
    path = [str(part) for part in mistake["loc"]]
    if mistake["type"] == "missing":
        remedy = "this key is required. Add it."
    elif mistake["type"] == "unexpected_keyword_argument":
        table = _TABLES[path[0]] if len(path) > 1 else Task
        remedy = str(unknown("key", path[-1], [field.name for field in dataclasses.fields(table)]))
    elif mistake["type"] == "tuple_type":
        remedy = f'write a list, as in {path[-1]} = ["…"].'
    elif mistake["type"] in ("dataclass_type", "dict_type"):
        remedy = f"write a table, as in [{'.'.join(path)}]."
    else:
        remedy = f"{mistake['msg']}."
    return f"{'.'.join(path)}: {remedy}"


def _contradictions(task: Task) -> Iterator[str]:
    aspects = task.rubric.aspects if task.rubric else {}
    prompts = {f"prompts.{name}": text for name, text in vars(task.prompts).items() if text}
    lines = [("require", rule) for rule in task.require]
    lines += [("criterion", criterion) for criterion in task.criterion]
    lines += [(f"rubric.aspects.{name}", question) for name, question in aspects.items()]
    for key, text in [*prompts.items(), *lines]:
        try:
            used = templates.variables(text) if key in prompts else set(templates.slots(text))
        except InputError as error:
            yield f"{key}: {error}"
            continue
        for name in sorted(used - set(task.inputs)):
            yield f'{key}: "{name}" is not an input. Correct it, or add [inputs.{name}].'
    for name, spec in task.inputs.items():
        if spec.type == "database" and not spec.required:
            yield f"inputs.{name}: a database is always given by the user. Take out its default."
        try:
            if spec.default is not None:
                spec.read(name, spec.default)
        except InputError as error:
            yield f"inputs.{name}.default: {error}"
    if task.rubric and (not aspects or not 2 <= task.rubric.scale <= 10):
        yield "rubric: give at least one aspect, and a scale from 2 to 10."
    if (task.answer.extract == "pattern") != bool(task.answer.pattern):
        yield 'answer: extract = "pattern" and the key "pattern" go together. Give both or neither.'
    elif task.answer.pattern:
        try:
            compile_pattern(task.answer.pattern)
        except InputError as error:
            yield f"answer.pattern: {error}"
