"""A capable judge checks all claims in one call. Support that it cannot quote is no support."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from redraft.core import limits
from redraft.core.calls import estimate_tokens
from redraft.core.critic import Case, Question
from redraft.core.errors import TooManyCallsError
from redraft.core.threads import gather, in_thread
from redraft.critics.faithful.claims import Claim, Quotation, Support
from redraft.formats import visible
from redraft.formats.documents import UNREAD_PAGE
from redraft.formats.figures import as_written_in, figures_in
from redraft.formats.search import fit, indexed
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, Answer, Material
from redraft.prompts import numbered_sources

_VERDICTS = ("supported", "contradicted", "unsupported", "no-claim", "sources-silent")
_GUIDANCE = (
    "Those are the sentences of a reply to the request. Judge each by the sources alone, in every "
    'detail: numbers, names, negations. It is "supported" only if they state or plainly imply all '
    'of it, "contradicted" if they say otherwise, "no-claim" if it neither asserts nor presumes '
    'any fact (a heading, a question or an offer can), "sources-silent" if it only says, truly, '
    'that they do not tell, and presumes nothing, and else "unsupported". Quote the words that '
    "decide it from each source that it rests on or cites: exactly, with nothing left out inside "
    "a quotation."
)
_OF_FIELDS = (
    " Here each is a field of the JSON above. Its quotation must show that this very value "
    'belongs in that field. A null or empty one is "sources-silent" if they give no value for it.'
)
_OF_CITATIONS = (
    ' It is "miscited" if it is true by one source and cites another, even one with the same words.'
)
_NOT_FOUND = (
    " Last time, a quotation for each of these was not in the sources, or was too short to place. "
    "Copy several words, exactly."
)
_OTHER_FIGURE = "The quotation does not have this figure."
_PARTLY_READ = "Only a part of the sources was read, so it is not known that they do not say."
_UNQUOTED = Support("unsupported", reason="The judge quoted no words that the sources have.")
_MOST_CLAIMS = 60  # in one call, so that the reply stays within any model's output limit
_EVIDENCE_TOKENS = 600  # for each claim, from sources that are too long to show
_REQUEST_CHARACTERS = 4000


async def quoted_support(
    case: Case, sources: tuple[str, ...], claims: Sequence[Claim], other: Sequence[Question]
) -> tuple[list[Support], list[Answer]]:
    """`other` questions, about the whole reply, share the first call."""
    room = case.ask.profile.text_tokens
    are_whole = fit(sources, room)
    size = _MOST_CLAIMS if are_whole else min(max(room // _EVIDENCE_TOKENS - 4, 1), _MOST_CLAIMS)
    other_answers: list[Answer] = []

    async def ask(
        group: Sequence[Claim], also: Sequence[Question], note: str = ""
    ) -> list[Support]:
        shown = dict(enumerate(sources, 1))
        if not are_whole:
            shown = await in_thread(lambda: _evidence(sources, group, case.question, room))
        quoted = numbered_sources(shown, sources, are_excerpts=not are_whole)
        request = "(the source itself)" if case.question in sources else case.question
        texts, guidance = {"Request": request[-_REQUEST_CHARACTERS:]}, _GUIDANCE
        verdicts = _VERDICTS + ("miscited",) * case.must_cite
        guidance += _OF_CITATIONS * case.must_cite
        if group[0].field is not None:
            texts, guidance = {**texts, "JSON": case.text}, guidance + _OF_FIELDS
        elif (note or claims[size:]) and estimate_tokens(case.text) < room // 2:
            texts["All of the reply"] = case.text
        questions = [*(Question(_as_shown(c, case), choices=verdicts) for c in group), *also]
        replies = await answers(case.ask, Material(texts, (), quoted, guidance + note), questions)
        other_answers.extend(replies[len(group) :])
        pairs = list(zip(replies, group, strict=False))
        return await in_thread(lambda: [_read(*pair, sources, are_whole) for pair in pairs])

    async def settle(group: Sequence[Claim], also: Sequence[Question]) -> list[Support]:
        """A true claim must not be cut out only because it was quoted carelessly."""
        found = dict(zip(group, await ask(group, also), strict=True))
        if again := [claim for claim, support in found.items() if support == _UNQUOTED]:
            found |= zip(again, await ask(again, (), _NOT_FOUND), strict=True)
        return list(found.values())

    if len(claims) > size * limits.ROUND_CALLS.value:
        raise TooManyCallsError
    starts = range(0, len(claims), size)
    groups = await gather(*(settle(claims[at : at + size], () if at else other) for at in starts))
    return [support for group in groups for support in group], other_answers


def _evidence(
    sources: tuple[str, ...], claims: Sequence[Claim], question: str, room: int
) -> dict[int, str]:
    index, tokens = indexed(sources), min(room, _EVIDENCE_TOKENS)
    best = [passage for claim in claims for passage in index.best(claim.text, tokens)]
    cited = [p for c in claims for n in c.cited for p in index.best(c.text, tokens // 2, [n])]
    asked = index.best(question, min(room // 4, 4 * tokens)) if question else []
    return index.excerpts([*best, *cited, *asked])


def _as_shown(claim: Claim, case: Case) -> str:
    if claim.cited and not case.must_cite:  # nothing else would check them, and they may be data
        return " ".join(case.text[claim.start : claim.end].split())
    return claim.text + "".join(f" [{number}]" for number in claim.cited)


def _read(answer: Answer, claim: Claim, sources: Sequence[str], are_whole: bool) -> Support:
    verdict: Any = answer.choice
    if verdict == CANNOT_TELL:
        return Support("unreadable", reason=answer.reason)
    if verdict in ("no-claim", "sources-silent"):
        if claim.field is not None and not claim.is_blank:
            return Support("unsupported", reason="No quotation bears this value out.")
        is_all_read = are_whole and not any(UNREAD_PAGE in source for source in sources)
        is_known = is_all_read or verdict == "no-claim"
        return Support(verdict) if is_known else Support("unreadable", reason=_PARTLY_READ)
    if verdict == "miscited":
        return Support(verdict, reason=f"{answer.reason} {answer.suggestion}".strip())
    places = [_places_of(quote, sources, claim) for quote in answer.quotes]
    if verdict == "supported" and not (places and all(places)):
        return _UNQUOTED
    if verdict == "supported" and _has_other_figures("\n".join(answer.quotes), claim):
        return Support("unreadable", reason=_OTHER_FIGURE)
    return Support(verdict, tuple(itertools.chain(*places)), answer.reason)


def _has_other_figures(quoted: str, claim: Claim) -> bool:
    """Of a field that is a number. It may be a sum, so that is a doubt and no fault."""
    figures = figures_in(claim.value) if claim.value.lstrip("-")[:1].isdigit() else []
    return bool(figures and figures_in(quoted)) and not as_written_in(quoted, figures[0])


def _places_of(quote: str, sources: Sequence[str], claim: Claim) -> list[Quotation]:
    """Where several sources have the words, those that the claim cites count, or else the first."""

    def found_in(numbers: Iterable[int]) -> Iterator[Quotation]:
        for number in numbers:
            source = sources[number - 1]
            before = visible.pages_before(quote, source)
            if before is not None and (is_telling or visible.are_the_same(quote, source)):
                yield Quotation(number, quote, before + 1 if "\f" in source else None)

    is_telling = visible.is_telling(quote) or visible.are_the_same(quote, claim.value)
    numbers = range(1, len(sources) + 1)
    cited = list(found_in(number for number in claim.cited if number in numbers))
    return cited or list(itertools.islice(found_in(numbers), 1))
