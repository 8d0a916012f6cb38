"""Connects the model for each role: the drafter, the critic, a judge, and those that take over."""

import os
from collections.abc import Callable
from dataclasses import replace

from redraft.core.calls import fingerprint
from redraft.core.errors import InputError
from redraft.core.model import NO_KEY, Endpoint, Model
from redraft.core.settings import ModelChoice, Settings
from redraft.models import weights
from redraft.models.client import Client
from redraft.models.pacing import Pacer
from redraft.models.providers import Access, Unavailable, connect, provider_of

OnWorkers = Callable[[ModelChoice, Endpoint], Model]

_SERVERS = {
    "openai": "https://api.openai.com",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
    "mistral": "https://api.mistral.ai",
    "ollama": "https://ollama.com",
}


class Roles:
    def __init__(
        self,
        settings: Settings,
        local_model: str | None = None,
        on_workers: OnWorkers | None = None,
        pacer: Pacer | None = None,
    ) -> None:
        self.local_model: str | None = None
        """The model that `local` means here, if some role has it."""
        self._meaning_of_local = local_model or weights.DEFAULT_REPO
        self._model = settings.model
        self.pacer = pacer or Pacer(settings.requests_per_minute, settings.tokens_per_minute)
        self._access = Access(
            Endpoint(settings.base_url, settings.header, settings.api_key),
            settings.param,
            settings.price,
            profile=settings.model_profile,
            reasoning_effort=settings.reasoning_effort,
            output_tokens=settings.max_output_tokens or 0,
            pacer=self.pacer,
            on_workers=on_workers,
            may_be_unavailable=True,
        )
        if settings.fallback_base_url and settings.fallback_model is None:
            raise InputError("--fallback-base-url needs a --fallback-model.")
        self.fallback = None
        if settings.fallback_model is not None:
            self.fallback = self._stand_in(
                "FALLBACK", settings.fallback_model, settings.fallback_base_url
            )
        self.drafter = self.critic = self._backed(self._connect(settings.model, self._access))
        if settings.critic_model is not None or settings.critic_base_url is not None:
            model = settings.critic_model or settings.model
            self.critic = self._backed(self._judge("CRITIC", model, settings.critic_base_url))
        urls = _ladder_urls(settings)
        servers = {url for url in urls if url not in (None, self._access.endpoint.base_url)}
        role = "ESCALATE_{}" if len(servers) > 1 else "ESCALATE"  # a key is for one server
        self.escalation = tuple(
            self._backed(self._stand_in(role.format(number), *rung))
            for number, rung in enumerate(zip(settings.escalate_to, urls, strict=True), 1)
        )

    @property
    def all(self) -> list[Client]:
        clients = (self.drafter, self.critic, *self.escalation, self.fallback)
        return list(dict.fromkeys(filter(None, clients)))

    @property
    def judge_label(self) -> str:
        """The critic model, with all else that sways its verdicts."""
        judge, parts = self.critic, [self.critic.name]
        if judge.reasoning_effort:
            parts.append(f"effort {judge.reasoning_effort}")
        if judge.params:
            parts.append(f"parameters {fingerprint(dict(judge.params))[:8]}")
        if judge.fallback:
            parts.append(f"falling back on {judge.fallback.name}")
        return ", ".join(parts)

    def require(self, *clients: Client) -> None:
        """Raises the InputError of one that lacks its key or its package."""
        for client in clients:
            if isinstance(client.model, Unavailable):
                raise client.model.error

    def require_judge(self) -> None:
        if not self.critic.profile.is_chat:
            raise InputError("A trained generator cannot give opinions. Add a --critic-model.")
        self.require(self.critic)

    def judge(self, model: ModelChoice, base_url: str | None) -> Client:
        self.require(client := self._judge("JUDGE", model, base_url))
        return client

    def _judge(self, role: str, model: ModelChoice, base_url: str | None) -> Client:
        client = self._connect(model, self._access_for(role, model, base_url))
        if not client.profile.is_chat:
            raise InputError(
                f"A trained model cannot give opinions. For a critic, use --critic {model}."
            )
        return client

    def for_critic(self, model: str) -> Client:
        """A critic's own model, which takes none of the drafter's settings."""
        return self._connect(model, Access(on_workers=self._access.on_workers))

    def _stand_in(self, role: str, model: ModelChoice, base_url: str | None) -> Client:
        """A model that drafts in the drafter's place, at its own list price if it has one."""
        access = replace(self._access_for(role, model, base_url), prefers_list_price=True)
        return self._connect(model, access)

    def _backed(self, client: Client) -> Client:
        return replace(client, fallback=self.fallback) if client.profile.is_chat else client

    def _access_for(self, role: str, model: ModelChoice, base_url: str | None) -> Access:
        """The drafter's key and headers follow a further model to no other server."""
        access = self._access if model == self._model else replace(self._access, profile={})
        is_same_server = base_url in (None, access.endpoint.base_url)
        if provider_of(model) == provider_of(self._model) and is_same_server:
            return access
        key = None
        if not (is_same_server or _is_providers_own(provider_of(model), base_url or "")):
            key = os.environ.get(f"REDRAFT_{role}_API_KEY") or NO_KEY
        endpoint = Endpoint(base_url, api_key=key, is_foreign=key is not None)
        return replace(access, endpoint=endpoint, params={}, pacer=Pacer(None, None))

    def _connect(self, model: ModelChoice, access: Access) -> Client:
        if model != "local":
            return connect(model, access)
        self.local_model = self._meaning_of_local
        return replace(connect(f"local:{self.local_model}", access), name="local")


def _is_providers_own(provider: str, base_url: str) -> bool:
    """Whether the provider's variable holds a key for this server."""
    name = provider.removesuffix("-responses")
    variable = "AZURE_OPENAI_ENDPOINT" if name == "azure" else f"{name.upper()}_BASE_URL"
    chosen = os.environ.get(variable) or _SERVERS.get(name)
    return chosen is not None and Endpoint(chosen).root == Endpoint(base_url).root


def _ladder_urls(settings: Settings) -> list[str | None]:
    models, urls = settings.escalate_to, settings.escalate_base_url
    if len(urls) == len(models):
        return [url or None for url in urls]
    if not urls or (len(urls) == 1 and len(set(map(provider_of, models))) == 1):
        return [urls[0] if urls else None for _ in models]
    raise InputError(
        "Give one --escalate-base-url for each --escalate-to, in the same order. "
        'An empty one, "", leaves that model where it is.'
    )
