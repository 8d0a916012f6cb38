"""`local:…`: a model that runs on this machine."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from redraft.core.calls import Reply, Request, StreamListener, user
from redraft.core.model import Profile
from redraft.core.threads import on_background_loop
from redraft.models import weights
from redraft.models.profiles import profile_for

if TYPE_CHECKING:
    from redraft.models.llama.runtime import Runtime

_ANY_LOCAL_MODEL = Profile(
    prompt_style="simple",
    is_remote=False,
    token_probabilities=True,
    rambles=True,
    context_tokens=8192,  # it can take more, but a CPU reads that much in minutes
    usual_output_tokens=1024,
    needs_output_cap=True,
    template_tokens=24,  # chat templates add a system prompt of about this length
)
_runtimes: dict[tuple[int, str], "Runtime"] = {}  # by process id too: a fork starts its own
_names: set[str] = set()  # a job names all its models before it starts one


class LocalModel:
    def __init__(self, name: str) -> None:
        self._name = {"": weights.DEFAULT_REPO, "small": weights.SMALL_REPO}.get(name, name)
        self.profile = profile_for(self._name, _ANY_LOCAL_MODEL)
        weights.validate(self._name)
        _names.add(self._name)

    async def warm_up(self, listener: StreamListener) -> None:
        await self.count_tokens(Request((user("Hello"),), listener=listener))

    async def count_tokens(self, request: Request) -> int:
        return await on_background_loop(self._runtime().count_tokens(request))

    async def complete(self, request: Request) -> Reply:
        capped = replace(request, max_tokens=request.max_tokens or self.profile.output_cap(request))
        return await on_background_loop(self._runtime().complete(capped))

    def _runtime(self) -> "Runtime":
        from redraft.models.llama.runtime import Runtime

        key = os.getpid(), self._name
        return _runtimes.get(key) or _runtimes.setdefault(
            key, Runtime(self._name, shares_cores=len(_names) > 1)
        )
