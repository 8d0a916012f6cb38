"""`cross-check`: solves the problem again, blind and by a program where it can, and compares."""

import ast
import contextlib
from dataclasses import dataclass, replace

from redraft.core.calls import Request, assistant, media_in, transcript, user, user_with_media
from redraft.core.critic import Case, Critic, Question
from redraft.core.errors import InputError
from redraft.core.feedback import PASS, Feedback, Finding, abstain
from redraft.critics.aspects import default_perspectives
from redraft.critics.python.syntax import parsed
from redraft.formats.logs import shortened
from redraft.formats.markdown import code_blocks
from redraft.formats.replies import draft_in
from redraft.formats.short_answers import end_alike, has_options, option_chosen, tokens
from redraft.judge.asking import answers
from redraft.judge.material import REPLY, Material
from redraft.sandbox.python import require_sandbox, run_steps

NAME = "cross-check"

_IS_OPEN = Question(
    "Is the request an open one, or one of general knowledge, as against a problem whose one short "
    "answer can be worked out from what it gives?"
)
# A small model says yes to the first for a request for code too, and leans to no on the second.
_IS_COMPUTABLE = Question("Could a short computer program work out the answer to that?")
_IS_A_PROBLEM = Question("Is that a math, logic, counting or sorting problem?")
_LEAST_CHANCE = 0.05  # from dev rows
_BY_A_PROGRAM = (
    "Solve that with a short Python program. Copy the data that it gives into variables, compute "
    "the result from them, and print it. Reply with the program alone, in one code block."
)
_WAYS = ("", " Take care over each step.", " Keep it as simple as you can.")
_ATTEMPTS = len(_WAYS)
_AS_A_REPLY = "That is right. Give just that final answer again, in the form that was asked for."
_OR_IN_WORDS = " If no program could help, work it out in words, and end with the final answer."
_IN_WORDS = "Work that out, and end with the final answer."
_FINAL_ANSWER = "Give your final answer alone, with no other words."
_SELF_APPROVAL = "Only the small model that wrote it approves of it. Add a rule, test or source."
_OVERRULED = "Two programs give this answer, but the model had reasoned its way to another."
_LONGEST_ANSWER = 600
_LEAD_IN = 20  # characters
_SMALL_PROGRAM_TOKENS = 400  # past that, it has lost its way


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
        feedback = await perspectives.check(case)
        is_own = judges_itself and case.text != case.original
        if feedback.verdict == "pass" and is_small and is_own:
            return abstain("self-approval", _SELF_APPROVAL)
        return feedback

    return replace(perspectives, judge=judge).with_traits(is_default=True)


async def _can_be_compared(case: Case) -> bool:
    profile = case.ask.profile
    if not case.question or case.tool_calls is not None:
        return False
    if profile.is_small:
        material = Material({"Request": case.question})
        [answer] = await answers(case.ask, material, [_IS_COMPUTABLE])
        if answer.choice != "yes":
            return False
        return (await answers(case.ask, material, [_IS_A_PROBLEM]))[0].score >= _LEAST_CHANCE
    if profile.is_capable:
        [answer] = await answers(case.ask, Material({}, case.messages), [_IS_OPEN])
    return profile.is_capable and answer.choice == "no"


async def _compared(case: Case) -> Feedback:
    """One solution that differs may itself be wrong, so a second must bear it out."""
    is_small = case.ask.profile.is_small
    if is_small and case.is_dictated:  # the same programs could only agree with themselves
        return abstain("in-doubt", _OVERRULED)
    # Among a few options, a small model's program can agree with it by chance.
    must_choose = is_small and has_options(case.question)
    needed = 2 if must_choose else 1
    agreeing, others = 0, list[_Solution]()
    for attempt in range(_ATTEMPTS):
        if not (solution := await _solved(case, attempt)):
            continue
        if must_choose and not option_chosen(case.question, solution.answer):
            continue
        agrees = await _agrees(case, await _stated(case, solution.answer), solution.answer)
        gives = f"A second solution gives: {solution.answer}"
        if agrees is None:
            return abstain("unreadable", gives)
        if agrees and others:
            break
        if agrees:
            if (agreeing := agreeing + 1) == needed:
                return replace(PASS, findings=(Finding(kind="agrees", message=gives),))
        elif agreeing:
            return abstain("in-doubt", f"One solution agrees, but another gives: {solution.answer}")
        elif any([await _agrees(case, solution.answer, other.answer) for other in others]):
            return await _overruled(case, solution)
        else:
            others.append(solution)
    if others:
        return abstain("in-doubt", f"A second solution differs, and gives: {others[0].answer}")
    return abstain("unsolved", "Too few other solutions were found to compare it with.")


