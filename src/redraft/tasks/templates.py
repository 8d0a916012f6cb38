"""Fills inputs into prompts and rules. A value is put in once and never read as a template."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from redraft.core import limits
from redraft.core.critic import Inputs
from redraft.core.errors import InputError
from redraft.tasks.task import as_text

if TYPE_CHECKING:
    import jinja2

_SLOT = re.compile(r"\{\{\s*([^\W\d](?:[\w -]*\w)?)\s*\}\}")


def slots(text: str) -> list[str]:
    return _SLOT.findall(text)


def fill(text: str, inputs: Inputs, escape: Callable[[str], str] = str) -> str:
    """Replace each `{{ name }}`. All other braces stay, as regexes and schemas need."""

    def value_of(slot: re.Match[str]) -> str:
        if slot[1] not in inputs:
            raise InputError(
                f'"{text}" names the input "{slot[1]}", which was not given. '
                f"Add --var {slot[1]}=VALUE."
            )
        return escape(as_text(inputs[slot[1]]))

    return _SLOT.sub(value_of, text)


def render(template: str, inputs: Inputs) -> str:
    """Fill a task's prompt, which may use all of Jinja."""
    whole = _SLOT.fullmatch(template)
    if whole and whole[1] in inputs:  # spares a plain prompt the import
        return as_text(inputs[whole[1]])
    try:
        text = _compile(template).render(inputs).strip()
    except Exception as error:  # a template can run into any error that Python can
        raise InputError(f"The task's prompt could not be filled in: {error}.") from None
    limits.INPUT_BYTES.enforce(len(text), "The prompt")
    return text


def variables(template: str) -> set[str]:
    import jinja2.meta

    try:
        _compile(template)
        return jinja2.meta.find_undeclared_variables(_environment().parse(template))
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"line {error.lineno} of the template: {error.message}") from None


@functools.cache
def _environment() -> jinja2.Environment:
    import jinja2.sandbox

    from redraft.formats.numbers import masked

    class KeysFirst(jinja2.sandbox.ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            """`order.items` is the key "items" where there is one, and not the method."""
            is_key = isinstance(obj, dict) and attribute in obj
            return obj[attribute] if is_key else super().getattr(obj, attribute)

    environment = KeysFirst(undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=_shown)
    environment.filters["masked"] = masked
    return environment


def _shown(value: object) -> object:
    if inspect.isroutine(value):
        raise LookupError(f'an input has no key "{value.__name__}"')
    return as_text(value) if isinstance(value, list | dict | None) else value


@functools.lru_cache(maxsize=256)
def _compile(template: str) -> jinja2.Template:
    return _environment().from_string(template)
