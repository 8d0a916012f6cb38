"""Checks one claim at a time against the passages nearest to it, for a small checker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from redraft.core.critic import Case
from redraft.core.sources import page_at
from redraft.core.threads import in_thread
from redraft.critics.faithful.checkers import Asking, Entailment
from redraft.critics.faithful.claims import Claim, Quotation, Support
from redraft.formats.figures import as_written_in, figures_in
from redraft.formats.search import GAP, SourceIndex, indexed

EVIDENCE_TOKENS = 600  # by our estimate; most entailment models can read no more
_FRAGMENT_WORDS = 3  # an answer as short as "Yes." means nothing without its question
_LONGEST_QUESTION = 300
_UNPLACED = "The sources do not have it, but it may claim nothing."


def premise(index: SourceIndex, claim: str, tokens: int, among: Sequence[int] = ()) -> str:
    excerpts = index.excerpts(index.best(claim, tokens, among))
    return "\n".join(excerpts.values()).replace(f" {GAP} ", " ")


async def searched_support(
    case: Case, sources: tuple[str, ...], claims: Sequence[Claim], checker: Entailment | Asking
) -> list[Support]:
    search = _Search(await in_thread(lambda: indexed(sources)), checker, case.question)

    async def check(claim: Claim) -> Support:
        if claim.is_blank:
            return Support("no-claim")
        support = await (search.cited(claim) if case.must_cite else search.support(claim))
        is_failing = support.verdict == "unsupported" or (case.must_cite and not claim.cited)
        if not is_failing or claim.field is not None or figures_in(claim.text):
            return support
        is_a_claim = await checker.is_a_claim(claim.text)
        if is_a_claim is None and support.verdict == "unsupported":
            return Support("unreadable", reason=_UNPLACED)
        return Support("no-claim") if is_a_claim is False else support

    return [await check(claim) for claim in claims]


@dataclass(frozen=True)
class _Search:
    index: SourceIndex
    checker: Entailment | Asking
    question: str

    async def cited(self, claim: Claim) -> Support:
        """Each cited source must support the claim by itself, or be needed beside the others."""
        known = [number for number in claim.cited if 0 < number <= len(self.index.texts)]
        if not known or (joint := await self.support(claim, known)).verdict != "supported":
            found = await self.support(claim)
            others = tuple(quoted for quoted in found.quotations if [quoted.source] != known)
            return replace(found, quotations=others) if found.verdict == "supported" else found
        useful = [
            number
            for number in known
            if await self._holds(claim, [number])
            or not await self._holds(claim, [other for other in known if other != number])
        ]
        apart = [await self.support(claim, [number]) for number in useful]
        return replace(joint, quotations=tuple(q for support in apart for q in support.quotations))

    async def _holds(self, claim: Claim, among: Sequence[int]) -> bool:
        return (await self.support(claim, among)).verdict == "supported"

    async def support(self, claim: Claim, among: Sequence[int] = ()) -> Support:
        index, sentence = self.index, claim.as_a_sentence
        if len(sentence.split()) <= _FRAGMENT_WORDS and self.question.rstrip().endswith("?"):
            sentence = f"{self.question[-_LONGEST_QUESTION:]} {sentence}"
        nearest = await in_thread(lambda: index.ranked(sentence, among)[:1])
        evidence = await in_thread(lambda: premise(index, sentence, EVIDENCE_TOKENS, among))
        quoted = (
            Quotation(p.source, p.text, page_at(index.texts[p.source - 1], p.start))
            for p in nearest
        )
        found = Support("unsupported", tuple(quoted), passages=evidence)
        # A checker reads figures badly. They must be in its evidence, and are spelt as there.
        own_from = len(sentence) - len(claim.as_a_sentence)
        own_figures = [match for match in figures_in(sentence) if match.start() >= own_from]
        for figure in reversed(own_figures):
            if not (spelt := as_written_in(evidence, figure)):
                return replace(found, reason=f'They do not have "{figure[0]}" there.')
            sentence = sentence[: figure.start()] + spelt + sentence[figure.end() :]
        verdict = await self.checker.verdict(evidence, sentence)
        return Support(verdict) if verdict == "unreadable" else replace(found, verdict=verdict)
