"""`tool-calls`: each call names a tool that exists, with arguments that fit its schema."""

import difflib
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from redraft.core.critic import Case, Critic, Traits
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, abstain, fail, worst_verdict
from redraft.critics.aspects import panel
from redraft.critics.structure import json_critic, read_schema

_SHOWN_CHARACTERS = 300


def tool_calls(tools: Sequence[Mapping[str, Any]]) -> Critic:
    declared = (tool[tool.get("type", "function")] for tool in tools)
    schemas = {each["name"]: each.get("parameters") or {} for each in declared}

    async def judge(case: Case) -> Feedback:
        verdicts = [
            await _judge_call(call["function"], schemas, case) for call in case.tool_calls or ()
        ]
        findings = [
            replace(finding, where=f"call {number}", message=str(finding))
            for number, feedback in enumerate(verdicts, 1)
            for finding in feedback.findings
        ]
        return Feedback(worst_verdict(verdicts), fmean(each.score for each in verdicts), findings)

    return Critic("tool-calls", judge, traits=Traits(reads="calls", is_portable=False))


def claims_no_call() -> Critic:
    """For words that take the place of a call which was rejected, and so never made."""
    criterion = "claims no action as done, unless a tool's result in the conversation shows it"
    return panel("claims-no-call", {"criterion": criterion}, None)


async def _judge_call(
    function: Mapping[str, Any], schemas: Mapping[str, Any], case: Case
) -> Feedback:
    name, arguments = function["name"], function["arguments"]
    if name not in schemas:
        choices = difflib.get_close_matches(name, schemas, n=20, cutoff=0)
        return fail(
            "unknown-tool", f'There is no tool "{name}". Choose from: {", ".join(choices)}.'
        )
    try:
        critic = _arguments_critic(json.dumps(schemas[name]))
    except InputError as error:
        return abstain("bad-schema", f"The call of {name} could not be checked. {error}")
    feedback = await critic.check(replace(case, text=arguments))
    if feedback.verdict == "fail" and not feedback.score:  # any JSON scores above 0
        said = f"{feedback.findings[0].message} The arguments were: {arguments[:_SHOWN_CHARACTERS]}"
        return fail(feedback.findings[0].kind, said)
    return feedback if feedback.findings else PASS


@functools.lru_cache(maxsize=256)
def _arguments_critic(schema: str) -> Critic:
    return json_critic("", {"type": "object", **read_schema(schema, "The tool's schema")})
