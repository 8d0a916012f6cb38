"""Turns what a checker finds for each claim into findings."""

import re
from dataclasses import replace

from redraft.core.calls import user
from redraft.core.critic import Case, Critic, Question, Setup, Traits
from redraft.core.errors import InputError, are_installed
from redraft.core.feedback import PASS, Evidence, Feedback, Finding, Verdict, abstain
from redraft.core.threads import in_thread
from redraft.critics.faithful.checkers import Asking, Entailment
from redraft.critics.faithful.claims import Claim, Markers, Support, claims_in
from redraft.critics.faithful.quoting import quoted_support
from redraft.critics.faithful.searching import searched_support
from redraft.critics.opinions import opinion_on
from redraft.judge import entailment
from redraft.judge.asking import answers
from redraft.judge.material import CANNOT_TELL, REPLY, Answer, Material
from redraft.tasks.task import as_text

NAME = "faithful"
CITING = "After each fact in your answer, give the number of its source, as in [1]."
_REQUIREMENT = "State only what the sources say. If they do not say, say so."
_AS_A_WHOLE = {"correctness": "is factually accurate and true to the document"}
_QUOTED_CHARACTERS = 600
_ANSWERS = Question(
    "Yes or no: taken together, do those sentences answer what the request asks, or else say that "
    "the sources do not tell?"
)
_ANSWERS_IF_SMALL = Question("Is your reply about what was asked?")
_REMEDIES = {
    "contradicted": "Correct it from them.",
    "unsupported": "Correct it from them if you can, and remove it only if you cannot.",
}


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
        markers = Markers(sources, case.must_cite)
        claims = await in_thread(lambda: list(claims_in(case.text, markers)))
        is_small = case.ask.profile.is_small
        asked = [_ANSWERS] * (way != "nli" and _has_a_question(case, claims))
        if way == "nli" or is_small:
            is_nli = way == "nli" or (not way and are_installed(*entailment.MODULES))
            if is_nli:
                await in_thread(lambda: entailment.require(model))
            checker = Entailment(model) if is_nli else Asking(case)
            found = await searched_support(case, sources, claims, checker)
            material = Material({REPLY: case.text}, (user(case.question),))
            replies = await answers(case.ask, material, [_ANSWERS_IF_SMALL]) if asked else []
        else:
            found, replies = await quoted_support(case, sources, claims, asked)
        if found and not case.sources and all(support.verdict == "unreadable" for support in found):
            return await opinion_on(case, _AS_A_WHOLE, 5)  # for a judge that gives only a verdict
        feedback = _feedback(case, list(zip(claims, found, strict=True)))
        return _if_answered(feedback, replies[0]) if replies else feedback

    return Critic(
        NAME, judge, "opinion", _REQUIREMENT, argument or "", Traits(judges_unfinished=True)
    )


def _has_a_question(case: Case, claims: list[Claim]) -> bool:
    is_asked = case.question in (case.inputs.get("prompt"), case.inputs.get("question"))
    is_prose = bool(claims) and claims[0].field is None and not case.files
    return bool(case.sources and case.question and is_asked and is_prose) and not case.is_unfinished


def _if_answered(feedback: Feedback, answer: Answer) -> Feedback:
    if answer.choice == "yes" or (answer.choice == CANNOT_TELL and feedback.verdict != "pass"):
        return feedback
    if answer.choice == CANNOT_TELL:
        doubt = abstain("unreadable", "The judge did not say whether it answers the request.")
        return replace(doubt, evidence=feedback.evidence)
    message = f"It does not answer what was asked. {answer.reason} {answer.suggestion}".strip()
    finding = Finding(kind="no-answer", message=message, remedy="rewrite", excess=1)
    faults = feedback.findings if feedback.verdict == "fail" else ()
    return Feedback("fail", feedback.score / 2, [finding, *faults], evidence=feedback.evidence)


def _feedback(case: Case, checked: list[tuple[Claim, Support]]) -> Feedback:
    admits_ignorance = any(support.verdict == "sources-silent" for _, support in checked)
    checked = [pair for pair in checked if pair[1].verdict not in ("no-claim", "sources-silent")]
    if not checked:
        return PASS if admits_ignorance else abstain("no-claim", "It makes no claim to check.")
    can_spare = any(support.verdict == "supported" for _, support in checked)
    findings = [_finding(case, *pair, can_spare=can_spare) for pair in checked]
    evidence, doubts, faults = [], list[Finding](), list[Finding]()
    for (claim, support), finding in zip(checked, findings, strict=True):
        evidence += _evidence(claim, support, finding)
        if finding:
            (doubts if support.verdict == "unreadable" else faults).append(finding)
    verdict: Verdict = "fail" if faults else "abstain" if doubts else "pass"
    score = findings.count(None) / len(findings)
    return Feedback(verdict, score, faults or doubts, evidence=evidence)


def _evidence(claim: Claim, support: Support, fault: Finding | None) -> list[Evidence]:
    verdict = fault.kind if fault else support.verdict
    bare = Evidence(claim.start, claim.end, verdict, field=claim.field)
    quoted = [replace(bare, source=q.source, quote=q.text, page=q.page) for q in support.quotations]
    return quoted or [bare]


def _finding(case: Case, claim: Claim, support: Support, *, can_spare: bool) -> Finding | None:
    """`can_spare` says that the answer would stand without its false claims."""
    span, where = (claim.start, claim.end), claim.field
    quotes = [(q.source, " ".join(q.text.split())[:_QUOTED_CHARACTERS]) for q in support.quotations]
    quoted = " ".join(f'[{source}] says: "{quote}"' for source, quote in quotes)
    if support.verdict == "unreadable":
        message = support.reason or "The judge gave no clear verdict on this claim."
        return Finding(kind="unreadable", where=where, span=span, message=message)
    if support.verdict == "miscited":
        message = f"It cites the wrong source. {support.reason}"
        return Finding(kind="bad-citation", span=span, message=message)
    if support.verdict != "supported":
        verb = "contradict this" if support.verdict == "contradicted" else "do not support this"
        parts = [f"The sources {verb}.", support.reason, quoted]
        remedy = "Correct it from them, or leave it null." if where else _REMEDIES[support.verdict]
        return Finding(
            kind=support.verdict,
            where=where,
            span=span,
            message=" ".join(filter(None, [*parts, remedy])),
            fix="" if can_spare and not where else None,
            evidence=support.passages or "\n".join(quote for _, quote in quotes),
            excess=1,
        )
    is_cited = claim.cited and set(claim.cited) == set(support.sources)
    if is_cited or not (case.must_cite and claim.can_cite):
        return None
    right = "".join(f"[{source}]" for source in support.sources)
    wrong = "".join(f"[{number}]" for number in claim.cited if number not in support.sources)
    fault = f"{wrong} does not support this." if wrong else "This lacks a citation."
    markers = Markers(case.sources, are_required=True)
    bare = markers.removed_from(case.text[claim.start : claim.end]).lstrip()
    fix = re.sub(r"([.!?。]*\s*\|?)\Z", rf" {right}\1", bare, count=1) if right else None
    advice = f" Cite {right}. {quoted}" if right else ""
    return Finding(kind="bad-citation", span=span, message=fault + advice, fix=fix)
