"""A task, field for field as its TOML file gives it. docs/reference.md describes the format."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from redraft.core import limits
from redraft.core.critic import Inputs
from redraft.core.errors import InputError, MissingInputError, unknown
from redraft.formats.replies import Extraction

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Input:
    description: str = ""
    type: Literal["text", "integer", "list", "json", "database"] = "text"
    optional: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """Other names that a table's column may have."""

    @property
    def required(self) -> bool:
        return not self.optional and self.default is None

    def read(self, name: str, value: Any) -> Any:
        if value is None or (isinstance(value, str) and not value.strip()):
            if self.required:
                problem = "missing" if value is None else "empty"
                choices = f"Choose from: {', '.join(self.choices)}." if self.choices else ""
                sentences = (f'The input "{name}" is {problem}.', self.description, choices)
                error = MissingInputError(" ".join(filter(None, sentences)))
                error.name = name
                raise error
            if not (isinstance(self.default, str) and self.default.strip()):
                return self.default
            value = self.default  # text stands for a list or a number here as it does anywhere
        try:
            value = _READERS[self.type](value)
        except (ValueError, RecursionError):
            shown = as_text(value)[:60]
            raise InputError(f'The input "{name}" must be {self.type}, not "{shown}".') from None
        limits.enforce_on_input(value, f'The input "{name}"')
        if value == [] and self.required:
            raise InputError(f'The input "{name}" is empty. {self.description}'.strip())
        if not self.choices:
            return value
        for choice in self.choices:
            if choice.casefold() == str(value).strip().casefold():
                return choice
        raise unknown(name, str(value), self.choices)


@dataclass(frozen=True)
class Prompts:
    draft: str
    system: str | None = None
    revise: str | None = None


@dataclass(frozen=True)
class AnswerForm:
    extract: Extraction = "text"
    pattern: str | None = None


@dataclass(frozen=True)
class Rubric:
    aspects: dict[str, str]
    scale: int = 5


@dataclass(frozen=True)
class Example:
    prompt: str
    answer: str


@dataclass(frozen=True)
class Task:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads it; it is no field)

    version: int
    inputs: dict[str, Input]
    prompts: Prompts
    description: str = ""
    answer: AnswerForm = field(default_factory=AnswerForm)
    require: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    criterion: tuple[str, ...] = ()
    critics: tuple[str, ...] = ()
    rubric: Rubric | None = None
    grader: str | None = None
    defaults: dict[str, Any] = field(default_factory=dict)
    lessons: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()

    @property
    def databases(self) -> list[str]:
        """The inputs that name databases. A prompt shows the schema in place of such a name."""
        return [name for name, spec in self.inputs.items() if spec.type == "database"]

    def read_inputs(self, supplied: Inputs) -> dict[str, Any]:
        for name, value in supplied.items():
            limits.enforce_on_input(value, f'The input "{name}"')
        declared = {name: spec.read(name, supplied.get(name)) for name, spec in self.inputs.items()}
        return {**supplied, **declared}


PLAIN_PROMPT = Task(
    version=FORMAT_VERSION,
    inputs={"prompt": Input("Say what the model should write.")},
    prompts=Prompts(draft="{{ prompt }}"),
)


def as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(item.strip("\n") for item in value)
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict | list | tuple | int | float):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)  # such as a date in a workbook


def _as_list(value: Any) -> list[str]:
    if isinstance(value, str):
        is_json = value.lstrip().startswith("[")
        value = json.loads(value) if is_json else value.replace("\n", ",").split(",")
    if not isinstance(value, list | tuple):
        raise ValueError
    return [text for item in value if (text := as_text(item).strip())]


_READERS: dict[str, Any] = {
    "text": as_text,
    "database": as_text,
    "integer": lambda value: int(str(value).removesuffix(".0")),
    "list": _as_list,
    "json": lambda value: json.loads(value) if isinstance(value, str) else value,
}
