"""`instructions`: one verdict for each requirement of a prompt, exact wherever it can be."""

import re
from dataclasses import replace
from typing import Any, cast

from redraft.core.calls import Request, assistant, user
from redraft.core.critic import Case, Critic, Inputs, Needs, Question
from redraft.core.errors import InputError, unknown
from redraft.core.feedback import PASS, Feedback, abstain
from redraft.core.model import Profile
from redraft.critics import rules
from redraft.critics.opinions import opinion_on
from redraft.formats.counting import bullets, lines
from redraft.judge.asking import answers
from redraft.judge.material import Material, as_order
from redraft.papers.instructions.kinds import KINDS
from redraft.papers.instructions.phrases import recognise
from redraft.tasks.task import as_text

_LIST = (
    'Request:\n"""\n{request}\n"""\n\nDo not answer the request. List what it requires of an '
    'answer: one short requirement a line, each starting with "- ". Add nothing of your own.'
)
_EXAMPLE = "Write a funny toast for a cousin. Mention her dog."
_EXAMPLE_LISTED = "- is a toast for a cousin\n- is funny\n- mentions her dog"
_MOST_REQUIREMENTS = 6
_TELLING = re.compile(r"\w{4,}|\*{3,}")
_IN_ANY_PROMPT = {"write", "give", "with", "that", "this", "like", "these", "reply", "then"}


def constraint(kind: str, arguments: Any) -> Critic:
    if kind not in KINDS:
        raise unknown("instruction id", kind, KINDS)
    try:
        # Some copies of IFEval give every kind every argument, with null for the unused ones.
        present = {name: value for name, value in (arguments or {}).items() if value is not None}
        return replace(KINDS[kind](**present), name=kind)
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
    return [constraint(kind, keywords) for kind, keywords in zip(kinds, arguments, strict=True)]


@Needs(required=("prompt",), optional=("instruction_id_list", "kwargs"))
def instructions(inputs: Inputs) -> list[Critic]:
    prompt = as_text(inputs["prompt"])
    if constraints := given_constraints(inputs):
        return [
            critic.with_traits(is_in_prompt=_speaks_of(prompt, critic)) for critic in constraints
        ]
    stated = list({str(found): found for found in recognise(prompt)}.values())

    async def judge(case: Case) -> Feedback:
        reply = await case.ask(_listing_request(prompt, case.ask.profile))
        text = reply.text.rpartition("\n")[0] if reply.cut_off else reply.text
        listed = [re.sub(r"^\W*\d*[.)]?\s+", "", line) for line in bullets(text)]
        requirements = list(dict.fromkeys(listed or lines(text)))[:_MOST_REQUIREMENTS]
        if not requirements:
            return abstain("unreadable", "The model listed no requirement of the prompt.")
        aspects = {
            f"requirement {number}": (
                f"follows the instruction: {requirement}"
                if as_order(requirement) == requirement
                else requirement
            )
            for number, requirement in enumerate(requirements, 1)
        }
        return await opinion_on(case, aspects)

    checks = [_if_demanded(_as_people_count(*found), prompt) for found in stated]
    notice = f"Rules read from the prompt: {' '.join(rule.requirement or '' for rule in checks)}"
    in_words = Critic("requirements", judge, "opinion").with_traits(
        notice=notice if checks else None
    )
    return [*checks, in_words]


def _as_people_count(kind: str, arguments: Any) -> Critic:
    """IFEval takes "it's" for two words, and a line of dashes for a bullet."""
    match arguments:
        case {"num_words": count, "relation": "less than"}:
            typed = f"max-words={max(count - 1, 0)}"
        case {"num_words": count}:
            typed = f"min-words={count}"
        case {"num_bullets": count}:
            typed = f"bullets={count}"
        case _:
            return constraint(kind, arguments)
    return replace(cast(Critic, rules.rule(typed, None)({})), name=kind)


def _if_demanded(rule: Critic, prompt: str) -> Critic:
    """The words may be about something else, so a capable judge is asked before a draft fails."""
    material = Material({"Request": prompt})
    question = Question(f"Does the request demand this of the whole reply? {rule.requirement}")

    async def judge(case: Case) -> Feedback:
        feedback = await rule.check(case)
        if feedback.verdict != "fail" or not case.ask.profile.is_capable:
            return feedback
        [answer] = await answers(case.ask, material, [question])
        return PASS if answer.choice == "no" else feedback

    return replace(rule, judge=judge).with_traits(has_failed=None, is_in_prompt=True)


def _speaks_of(prompt: str, constraint: Critic) -> bool:
    """Whether the prompt has a telling word of this constraint. If not, it must be stated."""
    stems = {word[:4] for word in _TELLING.findall(prompt.casefold())}
    words = set(_TELLING.findall((constraint.requirement or "").casefold())) - _IN_ANY_PROMPT
    return any(word[:4] in stems for word in words)


def _listing_request(prompt: str, profile: Profile) -> Request:
    # Without an example, a small model obeys the request that it was asked to analyse.
    example = (user(_LIST.format(request=_EXAMPLE)), assistant(_EXAMPLE_LISTED))
    asked = user(_LIST.format(request=prompt))
    return Request((*example, asked) if profile.is_small else (asked,), length="list")
