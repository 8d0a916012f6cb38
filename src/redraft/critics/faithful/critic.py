"""Turns what a checker finds for each claim into findings."""

import re
from dataclasses import replace

from redraft.core.critic import Case, Critic, Setup, Traits
from redraft.core.errors import InputError, are_installed
from redraft.core.feedback import PASS, Evidence, Feedback, Finding, abstain
from redraft.core.threads import in_thread
from redraft.critics.faithful.claims import MARKERS, Claim, Support, claims_in
from redraft.critics.faithful.quoting import quoted_support
from redraft.critics.faithful.searching import by_asking, by_entailment, searched_support
from redraft.critics.opinions import opinion_on
from redraft.judge import entailment
from redraft.tasks.task import as_text

NAME = "faithful"
CITING = "After each fact in your answer, give the number of its source, as in [1]."
_REQUIREMENT = "State only what the sources say. If they do not say, say so."
_AS_A_WHOLE = {"correctness": "is factually accurate and true to the document"}
_QUOTED_CHARACTERS = 600


def faithful(argument: str | None = None, setup: Setup | None = None) -> Critic:
    """`faithful:llm` always asks the critic model, and `faithful:nli` never does."""
    way, _, model = (argument or "").partition(":")
    if way not in ("", "llm", "nli") or (model and way != "nli"):
        raise InputError("Give faithful, faithful:llm, faithful:nli or faithful:nli:REPO_OR_DIR.")
    if model and setup and setup.folder and (setup.folder / model).is_dir():
        model = str(setup.folder / model)
    model = model or entailment.DEFAULT_MODEL
    if way == "nli":
        entailment.require(model)

    async def judge(case: Case) -> Feedback:
        sources = case.sources or (as_text(case.inputs.get("document")),)
        claims = await in_thread(lambda: list(claims_in(case.text)))
        is_small = case.ask.profile.is_small
        if way == "nli" or (not way and is_small and are_installed(*entailment.MODULES)):
            await in_thread(lambda: entailment.require(model))
            found = await searched_support(case, sources, claims, by_entailment(model))
        elif is_small:
            found = await searched_support(case, sources, claims, by_asking(case))
        else:
            found = await quoted_support(case, sources, claims)
        if found and not case.sources and all(each.verdict == "unreadable" for each in found):
            return await opinion_on(case, _AS_A_WHOLE, 5)  # for a judge that gives only a verdict
        return _feedback(case, list(zip(claims, found, strict=True)))

    return Critic(
        NAME, judge, "opinion", _REQUIREMENT, argument or "", Traits(judges_unfinished=True)
    )


def _feedback(case: Case, checked: list[tuple[Claim, Support]]) -> Feedback:
    admits_ignorance = any(support.verdict == "sources-silent" for _, support in checked)
    checked = [pair for pair in checked if pair[1].verdict not in ("no-claim", "sources-silent")]
    if not checked:
        return PASS if admits_ignorance else abstain("no-claim", "It makes no claim to check.")
    can_spare = any(support.verdict == "supported" for _, support in checked)
    findings = [_finding(case, *pair, can_spare=can_spare) for pair in checked]
    evidence = [
        Evidence(c.start, c.end, f.kind if f else s.verdict, next(iter(s.sources), None), s.quote)
        for (c, s), f in zip(checked, findings, strict=True)
    ]
    judged = [(f, s.verdict) for f, (_, s) in zip(findings, checked, strict=True) if f]
    doubts = [finding for finding, verdict in judged if verdict == "unreadable"]
    faults = [finding for finding, verdict in judged if verdict != "unreadable"]
    score = findings.count(None) / len(findings)
    verdict = Feedback(
        "fail" if faults else "abstain" if doubts else "pass", score, faults or doubts
    )
    return replace(verdict, evidence=tuple(evidence))


def _finding(case: Case, claim: Claim, support: Support, *, can_spare: bool) -> Finding | None:
    """`can_spare` says that the answer would stand without its false claims."""
    span, quote = (claim.start, claim.end), " ".join(support.quote.split())[:_QUOTED_CHARACTERS]
    source = f"[{support.sources[0]}]" if support.sources else "A source"
    if support.verdict == "unreadable":
        message = support.reason or "The judge gave no clear verdict on this claim."
        return Finding(kind="unreadable", span=span, message=message)
    if support.verdict != "supported":
        said = "contradict this" if support.verdict == "contradicted" else "do not support this"
        parts = [f"The sources {said}.", support.reason, quote and f'{source} says: "{quote}"']
        return Finding(
            kind=support.verdict,
            span=span,
            message=" ".join(filter(None, parts)),
            fix="" if can_spare else None,
            evidence=support.passages or quote,
            excess=1,
        )
    if not case.must_cite or (claim.cited and set(claim.cited) == set(support.sources)):
        return None
    right = "".join(f"[{each}]" for each in support.sources)
    wrong = "".join(f"[{each}]" for each in claim.cited if each not in support.sources)
    fault = f"{wrong} does not support this." if wrong else "This lacks a citation."
    bare = MARKERS.sub("", case.text[claim.start : claim.end]).lstrip()
    fix = re.sub(r"([.!?。]*\s*\|?)\Z", rf" {right}\1", bare, count=1) if right else None
    advice = f' Cite {right}, which says: "{quote}"' if right else ""
    return Finding(kind="bad-citation", span=span, message=fault + advice, fix=fix)
