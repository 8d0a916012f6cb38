"""Makes the request for a draft or a revision, and reads the reply."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from redraft.core.calls import Message, Reply, Request, assistant, text_of, user
from redraft.core.critic import Critic
from redraft.core.feedback import Finding
from redraft.engine.candidates import Candidate
from redraft.engine.plan import Plan
from redraft.engine.tool_repair import repair_turns
from redraft.formats.replies import draft_in, without_echo
from redraft.models.client import Client
from redraft.prompts import prompts_for

_FINDING_CHARACTERS = 8000
_SYSTEM_ROLES = ("system", "developer")


class Drafter:
    """Drafts with a chat model. A model that works otherwise has a subclass as its `drafter`.

    A revision continues the first conversation, so that a server can cache their shared prefix.
    """

    writes_text = True
    """Whether its drafts are plain texts, any part of which a strategy may have rewritten."""

    def __init__(self, plan: Plan, model: Client) -> None:
        self.plan = plan
        self.model = model
        self.prompts = prompts_for(model.profile)

    def request(self, history: Sequence[Candidate], earlier: Sequence[Candidate]) -> Request:
        """To revise the last of `history`, or to draft if it is empty. `earlier` is every draft."""
        messages = self._revision_messages(history) if history else self.first_messages()
        is_repeated = self.plan.rounds > 0 and not self.plan.is_draft_in_prompt
        shared = sum(map(len, map(text_of, self.first_messages()))) if is_repeated else 0
        is_code = self.plan.form == "code"
        return replace(
            self.plan.sampling, messages=messages, shared_prefix=shared, code_only=is_code
        )

    def read(self, reply: Reply, parent: Candidate | None) -> str:
        if parent is None:
            return draft_in(reply.text, self.plan.form)
        asked = "\n".join([text_of(self.first_messages()[-1]), *map(str, parent.findings)])
        text = draft_in(reply.text, self.plan.form, revises=parent.text, asked=asked)
        return without_echo(text, parent.findings)

    def first_messages(self) -> tuple[Message, ...]:
        """The task, with every rule and criterion: a weak first prompt would fake a gain."""
        *earlier, last = messages = self._with_examples()
        if not (requirements := self.all_requirements()):
            return messages
        if last["role"] in ("tool", "function"):  # a model expects its result to come last
            return _with_system_text(messages, requirements)
        if last["role"] != "user":
            return (*messages, user(requirements))
        if isinstance(last["content"], str):
            return (*earlier, {**last, "content": f"{last['content']}\n\n{requirements}"})
        part = {"type": "text", "text": f"\n\n{requirements}"}
        return (*earlier, {**last, "content": [*last["content"], part]})

    def all_requirements(self) -> str:
        return self.prompts.requirements([*self.plan.requirements, *self.plan.lessons])

    def findings(self, findings: Iterable[Finding]) -> str:
        return self.prompts.findings(map(self._stated, findings))

    def requirements(self, critics: Iterable[Critic]) -> str:
        return self.prompts.requirements(each.requirement for each in critics if each.requirement)

    def joined(self, *parts: str) -> str:
        return self.prompts.separator.join(filter(None, parts))

    def _with_examples(self) -> tuple[Message, ...]:
        messages = self.plan.messages
        at = next(n for n, each in enumerate(messages) if each["role"] not in _SYSTEM_ROLES)
        turns = ((user(each.prompt), self._as_reply(each.answer)) for each in self.plan.examples)
        return (*messages[:at], *itertools.chain(*turns), *messages[at:])

    def _as_reply(self, text: str) -> Message:
        return assistant(f"```\n{text}\n```" if self.plan.form == "code" else text or "(empty)")

    def _revision_messages(self, history: Sequence[Candidate]) -> tuple[Message, ...]:
        plan, prompts = self.plan, self.prompts
        messages = list(self.first_messages())
        *opening, question = plan.messages
        for candidate in history:
            if candidate.calling:
                messages += repair_turns(candidate, prompts)
                continue
            findings = self.findings(candidate.findings)
            order = (plan.revise_instruction or prompts.revise) if candidate is history[-1] else ""
            if plan.is_draft_in_prompt and candidate is history[0] and candidate.text == plan.draft:
                # Shown twice, a text costs double, and a small model hands it back as it is.
                said = self.joined(findings, order, self.all_requirements())
                messages = [*opening, user(f"{text_of(question)}\n\n{said}")]
                continue
            repeated = candidate.failed_critics if order and prompts.repeats_requirements else ()
            unmet = self.requirements(critic for critic in repeated if critic.schema is None)
            messages += [self._as_reply(candidate.text), user(self.joined(findings, order, unmet))]
        return tuple(messages)

    def _stated(self, finding: Finding) -> str:
        text = f"{finding} {self.prompts.remedies.get(finding.kind, '')}".rstrip()
        if len(text) <= _FINDING_CHARACTERS:
            return text
        half = _FINDING_CHARACTERS // 2
        return f"{text[:half]}\n[…]\n{text[-half:]}"


def _with_system_text(messages: tuple[Message, ...], text: str) -> tuple[Message, ...]:
    first, *rest = messages
    if first["role"] not in _SYSTEM_ROLES:
        return ({"role": "system", "content": text}, *messages)
    return ({**first, "content": f"{text_of(first)}\n\n{text}"}, *rest)


def drafter_for(plan: Plan, model: Client) -> Drafter:
    kind: Callable[..., Drafter] = plan.drafter_kind or getattr(model.model, "drafter", Drafter)
    return kind(plan, model)
