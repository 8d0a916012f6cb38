"""Turns a model's name, or a user's function or object, into a `Client`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast
from urllib.parse import urlsplit

from redraft.core.calls import Reply, Request
from redraft.core.errors import InputError, ModelError, UnavailableError, unknown
from redraft.core.model import Endpoint, Model, Profile, is_of_pydantic_ai
from redraft.core.registry import MODELS
from redraft.core.settings import ModelChoice
from redraft.core.signatures import parameters_of
from redraft.models.client import Client
from redraft.models.fitting import with_room_to_think
from redraft.models.function import FunctionModel
from redraft.models.pacing import Pacer
from redraft.models.prices import Price, flat_price, listed_price
from redraft.models.profiles import profile_for
from redraft.models.refusals import Lessons

_lessons: dict[tuple[str, str | None], Lessons] = {}
_SHORTEST_SECRET = 8  # hiding a shorter header value, such as "1", would garble messages
_NEEDS_SERVER = "A base URL needs a model on that server, such as --model openai:NAME."


@dataclass(frozen=True)
class Access:
    """How to reach and use a model, apart from its name."""

    endpoint: Endpoint = field(default_factory=Endpoint)
    params: Mapping[str, Any] = field(default_factory=dict)
    price: tuple[float, float] | None = None
    prefers_list_price: bool = False
    """Whether `price` is only for a model that has no list price."""
    profile: Mapping[str, Any] = field(default_factory=dict)
    """The user's corrections."""
    reasoning_effort: str | None = None
    output_tokens: int = 0
    """What the user allows a draft. No role's automatic cap is lower."""
    pacer: Pacer = field(default_factory=lambda: Pacer(None, None))
    on_workers: Callable[[ModelChoice, Endpoint], Model] | None = None
    """Gives the same model on other machines, which hold the key."""
    may_be_unavailable: bool = False
    """Whether a missing key or package is an error only once the model is needed."""


@dataclass(frozen=True)
class Unavailable:
    error: UnavailableError

    async def complete(self, request: Request) -> Reply:
        raise ModelError(str(self.error), "auth")


def provider_of(model: ModelChoice) -> str:
    """With Pydantic AI, the service behind it too: two of those share no key."""
    if not isinstance(model, str):
        return "function"
    return ":".join(model.split(":")[: 1 + model.startswith("pydantic-ai:")])


def connect(choice: ModelChoice, access: Access) -> Client:
    provider, endpoint = provider_of(choice), access.endpoint
    name = choice.partition(":")[2] if isinstance(choice, str) else ""
    on_workers = access.on_workers(choice, endpoint) if access.on_workers else None
    try:
        model = _named(choice, endpoint) if isinstance(choice, str) else _given(choice, endpoint)
    except UnavailableError as error:
        if not (on_workers or access.may_be_unavailable):
            raise
        model = on_workers or Unavailable(error)

    def find_price() -> Price | None:
        price = flat_price(*access.price) if access.price else None
        if price and not access.prefers_list_price:
            return price
        return listed_price(*getattr(model, "priced_as", (provider, name))) or price

    profile = getattr(model, "profile", None) or profile_for(name)
    if not isinstance(profile, Profile):
        raise MODELS.broken(provider, f"has a profile that is no Profile: {profile!r:.60}")
    room = max(profile.usual_output_tokens, access.output_tokens)
    profile = replace(profile, usual_output_tokens=room)
    profile = with_room_to_think(profile, access.reasoning_effort)
    profile = profile.corrected(access.profile) if access.profile else profile
    if provider in ("openai", "azure") and hasattr(model, "profile"):
        model.profile = profile  # by which it picks the API for tools
    keys = [getattr(model, "key", None), endpoint.api_key, *_header_secrets(endpoint.headers)]
    keys += _header_secrets(getattr(model, "own_headers", {}))
    learnt = Lessons()
    if isinstance(choice, str):
        address = getattr(model, "address", None) or endpoint.base_url
        learnt = _lessons.setdefault((choice, address), learnt)
    return Client(
        choice if isinstance(choice, str) else _label(choice),
        model,
        profile,
        find_price,
        access.pacer,
        access.params,
        [key for key in keys if isinstance(key, str)],
        on_workers,
        reasoning_effort=access.reasoning_effort,
        learnt=learnt,
    )


def _header_secrets(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        words = str(value).split()
        yield from (word for word in words if len(word) >= _SHORTEST_SECRET)
        yield from words[-1:] if re.search("auth|key|token|secret", name, re.IGNORECASE) else ()


def _label(model: Any) -> str:
    if is_of_pydantic_ai(model):
        return f"pydantic-ai:{model.system}:{model.model_name}"
    name = getattr(model, "__name__", type(model).__name__)
    return f"function {name}" if callable(model) else name


def _given(model: Any, endpoint: Endpoint) -> Model:
    if endpoint.base_url:
        raise InputError(_NEEDS_SERVER)
    if is_of_pydantic_ai(model):
        return cast(Model, MODELS.load("pydantic-ai")(model, endpoint))
    return FunctionModel(model) if callable(model) else model


def _named(choice: str, endpoint: Endpoint) -> Model:
    provider, _, name = choice.partition(":")
    if provider not in MODELS:
        forms = {"local": "local", "trained": "trained:DIR"}
        raise unknown("model", choice, [forms.get(name, f"{name}:NAME") for name in MODELS.names()])
    factory = MODELS.load(provider)
    if not callable(factory):
        raise MODELS.broken(provider, "must be a function of the model's name.")
    parameters = parameters_of(factory)
    if "messages" in parameters:
        return _given(factory, endpoint)
    if is_on_server := "endpoint" in parameters:
        if not name.strip():
            raise InputError(f"Name the model, as in --model {provider}:NAME. There is no default.")
        _validate(endpoint)
    elif endpoint.base_url:
        raise InputError(_NEEDS_SERVER)
    with MODELS.blaming(provider):
        made = factory(name, endpoint=endpoint) if is_on_server else factory(name)
    if not (hasattr(made, "complete") or callable(made)):
        raise MODELS.broken(provider, f"gave {made!r:.60}, and not a Model or a function.")
    return made if hasattr(made, "complete") else FunctionModel(made)


def _validate(endpoint: Endpoint) -> None:
    for name, value in endpoint.headers.items():
        is_plain = isinstance(value, str) and re.fullmatch(r"[ -~]*", value)
        if not (is_plain and re.fullmatch(r"[\w.-]+", name, re.ASCII)):
            raise InputError(f'The header "{name}" must be one line of plain ASCII.')
    if endpoint.base_url is None:
        return
    try:
        url = urlsplit(endpoint.base_url)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", endpoint.base_url):
        raise InputError("A base URL looks like http://localhost:8080/v1, with http or https.")
    if url.username or url.password or not re.fullmatch(r"(?:api-version=[\w.-]+)?", url.query):
        raise InputError(
            "A base URL is stored with each run, so it may hold no password or query. "
            "Use the provider's key variable, or --header."
        )
