"""The critics of tool calls: that each is allowed and well formed, and a user's criteria."""

import difflib
import fnmatch
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from redraft.core.calls import with_calls_shown
from redraft.core.candidates import TOOL_CALLS
from redraft.core.critic import Case, Critic, Inputs, Traits
from redraft.core.feedback import PASS, Feedback, abstain, fail, worst_verdict
from redraft.critics.aspects import criterion, panel
from redraft.critics.structure import json_critic
from redraft.critics.tool_schemas import usable_part

_SHOWN_CHARACTERS = 300


def tool_calls(tools: Sequence[Mapping[str, Any]], choice: Any) -> Critic:
    """`choice` is a `tool_choice` in OpenAI's shape."""
    declared = (tool[tool.get("type", "function")] for tool in tools)
    schemas = {tool["name"]: tool.get("parameters") or {} for tool in declared}
    chosen, _ = _read_choice(choice)
    schemas = {name: schemas[name] for name in schemas if chosen is None or name in chosen}

    async def judge(case: Case) -> Feedback:
        verdicts = [
            await _judge_call(call["function"], schemas, case) for call in case.tool_calls or ()
        ]
        findings = [
            replace(finding, where=f"call {number}", message=str(finding))
            for number, feedback in enumerate(verdicts, 1)
            for finding in feedback.findings
        ]
        score = fmean(verdict.score for verdict in verdicts)
        return Feedback(worst_verdict(verdicts), score, findings)

    return Critic(TOOL_CALLS, judge, traits=Traits(reads="calls", is_portable=False))


def _read_choice(choice: Any) -> tuple[list[Any] | None, bool]:
    """The tools that may be called, where None is all, and whether one must be."""
    match choice:
        case {"function": {"name": name}}:
            return [name], True
        case {"allowed_tools": {"mode": mode, "tools": list(tools)}}:
            names = [name for tool in tools for name in _read_choice(tool)[0] or ()]
            return names, mode == "required"
    return [] if choice == "none" else None, choice == "required"


def call_required(choice: Any) -> list[Critic]:
    """Fails any reply in words, if `choice` demands a call."""
    names, is_required = _read_choice(choice)
    wanted = " or ".join(map(str, names or ["a tool"]))
    verdict = fail("no-call", f"A reply in words is not allowed here. Call {wanted}.")
    return [Critic("tool-choice", lambda _: verdict)] * is_required


def is_guarded(tool: str, globs: Sequence[str]) -> bool:
    """Agents put a server or a namespace before a tool's own name, as in mcp__shop__refund."""
    names = tool.casefold(), tool.casefold().rpartition("__")[2]
    return any(fnmatch.fnmatchcase(name, glob.casefold()) for name in names for glob in globs)


def unmatched(globs: Sequence[str], tools: Sequence[Mapping[str, Any]]) -> list[str]:
    """A warning for each that guards nothing."""
    names = [tool[tool.get("type", "function")]["name"] for tool in tools]
    idle = (glob for glob in globs if not any(is_guarded(name, [glob]) for name in names))
    return [f"--guard-tool {glob} matches no tool that was offered." for glob in idle if names]


def tool_criterion(typed: str, guarded: Sequence[str]) -> Callable[[Inputs], Critic]:
    """With `guarded`, it judges only the calls of the tools that those globs match."""
    bind = criterion(typed)

    def concerned(calls: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        return [call for call in calls if is_guarded(call["function"]["name"], guarded or ["*"])]

    def for_calls(inputs: Inputs) -> Critic:
        critic = bind(inputs)

        async def judge(case: Case) -> Feedback:
            calls = case.tool_calls or ()
            words = case.text.removesuffix(with_calls_shown("", calls)).rstrip()
            shown = with_calls_shown(words, concerned(calls))
            feedback = await critic.check(replace(case, text=shown))
            places = [f"call {n}" for n, call in enumerate(calls, 1) if concerned([call])]
            found = (replace(f, span=None, where=at) for f in feedback.findings for at in places)
            return replace(feedback, findings=tuple(dict.fromkeys(found)))

        requirement = f"If you call {' or '.join(guarded) or 'a tool'}: {critic.requirement}"
        other_critic = replace(critic, judge=judge, requirement=requirement)
        return other_critic.with_traits(reads="calls", concerns=concerned)

    return for_calls


def unreviewed() -> Critic:
    """For a run that asks a person, who can answer only for words."""
    verdict = abstain("unreviewed", "No person has approved this call: they review only words.")
    return Critic("unreviewed", lambda _: verdict)


def claims_no_call() -> Critic:
    """For words that take the place of a call which was rejected, and so never made."""
    criterion = "claims no action as done, unless a tool's result in the conversation shows it"
    return panel("claims-no-call", {"criterion": criterion}, None)


async def _judge_call(
    function: Mapping[str, Any], schemas: Mapping[str, Any], case: Case
) -> Feedback:
    name, arguments = function["name"], function["arguments"]
    if not schemas:
        return fail("unknown-tool", "No tool may be called here. Answer in words.")
    if name not in schemas:
        choices = ", ".join(difflib.get_close_matches(name, schemas, n=20, cutoff=0))
        return fail("unknown-tool", f'The tool "{name}" is not on offer. Choose from: {choices}.')
    critic = _arguments_critic(json.dumps(schemas[name]))
    feedback = await critic.check(replace(case, text=arguments))
    if feedback.verdict == "fail" and not feedback.score:  # any JSON scores above 0
        fault, shown = feedback.findings[0], arguments[:_SHOWN_CHARACTERS]
        return fail(fault.kind, f"{fault.message} The arguments were: {shown}")
    return feedback if feedback.findings else PASS


@functools.lru_cache(maxsize=256)
def _arguments_critic(schema: str) -> Critic:
    return json_critic("", {**usable_part(json.loads(schema)), "type": "object"})
