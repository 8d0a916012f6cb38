"""A capable judge checks all claims in one call. Support that it cannot quote is no support."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from redraft.core.calls import Request, estimate_tokens, user
from redraft.core.critic import Case
from redraft.core.threads import gather, in_thread
from redraft.critics.ballots import closed_object
from redraft.critics.faithful.claims import Claim
from redraft.critics.faithful.support import Support
from redraft.critics.grounding import has_facts
from redraft.critics.verdicts import closing_json
from redraft.formats.search import indexed
from redraft.prompts import fence_for, prompts_for

_VERDICTS = ["supported", "contradicted", "unsupported", "no-claim"]
_ANSWER = closed_object(
    {
        "quotes": {"type": "array", "items": {"type": "string"}},
        "reason": {"type": "string"},
        "verdict": {"type": "string", "enum": _VERDICTS},
    }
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
        reply = await case.ask(_request(case, shown, group, are_whole=are_whole))
        answers = {} if reply.cut_off else closing_json(reply.text, case.text) or {}
        return [_read(answers.get(str(n)), each, plain) for n, each in enumerate(group, 1)]

    groups = await gather(*(ask(claims[at : at + size]) for at in range(0, len(claims), size)))
    return [each for group in groups for each in group]


def _evidence(sources: tuple[str, ...], claims: Sequence[Claim], tokens: int) -> dict[int, str]:
    index = indexed(sources)
    best = [each for claim in claims for each in index.best(claim.text, tokens)]
    cited = [p for c in claims for number in c.cited for p in index.ranked(c.text, [number])[:1]]
    return index.excerpts([*best, *cited])


def _request(
    case: Case, shown: dict[int, str], claims: Sequence[Claim], *, are_whole: bool
) -> Request:
    prompts, question = prompts_for(case.ask.profile), case.question[:_QUESTION_CHARACTERS]
    lines = "\n".join(
        f"{number}. {claim.text}" + "".join(f" [{each}]" for each in claim.cited * case.must_cite)
        for number, claim in enumerate(claims, 1)
    )
    sources, fence = prompts.sources(shown, are_excerpts=not are_whole), fence_for(question, lines)
    text = prompts.check_claims.format(
        sources=sources,
        question=f"{fence}\n{question}\n{fence}",
        claims=f"{fence}\n{lines}\n{fence}",
    )
    answers = {str(number): {"$ref": "#/$defs/a"} for number in range(1, len(claims) + 1)}
    schema = {**closed_object(answers), "$defs": {"a": _ANSWER}}
    return Request((user(text),), schema=schema, shared_prefix=len(sources) * are_whole)


def _read(answer: Any, claim: Claim, sources: Sequence[str]) -> Support:
    if not isinstance(answer, dict) or (verdict := answer.get("verdict")) not in _VERDICTS:
        return Support("unreadable")
    if verdict == "no-claim":  # an easy way out, which a sentence with a figure or name is denied
        return Support("unreadable" if has_facts(claim.text) else "no-claim")
    given = answer.get("quotes")
    quotes = [each for each in given if isinstance(each, str)] if isinstance(given, list) else []
    places = {each: _sources_with(each, sources) for each in quotes if each.strip()}
    real = [each for each in places if places[each]]
    if verdict == "supported" and (not real or len(real) < len(places)):
        return Support("unsupported", reason="The judge quoted no words that the sources have.")
    # Where several sources have the words, those that the claim cites count.
    numbers = ([n for n in places[each] if n in claim.cited] or places[each][:1] for each in real)
    found = tuple(dict.fromkeys(number for each in numbers for number in each))
    return Support(verdict, found, " … ".join(real), str(answer.get("reason") or ""))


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
