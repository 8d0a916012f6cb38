"""`arithmetic`: each calculation that a worked solution writes out is right."""

import itertools
import re
from collections.abc import Iterator

from redraft.core.critic import Case, Critic, Traits
from redraft.core.feedback import Feedback, Finding, fail
from redraft.core.threads import in_thread
from redraft.formats.formulas import differs, in_plain_signs, value_of
from redraft.formats.numbers import as_decimal, final_number
from redraft.formats.replies import draft_in
from redraft.papers.solution import is_program, solve

_SIDE = r"[\d.(][\d.()%+*/ -]{0,200}"
# What could be part of a longer formula, as in "x + 2 * 3" or "half of 4 + 2", is left alone.
_LEFT = re.compile(rf"(?:\A|[;:]|[a-zA-Z]{{2}}(?<!\bof)(?<!times)(?<!twice),? ) *({_SIDE})\Z")
_RIGHT = re.compile(rf" *(-?{_SIDE})(?:\Z|[;,]|(?<= )(?=[a-zA-Z]{{2}}))")
_GOES_ON = re.compile(r"(?i) *(?:of\b|times|remainder|with|[^;,.]*\d)")
_CHANGES_SCALE = re.compile(r"(?i)\b(?:cents|hundred|thousand|[mb]illion)")


def arithmetic() -> Critic:
    async def judge(case: Case) -> Feedback:
        if is_program(case.text):
            return await solve(draft_in(case.text, "code"))
        return await in_thread(lambda: _checked(case.text))

    return Critic("arithmetic", judge, traits=Traits(votes=True))


def _checked(text: str) -> Feedback:
    if final_number(text) is None:
        return fail("no-answer", "It gives no number as its answer.")
    findings = [
        Finding(kind="miscalculated", where=f"line {number}", message=message)
        for number, line in enumerate(text.split("\n"), 1)
        for message in _mistakes(line)
    ]
    return Feedback("fail", 1 / (1 + len(findings)), findings) if findings else Feedback("pass")


def _mistakes(line: str) -> Iterator[str]:
    if "=" not in line or _CHANGES_SCALE.search(line):
        return
    for index, (before, after) in enumerate(itertools.pairwise(in_plain_signs(line).split("="))):
        before = before if index else re.sub(r"\A\s*(?:[-*]|\d+[.)]) ", "", before)
        left, right = _LEFT.search(before), _RIGHT.match(after)
        if not (left and right):
            continue
        formula, result = left[1].strip(), right[1].rstrip(". ")
        begins_earlier = re.search(r"\d[^;:.,]*\Z", before[: left.start(1)])  # "3 eggs and 2 + 4"
        if begins_earlier or _GOES_ON.match(after, right.start(1) + len(result)):
            continue
        is_sum = re.search(r"[\d%)] *[-+*/]", formula) and re.fullmatch(r"-?[\d.]+%?", result)
        if is_sum and (value := value_of(formula)) is not None and differs(value, formula, result):
            yield f"{formula} is {as_decimal(value)}, not {result}."
