"""The two small checkers of one claim: an entailment model, and a small language model."""

from dataclasses import dataclass
from typing import Literal

from redraft.core.critic import Case, Question
from redraft.core.threads import in_thread
from redraft.judge import entailment
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, Material

ClaimVerdict = Literal["supported", "unsupported", "contradicted", "unreadable"]

# These were chosen on dev rows: see benchmarks/faithful.py.
THRESHOLD_OF_THE_DEFAULT = 0.05
_THRESHOLD = 0.3
_FOLLOWS_FROM_NOTHING = 0.1
# A line that follows from a text which says nothing, says nothing.
_EMPTY_TEXTS = (
    "Dear reader, hello, and thanks for your question. Below is some information for you, with a "
    "summary, the main points, details and next steps. I hope that it helps. Would you like to "
    "know more? Kind regards, and have a good day.",
    "This page has information about you and your plans, under headings: an overview, background, "
    "details, costs, questions, what to do and a conclusion.",
)
_IS_A_FACT = "This states a fact."
_LONGEST_LABEL = 6  # words, or half as many before a full stop
_SUPPORTS = Question("Does the source support every detail of the claim?")


@dataclass(frozen=True)
class Entailment:
    model: str

    async def verdict(self, evidence: str, claim: str) -> ClaimVerdict:
        supported, contradicted = await self._chances(evidence, claim)
        is_default = self.model == entailment.DEFAULT_MODEL
        if supported >= (THRESHOLD_OF_THE_DEFAULT if is_default else _THRESHOLD):
            return "supported"
        return "contradicted" if contradicted > 0.5 else "unsupported"

    async def is_a_claim(self, line: str) -> bool | None:
        """None if it cannot tell."""
        for text in _EMPTY_TEXTS if self.model == entailment.DEFAULT_MODEL else ():
            if (await self._chances(text, line))[0] >= _FOLLOWS_FROM_NOTHING:
                return False
        is_sentence = len(line.split()) > _LONGEST_LABEL // (1 + line.endswith("."))
        return is_sentence or (await self._chances(line, _IS_A_FACT))[0] >= 0.5 or None

    async def _chances(self, premise: str, claim: str) -> tuple[float, float]:
        return await in_thread(lambda: entailment.chances(self.model, premise, claim))


@dataclass(frozen=True)
class Asking:
    case: Case

    async def verdict(self, evidence: str, claim: str) -> ClaimVerdict:
        material = Material({"Source": evidence, "Claim": claim})
        [answer] = await answers(self.case.ask, material, [_SUPPORTS])
        if answer.choice == CANNOT_TELL:
            return "unreadable"
        return "supported" if answer.choice == "yes" else "unsupported"

    async def is_a_claim(self, line: str) -> bool | None:
        """Its word that a line says nothing is not enough to pass it."""
        return await self.verdict(line, _IS_A_FACT) != "unsupported" or None
