"""`instructions`: one verdict for each requirement of a prompt, exact wherever it can be."""

import re
from dataclasses import replace
from statistics import fmean
from typing import Any

from redraft.core.calls import Request, assistant, user
from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.errors import InputError, unknown
from redraft.core.feedback import Feedback, Verdict, abstain
from redraft.critics.aspects import judge_aspects
from redraft.critics.opinions import statement
from redraft.formats.counting import bullets, lines
from redraft.papers.instructions.kinds import KINDS
from redraft.papers.instructions.phrases import recognise
from redraft.prompts import Prompts, prompts_for
from redraft.tasks.task import as_text

_MOST_REQUIREMENTS = 6
_TELLING = re.compile(r"\w{4,}|\*{3,}")
_IN_ANY_PROMPT = {"write", "give", "with", "that", "this", "like", "these", "reply", "then"}


def constraint(kind: str, arguments: Any) -> Critic:
    if kind not in KINDS:
        raise unknown("instruction id", kind, KINDS)
    try:
        # Some copies of IFEval give every kind every argument, with null for the unused ones.
        given = {name: value for name, value in (arguments or {}).items() if value is not None}
        return replace(KINDS[kind](**given), name=kind)
    except (TypeError, ValueError, AttributeError) as error:
        reason = str(error).rpartition("() ")[2]
        raise InputError(f"The kwargs {arguments} do not fit {kind}: {reason}.") from None


def given_constraints(inputs: Inputs) -> list[Critic]:
    kinds = inputs.get("instruction_id_list") or []
    arguments = inputs.get("kwargs") or [{}] * len(kinds)
    if not isinstance(arguments, list) or len(arguments) != len(kinds):
        raise InputError(
            "kwargs must be a list with one object for each id in instruction_id_list."
        )
    return [constraint(kind, each) for kind, each in zip(kinds, arguments, strict=True)]


@Needs(required=("prompt",), optional=("instruction_id_list", "kwargs"))
def instructions(inputs: Inputs) -> list[Critic]:
    prompt = as_text(inputs["prompt"])
    if given := given_constraints(inputs):
        return [replace(each, is_in_prompt=_speaks_of(prompt, each)) for each in given]
    stated = list({str(found): found for found in recognise(prompt)}.values())

    async def judge(case: Case) -> Feedback:
        reply = await case.ask(_listing_request(prompt, prompts_for(case.ask.profile)))
        text = reply.text.rpartition("\n")[0] if reply.cut_off else reply.text
        listed = [re.sub(r"^\W*\d*[.)]?\s+", "", line) for line in bullets(text)]
        requirements = list(dict.fromkeys(listed or lines(text)))[:_MOST_REQUIREMENTS]
        if not requirements:
            return abstain("unreadable", "The model listed no requirement of the prompt.")
        verdicts, in_words = [], {}
        for number, requirement in enumerate(requirements, 1):
            if not _is_from(prompt, requirement):
                continue
            if not (exact := list(recognise(requirement))):
                is_order = statement(requirement) == requirement
                in_words[f"requirement {number}"] = (
                    f"follows the instruction: {requirement}" if is_order else requirement
                )
            fresh = (found for found in exact if found[0] not in dict(stated))
            verdicts += [await constraint(*found).check(case) for found in fresh]
        in_words = in_words or {"request": "does what was asked"}
        return _merged([*verdicts, await judge_aspects(case, in_words, None)])

    exact_checks = (replace(constraint(*found), is_in_prompt=True) for found in stated)
    return [*exact_checks, Critic("requirements", judge, "opinion")]


def _speaks_of(prompt: str, given: Critic) -> bool:
    """Whether the prompt has a telling word of this constraint. If not, it must be stated."""
    own = {word[:4] for word in _TELLING.findall(prompt.casefold())}
    words = set(_TELLING.findall((given.requirement or "").casefold())) - _IN_ANY_PROMPT
    return any(word[:4] in own for word in words)


def _listing_request(prompt: str, prompts: Prompts) -> Request:
    sample, listed = prompts.list_requirements_example
    example = (user(prompts.list_requirements.format(request=sample)), assistant(listed))
    asked = user(prompts.list_requirements.format(request=prompt))
    return Request((*example, asked) if prompts.shows_examples else (asked,), length="list")


def _is_from(prompt: str, requirement: str) -> bool:
    """Whether the prompt has this requirement's figures and most of its words."""
    own = set(re.findall(r"\w+", prompt.casefold()))
    stems = {word[:5] for word in own}
    words = re.findall(r"[^\W\d]{4,}", requirement.casefold())
    figures_agree = own.issuperset(re.findall(r"\b\d+\b", requirement))
    return figures_agree and 3 * sum(word[:5] in stems for word in words) >= len(words)


def _merged(parts: list[Feedback]) -> Feedback:
    verdicts = {part.verdict for part in parts}
    worst: Verdict = (
        "fail" if "fail" in verdicts else "abstain" if "abstain" in verdicts else "pass"
    )
    findings = [finding for part in parts if part.verdict == worst for finding in part.findings]
    return Feedback(worst, fmean(part.score for part in parts), findings)
