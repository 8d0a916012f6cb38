"""How a small model corrects a claim. Shown the finding, it would copy that into the text."""

import re
from collections.abc import Sequence

from redraft.core.feedback import Finding
from redraft.critics.grounding import FUNCTION_WORDS
from redraft.engine.plan import Plan
from redraft.formats.diffs import share_kept
from redraft.formats.search import indexed
from redraft.formats.sentences import sentences
from redraft.prompts import Prompts

TRIES = 2
"""It is told which words to doubt, and then asked to fill them in without seeing them."""

_EVIDENCE_TOKENS = 200
_ALIKE = 0.5
_SHORT_CLAIM_WORDS = 6  # its correction may share no word with it
_LABEL = re.compile(
    r"[(*]*\b(?:[A-Z][a-z]* (?:[a-z]+ ){0,3})?"
    r"(?:[Ss]entence|[Ss]ource|[Cc]orrection|[Ss]tatement)(?: [a-z]+){0,3}:\**"
)
_WORD = re.compile(r"(?<![\[\w])\w+(?:[.,]\d+|['’]t)?")  # and not a citation
_NEGATION = re.compile(r"not?|never|\w+n['’]t")
_AUXILIARIES = re.compile(r"is|are|w(?:as|ere|ill|ould)|be(?:en|ing)?|ha(?:s|ve|d)|\D")
_BLANK = "___"


def are_false_claims(findings: Sequence[Finding]) -> bool:
    return all(each.kind in ("unsupported", "contradicted") for each in findings)


def asking_to_correct(claim: str, tries: int, plan: Plan, prompts: Prompts) -> str | None:
    """The prompt, unless the sources are empty."""
    index = indexed(plan.sources_or_document)
    if not (evidence := "\n".join(index.excerpts(index.best(claim, _EVIDENCE_TOKENS)).values())):
        return None

    def is_suspect(word: str) -> bool:
        if _NEGATION.fullmatch(word):
            return word not in _WORD.findall(evidence.lower())
        return not (word in FUNCTION_WORDS or _AUXILIARIES.fullmatch(word) or index.ranked(word))

    words = _WORD.findall(claim)
    suspects = [each for each in words if is_suspect(each.lower())]
    if tries % TRIES and 0 < len(suspects) <= len(words) / 2:
        blanked = _WORD.sub(lambda word: _BLANK if word[0] in suspects else word[0], claim)
        blanked = re.sub(f"(?: {_BLANK})+", f" {_BLANK}", blanked)
        return prompts.complete_claim.format(evidence=evidence, claim=blanked)
    hint = prompts.suspect_words.format(words=", ".join(suspects)) if suspects else ""
    return prompts.correct_claim.format(evidence=evidence, claim=claim, hint=hint)


def correction_in(reply: str, claim: str) -> str:
    """Without what the model adds, which would raise the share of sound claims and mend none."""
    if reply.count(_BLANK) > claim.count(_BLANK):
        return claim
    if len(sentences(claim)) > 1 or _LABEL.search(claim):
        return reply
    reply = reply if "**" in claim else reply.replace("**", "")
    offered = [each for part in _LABEL.split(reply) for each in sentences(part.strip())]
    offered = [each if "(" in each else each.removesuffix(")") for each in offered]
    least = _ALIKE if claim in offered or len(claim.split()) > _SHORT_CLAIM_WORDS else 0
    # It may first repeat the sentence as it was, or put one of the source's in its place.
    corrected = [each for each in offered if each != claim and share_kept(claim, each) >= least]
    return max(corrected, key=lambda each: share_kept(claim, each), default=claim)
