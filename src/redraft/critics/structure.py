"""Critics of JSON: that it parses, fits a schema, or fits a pydantic type."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from redraft.core import limits
from redraft.core.critic import Case, Critic, Traits
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, Finding, abstain, fail
from redraft.critics import schema_errors
from redraft.critics.exact import by_count
from redraft.formats.json_leaves import json_path
from redraft.sandbox.process import run_process

SchemaFault = tuple[Sequence[str | int], str]

# Only patterns and references can make validation take exponential time.
_MAY_BE_SLOW = ('"pattern', '"$ref"', '"$dynamicRef"', '"$recursiveRef"')
_START_UP_SECONDS = 3


def read_schema(text: str, name: str) -> Mapping[str, Any]:
    try:
        schema = _parse(text)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise InputError(f'{name} must be a JSON Schema object, such as {{"type": "object"}}.')
    try:
        schema_errors.validator(schema)
    except ValueError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{name} is not a usable JSON Schema: {reason}. Correct it; "
            "a $ref may point only inside the schema."
        ) from None
    return schema


def json_critic(name: str, schema: Mapping[str, Any]) -> Critic:
    async def judge(case: Case) -> Feedback:
        try:
            value = _parse(case.text)
        except ValueError as error:
            return _not_json(error)
        if not schema:
            return PASS
        if not any(keyword in json.dumps(schema) for keyword in _MAY_BE_SLOW):
            return _verdict(schema_errors.schema_errors(schema, value))
        ended = await run_process(
            [sys.executable, "-P", schema_errors.__file__],
            json.dumps([schema, value]).encode(),
            seconds=limits.PATTERN_SECONDS.value + _START_UP_SECONDS,
            keep=limits.INPUT_BYTES.value,
        )
        if ended.code is None:
            return fail("timeout", "Checking this text against the schema timed out.")
        if ended.code:
            return abstain("crashed", f"The schema could not be applied: {ended.stderr[-300:]}")
        return _verdict(json.loads(ended.stdout))

    return _critic(name, judge, schema)


def typed_output(output: Any) -> tuple[Critic, Callable[[str], Any]]:
    """The critic for `output=`, and the parser that makes a result's `value`."""
    import pydantic
    from pydantic.json_schema import GenerateJsonSchema

    class Untitled(GenerateJsonSchema):
        """A title that repeats a name costs tokens, and small models copy it as the value."""

        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    try:
        adapter = pydantic.TypeAdapter(output)
        schema = adapter.json_schema(schema_generator=Untitled)
    except (pydantic.PydanticUserError, TypeError, NameError, SyntaxError):
        raise InputError(
            f"output= needs a type that pydantic can validate, not {output!r}."
        ) from None

    schema.pop("title", None)

    def as_json(text: str) -> str:
        """Where the type is text, such as a Literal or a date, a reply may leave the quotes out."""
        if not text.startswith(("{", "[", '"')):
            for candidate in (text, json.dumps(text)):
                with contextlib.suppress(ValueError):
                    adapter.validate_json(candidate)
                    return candidate
        return text

    async def judge(case: Case) -> Feedback:
        try:
            _parse(text := as_json(case.text))
            adapter.validate_json(text)
        except pydantic.ValidationError as error:
            return _verdict((detail["loc"], detail["msg"]) for detail in error.errors())
        except ValueError as error:
            return _not_json(error)
        return PASS

    def parse(text: str) -> Any:
        try:
            return adapter.validate_json(as_json(text))
        except Exception:  # a user's validator may raise anything; the critic has reported it
            return None

    name = f"output={getattr(output, '__name__', output)}"
    return _critic(name, judge, schema), parse


def _critic(name: str, judge: Callable[[Case], Any], schema: Mapping[str, Any]) -> Critic:
    compact = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
    requirement = "Reply with JSON only" + (f", fitting this schema: {compact}" if schema else ".")
    return Critic(name, judge, requirement=requirement, traits=Traits(schema=schema))


def _parse(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        value = json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError(f"it is past {limits.NESTING}") from None
    limits.enforce_on_input(value, "it")
    return value


def _not_json(error: ValueError) -> Feedback:
    if isinstance(error, json.JSONDecodeError):
        where = f"line {error.lineno}, column {error.colno}"
        return fail("not-json", f"Not valid JSON: {error.msg}.", where=where)
    return fail("not-json", f"Not valid JSON: {str(error).rstrip('.')}.")


def _verdict(faults: Iterable[SchemaFault]) -> Feedback:
    findings = [
        Finding(kind="schema", where=json_path(path), message=f"{message.rstrip('.')}.")
        for path, message in faults
    ]
    return by_count(findings)  # so any JSON outranks text that does not parse
