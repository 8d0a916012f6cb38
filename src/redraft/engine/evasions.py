"""A draft with unsupported claims is easily made to pass: say nothing, or copy the source."""

import re

from redraft.core.feedback import CLAIM_FAULTS
from redraft.engine.candidates import Candidate
from redraft.engine.plan import Plan
from redraft.formats.diffs import matches

_KEPT = 0.5
_COPIED_RUN = 8  # words
_GROWTH_WORDS = 25
_LOCALLY = "Correct or remove only the faulty claims."


def evaded_sources(plan: Plan, original: Candidate, text: str) -> str | None:
    """Why this revision is no repair of the original's faulty claims."""
    if not original.findings or any(each.kind not in CLAIM_FAULTS for each in original.findings):
        return None
    claims = [each for _, said in original.judged for each in said.evidence]
    sound = [
        original.text[c.start : c.end] for c in claims if c.verdict in ("supported", "bad-citation")
    ]
    stems = _stems(text)
    for claim in sound:
        if len((own := _stems(claim)) & stems) < _KEPT * len(own):
            return f'It drops "{claim[:80]}", which the sources support. {_LOCALLY}'
    is_answerable = plan.draft is not None or any(c.verdict == "contradicted" for c in claims)
    if is_answerable and not stems & _stems(original.text):
        return f"It keeps nothing of the text. {_LOCALLY}"
    source = "\n".join(plan.sources_or_document)
    old, new = _words(original.text), _words(text)
    if len(new) > 1.5 * len(old) + _GROWTH_WORDS:
        copied = sum(size for *_, size in matches(_words(source), new) if size >= _COPIED_RUN)
        if copied > len(new) - len(old) - _GROWTH_WORDS / 2:
            return f"It copies the sources at length. {_LOCALLY}"
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())


def _stems(text: str) -> set[str]:
    """Without the short words of English, which any two sentences share."""
    return {word[:5] for word in _words(text) if len(word) > 3 or not word.isascii()}
