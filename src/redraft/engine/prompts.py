"""What the drafter is told. A revision continues the first conversation, so they share a prefix."""

from collections.abc import Iterable, Sequence
from typing import Any

from redraft.core.calls import Message, assistant, text_of, user
from redraft.core.critic import Critic
from redraft.core.feedback import Finding
from redraft.engine.candidates import Candidate
from redraft.engine.patches import Part, Patch
from redraft.engine.plan import Plan

_REVISE = "Rewrite it. Reply with the new version only."
_FOLLOW = "Now follow that working exactly."
_PATCH: dict[Part, str] = {
    "span": "Say this passage in other words, and reply with those alone:\n{passage}",
    "words": "Make a new short sentence with each of these words, one sentence a line: {named}",
    "more": "Go on from where it ends, and add what it lacks. Reply with the new part only.",
    "opening": "Reply with that opening alone, and nothing after it.",
    "title": "Reply with a short title for it, and nothing else.",
    "postscript": "Write only the missing ending. {requirements}",
    "ending": "Write only the missing ending. {requirements}",
}
# Small models cannot count, and trim too little when they are given only the figures.
_REMEDIES = {"too-long": "Make it much shorter."}
_FINDING_CHARACTERS = 8000
_MOST_WORDS_SHOWN = 40


def first_messages(plan: Plan) -> tuple[Message, ...]:
    """The task, with every rule and criterion: a weak first prompt would fake a gain."""
    requirements = _lines(plan.requirements)
    *earlier, last = plan.messages
    if not requirements:
        return plan.messages
    if last["role"] != "user":
        return (*plan.messages, user(requirements))
    if isinstance(last["content"], str):
        return (*earlier, {**last, "content": f"{last['content']}\n\n{requirements}"})
    part = {"type": "text", "text": f"\n\n{requirements}"}
    return (*earlier, {**last, "content": [*last["content"], part]})


def revision_messages(plan: Plan, history: Sequence[Candidate]) -> tuple[Message, ...]:
    messages = list(first_messages(plan))
    for candidate in history:
        findings = _lines(_stated(finding) for finding in candidate.findings)
        order = (plan.revise_instruction or _REVISE) if candidate is history[-1] else ""
        if plan.is_draft_in_prompt and len(messages) == 1 and candidate.text == plan.draft:
            # Shown twice, a text costs double, and a small model hands it back as it is.
            said = _joined(findings, order, _lines(plan.requirements))
            messages = [user(f"{text_of(plan.messages[0])}\n\n{said}")]
            continue
        # Small models heed the last words most, so the unmet requirements come again there.
        unmet = [critic for critic in candidate.failed_critics if order and critic.schema is None]
        shown = f"```\n{candidate.text}\n```" if plan.form == "code" else candidate.text
        said = _joined(findings, order, _requirements(unmet))
        messages += [assistant(shown or "(empty)"), user(said)]
    return tuple(messages)


def case(
    plan: Plan, history: Sequence[Candidate], earlier: Sequence[Candidate]
) -> dict[str, Any] | None:
    """What a trained generator is given in place of messages."""
    if not (manifest := plan.drafter.manifest):
        return None
    return {
        "inputs": {name: plan.inputs.get(name) for name in manifest.inputs},
        "draft": history[-1].text if history else None,
        "findings": [str(finding) for draft in history[-1:] for finding in draft.findings],
        "earlier": [draft.text for draft in earlier],
    }


def patch_messages(plan: Plan, candidate: Candidate, patch: Patch) -> tuple[Message, ...]:
    named = " ".join(finding.message.partition(": ")[2] for finding in patch.findings)
    unmet = [c for c, said in candidate.judged if set(said.findings) & set(patch.findings)]
    parts = {"passage": patch.old, "named": named, "requirements": _requirements(unmet)}
    order = _PATCH[patch.part].format(**parts).rstrip(": ")
    asked = _lines([*map(_stated, patch.findings), order])
    # A small model copies whatever it is shown, so of a long draft it sees the part that matters.
    is_long = len(candidate.text.split()) > _MOST_WORDS_SHOWN
    shown = patch.surroundings if plan.drafter.is_embedded and is_long else candidate.text
    return (*first_messages(plan), assistant(shown), user(asked))


def working_messages(plan: Plan) -> tuple[Message, ...]:
    """The question alone, which a model answers in words."""
    return (*plan.messages[:-1], user(plan.question))


def worked_messages(plan: Plan, working: str) -> tuple[Message, ...]:
    form = text_of(first_messages(plan)[-1]).replace(plan.question, "").strip()
    return (*working_messages(plan), assistant(working), user(f"{_FOLLOW} {form}"))


def _stated(finding: Finding) -> str:
    text = f"{finding} {_REMEDIES.get(finding.kind, '')}".rstrip()
    if len(text) <= _FINDING_CHARACTERS:
        return text
    half = _FINDING_CHARACTERS // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"


def _requirements(critics: Iterable[Critic]) -> str:
    return _lines(critic.requirement for critic in critics if critic.requirement)


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(lines))  # no bullets: small models copy them into the answer


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))
