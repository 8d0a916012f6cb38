"""Settings made ready to use: the task loaded, the critics built, the models connected."""

import copy
import itertools
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from redraft.core import limits
from redraft.core.calls import Message, Request, text_of, user
from redraft.core.critic import Critic
from redraft.core.errors import InputError, unknown
from redraft.core.results import Run
from redraft.engine.execution import Context, execute
from redraft.engine.plan import Plan
from redraft.models.adapter import Adapter
from redraft.models.client import Client
from redraft.models.providers import Access, ModelChoice
from redraft.recipe.conversation import last_question, reworded
from redraft.recipe.panel import assemble
from redraft.recipe.roles import Roles
from redraft.recipe.settings import Options, Settings
from redraft.store.records import Start
from redraft.store.runs import Store
from redraft.tasks.files import Sources
from redraft.tasks.loading import load_task
from redraft.tasks.task import PLAIN_PROMPT, Task, as_text
from redraft.tasks.templates import render

_DEFAULT_ROUNDS = 3
# Settings that shape no answer.
_MAY_CHANGE = (
    *("header", "price", "concurrency", "requests_per_minute", "tokens_per_minute"),
    *("allow_commands", "folder", "base_url", "critic_base_url"),
)
_PROMPT_FOR_A_DRAFT = "Write this text well, and keep its meaning:\n\n"


def new_run_id() -> str:
    return secrets.token_hex(8)


class Workers(Protocol):
    """Other machines, which make a recipe's calls and run its checks."""

    def adapter(self, model: ModelChoice, access: Access) -> Adapter: ...

    def checks_of(self, recipe: "Recipe") -> Callable[[int, Critic], Critic]: ...


