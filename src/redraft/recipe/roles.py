"""Connects the model for each role: the drafter, the critic, a judge."""

from collections.abc import Callable
from dataclasses import replace

from redraft.core.errors import InputError
from redraft.models.adapter import Adapter
from redraft.models.client import Client
from redraft.models.pacing import Pacer
from redraft.models.providers import Access, ModelChoice, connect, provider_of
from redraft.recipe.settings import Settings


class Roles:
    def __init__(
        self, settings: Settings, remote: Callable[[ModelChoice, Access], Adapter] | None
    ) -> None:
        self._model = settings.model
        pacer = Pacer(settings.requests_per_minute, settings.tokens_per_minute)
        self._access = Access(
            settings.base_url, settings.header, settings.param, settings.price, pacer, remote
        )
        self.drafter = self.critic = connect(settings.model, self._access)
        if settings.critic_model is not None or settings.critic_base_url is not None:
            self.critic = self.beside(
                settings.critic_model or self._model, settings.critic_base_url
            )

    def trained_critic(self, model: str) -> Client:
        return connect(model, Access(remote=self._access.remote, trained_as="critic"))

    def beside(self, model: ModelChoice, base_url: str | None) -> Client:
        """A further model. Headers may hold a key, so settings follow it to no other server."""
        if provider_of(model) == "trained":
            raise InputError(
                f"A trained model cannot give opinions. For a critic, use --critic {model}."
            )
        access = self._access
        if provider_of(model) != provider_of(self._model) or base_url not in (
            None,
            access.base_url,
        ):
            access = replace(
                access, base_url=base_url, headers={}, params={}, pacer=Pacer(None, None)
            )
        return connect(model, access)
