"""Makes a critic of a quick function of the text."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from redraft.core.critic import Case, Critic
from redraft.core.feedback import PASS, Feedback, Finding
from redraft.core.threads import SLOW_CHARACTERS, off_loop_if
from redraft.formats.literals import literal_spans
from redraft.formats.plain import checked_as_plain


def exact(
    requirement: str | None,
    check: Callable[[str], Feedback],
    reform: Callable[[str], str] | None = None,
    **traits: object,
) -> Critic:
    """`reform` is a change of form that cannot change the meaning. It is offered if it passes."""

    def with_fix(text: str) -> Feedback:
        feedback = check(text)
        if reform is None or feedback.verdict != "fail":
            return feedback
        reformed = reform(text)
        if check(reformed).verdict != "pass" or _literals(reformed) != _literals(text):
            return feedback
        from rapidfuzz.distance import Postfix, Prefix

        start = Prefix.similarity(text, reformed)
        kept = Postfix.similarity(text[start:], reformed[start:])
        span, fix = (start, len(text) - kept), reformed[start : len(reformed) - kept]
        finding = replace(feedback.findings[0], span=span, fix=fix, remedy="apply", excess=0)
        return replace(feedback, findings=(finding,))

    is_fixing = reform is not None
    return of_a_file(requirement, lambda text, _: with_fix(text), offers_fixes=is_fixing, **traits)


def of_a_file(
    requirement: str | None, check: Callable[[str, Case], Feedback], **traits: object
) -> Critic:
    """For a check that needs more than the text: its name, or its original."""

    async def judge(case: Case) -> Feedback:
        return await off_loop_if(
            len(case.text) > SLOW_CHARACTERS,
            lambda: checked_as_plain(case.text, lambda text: check(text, case)),
        )

    return Critic("", judge, requirement=requirement).with_traits(is_portable=False, **traits)


def by_count(findings: Sequence[Finding]) -> Feedback:
    """Fewer faults outrank more, and any number outranks a score of 0."""
    return Feedback("fail", 1 / (1 + len(findings)), findings) if findings else PASS


def _literals(text: str) -> list[str]:
    return [text[start:end].strip('"<>') for start, end in literal_spans(text)]
