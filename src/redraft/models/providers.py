"""Turns a model's name into a `Client`. A new provider is one module and one line here."""

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from redraft.core.errors import InputError, unknown
from redraft.models.adapter import Adapter, Endpoint
from redraft.models.client import Client
from redraft.models.connections import require_sdk
from redraft.models.function import FunctionModel
from redraft.models.llama import TEMPLATE_TOKENS, output_cap
from redraft.models.local import LocalModel
from redraft.models.pacing import Pacer
from redraft.models.prices import Price, flat_price, listed_price

ModelChoice = str | Callable[..., Any]

# provider -> its adapter in the module of the same name, and its SDK
_HOSTED = {
    "openai": ("OpenAIModel", "openai"),
    "anthropic": ("AnthropicModel", "anthropic"),
    "gemini": ("GeminiModel", "google.genai"),
    "mistral": ("MistralModel", "mistralai.client"),
    "ollama": ("OllamaModel", "ollama"),
}
PROVIDERS = ("local", *_HOSTED, "trained")
_SHORTEST_SECRET = 8  # hiding a shorter header value, such as "1", would garble messages


@dataclass(frozen=True)
class Access:
    """How to reach a model, apart from its name."""

    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict)
    price: tuple[float, float] | None = None
    trained_as: Literal["critic", "generator"] = field(default="generator", kw_only=True)
    pacer: Pacer = field(default_factory=lambda: Pacer(None, None))
    remote: "Callable[[ModelChoice, Access], Adapter] | None" = None
    """Gives an adapter that has the calls made on other machines, which hold the key."""


def provider_of(model: ModelChoice) -> str:
    return model.partition(":")[0] if isinstance(model, str) else "function"


def connect(model: ModelChoice, access: Access) -> Client:
    provider = provider_of(model)
    name = model.partition(":")[2] if isinstance(model, str) else ""

    def find_price() -> Price | None:
        return flat_price(*access.price) if access.price else listed_price(provider, name)

    def here_or_there(build: Callable[[], Adapter]) -> Adapter:
        return access.remote(model, access) if access.remote else build()

    if isinstance(model, str) and provider not in PROVIDERS:
        hosted = (f"{each}:NAME" for each in _HOSTED)
        raise unknown("model", model, ["local", *hosted, "trained:DIR"])
    if access.base_url and provider not in _HOSTED:
        raise InputError("A base URL needs a model on that server, such as --model openai:NAME.")
    if not isinstance(model, str):
        label = getattr(model, "__name__", type(model).__name__)
        return Client(f"function {label}", here_or_there(lambda: FunctionModel(model)), find_price)
    if provider == "local":
        return Client(
            model,
            here_or_there(lambda: LocalModel(name)),
            find_price,
            access.params,
            is_embedded=True,
            template_tokens=TEMPLATE_TOKENS,
            output_cap=output_cap,
        )
    if provider == "trained":
        from redraft.models.trained.adapter import TrainedModel
        from redraft.models.trained.folder import read_manifest

        manifest = read_manifest(name, access.trained_as)
        adapter = here_or_there(lambda: TrainedModel(name, manifest))
        return Client(model, adapter, find_price, manifest=manifest, output_cap=lambda _: 64)
    if not name.strip():
        raise InputError(f"Name the model, as in --model {provider}:NAME. There is no default.")
    _validate(access)
    adapter = here_or_there(lambda: _hosted(provider, name, access))
    words = [word for value in access.headers.values() for word in value.split()]
    key = getattr(adapter, "key", None) or ""
    secrets = [text for text in (key, *words) if len(text) >= _SHORTEST_SECRET]
    sdk = _HOSTED[provider][1]
    return Client(model, adapter, find_price, access.params, access.pacer, sdk=sdk, secrets=secrets)


def _hosted(provider: str, name: str, access: Access) -> Adapter:
    adapter_name, sdk = _HOSTED[provider]
    require_sdk(sdk, extra=provider)
    adapter_type = getattr(importlib.import_module(f"redraft.models.{provider}"), adapter_name)
    adapter: Adapter = adapter_type(Endpoint(name, access.base_url, access.headers))
    return adapter


def _validate(access: Access) -> None:
    for name, value in access.headers.items():
        is_plain = isinstance(value, str) and re.fullmatch(r"[ -~]*", value)
        if not (is_plain and re.fullmatch(r"[\w.-]+", name, re.ASCII)):
            raise InputError(f'The header "{name}" must be one line of plain ASCII.')
    if access.base_url is None:
        return
    try:
        url = urlsplit(access.base_url)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", access.base_url):
        raise InputError("A base URL looks like http://localhost:8080/v1, with http or https.")
    if url.username or url.password or url.query:
        raise InputError(
            "A base URL is stored with each run, so it may hold no password or query. "
            "Use the provider's key variable, or --header."
        )
