"""What a worker does: one model call, or one check. It keeps no state that matters."""

import contextlib
import importlib.metadata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from redraft.core.calls import Message, Reply, Request
from redraft.core.critic import Case, Inputs
from redraft.core.errors import InputError, ModelError, RedraftError
from redraft.core.feedback import Feedback
from redraft.core.threads import wait_for
from redraft.models.adapter import Watch
from redraft.models.client import Client
from redraft.models.providers import Access, ModelChoice, connect
from redraft.recipe.panel import Panel, assemble
from redraft.recipe.roles import Roles
from redraft.recipe.settings import Settings
from redraft.tasks.files import Sources
from redraft.tasks.task import Task

_built: dict[str, Any] = {}  # by the key of the order, which is new in each job


@dataclass(frozen=True)
class ModelOrder:
    """A model, for a worker to connect with its own key."""

    key: str
    model: ModelChoice
    base_url: str | None
    headers: dict[str, str] = field(repr=False)
    trained_as: Literal["critic", "generator"]

    def build(self) -> Client:
        return connect(self.model, Access(self.base_url, self.headers, trained_as=self.trained_as))


@dataclass(frozen=True)
class PanelOrder:
    """A run's critics, for a worker to build with its own sandbox and Python files."""

    key: str
    task: Task
    settings: Settings
    files: dict[str, str] = field(repr=False)

    def build(self) -> Panel:
        return assemble(self.task, self.settings, Sources(self.files), Roles(self.settings, None))


Order = ModelOrder | PanelOrder


def _ready(order: Order) -> Any:
    if order.key not in _built:
        _built[order.key] = order.build()
    return _built[order.key]


def version() -> str:
    return importlib.metadata.version("redraft")


def unfitness(orders: list[Order], wanted_version: str) -> str | None:
    """Why this worker cannot serve the job, if it cannot."""
    if version() != wanted_version:
        return f"It has redraft {version()}. Install {wanted_version} there."
    try:
        for order in orders:
            _ready(order)
    except InputError as error:
        return str(error)
    return None


def forget(keys: list[str]) -> None:
    for key in keys:
        _built.pop(key, None)


# A fault is returned, not raised: Dask would log a raised one with the whole request.


def call(order: ModelOrder, request: Request) -> Reply | ModelError:
    try:
        with _as_unfit():
            client: Client = _ready(order)
        try:
            return wait_for(client.adapter.complete(request, Watch()))
        except ModelError as error:
            error.args = (client.without_secrets(str(error)),)
            raise
    except ModelError as error:
        return error


def check(
    order: PanelOrder, seat: int, text: str, inputs: Inputs, messages: tuple[Message, ...]
) -> Feedback | Exception:
    no_model: Any = None  # an exact check asks none
    try:
        with _as_unfit():
            critic = _ready(order).bind(inputs)[seat]
        feedback: Feedback = wait_for(critic.judge(Case(text, inputs, messages, no_model)))
    except ModelError as error:
        return error
    except Exception as error:  # a user's own exception may not survive the journey
        return RuntimeError(f"{type(error).__name__}: {error}")
    return feedback


@contextlib.contextmanager
def _as_unfit() -> Iterator[None]:
    """For a worker that joined after the job had checked the others."""
    try:
        yield
    except RedraftError as error:
        raise ModelError(f"A worker cannot serve this job. {error}", "cluster") from None
