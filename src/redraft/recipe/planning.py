"""Makes the plan of one run, from a recipe's parts and that run's inputs."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redraft.core import limits
from redraft.core.calls import Message, Request
from redraft.core.critic import Critic, Inputs
from redraft.core.errors import InputError
from redraft.core.parts import Parts
from redraft.core.settings import Settings, are_tools
from redraft.critics.faithful.critic import CITING
from redraft.critics.tool_calls import (
    call_required,
    claims_no_call,
    tool_calls,
    unmatched,
    unreviewed,
)
from redraft.engine.plan import Plan
from redraft.engine.run import Strategy
from redraft.formats.catalogues import format_of
from redraft.models.providers import provider_of
from redraft.recipe.conversation import opening_messages
from redraft.recipe.panel import Panel
from redraft.recipe.roles import Roles
from redraft.recipe.sources import shown, with_sources
from redraft.sandbox.databases import database_at
from redraft.store.records import RunInput
from redraft.tasks.task import Task, as_text
from redraft.tasks.templates import fill, render

PROMPT_FOR_A_CHECK = "Write a text."


@dataclass(frozen=True, kw_only=True)
class Planner:
    task: Task
    settings: Settings
    roles: Roles
    panel: Panel
    strategy: Strategy
    attachments: Sequence[Message]
    notices: Sequence[str]
    drafts: bool
    """False where a text is only checked."""
    asks_person: bool
    reads_cite: bool
    """Whether the task or a critic reads an input named "cite"."""
    sent_out: Callable[[int, Critic], Critic] | None
    """Gives the critic that runs on a cluster's workers."""

    def plan(self, start: RunInput, inputs: Inputs, question: str, *, is_unprompted: bool) -> Plan:
        settings, roles = self.settings, self.roles
        sources = (*settings.grounded_in, *start.sources)
        limits.enforce_on_input(start.sources, "The sources' text", limits.SOURCE_BYTES)
        if settings.cite and not (sources or self.reads_cite):
            raise InputError("--cite needs sources. Add --grounded-in @FILE.")
        must_cite = bool(settings.cite and sources)
        profiles = (client.profile for client in (roles.drafter, *roles.escalation))
        narrowest = min(profiles, key=lambda profile: profile.context_tokens)
        excerpt, uses, notices = shown(sources, f"{question}\n{start.draft or ''}", narrowest)
        prompts = self.task.prompts
        critics = self.panel.critics_for(inputs, has_sources=bool(sources))
        tools = settings.tools or (
            are_tools(in_params := settings.param.get("tools")) and in_params
        )
        needs_judge = any(c.basis == "opinion" and not c.traits.model for c in critics)
        if (self.attachments or start.attachments) and provider_of(settings.model) == "local":
            raise InputError(f"{roles.drafter.name} reads no attachment. Use a hosted model.")
        if needs_judge:
            roles.require_judge()
        if self.drafts:
            roles.require(*roles.all)
        if self.sent_out:
            critics = tuple(itertools.starmap(self.sent_out, enumerate(critics)))
        requirements = tuple(
            critic.requirement
            for critic in critics
            if critic.requirement and not critic.traits.is_in_prompt
            if critic.traits.reads != "calls" or tools
        )
        choice = settings.param.get("tool_choice") if tools else None
        for_calls = tuple(critic for critic in critics if critic.traits.reads != "text")
        if tools or "tools" not in settings.param:  # those in another shape cannot be checked
            for_calls = (tool_calls(tools or (), choice), *for_calls)
        for_calls += (unreviewed(),) * self.asks_person
        critics = (*call_required(choice), *(c for c in critics if c.traits.reads != "calls"))
        schemas = [critic.traits.schema for critic in critics if critic.traits.schema is not None]
        databases = {name: database_at(inputs[name]).described for name in self.task.databases}
        attached = (*self.attachments, *start.attachments)
        messages = opening_messages(
            prompts, settings.system_prompt, {**inputs, **databases}, start.messages, attached
        )
        return Plan(
            inputs=inputs,
            messages=with_sources(messages, excerpt, at_start=bool(tools)),
            critics=critics,
            lessons=self.task.lessons,
            examples=self.task.examples,
            call_critics=for_calls,
            after_calls=(claims_no_call(),) if tools and (critics or for_calls[1:]) else (),
            requirements=(*requirements, *[CITING] * must_cite),
            drafter=roles.drafter,
            judge=roles.critic,
            escalation=roles.escalation if settings.escalate_to else (),
            sampling=Request(
                (),
                settings.max_output_tokens,
                settings.temperature,
                settings.seed,
                {"tools": list(settings.tools)} if settings.tools else {},
                schema=max(schemas, key=len, default=None),
                grammar=next(filter(None, (critic.traits.grammar for critic in critics)), None),
            ),
            strategy=self.strategy,
            rounds=settings.rounds or 0,
            answer=self.task.answer,
            question="" if is_unprompted or question == PROMPT_FOR_A_CHECK else question,
            sources=sources,
            source_uses=uses,
            shown_sources=excerpt,
            shown_databases=tuple(databases.values()),
            original=self._original(start, inputs, critics),
            notices=(
                *self.notices,
                *(notices if self.drafts else ()),
                *unmatched(settings.guard_tool, tools or ()),
                *filter(None, (critic.traits.notice for critic in critics)),
            ),
            draft=None if start.draft is None else Parts.of(start.draft),
            quoted_draft=start.draft if is_unprompted else None,
            revise_instruction=prompts.revise and render(prompts.revise, inputs),
            settings=settings,
            parse=self.panel.parse,
            judge_tools=self.panel.judge_tools,
            checklist=self.panel.checklist or _aspects(self.task, inputs),
        )

    def _original(self, start: RunInput, inputs: Inputs, critics: Sequence[Critic]) -> str | None:
        if not (needy := [critic.name for critic in critics if critic.traits.needs_original]):
            return start.draft
        if name := self.settings.original:
            if not (text := as_text(inputs.get(name))).strip():
                raise InputError(f'--original names the input "{name}". Add --var {name}=@FILE.')
            return text
        if start.draft is None or not (self.drafts or format_of(start.draft) == "po"):
            way = "--draft, or " * self.drafts
            rule = needy[0].partition("=")[0]
            raise InputError(
                f"{rule} needs an original. Give {way}--original NAME --var NAME=@FILE."
            )
        return start.draft


def _aspects(task: Task, inputs: Inputs) -> tuple[str, ...]:
    aspects = task.rubric.aspects if task.rubric else {}
    return tuple(fill(aspect, inputs) for aspect in aspects.values())
