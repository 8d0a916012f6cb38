"""The coordinator's side: it keeps the loop, the caps and the store, and sends out the work.

Every call still goes through a run's journal, so caps, resuming and results are as on one machine.
"""

import contextlib
import logging
import os
import re
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from redraft.cluster import worker
from redraft.cluster.worker import ModelSpec, PanelSpec, Spec
from redraft.core.calls import Reply, Request, StreamListener, fingerprint
from redraft.core.critic import Case, Critic
from redraft.core.errors import InputError, ModelError, require_extra
from redraft.core.feedback import Feedback
from redraft.core.model import NO_KEY, Endpoint, Model
from redraft.core.settings import ModelChoice, Settings
from redraft.models.providers import provider_of
from redraft.recipe.recipe import Recipe

T = TypeVar("T")

_WAIT_SECONDS = 15
_MOST_LOCAL_WORKERS = 4
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


class Machines:
    """A cluster's workers, or with no address this process alone."""

    def __init__(self, address: str | None) -> None:
        if address not in (None, "local") and not _ADDRESS.fullmatch(str(address)):
            raise InputError(
                '--cluster takes "local", or a Dask scheduler\'s address such as tls://HOST:8786.'
            )
        if address:
            require_extra("--cluster", "cluster", "distributed")
        self._address = address
        self._concurrency = 1
        self._specs: list[Spec] = []
        self._client: Any = None
        self._workers: list[str] = []

    def recipe(self, settings: Settings) -> Recipe:
        self._concurrency = settings.concurrency
        return Recipe(settings, workers=self if self._address else None)

    def model(self, choice: ModelChoice, endpoint: Endpoint) -> Model:
        if endpoint.api_key not in (None, NO_KEY):
            raise InputError("Workers use their own keys, so leave api_key= out on a cluster.")
        spec = ModelSpec(
            secrets.token_hex(8), choice, replace(endpoint, headers=dict(endpoint.headers))
        )
        self._specs.append(spec)
        return _RemoteModel(self, spec)

    def checks_of(self, recipe: Recipe) -> Callable[[int, Critic], Critic]:
        # A worker finds a check by its index, so it needs each setting that adds a critic before
        # one. The models' own settings travel with their calls, and a check has no use for them.
        checks = (
            "task",
            "require",
            "check",
            "criterion",
            "critics",
            "guide",
            "output",
            "allow_commands",
            "limits",
        )
        settings = Settings(**{name: getattr(recipe.settings, name) for name in checks})
        spec = PanelSpec(secrets.token_hex(8), recipe.task, settings, recipe.snapshot.texts)
        self._specs.append(spec)

        def sent_out(index: int, critic: Critic) -> Critic:
            async def judge(case: Case) -> Feedback:
                no_model: Any = None  # an exact check asks none, and reads no sources
                sent = replace(case, ask=no_model, questions=(), sources=())
                arguments = spec, index, sent, bool(case.sources)
                feedback: Feedback = await self.work(worker.check, *arguments)
                return feedback

            is_worth_sending = critic.basis == "exact" and critic.traits.is_portable
            return replace(critic, judge=judge) if is_worth_sending else critic

        return sent_out

    async def during(self, job: Coroutine[Any, Any, T]) -> T:
        """Runs the job, once every worker has shown that it can serve it."""
        if not self._address:
            return await job
        with contextlib.closing(job):
            async with self._connected() as self._client:
                await self._require_ready_workers()
                try:
                    return await job
                finally:
                    if self._client.status == "running":
                        keys = [spec.key for spec in self._specs]
                        with contextlib.suppress(OSError):
                            await self._client.run(worker.forget, keys, on_error="ignore")

    async def work(self, function: Callable[..., Any], *arguments: Any, near: object = None) -> Any:
        """Work with the same `near` goes to the same worker, while that one lives."""
        from distributed import KilledWorker

        place = {}
        if near is not None:
            home = self._workers[int(fingerprint(near), 16) % len(self._workers)]
            place = {"workers": [home], "allow_other_workers": True}
        try:
            future = self._client.submit(_Sealed(function, arguments), pure=False, **place)
            try:
                result = await future
            finally:
                future.release()
        except KilledWorker:
            raise ModelError("Each worker that took this row died. It may be too large.") from None
        except Exception as error:
            reason = getattr(error, "reason", None) or str(error).partition("\n")[0]
            raise ModelError(f"The cluster failed ({reason}).", "cluster") from None
        if isinstance(result, Exception):
            raise result
        return result

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[Any]:
        import distributed

        async with contextlib.AsyncExitStack() as stack:
            # Dask logs each fault with a traceback. The job reports it in its own words.
            for logger in map(logging.getLogger, ("distributed", "distributed.client")):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            try:
                scheduler = self._address
                if scheduler == "local":
                    scheduler = await stack.enter_async_context(self._local_cluster())
                client = distributed.Client(
                    scheduler, asynchronous=True, timeout=_WAIT_SECONDS, set_as_default=False
                )
                await stack.enter_async_context(client)
                await client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            except (OSError, RuntimeError, TypeError) as error:
                raise InputError(
                    f"No worker was reached at {self._address}. Check that the scheduler and a "
                    f"worker are running, and the TLS settings. ({str(error)[:200]})"
                ) from None
            yield client

    def _local_cluster(self) -> Any:
        import distributed

        return distributed.LocalCluster(
            n_workers=min(max(os.cpu_count() or 1, 2), _MOST_LOCAL_WORKERS),
            threads_per_worker=self._concurrency,  # a thread mostly waits for a model
            host="127.0.0.1",
            dashboard_address=None,
            security=True,  # certificates made for this job keep other users of the machine out
            memory_limit=None,
            silence_logs=logging.CRITICAL,
            asynchronous=True,
        )

    async def _require_ready_workers(self) -> None:
        try:
            problems = await self._client.run(worker.setup_problem, self._specs, worker.version())
        except Exception as error:  # it could not be sent, or not be loaded there
            raise InputError(
                "The job could not be sent to the workers. Each needs this version of redraft, "
                f"and the modules of any Python critic. ({str(error)[:200]})"
            ) from None
        for address, problem in problems.items():
            if problem:
                raise InputError(f"The worker at {address} cannot serve this job. {problem}")
        self._workers = sorted(problems)


@dataclass(frozen=True, repr=False)
class _Sealed:
    """A call whose arguments Dask does not look into: it would take some text for task names."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    __name__ = "redraft"

    def __call__(self) -> Any:
        return self.function(*self.arguments)


@dataclass(frozen=True)
class _RemoteModel:
    cluster: Machines
    spec: ModelSpec

    async def complete(self, request: Request) -> Reply:
        request = replace(request, listener=StreamListener())
        # A conversation stays with the worker whose embedded model has its prefix cached.
        near = request.messages[0] if provider_of(self.spec.model) == "local" else None
        reply: Reply = await self.cluster.work(worker.call, self.spec, request, near=near)
        return reply
