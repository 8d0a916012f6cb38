"""Puts a critic's aspects to the judge, and makes one feedback of the answers."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from redraft.core import limits
from redraft.core.calls import Message, estimate_tokens
from redraft.core.critic import Case, Question
from redraft.core.errors import TooManyCallsError
from redraft.core.feedback import Feedback, Finding, worst_verdict
from redraft.core.threads import SLOW_CHARACTERS, gather, in_thread, off_loop_if
from redraft.formats.quotes import exact_places, loose_places
from redraft.formats.search import GAP
from redraft.formats.sections import is_long, sections
from redraft.formats.spans import Span
from redraft.judge.asking import answers, explanation
from redraft.judge.material import CANNOT_TELL, REPLY, Answer, Material

_PASS_SCORE = 0.75
_MOST_EXPLANATIONS = 3  # more than a small reviser can act on in one round
_MOST_PLACES = 20  # words that occur more often place nothing
_SECTIONS_AT_ONCE = 8


async def opinion_on(
    case: Case,
    aspects: Mapping[str, str],
    scale: int | None = None,
    *,
    apart: bool = False,
    background: str = "",
    part_tokens: int | None = None,
) -> Feedback:
    """With `apart`, each aspect has a call of its own, so that none colours another.

    A text that is too long for the judge, or than `part_tokens`, is judged section by section, and
    each must pass. `background` is what the judge reads first.
    """
    profile = case.ask.profile
    size = min(part_tokens or profile.text_tokens, profile.text_tokens // 2)
    if estimate_tokens(case.text) <= min(part_tokens or profile.text_tokens, profile.text_tokens):
        if case.text == case.original and is_long(case.text):
            case = _without_original(case, "[the text that stands below as the reply]")
        return await _opinion(case, aspects, scale, apart, background)
    calls = len(aspects) if apart or not profile.is_capable else 1
    if calls * estimate_tokens(case.text) > limits.ROUND_CALLS.value * size:
        raise TooManyCallsError
    spans = await in_thread(lambda: sections(case.text, size))
    case, verdicts = _without_original(case, GAP), []
    for at in range(0, len(spans), _SECTIONS_AT_ONCE):
        parts = (replace(case, text=case.text[a:b]) for a, b in spans[at : at + _SECTIONS_AT_ONCE])
        verdicts += await gather(
            *(_opinion(part, aspects, scale, apart, background) for part in parts)
        )
    worst = worst_verdict(verdicts)
    findings = [
        _in_section(found, span)
        for span, feedback in zip(spans, verdicts, strict=True)
        for found in (feedback.findings if feedback.verdict == worst else ())
    ]
    return Feedback(worst, fmean(verdict.score for verdict in verdicts), findings)


async def _opinion(
    case: Case, aspects: Mapping[str, str], scale: int | None, apart: bool, background: str
) -> Feedback:
    material = Material(
        {REPLY: case.text}, case.messages, background, is_unfinished=case.is_unfinished
    )
    questions = {name: Question(text, scale) for name, text in aspects.items()}
    replies = await _answers(case, material, questions, apart)
    unmet = sorted(
        (name for name, answer in replies.items() if _is_unmet(answer, scale, case.pass_score)),
        key=lambda name: replies[name].score,
    )
    first = unmet[:_MOST_EXPLANATIONS]
    with_reasons = await gather(
        *(explained(case, material, questions[n], replies[n]) for n in first)
    )
    replies |= zip(first, with_reasons, strict=True)
    findings = await off_loop_if(
        len(case.text) > SLOW_CHARACTERS,
        lambda: [
            f for name in unmet for f in findings_of(name, aspects[name], replies[name], case.text)
        ],
    )
    doubts = [
        _doubt(aspects[n], answer) for n, answer in replies.items() if answer.choice == CANNOT_TELL
    ]
    scores = {name: answer.score for name, answer in replies.items()}
    return Feedback(
        "fail" if findings else "abstain" if doubts else "pass",
        fmean(scores.values()),
        findings or doubts,
        aspects=scores if "criterion" not in aspects else None,
        scale=scale,
    )


async def explained(case: Case, material: Material, question: Question, answer: Answer) -> Answer:
    """A bare no costs one more call, if anyone will read the reason."""
    if answer.reason or answer.suggestion or answer.quotes or not case.wants_reasons:
        return answer
    return replace(answer, reason=await explanation(case.ask, material, question))


async def _answers(
    case: Case, material: Material, questions: Mapping[str, Question], apart: bool
) -> dict[str, Answer]:
    """A capable judge is asked the questions of the run's other critics in the same call."""
    distinct = list(dict.fromkeys(questions.values()))
    is_shared = case.ask.profile.is_capable and set(distinct) <= set(case.questions)
    together = list(case.questions) if is_shared else distinct
    groups = [[question] for question in distinct] if apart else [together]
    replies = await gather(*(answers(case.ask, material, group) for group in groups))
    found = {q: a for pair in zip(groups, replies, strict=True) for q, a in zip(*pair, strict=True)}
    return {name: found[question] for name, question in questions.items()}


def _is_unmet(answer: Answer, scale: int | None, pass_score: float | None) -> bool:
    if answer.choice == CANNOT_TELL:
        return False
    if answer.choice is None or (scale and pass_score):
        return answer.score < (pass_score or _PASS_SCORE)
    return answer.choice != "yes"


def findings_of(name: str, aspect: str, answer: Answer, text: str) -> list[Finding]:
    """One for each place that the judge quotes, so that a draft with fewer left ranks higher."""
    message = " ".join(filter(None, [f'Not met: "{aspect}".', answer.reason, answer.suggestion]))
    message += f"\nEvidence:\n{answer.evidence}" if answer.evidence else ""
    finding = Finding(kind=name, message=message, evidence=answer.evidence)
    places = {quote: _places(quote, text) for quote in answer.quotes}
    spans = sorted({span for place in places.values() for span in place})
    findings = [replace(finding, span=span) for span in spans]
    unplaced = [quote for quote, found in places.items() if not found]
    findings += [replace(finding, message=f'{message} See "{quote}".') for quote in unplaced]
    return findings or [finding]


def _places(quote: str, text: str) -> list[Span]:
    for words in (quote.strip(), quote.strip().strip('"“”.…').strip()):
        if found := exact_places(words, text) or loose_places(words, text):
            return found if len(found) <= _MOST_PLACES else []
    return []


def _doubt(aspect: str, answer: Answer) -> Finding:
    if answer.confidence:
        message = f'The judge cannot tell about "{aspect}". {answer.reason}'
        return Finding(kind="cannot-tell", message=message.strip())
    message = f'The model gave no clear verdict on "{aspect}". {answer.reason}'
    return Finding(kind="unreadable", message=message.strip())


def _in_section(finding: Finding, section: Span) -> Finding:
    if not finding.span:
        return replace(finding, span=section, remedy="rewrite")
    return replace(finding, span=(section[0] + finding.span[0], section[0] + finding.span[1]))


def _without_original(case: Case, mark: str) -> Case:
    """A prompt may quote the whole text."""

    def without(message: Message) -> Message:
        if not (case.original and isinstance(content := message.get("content"), str)):
            return message
        return {**message, "content": content.replace(case.original, mark)}

    return replace(case, messages=tuple(map(without, case.messages)))