class Recipe:
    """Holds nothing of any one run, so runs on any thread may share it."""

    def __init__(
        self, settings: Settings, sources: Sources | None = None, workers: Workers | None = None
    ) -> None:
        self.sources = sources or Sources()
        self.task = (
            PLAIN_PROMPT if settings.task is None else load_task(settings.task, self.sources)
        )
        self.settings = _with_defaults(settings, self.task)
        self.roles = Roles(self.settings, workers.adapter if workers else None)
        self.panel = assemble(self.task, self.settings, self.sources, self.roles)
        self.drafter, self.judge = self.roles.drafter, self.roles.critic
        self._sent_out = workers.checks_of(self) if workers else None
        self._saved_in: dict[Store, str] = {}
        self._require_trained_for_task()
        if settings.budget_usd is not None:
            self.require_prices("--budget-usd")

    def _require_trained_for_task(self) -> None:
        for model in (self.drafter, *self.panel.trained):
            if model.manifest:
                from redraft.models.trained.folder import WEIGHTS, require_fit
                from redraft.reasoning.catalogue import notation_of

                notation = notation_of([*self.task.critics, *self.settings.critics])
                require_fit(model.manifest, model.name, notation, list(self.task.inputs))
                # So that a job notices when the model is trained again.
                self.sources.texts[model.name] = model.manifest.sha256[WEIGHTS]

    def adjusted(
        self, require: Sequence[str], criterion: Sequence[str], **changes: Any
    ) -> "Recipe":
        """A copy for one request, which shares this recipe's models."""
        if not (require or criterion or changes):
            return self
        old, new = self.settings, copy.copy(self)
        added: Any = {
            "require": (*old.require, *require),
            "criterion": (*old.criterion, *criterion),
        }
        new.settings, new._saved_in = replace(old, **added, **changes), {}
        new.panel = self.panel.plus(require, criterion)
        if new.settings.budget_usd is not None:
            new.require_prices("budget_usd")
        return new

    def require_prices(self, limit: str, *others: Client) -> None:
        for model in (self.drafter, self.judge, *others):
            if model.price is None:
                raise InputError(
                    f"{limit} needs a price, and none is known for {model.name}. Give one with "
                    "--price IN,OUT (dollars a million tokens), or set a limit in tokens."
                )

    @property
    def asks_person(self) -> bool:
        return "human" in (*self.task.critics, *self.settings.critics)

    @property
    def input_names(self) -> list[str]:
        return list(dict.fromkeys([*self.task.inputs, *self.panel.named_inputs]))

    @property
    def main_input(self) -> str:
        """The input that a bare prompt, or a conversation's last question, fills."""
        return "prompt" if "prompt" in self.task.inputs else next(iter(self.task.inputs), "prompt")

    @property
    def portable(self) -> dict[str, Any]:
        """All that another process needs to go on with one of this recipe's runs."""
        return {**self.settings.portable(), "files": self.sources.texts, "folder": str(Path.cwd())}

    @property
    def answer_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.portable.items() if name not in _MAY_CHANGE}

    def reads(self, name: str) -> bool:
        return self.panel.reads_any_input or name in self.input_names

    def require_known(self, inputs: Iterable[str], also: Sequence[str] = ()) -> None:
        """An input that nothing reads is a mistyped one."""
        for name in inputs:
            if not self.reads(name) and name not in also:
                is_option = "_" in name or name.rstrip("s") in Options.__annotations__
                options = Options.__annotations__ if is_option else ()
                raise unknown("input", name, [*self.input_names, *options])

    def require_store(self, store: Store | None) -> None:
        if self.asks_person and not store:
            raise InputError(
                "A run waits for a person in the store, so the human critic needs one."
            )

    def plan(self, start: Start) -> Plan:
        """Raises InputError for anything wrong with this run's inputs."""
        given, settings = dict(start.inputs), self.settings
        self.require_known(given)
        if start.draft is not None:
            if not isinstance(start.draft, str):
                raise InputError(f"A draft must be text, not {type(start.draft).__name__}.")
            limits.enforce_on_input(start.draft, "The draft")
        is_unprompted = (
            self.task is PLAIN_PROMPT and start.messages is None and "prompt" not in given
        )
        if start.messages is not None:
            given.setdefault(self.main_input, last_question(start.messages))
        elif is_unprompted and (start.draft or "").strip():
            given["prompt"] = f"{_PROMPT_FOR_A_DRAFT}{start.draft}"
        inputs = self.task.read_inputs(given)
        prompts, critics = self.task.prompts, self.panel.bind(inputs)
        if self.judge.manifest and any(c.basis == "opinion" and not c.model for c in critics):
            raise InputError("A trained generator cannot give opinions. Add a --critic-model.")
        if self._sent_out:
            critics = tuple(itertools.starmap(self._sent_out, enumerate(critics)))
        schemas = [critic.schema for critic in critics if critic.schema is not None]
        return Plan(
            inputs=inputs,
            messages=self._messages(start, inputs),
            critics=critics,
            requirements=tuple(critic.requirement for critic in critics if critic.requirement),
            drafter=self.drafter,
            judge=self.judge,
            sampling=Request(
                (),
                settings.max_output_tokens,
                settings.temperature,
                settings.seed,
                schema=max(schemas, key=len, default=None),
                grammar=next((critic.grammar for critic in critics if critic.grammar), None),
            ),
            strategy=str(settings.strategy),
            rounds=settings.rounds or 0,
            answer=self.task.answer,
            question=as_text(inputs.get(self.main_input)),
            draft=start.draft,
            is_draft_in_prompt=is_unprompted,
            revise_instruction=prompts.revise and render(prompts.revise, inputs),
            budget_tokens=settings.budget_tokens,
            budget_usd=settings.budget_usd,
            deadline=settings.deadline,
            parse=self.panel.parse,
        )

    def _messages(self, start: Start, inputs: Mapping[str, Any]) -> tuple[Message, ...]:
        prompts = self.task.prompts
        system = (
            [{"role": "system", "content": render(prompts.system, inputs)}]
            if prompts.system
            else []
        )
        prompt = render(prompts.draft, inputs)
        if start.messages is None:
            return (*system, user(prompt))
        *history, last = start.messages
        if last["role"] == "user" and prompt != last_question(start.messages):
            last = reworded(last, prompt)
        return (*system, *history, last)

    async def run(self, start: Start, context: Context, plan: Plan | None = None) -> Run:
        """Begin the run with the context's id, or go on with it if the store has it."""
        plan = plan or self.plan(start)
        self.require_store(context.store)
        if store := context.store:
            if store not in self._saved_in:
                self._saved_in[store] = store.save_recipe(self.portable)
            title = self._title(plan)
            store.begin(context.run_id, self._saved_in[store], start, title, context.membership)
        return await execute(plan, context)

    def _title(self, plan: Plan) -> str:
        if self.settings.task is None:
            return text_of(plan.messages[-1]).removeprefix(_PROMPT_FOR_A_DRAFT)
        first = as_text(next((plan.inputs[name] for name in self.task.inputs), ""))
        return f"{Path(self.settings.task or '').stem}: {first}"


def _with_defaults(settings: Settings, task: Task) -> Settings:
    unset = {name: value for name, value in vars(task.defaults).items() if value is not None}
    unset = {"strategy": "auto", "rounds": _DEFAULT_ROUNDS, **unset}
    try:
        Settings(**unset)
    except InputError as error:
        raise InputError(f"{settings.task}: defaults: {error}") from None
    return replace(settings, **{k: v for k, v in unset.items() if getattr(settings, k) is None})
