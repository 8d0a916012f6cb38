"""Every setting of a run, as one value.

Flags, keywords, help, a task's defaults, the proxy's field and the reference in the docs are all
made from the fields of `Settings`. It is no pydantic model, because importing pydantic would
double the time that the command takes to start.
"""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from redraft.core import limits as limit_values
from redraft.core.critic import Critic
from redraft.core.errors import InputError, unknown
from redraft.core.model import EFFORTS, Model, Profile, is_of_pydantic_ai
from redraft.core.signatures import name_of
from redraft.core.sources import NamedSource, from_stored, to_stored

ModelChoice = str | Callable[..., Any] | Model
CriticChoice = str | Callable[..., Any] | Critic
OptionKind = Literal[
    "text",
    "whole",
    "number",
    "flag",
    "mapping",
    "model",
    "critic",
    "function",
    "lines",
    "source",
    "path",
    "price",
    "tools",
    "any",
]
_FITS: dict[OptionKind, Callable[[Any], bool]] = {
    "flag": lambda value: isinstance(value, int),
    "text": lambda value: isinstance(value, str),
    "path": lambda value: isinstance(value, str | os.PathLike),
    "source": lambda value: isinstance(from_stored(value), str | os.PathLike),
    "mapping": lambda value: isinstance(value, Mapping),
    "model": lambda value: (
        isinstance(value, str)
        or callable(value)
        or hasattr(value, "complete")
        or is_of_pydantic_ai(value)
    ),
    "critic": lambda value: isinstance(value, str | Critic) or callable(value),
    "function": lambda value: isinstance(value, str) or callable(value),
    "lines": lambda value: (
        isinstance(value, str | list | tuple) and all(isinstance(item, str) for item in value)
    ),
}
_IMPROVE_AIMS = ("checklist", "maximize", "minimize")


@dataclass(frozen=True)
class Option:
    kind: OptionKind
    metavar: str | None
    """How help names its value."""
    help: str
    section: str | None
    """Its heading in help. None for a keyword that has no flag."""
    least: int = 0
    choices: tuple[str, ...] = ()
    repeats: bool = False
    shapes_answers: bool = True
    """Whether stored work refuses to go on after it has changed."""
    in_tasks: bool = False
    """Whether a task file's [defaults] may set it."""
    in_requests: Literal["add", "lower"] | None = None
    """What a client of the proxy may do to it."""


def _in_section(section: str | None) -> Callable[..., Any]:
    def option(
        kind: OptionKind, metavar: str | None, help: str, default: Any = None, **more: Any
    ) -> Any:
        metadata = {"option": Option(kind, metavar, help, section, **more)}
        if kind == "mapping":
            return dataclasses.field(default_factory=dict, metadata=metadata)
        return dataclasses.field(default=() if more.get("repeats") else default, metadata=metadata)

    return option


_task = _in_section("Task")
_critic = _in_section("Critics (each may be repeated)")
_loop = _in_section("Strategy and budget")
_improve = _in_section("Making a good answer better")
_model = _in_section("Models")
_keyword = _in_section(None)


