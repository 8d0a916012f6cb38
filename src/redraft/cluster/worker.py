"""What a worker does: one model call, or one check. It keeps no state that matters."""

import contextlib
import importlib.metadata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from redraft.core import limits
from redraft.core.calls import Reply, Request
from redraft.core.critic import Case
from redraft.core.errors import InputError, ModelError, RedraftError
from redraft.core.feedback import Feedback
from redraft.core.model import Endpoint
from redraft.core.settings import ModelChoice, Settings
from redraft.core.threads import wait_for
from redraft.models.client import Client
from redraft.models.providers import Access, connect
from redraft.recipe.panel import Panel, assemble
from redraft.recipe.roles import Roles
from redraft.tasks.files import Snapshot
from redraft.tasks.task import Task

_built: dict[str, Any] = {}  # by the key of the spec, which is new in each job


@dataclass(frozen=True)
class ModelSpec:
    """A model, for a worker to connect with its own key."""

    key: str
    model: ModelChoice
    endpoint: Endpoint

    def build(self) -> Client:
        return connect(self.model, Access(self.endpoint))


@dataclass(frozen=True)
class PanelSpec:
    """A run's critics, for a worker to build with its own sandbox and Python files."""

    key: str
    task: Task
    settings: Settings
    files: dict[str, str] = field(repr=False)

    def build(self) -> Panel:
        return assemble(self.task, self.settings, Snapshot(self.files), Roles(self.settings))


Spec = ModelSpec | PanelSpec


def _ready(spec: Spec) -> Any:
    if spec.key not in _built:
        _built[spec.key] = spec.build()
    return _built[spec.key]


def version() -> str:
    return importlib.metadata.version("redraft")


def setup_problem(specs: list[Spec], wanted_version: str) -> str | None:
    """Why this worker cannot serve the job, if it cannot."""
    if version() != wanted_version:
        return f"It has redraft {version()}. Install {wanted_version} there."
    try:
        for spec in specs:
            _ready(spec)
    except InputError as error:
        return str(error)
    return None


def forget(keys: list[str]) -> None:
    for key in keys:
        _built.pop(key, None)


# A fault is returned, not raised: Dask would log a raised one with the whole request.


def call(spec: ModelSpec, request: Request) -> Reply | ModelError:
    try:
        with _as_setup_problem():
            client: Client = _ready(spec)
        try:
            return wait_for(client.send(request))
        except ModelError as error:
            error.args = (client.without_secrets(str(error)),)
            raise
    except ModelError as error:
        return error


def check(spec: PanelSpec, index: int, case: Case, has_sources: bool) -> Feedback | Exception:
    try:
        with _as_setup_problem():
            critic = _ready(spec).critics_for(case.inputs, has_sources=has_sources)[index]
        with limits.applied(spec.settings.limits):
            feedback: Feedback = wait_for(critic.check(case))
    except ModelError as error:
        return error
    except Exception as error:  # a user's own exception may not survive the journey
        return RuntimeError(f"{type(error).__name__}: {error}")
    return feedback


@contextlib.contextmanager
def _as_setup_problem() -> Iterator[None]:
    """For a worker that joined after the job had checked the others."""
    try:
        yield
    except RedraftError as error:
        raise ModelError(f"A worker cannot serve this job. {error}", "cluster") from None
