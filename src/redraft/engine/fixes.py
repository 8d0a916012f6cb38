"""Applies the critics' own edits, where they say that the meaning cannot change."""

from collections.abc import Iterable

from redraft.core.feedback import Finding
from redraft.core.parts import TEXT, Parts
from redraft.engine.judging import Judges, is_oversized
from redraft.formats.splicing import Splice, spliced


def is_free(finding: Finding) -> bool:
    return finding.remedy == "apply" and finding.span is not None and finding.fix is not None


def with_fixes(parts: Parts, findings: Iterable[Finding]) -> Parts:
    splices: dict[str, list[Splice]] = {}
    for finding in filter(is_free, findings):
        assert finding.span and finding.fix is not None
        splices.setdefault(finding.part, []).append(Splice(*finding.span, finding.fix))
    return parts.with_texts({k: spliced(parts.texts[k], changes) for k, changes in splices.items()})


async def tidied(parts: Parts, judges: Judges) -> Parts:
    """With the fixes of each quick rule in turn, so that they take no round of their own."""
    plan = judges.plan
    if plan.form != "text" or TEXT not in parts.texts or parts.tool_calls:
        return parts
    for critic in plan.critics:
        if critic.traits.offers_fixes and not is_oversized(parts.text):
            case = judges.case(parts, (), judges.ask())
            parts = with_fixes(parts, (await judges.fresh_verdict(critic, parts, case)).findings)
    return parts