@dataclass(frozen=True, repr=False)
class Settings:
    task: str | None = _task(
        "text", "NAME_OR_FILE", "A task file, or one that `redraft tasks` lists."
    )
    system_prompt: str | None = _task(
        "text",
        "TEXT",
        "A system message, after the task's own; @FILE reads it from a file.",
        in_tasks=True,
    )
    grounded_in: tuple[Any, ...] = _task(
        "source",
        "TEXT",
        "A source that each claim must follow from. @PATH reads a text, PDF, DOCX or HTML file, "
        "or a folder.",
        repeats=True,
        in_tasks=True,
        in_requests="add",
    )
    attach: tuple[Any, ...] = _task(
        "path", "FILE", "An image or a PDF for the prompt.", repeats=True
    )
    original: str | None = _task(
        "text",
        "NAME",
        "The input that `preserves` compares with. [default: --draft]",
        in_tasks=True,
    )
    cite: bool = _task(
        "flag", None, "Each claim must name its source, as in [2].", False, in_tasks=True
    )
    tools: Sequence[Mapping[str, Any]] | None = _task(
        "tools", "FILE", "Tools that the model may call, as a JSON list in OpenAI's shape."
    )
    encoding: str | None = _task(
        "text",
        "NAME",
        "Of the files that are read and are not Unicode, in place of the guess.",
        shapes_answers=False,
    )
    allow_commands: bool = _task(
        "flag",
        None,
        "Let a task file or a project file run its own commands.",
        False,
        shapes_answers=False,
    )

    require: tuple[str, ...] = _critic(
        "text",
        "RULE",
        "An exact rule: max-words=N (or min-; or chars, sentences, paragraphs, lines, bullets), "
        "contains=TEXT (case-sensitive), excludes=TEXT (in any case, even inside a word), "
        "excludes-word=TEXT (whole words only), starts-with=TEXT, ends-with=TEXT, "
        "case=lower|upper|title, regex=PATTERN, json, json-schema=FILE, glossary=FILE, "
        "preserves=numbers,links,code,headings,placeholders,keys, plurals=LANGUAGE.",
        repeats=True,
        in_requests="add",
    )
    check: tuple[str, ...] = _critic(
        "text",
        "COMMAND",
        "A shell command that reads the draft. Exit 0 passes; its output is the feedback, "
        'and a line such as "score: 0.7" ranks a failing draft.',
        repeats=True,
    )
    criterion: tuple[str, ...] = _critic(
        "text",
        "TEXT",
        "A requirement that a model judges; @FILE reads it from a file.",
        repeats=True,
        in_requests="add",
    )
    guide: tuple[Any, ...] = _critic(
        "path",
        "FILE",
        "A style guide or policy in Markdown, each of whose rules is judged.",
        repeats=True,
    )
    critics: tuple[CriticChoice, ...] = _critic(
        "critic",
        "NAME",
        'perspectives, perspectives:"legal risk,tone", rubric:"clarity,depth", cross-check, '
        "verify, human, faithful:nli, aligned:FILE, trained:DIR, FILE.py:FUNCTION or a plug-in. "
        "[default, with no other critic: perspectives and cross-check]",
        repeats=True,
    )
    tool_criterion: tuple[str, ...] = _critic(
        "text",
        "TEXT",
        "A requirement of tool calls that a model judges.",
        repeats=True,
        in_tasks=True,
        in_requests="add",
    )
    guard_tool: tuple[str, ...] = _critic(
        "text",
        "NAME",
        "--tool-criterion judges only the calls of this tool. It may be a glob.",
        repeats=True,
        in_tasks=True,
    )
    judge_tool: tuple[Any, ...] = _critic(
        "function",
        "TOOL",
        "The judge may use this: python, FILE.py:FUNCTION or mcp:COMMAND.",
        repeats=True,
    )
    pass_score: float | None = _critic(
        "number",
        "X",
        "The share of its scale that each aspect of a rubric must reach. [default: 0.75]",
        in_tasks=True,
    )
    output: Any = _keyword(
        "any",
        "TYPE",
        "A type that the answer must fit, as JSON. In `run` and `check`, --output FILE.py:TYPE.",
    )

    strategy: str | Callable[..., Any] | None = _loop(
        "function",
        "NAME",
        "auto, improve, refine, resample, vote, direct, FILE.py:FUNCTION or a plug-in. "
        "[default: auto]",
        in_tasks=True,
    )
    rounds: int | None = _loop(
        "whole",
        "N",
        "Drafts after the first, at most. [default: 3; improve: 6]",
        in_tasks=True,
        in_requests="lower",
    )
    checklist: Any = _improve(
        "lines",
        "FILE",
        "What a better answer would do, one item a line. [default: the judge writes one]",
    )
    maximize: str | Callable[..., Any] | None = _improve(
        "function",
        "COMMAND",
        "A measure, in place of the judge: the last number that it prints. Or FILE.py:FUNCTION.",
    )
    minimize: str | Callable[..., Any] | None = _improve(
        "function", "COMMAND", "The same, where less is better."
    )
    patience: int | None = _improve(
        "whole",
        "N",
        "Stop after N challengers in a row have lost. [default: 3]",
        least=1,
        in_tasks=True,
    )
    allow_cuts: bool = _loop(
        "flag",
        None,
        "A revision may remove text that no finding pointed at.",
        False,
        in_tasks=True,
    )
    budget_tokens: int | None = _loop(
        "whole", "N", "Tokens for one run, input and output.", in_requests="lower"
    )
    budget_usd: float | None = _loop("number", "X", "Dollars for one run.", in_requests="lower")
    deadline: float | None = _loop("number", "SECONDS", "Time for one run.", in_requests="lower")

    model: ModelChoice = _model(
        "model",
        "MODEL",
        "local, local:small, local:FILE_OR_REPO, openai:NAME, openai-responses:NAME, "
        "azure:DEPLOYMENT, anthropic:NAME, gemini:NAME, mistral:NAME, ollama:NAME, "
        "pydantic-ai:NAME, trained:DIR or a plug-in. [default: $REDRAFT_MODEL, else local]",
        "local",
    )
    base_url: str | None = _model(
        "text", "URL", "Another server for the model's provider.", shapes_answers=False
    )
    api_key: str | None = _keyword(
        "text", "KEY", "The model's key, in place of its variable. Never stored."
    )
    model_profile: Mapping[str, Any] = _model(
        "mapping", "K=V", "Correct a fact about the model, such as prompt_style=simple."
    )
    critic_model: ModelChoice | None = _model(
        "model", "MODEL", "The model that judges. [default: --model]"
    )
    critic_base_url: str | None = _model(
        "text", "URL", "Another server for the critic model.", shapes_answers=False
    )
    escalate_to: tuple[ModelChoice, ...] = _model(
        "model",
        "MODEL",
        "If no draft passes, this model goes on from the best one. Repeat it for a ladder.",
        repeats=True,
    )
    escalate_base_url: tuple[str, ...] = _model(
        "text",
        "URL",
        "Another server for those models: one URL for all, or one for each.",
        repeats=True,
        shapes_answers=False,
    )
    fallback_model: ModelChoice | None = _model(
        "model",
        "MODEL",
        "Takes over a call that still fails after its retries.",
        shapes_answers=False,
    )
    fallback_base_url: str | None = _model(
        "text", "URL", "Another server for the fallback model.", shapes_answers=False
    )
    param: Mapping[str, Any] = _model("mapping", "K=V", "A request field; V is JSON or plain text.")
    header: Mapping[str, str] = _model(
        "mapping", "K=V", "An HTTP header for the server. Never stored.", shapes_answers=False
    )
    price: tuple[float, float] | None = _model(
        "price",
        "IN,OUT",
        "Dollars a million tokens, in place of the list price.",
        shapes_answers=False,
    )
    max_output_tokens: int | None = _model(
        "whole", "N", "Tokens for one draft.", least=1, in_tasks=True
    )
    temperature: float | None = _model("number", "X", "The drafter's temperature.", in_tasks=True)
    reasoning_effort: str | None = _model(
        "text",
        "LEVEL",
        f"How hard the models think, where they can: {', '.join(EFFORTS)}.",
        in_tasks=True,
        choices=EFFORTS,
    )
    seed: int | None = _model("whole", "N", "Makes sampling repeatable where the model allows.")
    concurrency: int = _model(
        "whole",
        "N",
        "Rows or requests at once. [default: 8; serve: 256]",
        8,
        least=1,
        shapes_answers=False,
    )
    requests_per_minute: int | None = _model(
        "whole", "N", "Send the server no more than this.", least=1, shapes_answers=False
    )
    tokens_per_minute: int | None = _model(
        "whole", "N", "Use no more than this.", least=1, shapes_answers=False
    )
    limits: Mapping[str, int] = _keyword(
        "mapping", "K=V", "Limits by name, in place of their variables.", shapes_answers=False
    )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Settings":
        """From keywords as users write them: None is unset, and one value stands for a list."""
        for name in keywords:
            if name not in KEYWORDS:
                raise unknown("option", name, KEYWORDS)
        chosen = {name: value for name, value in keywords.items() if value is not None}
        chosen.setdefault("model", os.environ.get("REDRAFT_MODEL") or "local")
        chosen["critics"] = _several(chosen.get("critics", ())) + _several(chosen.pop("critic", ()))
        chosen |= {name: _several(chosen[name]) for name in chosen if OPTIONS[name].repeats}
        if chosen.get("grounded_in") == ():  # as from a search that found nothing
            raise InputError(
                "The list of sources is empty, so nothing could be checked against it."
            )
        for name in ("task", "checklist"):
            if isinstance(chosen.get(name), os.PathLike):
                chosen[name] = os.fspath(chosen[name])
        return cls(**chosen)

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            if (value := getattr(self, name)) is not None:
                for item in value if option.repeats else [value]:
                    _require_kind(name, option, item)
        limit_values.validate(self.limits)
        if self.pass_score is not None and not 0 < self.pass_score <= 1:
            raise InputError(f"--pass-score is above 0 and at most 1, not {self.pass_score:g}.")
        if self.aims[1:]:
            raise InputError(f"Give {' or '.join(self.aims)}: only one can say what is better.")
        if self.model_profile:
            Profile().corrected(self.model_profile)
        if reserved := {"messages", "model", "stream"} & set(self.param):
            raise InputError(f'redraft sets "{reserved.pop()}" itself; leave it out of --param.')
        if "extra_headers" in self.param:
            raise InputError("--param is stored with each run. Give a header with --header.")
        with limit_values.applied(self.limits):
            texts = [
                self.require,
                self.check,
                self.criterion,
                self.tool_criterion,
                self.system_prompt,
            ]
            limit_values.enforce_on_input(texts, "A rule, check or system prompt")
            limit_values.enforce_on_input(dict(self.param), "--param")
            limit_values.enforce_on_input(self.tools, "--tools")

    @property
    def aims(self) -> list[str]:
        """The flags that were given to say what is better."""
        return [flag(aim) for aim in _IMPROVE_AIMS if getattr(self, aim) is not None]

    @property
    def scorer(self) -> str | Callable[..., Any] | None:
        return self.minimize if self.maximize is None else self.maximize

    def portable(self) -> dict[str, Any]:
        """As JSON for the store: Python objects by name, no key, and no header's value."""
        stored = {name: _portable(getattr(self, name)) for name in OPTIONS if name != "api_key"}
        return {**stored, "header": sorted(self.header)}


