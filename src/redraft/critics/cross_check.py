"""`cross-check`: solves the problem again, blind and by a program where it can, and compares."""

import ast
import contextlib
import re
from dataclasses import dataclass, replace

from redraft.core.calls import Request, assistant, media_in, transcript, user, user_with_media
from redraft.core.critic import Case, Critic, Question
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, Finding, abstain, fail
from redraft.critics.aspects import default_perspectives
from redraft.critics.python.syntax import parsed
from redraft.formats.logs import shortened
from redraft.formats.markdown import code_blocks
from redraft.formats.replies import draft_in
from redraft.judge.asking import answers
from redraft.judge.in_words import brief_text
from redraft.judge.material import REPLY, Material
from redraft.sandbox.python import require_sandbox, run_steps

NAME = "cross-check"

_IS_OPEN = Question(
    "Is the request an open one, or one of general knowledge, as against a problem whose one short "
    "answer can be worked out from what it gives?"
)
_IS_A_PROBLEM = Question("Is that a puzzle or problem with one exact answer to be worked out?")
_BY_A_PROGRAM = (
    "Solve that with a short Python program. Have it work the answer out step by step from the "
    "data given, and print only the final answer, in the form that is asked for. Reply with the "
    "program alone, in one code block."
)
_OR_IN_WORDS = " If no program could help, work it out in words, and end with the final answer."
_IN_WORDS = "Work that out, and end with the final answer."
_FINAL_ANSWER = "Give your final answer alone, with no other words."
_SELF_APPROVAL = "Only the small model that wrote it approves of it. Add a rule, test or source."
_LONGEST_ANSWER = 600


@dataclass(frozen=True)
class _Solution:
    answer: str
    program: str = ""


def cross_check() -> Critic:
    return Critic(NAME, _compared, "opinion")


def default_critic(*, judges_itself: bool) -> Critic:
    perspectives = default_perspectives()

    async def judge(case: Case) -> Feedback:
        is_small = case.ask.profile.is_small
        if await _can_be_compared(case):
            checked = replace(await _compared(case), critic=NAME)
            if is_small or checked.verdict != "pass":
                return checked
        said = await perspectives.check(case)
        is_own = judges_itself and case.text != case.original
        if said.verdict == "pass" and is_small and is_own:
            return abstain("self-approval", _SELF_APPROVAL)
        return said

    return replace(perspectives, judge=judge).with_traits(is_default=True)


async def _can_be_compared(case: Case) -> bool:
    profile = case.ask.profile
    if not case.question or case.tool_calls is not None:
        return False
    if profile.is_small:
        [said] = await answers(case.ask, Material({"Request": case.question}), [_IS_A_PROBLEM])
        return said.choice == "yes"
    if profile.is_capable:
        [said] = await answers(case.ask, Material({}, case.messages), [_IS_OPEN])
    return profile.is_capable and said.choice == "no"


async def _compared(case: Case) -> Feedback:
    """One solution that differs may itself be wrong, so a second must bear it out."""
    if not (first := await _solved(case, attempt=0)):
        return abstain("unsolved", "No second solution was found to compare it with.")
    if (agrees := await _agrees(case, case.text, first.answer)) is not False:
        found = Finding(kind="agrees", message=f"A second solution gives: {first.answer}")
        return replace(PASS, findings=(found,)) if agrees else abstain("unreadable", found.message)
    second = await _solved(case, attempt=1)
    if not (second and await _agrees(case, second.answer, first.answer)):
        return abstain("in-doubt", f"A second solution differs, and gives: {first.answer}")
    how = f"This program works it out:\n{shortened(first.program, 1500)}\n" * bool(first.program)
    said = f"{how}Solved twice without the draft, the answer is: {first.answer}"
    return fail("disagrees", f"Its final answer seems wrong. {said}", remedy="rewrite", excess=1)


async def _solved(case: Case, attempt: int) -> _Solution | None:
    is_small, order = case.ask.profile.is_small, _IN_WORDS
    with contextlib.suppress(InputError):
        require_sandbox()
        order = _BY_A_PROGRAM + _OR_IN_WORDS * (not is_small)
    problem = transcript(case.messages).removeprefix("user: ")
    asked = f"{problem}\n\n{order}" + " Take care over each step." * attempt
    messages = [user_with_media(asked, media_in(case.messages))]
    for _ in range(2):
        reply = await case.ask(Request(tuple(messages), varied=bool(attempt), code_only=is_small))
        program = draft_in(reply.text, "code")
        if reply.cut_off or not reply.text.strip():
            return None
        if order == _IN_WORDS or not (code_blocks(reply.text) or _computes(program)):
            return _Solution(reply.text.strip()[-_LONGEST_ANSWER:])
        [report] = await run_steps([{"run": program}])
        if "error" not in report and (printed := report["stdout"].strip()):
            # A program that only states an answer is a guess, with less thought than the draft.
            return _Solution(printed[-_LONGEST_ANSWER:], program) if _computes(program) else None
        said = f"{report.get('error', 'It printed nothing')}. Give the corrected program alone."
        messages += [assistant(reply.text), user(said)]
    return None


def _computes(program: str) -> bool:
    nodes = list(ast.walk(tree)) if (tree := parsed(program)) else []
    calls = [each for each in nodes if isinstance(each, ast.Call)]
    is_busy = any(isinstance(each, ast.BinOp | ast.For | ast.Subscript) for each in nodes)
    return bool(calls) and (is_busy or any(ast.unparse(each.func) != "print" for each in calls))


async def _agrees(case: Case, text: str, answer: str) -> bool | None:
    """Whether a text comes to that answer. None if the judge cannot tell."""
    if case.ask.profile.is_small and text is case.text and len(text) > 2 * len(answer):
        # It tends to say yes to a long reply, but can state that reply's answer.
        request = Request((*case.messages, assistant(text), user(_FINAL_ANSWER)), length="list")
        text = brief_text(await case.ask(request))
    if _tokens(text) == _tokens(answer):
        return True
    material = Material({REPLY: text, "Another solution": answer}, case.messages)
    asked = Question("Does the reply come to the same final answer as the other solution?")
    [said] = await answers(case.ask, material, [asked])
    return {"yes": True, "no": False}.get(said.choice or "")


def _tokens(answer: str) -> list[str]:
    return re.findall(r"-?\d+(?:\.\d+)?|\w+", re.sub(r"(?<=\d)\.0+\b", "", answer.casefold())) or [
        answer
    ]
