import asyncio
import contextlib
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

from redraft.core.calls import BYTES_PER_TOKEN, Request
from redraft.core.errors import BudgetSpentError
from redraft.core.results import Usage
from redraft.models.client import Client


class JobCapError(BudgetSpentError):
    """The cap on a whole job is reached. The run can go on once the cap is raised."""


@dataclass(eq=False)
class Budget:
    """A limit in tokens and dollars, which holds however many calls are in flight."""

    tokens: int | None = None
    usd: float | None = None
    spent: Usage = field(default_factory=Usage)
    when_spent: type[BudgetSpentError] = BudgetSpentError
    closed: bool = False
    """Set when a job stops, for whatever reason: calls in flight finish, and no other starts."""
    _reserved: list[Usage] = field(default_factory=list)
    _released: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_limited(self) -> bool:
        return self.tokens is not None or self.usd is not None

    @contextlib.asynccontextmanager
    async def reserve(self, model: Client, request: Request) -> AsyncIterator[Request]:
        """Hold room for one call, and give it with its output cap lowered to what remains.

        Where the input cannot be counted, a call is admitted on an estimate but holds the most
        that it could be. So however dense the text, only the last call admitted can overshoot.
        """
        if not self.is_limited:
            yield request
            return
        counted = await model.count_input_tokens(request)
        input_tokens = counted or model.estimate_input_tokens(request)
        cap = model.profile.output_cap(request)
        # Calls in flight seldom use all that they hold, so wait for them before lowering a cap.
        while (room := self._room(model, input_tokens)) < cap and self._reserved:
            self._released.clear()
            await self._released.wait()
        if room < 1:
            raise self.when_spent
        granted = int(min(cap, room))
        most = counted or input_tokens * BYTES_PER_TOKEN
        reservation = model.usage_of(most, granted, estimated=True)
        self._reserved.append(reservation)
        try:
            yield replace(request, max_tokens=granted)
        finally:
            self._reserved.remove(reservation)
            self._released.set()

    def _room(self, model: Client, input_tokens: int) -> float:
        """How many output tokens a call with this input could have."""
        taken = [self.spent, *self._reserved]
        room = math.inf
        if self.tokens is not None:
            room = self.tokens - sum(usage.tokens for usage in taken) - input_tokens
        if self.usd is not None and model.price:
            reading = model.price(input_tokens, 0)
            left = self.usd - sum(usage.cost_usd or 0 for usage in taken) - reading
            per_token = model.price(input_tokens, 1) - reading
            room = min(room, left / per_token if per_token else math.copysign(math.inf, left))
        return room
