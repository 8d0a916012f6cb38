"""Settings made ready to use: the task loaded, the critics built, the models connected."""

import copy
import functools
import inspect
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from redraft.core import limits
from redraft.core.calls import fingerprint, text_of
from redraft.core.critic import Critic, Inputs
from redraft.core.errors import InputError, unknown
from redraft.core.events import Event
from redraft.core.model import Endpoint, Model
from redraft.core.registry import STRATEGIES
from redraft.core.results import Run
from redraft.core.settings import KEYWORDS, OPTIONS, ModelChoice, Settings
from redraft.core.signatures import name_of
from redraft.critics.function import load_function, names_a_function
from redraft.engine.execution import Context, execute
from redraft.engine.listening import EventSender, until
from redraft.engine.plan import Plan
from redraft.engine.rechecking import still_holds
from redraft.engine.run import Strategy
from redraft.models.client import Client
from redraft.recipe.conversation import last_question
from redraft.recipe.panel import assemble
from redraft.recipe.planning import PROMPT_FOR_A_CHECK, Planner
from redraft.recipe.reading import attachment, read_sources
from redraft.recipe.roles import Roles
from redraft.store import upgrades
from redraft.store.records import RunInput
from redraft.store.runs import Store
from redraft.store.upgrades import with_local_model
from redraft.strategies.auto import auto
from redraft.strategies.escalation import with_escalation
from redraft.tasks.files import Snapshot
from redraft.tasks.loading import built_in_tasks, load_task
from redraft.tasks.task import PLAIN_PROMPT, Task, as_text

_NOT_IMPROVING = STRATEGIES.built_in.keys() - {"improve"}
_MAY_CHANGE = {"folder", *(name for name, option in OPTIONS.items() if not option.shapes_answers)}
_PROMPT_FOR_A_DRAFT = "Write this text well, and keep its meaning:\n\n"


def new_run_id() -> str:
    return secrets.token_hex(8)


class Workers(Protocol):
    """Other machines, which make a recipe's calls and run its checks."""

    def model(self, choice: ModelChoice, endpoint: Endpoint) -> Model: ...

    def checks_of(self, recipe: "Recipe") -> Callable[[int, Critic], Critic]: ...


def find_strategy(
    choice: Any, snapshot: Snapshot | None = None, folder: Path | None = None
) -> Strategy:
    if choice == "auto":  # the default, named here so that a reader can follow a run into it
        return auto
    strategy: Strategy = choice
    if names_a_function(choice):
        strategy = load_function(choice, snapshot, folder)
    elif isinstance(choice, str):
        strategy = STRATEGIES.load(choice, ["FILE.py:FUNCTION"])
    if not any(map(inspect.iscoroutinefunction, (strategy, type(strategy).__call__))):
        name = choice if isinstance(choice, str) else name_of(choice)
        raise InputError(f'The strategy "{name}" must be an async function of the run.')
    return strategy


