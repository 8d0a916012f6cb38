"""A capable judge checks all claims in one call. Support that it cannot quote is no support."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from redraft.core import limits
from redraft.core.calls import estimate_tokens
from redraft.core.critic import Case, Question
from redraft.core.errors import TooManyCallsError
from redraft.core.threads import gather, in_thread
from redraft.critics.faithful.claims import Claim, Support
from redraft.formats.search import indexed
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, Answer, Material
from redraft.prompts import numbered_sources

_VERDICTS = ("supported", "contradicted", "unsupported", "no-claim", "sources-silent")
_GUIDANCE = (
    "Those are the sentences of a reply to the request. Judge each by the sources alone, in every "
    'detail: numbers, names, negations. It is "supported" only if they state or plainly imply all '
    'of it, "contradicted" if they say otherwise, "no-claim" if it neither asserts nor presumes '
    'any fact, "sources-silent" if it only says, truly, that they do not tell, and else '
    '"unsupported". Quote the words that decide it, exactly, from each source that it rests on '
    "or cites."
)
_MOST_CLAIMS = 60  # in one call, so that the reply stays within any model's output limit
_EVIDENCE_TOKENS = 600  # for each claim, from sources that are too long to show
_QUESTION_CHARACTERS = 2000
_SHORTEST_QUOTE = 8  # characters; "the" is in every source


async def quoted_support(
    case: Case, sources: tuple[str, ...], claims: Sequence[Claim]
) -> list[Support]:
    room = case.ask.profile.text_tokens
    are_whole = sum(map(estimate_tokens, sources)) <= room
    size = _MOST_CLAIMS if are_whole else min(max(room // _EVIDENCE_TOKENS, 1), _MOST_CLAIMS)
    plain = [_plain(each) for each in sources]

    async def ask(group: Sequence[Claim]) -> list[Support]:
        shown = dict(enumerate(sources, 1))
        if not are_whole:
            shown = await in_thread(lambda: _evidence(sources, group, min(room, _EVIDENCE_TOKENS)))
        quoted = numbered_sources(shown, are_excerpts=not are_whole)
        request = {"Request": case.question[:_QUESTION_CHARACTERS]}
        questions = [Question(_as_shown(each, case), choices=_VERDICTS) for each in group]
        said = await answers(case.ask, Material(request, (), quoted, _GUIDANCE), questions)
        return [_read(answer, claim, plain) for answer, claim in zip(said, group, strict=True)]

    if len(claims) > size * limits.ROUND_CALLS.value:
        raise TooManyCallsError
    groups = await gather(*(ask(claims[at : at + size]) for at in range(0, len(claims), size)))
    return [each for group in groups for each in group]


def _evidence(sources: tuple[str, ...], claims: Sequence[Claim], tokens: int) -> dict[int, str]:
    index = indexed(sources)
    best = [each for claim in claims for each in index.best(claim.text, tokens)]
    cited = [p for c in claims for number in c.cited for p in index.ranked(c.text, [number])[:1]]
    return index.excerpts([*best, *cited])


def _as_shown(claim: Claim, case: Case) -> str:
    return claim.text + "".join(f" [{each}]" for each in claim.cited * case.must_cite)


def _read(answer: Answer, claim: Claim, sources: Sequence[str]) -> Support:
    verdict: Any = answer.choice
    if verdict == CANNOT_TELL:
        return Support("unreadable", reason=answer.reason)
    if verdict in ("no-claim", "sources-silent"):
        return Support(verdict)
    places = {each: _sources_with(each, sources) for each in answer.quotes}
    real = [each for each in places if places[each]]
    if verdict == "supported" and (not real or len(real) < len(places)):
        return Support("unsupported", reason="The judge quoted no words that the sources have.")
    # Where several sources have the words, those that the claim cites count.
    numbers = ([n for n in places[each] if n in claim.cited] or places[each][:1] for each in real)
    found = tuple(dict.fromkeys(number for each in numbers for number in each))
    return Support(verdict, found, " … ".join(real), answer.reason)


def _sources_with(quote: str, sources: Sequence[str]) -> list[int]:
    parts = [
        part for each in re.split(r"\[?(?:…|\.\.\.)\]?", quote) if (part := _plain(each)).strip()
    ]
    is_telling = len("".join(parts).replace(" ", "")) >= _SHORTEST_QUOTE
    return [
        number
        for number, source in enumerate(sources, 1)
        if parts == [source] or (is_telling and all(part in source for part in parts))
    ]


def _plain(text: str) -> str:
    """Its words and figures, since a judge copies punctuation, case and line breaks loosely."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = re.findall(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u9fff]+", text)
    return f" {' '.join(words)} "
