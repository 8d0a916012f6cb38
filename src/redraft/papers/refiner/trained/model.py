"""A trained generator or critic as a model of the loop. Calls that wait run as one batch."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import functools
import itertools
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.core import limits
from redraft.core.calls import Reply, Request
from redraft.core.candidates import Candidate
from redraft.core.errors import ModelError
from redraft.core.events import Event
from redraft.core.model import Profile
from redraft.core.results import Usage
from redraft.core.threads import in_thread, on_background_loop
from redraft.papers.refiner.steps.catalogue import notation_of
from redraft.papers.refiner.steps.notation import StepError, Steps
from redraft.papers.refiner.trained.folder import (
    WEIGHTS,
    damaged,
    read_manifest,
    require_fit,
    require_role,
)
from redraft.revise.brief import Call, Revision
from redraft.revise.small import SmallReviser

if TYPE_CHECKING:
    from redraft.papers.refiner.trained.generator import Generator
    from redraft.papers.refiner.trained.judging import TrainedCritic

_BATCH = 32
ModelInput = Mapping[str, Any]

# Python must not shut down while a thread is inside torch, which would abort the process.
_working = threading.Lock()
atexit.register(_working.acquire, timeout=60)


@dataclass(frozen=True)
class StepsRequest(Request):
    """A trained model reads a problem's parts, and no messages."""

    case: ModelInput | None = None


class StepsReviser(SmallReviser):
    async def write(
        self, history: Sequence[Candidate], earlier: Sequence[Candidate], call: Call
    ) -> Revision:
        case = {
            "inputs": dict(self.brief.inputs),
            "draft": history[-1].text if history else None,
            "findings": [str(finding) for draft in history[-1:] for finding in draft.findings],
            "earlier": [draft.text for draft in earlier],
        }
        request = self.whole_request(history)
        return await self.whole_reply(await call(StepsRequest(**vars(request), case=case)))


class TrainedModel:
    profile = Profile(prompt_style="simple", is_remote=False, is_chat=False, output_limit=64)
    reviser = StepsReviser

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.manifest = read_manifest(folder)
        self.version = self.manifest.sha256[WEIGHTS]
        if self.manifest.training.get("epochs") == []:  # only its threshold differs from its base
            self.version += f" {self.manifest.threshold} {self.manifest.likelihood_weight}"
        self._waiting: list[tuple[ModelInput, asyncio.Future[Reply]]] = []
        self._serving: asyncio.Task[None] | None = None

    def require_fit(self, role: str, inputs: list[str], critics: Sequence[object]) -> None:
        """Refuse a model that was trained for another role or task."""
        require_role(self.manifest, self._folder, "critic" if role == "critic" else "generator")
        require_fit(self.manifest, f"trained:{self._folder}", notation_of(critics), inputs)

    async def complete(self, request: Request) -> Reply:
        listener = request.listener
        if not (isinstance(request, StepsRequest) and request.case):
            raise ModelError(
                "It can only write steps. Give a --critic-model for opinions.", "request"
            )
        if "_loaded" not in vars(self):
            listener.on_event(Event("progress", text="Loading the model"))
        reply = await on_background_loop(self._queued(request.case))
        if listener.on_text:
            listener.on_text(reply.text)
        return reply

    async def _queued(self, case: ModelInput) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((case, reply))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await reply

    async def _serve(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_BATCH], self._waiting[_BATCH:]
            cases = [case for case, _ in batch]
            try:
                outcomes = await in_thread(functools.partial(self._replies, cases))
            except Exception as error:
                cause = error.cause if isinstance(error, ModelError) else "other"
                outcomes = [ModelError(str(error), cause) for _ in batch]
            for (_, reply), outcome in zip(batch, outcomes, strict=True):
                if reply.cancelled():
                    continue
                if isinstance(outcome, Reply):
                    reply.set_result(outcome)
                else:
                    reply.set_exception(outcome)

    @functools.cached_property
    def _loaded(self) -> Generator | TrainedCritic:
        from redraft.papers.refiner.trained.loading import load

        try:
            return load(str(Path(self._folder).expanduser()), self.manifest)
        except Exception as error:  # transformers raises every kind
            problem = damaged(self._folder, str(error)[:200])
            raise ModelError(str(problem), "unknown-model") from None

    def _replies(self, cases: Sequence[ModelInput]) -> list[Reply | ModelError]:
        with _working:
            from redraft.papers.refiner.trained.judging import TrainedCritic

            loaded, fit = self._loaded, list(map(self._fits, cases))
            if not (usable := list(itertools.compress(cases, fit))):
                replies = []
            elif isinstance(loaded, TrainedCritic):
                replies = self._judge(loaded, usable)
            else:
                replies = self._write(loaded, usable)
        too_long = f"The problem and its draft are past {limits.TRAINED_TOKENS}."
        return [replies.pop(0) if fits else ModelError(too_long, "context") for fits in fit]

    def _fits(self, case: ModelInput) -> bool:
        steps = case.get("steps") or self._steps(case["draft"], case) or ()
        return self._loaded.network.fits(self.manifest.with_steps(case["inputs"], steps))

    def _write(self, generator: Generator, cases: Sequence[ModelInput]) -> list[Reply]:
        from redraft.papers.refiner.trained.generator import Attempt

        notation = self.manifest.kind_of_steps
        attempts = []
        for case in cases:
            draft = self._steps(case["draft"], case)
            earlier = [steps for text in case["earlier"] if (steps := self._steps(text, case))]
            feedback = " ".join(case["findings"])[:1000]
            attempts.append(Attempt(case["inputs"], draft, feedback, earlier))
        replies = []
        for attempt, written in zip(attempts, generator.write(attempts), strict=True):
            text = written if isinstance(written, str) else notation.written(written)
            replies.append(self._reply(text, generator.prompt(attempt), text))
        return replies

    def _judge(self, critic: TrainedCritic, cases: Sequence[ModelInput]) -> list[Reply]:
        drafts = [(case["inputs"], tuple(case["steps"])) for case in cases]
        replies = []
        for (inputs, steps), judged in zip(drafts, critic.judge(drafts), strict=True):
            judgement = {"score": round(judged.score(self.manifest), 6), **vars(judged.fault)}
            read = f"{self.manifest.problem(inputs)} {' '.join(steps)}"
            replies.append(self._reply(json.dumps(judgement), read, judged.fault.label))
        return replies

    def _steps(self, text: str | None, case: ModelInput) -> Steps | None:
        with contextlib.suppress(StepError):
            return self.manifest.kind_of_steps.parse(text or "", case["inputs"])
        return None

    def _reply(self, text: str, read: str, written: str) -> Reply:
        tokens = self._loaded.network.tokens
        return Reply(text, usage=Usage(1, len(tokens(read)), len(tokens(written))))