class Recipe:
    """Holds nothing of any one run, so runs on any thread may share it."""

    def __init__(
        self,
        settings: Settings,
        snapshot: Snapshot | None = None,
        workers: Workers | None = None,
        task: Task | None = None,
        *,
        may_lack_models: bool = False,
    ) -> None:
        """`task` stands in for the one that the settings name.

        With `may_lack_models`, a missing key is an error only for a run that needs that model.
        """
        self._chosen_settings, self._workers = settings, workers
        self._drafts = True
        self.snapshot = snapshot = snapshot or Snapshot()
        snapshot.encoding = settings.encoding
        with limits.applied(settings.limits):
            self.task = task or task_of(settings, snapshot)
            defaults = _defaults(settings, self.task)
            unset = {
                k: v
                for k, v in defaults.items()
                if getattr(settings, k) in (None, ()) or getattr(settings, k) is False
            }
            choices = unset.get("grounded_in", settings.grounded_in)
            sources, self._notices = read_sources(choices, settings.encoding)
            self.settings = replace(settings, **{**unset, "grounded_in": sources})
            self._attachments = tuple(map(attachment, settings.attach))
            if self._attachments:  # so that a job notices a change
                snapshot.texts["--attach"] = fingerprint(self._attachments)
            folder = None if settings.strategy else Path(settings.task or "").parent
            self.roles = Roles(
                self.settings, snapshot.local_model, workers.model if workers else None
            )
            self.panel = assemble(self.task, self.settings, snapshot, self.roles)
            self._strategy = find_strategy(self.settings.strategy, snapshot, folder)
        if not may_lack_models:
            self.roles.require(*self.roles.all)
        self._sent_out = workers.checks_of(self) if workers else None
        self._saved_in: dict[Store, str] = {}
        self._require_fit_models()
        if settings.budget_usd is not None:
            self.require_prices("--budget-usd")

    def _require_fit_models(self) -> None:
        """A model that was made for one task may refuse another, and may have a version."""
        critics = [*self.task.critics, *self.settings.critics]
        for role, clients in {"drafter": self.roles.all, "critic": self.panel.models}.items():
            for client in clients:
                if require_fit := getattr(client.model, "require_fit", None):
                    require_fit(role, list(self.task.inputs), critics)
                    # So that a job notices when the model is trained again.
                    self.snapshot.texts[client.name] = getattr(client.model, "version", "")

    def as_begun(self, stored: Mapping[str, Any]) -> "Recipe":
        """This recipe with the built-in task and the default model that stored work began with."""
        name, today = self.settings.task, self.snapshot.texts
        local_model = with_local_model(stored)["local_model"]
        texts = {k: v for k, v in stored["files"].items() if k == name and k in built_in_tasks()}
        if texts.items() <= today.items() and self.roles.local_model in (None, local_model):
            return self
        return Recipe(self._chosen_settings, Snapshot(texts, local_model), self._workers)

    def adjusted(self, **changes: Any) -> "Recipe":
        """A copy for one request, which shares this recipe's models. Critics are added."""
        if not changes:
            return self
        old, new = self.settings, copy.copy(self)
        added = {name: changes.pop(name, ()) for name in ("require", "criterion", "tool_criterion")}
        lists = {**added, "grounded_in": changes.pop("grounded_in", ())}
        changes |= {name: (*getattr(old, name), *lines) for name, lines in lists.items()}
        new.settings, new._saved_in = replace(old, **changes), {}
        vars(new).pop("for_checking", None)
        new.panel = self.panel.plus(**added)
        if "strategy" in changes:
            new._strategy = find_strategy(changes["strategy"])
        if new.settings.budget_usd is not None:
            new.require_prices("budget_usd")
        return new

    @functools.cached_property
    def for_checking(self) -> "Recipe":
        """This recipe, to judge a given text and write nothing."""
        if self.asks_person:
            raise InputError("A check cannot wait for the human critic. Leave it out.")
        recipe = self.adjusted(strategy="direct", rounds=0, escalate_to=())
        recipe._drafts = False
        return recipe

    def start_of_check(self, start: RunInput) -> RunInput:
        """With no prompt, the usual one would show a judge the text twice."""
        if self._is_unprompted(start):
            return replace(start, inputs={"prompt": PROMPT_FOR_A_CHECK, **start.inputs})
        return start

    def _is_unprompted(self, start: RunInput) -> bool:
        return self.task is PLAIN_PROMPT and start.messages is None and "prompt" not in start.inputs

    def require_prices(self, limit: str, *others: Client) -> None:
        for model in (*self.roles.all, *others):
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
        local = {"local_model": self.roles.local_model} if self.roles.local_model else {}
        here = {"files": self.snapshot.texts, "folder": str(Path.cwd())}
        return {**self.settings.portable(), **here, **local}

    @property
    def answer_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.portable.items() if name not in _MAY_CHANGE}

    def reads(self, name: str) -> bool:
        return self.panel.reads_any_input or name in self.input_names

    def inputs_read(self, offered: Inputs) -> dict[str, Any]:
        return {name: value for name, value in offered.items() if self.reads(name)}

    def require_known(self, inputs: Iterable[str], also: Sequence[str] = ()) -> None:
        """An input that nothing reads is a mistyped one."""
        for name in inputs:
            if not self.reads(name) and name not in also:
                options = [keyword for keyword in KEYWORDS if keyword != name]
                is_option = "_" in name or name.rstrip("s") in KEYWORDS
                raise unknown("input", name, [*self.input_names, *options * is_option])

    def require_store(self, store: Store | None) -> None:
        if self.asks_person and not store:
            raise InputError(
                "A run waits for a person in the store, so the human critic needs one."
            )

    def plan(self, start: RunInput) -> Plan:
        """Raises InputError for anything wrong with this run's inputs."""
        with limits.applied(self.settings.limits):
            return self._plan(start)

    def _plan(self, start: RunInput) -> Plan:
        supplied = dict(start.inputs)
        self.require_known(supplied)
        if start.draft is not None:
            if not isinstance(start.draft, str):
                raise InputError(f"A draft must be text, not {type(start.draft).__name__}.")
            limits.enforce_on_input(start.draft, "The draft")
        is_unprompted = self._is_unprompted(start)
        if start.messages is not None:
            supplied.setdefault(self.main_input, last_question(start.messages))
        elif is_unprompted and (start.draft or "").strip():
            supplied["prompt"] = f"{_PROMPT_FOR_A_DRAFT}{start.draft}"
        inputs = self.task.read_inputs(supplied)
        planner = Planner(
            task=self.task,
            settings=self.settings,
            roles=self.roles,
            panel=self.panel,
            strategy=self._strategy,
            attachments=self._attachments,
            notices=(*self._notices, *self.snapshot.notices),
            drafts=self._drafts,
            asks_person=self.asks_person,
            reads_cite=self.reads("cite"),
            sent_out=self._sent_out,
        )
        question = as_text(inputs.get(self.main_input))
        return planner.plan(start, inputs, question, is_unprompted=is_unprompted)

    async def run(self, start: RunInput, context: Context, plan: Plan | None = None) -> Run:
        """Begin the run with the context's id, or go on with it if the store has it."""
        plan = plan or self.plan(start)
        self.require_store(context.store)
        with limits.applied(self.settings.limits):
            if not (store := context.store):
                return await execute(plan, with_escalation, context, None)
            if store not in self._saved_in:
                self._saved_in[store] = await store.save_recipe(self.portable)
            if ended := await self._frozen_result(plan, store, context):
                return ended
            waiting = "Another process is working on this run. Waiting for it."
            await until(lambda: store.claim(context.run_id), context.on_event, waiting)
            try:
                if store.is_frozen(context.run_id):
                    upgrades.thaw(store, store.find(context.run_id))
                recipe_id, title = self._saved_in[store], self._title(plan)
                begun = store.begin(context.run_id, recipe_id, start, title, context.membership)
                return await execute(plan, with_escalation, context, begun)
            finally:
                store.release(context.run_id)

    async def _frozen_result(self, plan: Plan, store: Store, context: Context) -> Run | None:
        """A run that an older release finished cannot be replayed, and need not be."""
        stored = store.get(context.run_id) if store.is_frozen(context.run_id) else None
        if not (stored and stored.result and stored.result.has_ended) or stored.has_review_due:
            return None
        if not await still_holds(stored.result, plan, store):
            return None
        run = self.with_value(stored.result)
        emit = EventSender(run.id, context.on_event)
        emit(Event("finished", run=run))
        await emit.drain()
        return run

    def with_value(self, stored: Run) -> Run:
        parse = self.panel.parse
        return replace(stored, value=parse(stored.text or "")) if parse else stored

    def _title(self, plan: Plan) -> str:
        if self.settings.task is None:
            asked = text_of(plan.messages[-1]).removeprefix(plan.shown_sources).lstrip("\n")
            asked = asked.removeprefix(_PROMPT_FOR_A_DRAFT)
            is_a_check = asked == PROMPT_FOR_A_CHECK
            return (is_a_check and plan.draft and plan.draft.text) or asked
        first = as_text(next((plan.inputs[name] for name in self.task.inputs), ""))
        return f"{Path(self.settings.task).stem}: {first}"


def _defaults(settings: Settings, task: Task) -> dict[str, Any]:
    aims = settings.aims
    if aims and isinstance(settings.strategy, str) and settings.strategy in _NOT_IMPROVING:
        raise InputError(f"{aims[0]} is for --strategy improve, and not {settings.strategy}.")
    strategy = "improve" if aims else task.defaults.get("strategy", "auto")
    rounds = 6 if (settings.strategy or strategy) == "improve" else 3
    return {"rounds": rounds, **task.defaults, "strategy": strategy}


def task_of(settings: Settings, snapshot: Snapshot) -> Task:
    return PLAIN_PROMPT if settings.task is None else load_task(settings.task, snapshot)
