"""Makes a run of a request in the form of Chat Completions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from redraft.core import limits
from redraft.core.calls import Request
from redraft.core.errors import InputError
from redraft.core.settings import are_tools
from redraft.engine.plan import Plan
from redraft.models.translation import ANTHROPIC_FIELDS
from redraft.proxy.protocols import objects, section
from redraft.proxy.protocols.chat import PASSED_ON
from redraft.recipe.recipe import Recipe
from redraft.serving.requests import ADDED, LOWERED, for_client
from redraft.store.records import RunInput

FIELD_NAMES = {
    **{name: name for name in ("temperature", "seed", "tools")},
    **{name: f"redraft.{name}" for name in (*ADDED, *LOWERED)},
}


@dataclass(frozen=True)
class RequestedRun:
    recipe: Recipe
    start: RunInput
    plan: Plan

    @property
    def as_sent(self) -> Request:
        """What the client asked of the model, with nothing added."""
        return replace(self.plan.sampling, messages=self.start.messages or (), schema=None)


def parse(data: bytes) -> dict[str, Any]:
    try:
        body = json.loads(data)
    except RecursionError:
        raise InputError(f"The request is past {limits.NESTING}.") from None
    except ValueError as error:
        raise InputError(f"The request is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    limits.enforce_on_input(body, "The request", limits.REQUEST_BYTES)
    return {name: value for name, value in body.items() if value is not None}


def run_request(body: Mapping[str, Any], recipe: Recipe, inputs: Mapping[str, str]) -> RequestedRun:
    body = {name: value for name, value in body.items() if value is not None}
    changes: dict[str, Any] = {
        name: body[name] for name in ("temperature", "seed", "reasoning_effort") if name in body
    }
    if (most := body.get("max_completion_tokens", body.get("max_tokens"))) is not None:
        changes["max_output_tokens"] = most
    if "tools" in body:  # a gateway may have kinds of its own, which it runs itself
        changes["tools"] = [tool for tool in objects(body["tools"], "tools") if are_tools([tool])]
    if "tool_choice" in body:
        changes["param"] = {**recipe.settings.param, "tool_choice": body["tool_choice"]}
    changes["require"] = _format_rule(section(body, "response_format"))
    recipe = for_client(recipe, section(body, "redraft"), **changes)
    start = RunInput(inputs, tuple(body["messages"]))
    plan = recipe.plan(start)
    passed_on = {name: body[name] for name in (*PASSED_ON, *ANTHROPIC_FIELDS) if name in body}
    params = {**plan.sampling.params, **passed_on}
    sampling = replace(plan.sampling, params=params, reasoning_effort=body.get("reasoning_effort"))
    return RequestedRun(recipe, start, replace(plan, sampling=sampling))


def _format_rule(response_format: Mapping[str, Any]) -> list[str]:
    match response_format:
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return [f"json-schema={json.dumps(schema)}"]
        case {"type": "json_object" | "json_schema"}:
            return ["json"]
    if response_format.get("type", "text") != "text":
        raise InputError('The type of "response_format" is text, json_object or json_schema.')
    return []