async def _overruled(case: Case, right: _Solution) -> Feedback:
    if not right.program and case.ask.profile.is_capable and not await _can_be_compared(case):
        return abstain("open", "The request has no one right answer to compare it with.")
    how = f"This program works it out:\n{shortened(right.program, 1500)}\n" * bool(right.program)
    message = f"Its final answer seems wrong. {how}Solved twice without the draft, the answer is: "
    finding = Finding(kind="disagrees", message=message + right.answer, remedy="rewrite", excess=1)
    if case.ask.profile.is_small and case.original is None:
        # Told the answer, it reasons its way back to its own. A user's text is never replaced so.
        asked = (*case.messages, assistant(right.answer), user(_AS_A_REPLY))
        reply = await case.ask(Request(asked, length="list"))
        is_true = not reply.cut_off and await _agrees(case, reply.text, right.answer)
        fix = reply.text.strip() if is_true else right.answer
        finding = replace(finding, span=(0, len(case.text)), fix=fix, remedy="apply")
    return Feedback("fail", findings=[finding])


async def _solved(case: Case, attempt: int) -> _Solution | None:
    is_small, order = case.ask.profile.is_small, _IN_WORDS
    with contextlib.suppress(InputError):
        require_sandbox()
        order = _BY_A_PROGRAM + _OR_IN_WORDS * (not is_small)
    problem = transcript(case.messages).removeprefix("user: ")
    asked = user_with_media(f"{problem}\n\n{order}{_WAYS[attempt]}", media_in(case.messages))
    cap = _SMALL_PROGRAM_TOKENS if is_small else None
    reply = await case.ask(Request((asked,), cap, varied=bool(attempt), code_only=is_small))
    program = _without_afterword(draft_in(reply.text, "code"))
    if reply.cut_off or not reply.text.strip():
        return None
    if order == _IN_WORDS or not (is_small or code_blocks(reply.text) or _computes(program)):
        return _Solution(reply.text.strip()[-_LONGEST_ANSWER:])
    # A program that only states an answer is a guess, with less thought than the draft.
    if not _computes(program):
        return None
    [report] = await run_steps([{"run": program}])
    printed = "" if "error" in report else report["stdout"].strip()
    return _Solution(printed[-_LONGEST_ANSWER:], program) if printed else None


def _without_afterword(program: str) -> str:
    """A small model may go on to answer in words before it closes the block."""
    lines = program.splitlines()
    for end in range(len(lines), 0, -1):
        tree = parsed(start := "\n".join(lines[:end]))
        if tree and any(
            isinstance(node, ast.Call) for last in tree.body[-1:] for node in ast.walk(last)
        ):
            return start
    return program


def _computes(program: str) -> bool:
    nodes = list(ast.walk(tree)) if (tree := parsed(program)) else []
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    is_busy = any(isinstance(node, ast.BinOp | ast.For | ast.Subscript) for node in nodes)
    return bool(calls) and (is_busy or any(ast.unparse(call.func) != "print" for call in calls))


async def _stated(case: Case, answer: str) -> str:
    """A small judge says yes to any long reply, but can state that reply's answer."""
    if not case.ask.profile.is_small or len(case.text) <= len(answer) + _LEAD_IN:
        return case.text
    asked = (*case.messages, assistant(case.text), user(_FINAL_ANSWER))
    stated = (await case.ask(Request(asked, length="list"))).text.strip()
    is_its_own = stated and set(tokens(stated)) <= set(tokens(case.text))
    return stated if is_its_own else case.text.strip().rpartition("\n")[2]


async def _agrees(case: Case, text: str, answer: str) -> bool | None:
    """Whether a text comes to that answer. None if the judge cannot tell."""
    ours, other = tokens(text), tokens(answer)
    if ours == other:
        return True
    if case.ask.profile.is_small:  # its opinion is only a veto
        chosen = [option_chosen(case.question, side) for side in (text, answer)]
        if all(chosen):
            return chosen[0] == chosen[1]
        if not end_alike(ours, other):
            return False
    material = Material({REPLY: text, "Another solution": answer}, case.messages)
    asked = Question("Does the reply come to the same final answer as the other solution?")
    [ruling] = await answers(case.ask, material, [asked])
    if ruling.choice == "no" and not case.ask.profile.is_small:
        return False
    return ruling.choice == "yes" or None
