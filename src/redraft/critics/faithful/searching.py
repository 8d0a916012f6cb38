"""Checks one claim at a time against the passages nearest to it, for a small checker."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from redraft.core.calls import Request, user
from redraft.core.critic import Case
from redraft.core.threads import in_thread
from redraft.critics.faithful import entailment
from redraft.critics.faithful.claims import Claim
from redraft.critics.faithful.support import Support
from redraft.critics.grounding import not_in
from redraft.critics.verdicts import ContradictionError, read_opinion
from redraft.formats.search import GAP, Sources, indexed
from redraft.prompts import judges_by_probability, prompts_for

Chances = Callable[[str, str], Awaitable[tuple[float, float] | None]]
"""That a text supports a claim, and that it contradicts it. None if there was no clear answer."""

# Both were chosen on SummEdits' dev rows: see benchmarks/faithful.py.
THRESHOLD = 0.3
EVIDENCE_TOKENS = 400
_FRAGMENT_WORDS = 3  # an answer as short as "Yes." means nothing without its question
_LONGEST_QUESTION = 300


def by_entailment(model: str) -> Chances:
    return lambda premise, claim: in_thread(lambda: entailment.chances(model, premise, claim))


def by_asking(case: Case) -> Chances:
    async def ask(premise: str, claim: str) -> tuple[float, float] | None:
        asked = prompts_for(case.ask.profile).check_claim.format(evidence=premise, claim=claim)
        choices = ("yes", "no") if judges_by_probability(case.ask.profile) else ()
        reply = await case.ask(Request((user(asked),), choices=choices, length="sentence"))
        if odds := reply.probabilities:
            yes, no = odds.get("yes", 0), odds.get("no", 0)
            return (float(yes > no), 0) if yes + no > 0.05 else None
        try:
            said = read_opinion(reply.text, claim, "is supported", None)
        except ContradictionError:
            return None
        return (said.score, 0) if said else None

    return ask


def premise(index: Sources, claim: str, tokens: int, among: Sequence[int] = ()) -> str:
    excerpts = index.excerpts(index.best(claim, tokens, among))
    return "\n".join(excerpts.values()).replace(f" {GAP} ", " ")


async def searched_support(
    case: Case, sources: tuple[str, ...], claims: Sequence[Claim], chances: Chances
) -> list[Support]:
    search = _Search(await in_thread(lambda: indexed(sources)), chances, case.question)
    return [await (search.cited if case.must_cite else search.anywhere)(each) for each in claims]


@dataclass(frozen=True)
class _Search:
    index: Sources
    chances: Chances
    question: str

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
        if invented := not_in("\n".join(texts), claim.text):
            return replace(found, reason=f'They do not have "{invented[0][0]}".')
        evidence = await in_thread(lambda: premise(index, said, EVIDENCE_TOKENS, among))
        if (chances := await self.chances(evidence, said)) is None:
            return Support("unreadable")
        supported, contradicted = chances
        if supported >= THRESHOLD:
            return replace(found, verdict="supported")
        return replace(found, verdict="contradicted") if contradicted > 0.5 else found