OPTIONS: Mapping[str, Option] = {
    field.name: field.metadata["option"] for field in dataclasses.fields(Settings)
}
KEYWORDS = (*OPTIONS, "critic")


def flag(name: str) -> str:
    if name in OPTIONS and OPTIONS[name].section is None:
        return f"{name}="
    return "--critic" if name == "critics" else f"--{name.replace('_', '-')}"


def require_number(name: str, value: object, least: int, *, whole: bool = False) -> None:
    if value is None:
        return
    number = isinstance(value, int) or (isinstance(value, float) and not whole)
    if not number or isinstance(value, bool) or not least <= value < math.inf:  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{flag(name)} must be {kind}, {least} or more, not {value!r}.")


def _require_kind(name: str, option: Option, value: Any) -> None:
    if option.kind in ("whole", "number"):
        require_number(name, value, option.least, whole=option.kind == "whole")
    elif option.kind == "price":
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise InputError("--price is two numbers: dollars a million tokens in, and out.")
        for dollars in value:
            require_number(name, dollars, 0)
    elif option.kind == "tools":
        if not are_tools(value):
            shape = '{"type": "function", "function": {"name": …, "parameters": …}}'
            raise InputError(f"{flag(name)} must be a list of tools, each like {shape}.")
    elif option.choices and value not in option.choices:
        raise unknown(flag(name), str(value), option.choices)
    elif option.kind in _FITS and not _FITS[option.kind](value):
        shown = f"a {type(value).__name__}" if name == "api_key" else f"{value!r:.60}"
        raise InputError(f"{flag(name)} cannot be {shown}.")


def are_tools(value: Any) -> bool:
    def is_named(tool: Any) -> bool:
        details = isinstance(tool, dict) and tool.get(str(tool.get("type", "function")))
        return isinstance(details, dict) and isinstance(details.get("name"), str)

    return isinstance(value, list | tuple) and all(map(is_named, value))


def _several(value: Any) -> tuple[Any, ...]:
    single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)


def _portable(value: Any) -> Any:
    if isinstance(value, NamedSource | os.PathLike):
        return to_stored(value) if isinstance(value, str) else os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | list):
        return [_portable(item) for item in value]
    return value if isinstance(value, str | int | float | None) else {"python": name_of(value)}
