"""Checks one claim at a time against the passages nearest to it, for a small checker."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from redraft.core.critic import Case, Question
from redraft.core.threads import in_thread
from redraft.critics.faithful.claims import Claim, Support
from redraft.critics.grounding import not_in
from redraft.formats.search import GAP, Sources, indexed
from redraft.judge import entailment
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, Material

Chances = Callable[[str, str], Awaitable[tuple[float, float] | None]]
"""That a text supports a claim, and that it contradicts it. None if there was no clear answer."""

# Both were chosen on SummEdits' dev rows: see benchmarks/faithful.py.
THRESHOLD = 0.3
EVIDENCE_TOKENS = 400
_FRAGMENT_WORDS = 3  # an answer as short as "Yes." means nothing without its question
_LONGEST_QUESTION = 300
_SUPPORTS = Question("Does the source support every detail of the claim?")
_IS_A_FACT = "This states a fact."


def by_entailment(model: str) -> Chances:
    return lambda premise, claim: in_thread(lambda: entailment.chances(model, premise, claim))


def by_asking(case: Case) -> Chances:
    async def ask(premise: str, claim: str) -> tuple[float, float] | None:
        [said] = await answers(case.ask, Material({"Source": premise, "Claim": claim}), [_SUPPORTS])
        return None if said.choice == CANNOT_TELL else (float(said.choice == "yes"), 0)

    return ask


def premise(index: Sources, claim: str, tokens: int, among: Sequence[int] = ()) -> str:
    excerpts = index.excerpts(index.best(claim, tokens, among))
    return "\n".join(excerpts.values()).replace(f" {GAP} ", " ")


async def searched_support(
    case: Case, sources: tuple[str, ...], claims: Sequence[Claim], chances: Chances
) -> list[Support]:
    search = _Search(await in_thread(lambda: indexed(sources)), chances, case.question)
    check = search.cited if case.must_cite else search.anywhere
    return [await search.if_a_claim(each, await check(each)) for each in claims]


@dataclass(frozen=True)
class _Search:
    index: Sources
    chances: Chances
    question: str

    async def if_a_claim(self, claim: Claim, support: Support) -> Support:
        """A greeting has no support either. It cannot be passed, but it need not fail."""
        if support.verdict != "unsupported" or any(map(str.isdigit, claim.text)):
            return support
        chances = await self.chances(claim.text, _IS_A_FACT)
        if chances is None or chances[0] >= THRESHOLD:
            return support
        return Support("unreadable", reason="The sources do not have it, but it may claim nothing.")

    async def anywhere(self, claim: Claim) -> Support:
        return await self._support(claim, ())

    async def cited(self, claim: Claim) -> Support:
        """Each cited source must support the claim by itself, or be needed beside the others."""
        known = [each for each in claim.cited if 0 < each <= len(self.index.texts)]
        if not known or (joint := await self._support(claim, known)).verdict != "supported":
            found = await self.anywhere(claim)
            others = tuple(each for each in found.sources if [each] != known)
            return replace(found, sources=others) if found.verdict == "supported" else found
        useful = [
            each
            for each in known
            if await self._holds(claim, [each])
            or not await self._holds(claim, [other for other in known if other != each])
        ]
        return replace(joint, sources=tuple(useful))

    async def _holds(self, claim: Claim, among: Sequence[int]) -> bool:
        return (await self._support(claim, among)).verdict == "supported"

    async def _support(self, claim: Claim, among: Sequence[int]) -> Support:
        index, said = self.index, claim.text
        if len(said.split()) <= _FRAGMENT_WORDS and self.question.rstrip().endswith("?"):
            said = f"{self.question[-_LONGEST_QUESTION:]} {said}"
        nearest = await in_thread(lambda: index.ranked(said, among)[:1])
        found = Support(
            "unsupported", tuple(p.source for p in nearest), "".join(p.text for p in nearest)
        )
        texts = [index.texts[number - 1] for number in among] or index.texts
        evidence = await in_thread(lambda: premise(index, said, EVIDENCE_TOKENS, among))
        found = replace(found, passages=evidence)
        if invented := not_in("\n".join(texts), claim.text):
            return replace(found, reason=f'They do not have "{invented[0][0]}".')
        if (chances := await self.chances(evidence, said)) is None:
            return Support("unreadable")
        supported, contradicted = chances
        if supported >= THRESHOLD:
            return replace(found, verdict="supported")
        return replace(found, verdict="contradicted") if contradicted > 0.5 else found
