"""What a model must offer, and the facts about it that shape its requests."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Protocol

from redraft.core.calls import Reply, Request
from redraft.core.errors import InputError, unknown

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

NO_KEY = "no-key-was-given"
"""Stands in for a key, so that neither redraft nor an SDK takes one from the environment."""
_SHORT_REPLY_TOKENS = {"sentence": 48, "list": 120}


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Facts about one model. The defaults describe a capable chat model on a server."""

    prompt_style: Literal["standard", "simple"] = "standard"
    """`simple` is for a small model. It picks the judge's backend, and the reviser's."""
    is_remote: bool = True
    """Whether its calls are paced, given a time limit and retried."""
    is_chat: bool = True
    """A model that is not gives no opinions, and always writes a whole draft."""
    takes_temperature: bool = True
    """If not, it is sent no `temperature`, and no `top_p` or `top_k` from the proxy's clients."""
    takes_schema: bool = True
    """Whether a reply's schema is sent as a parameter too."""
    efforts: tuple[str, ...] = EFFORTS
    """The reasoning efforts that it takes. It is sent the nearest to the one that is asked for."""
    thinks_by_budget: bool = False
    """Whether it takes its effort as a number of tokens."""
    thinks_unasked: bool = False
    """Whether it thinks if no effort is set, and so needs a larger output cap."""
    takes_forced_tool: bool = True
    """If not, it is only asked to call the tool, and a reply that does not fails."""
    tools_need_responses: bool = False
    """Whether OpenAI takes its tools only through the Responses API, while it thinks."""
    cache_mark: Literal["cache_control", "prompt_cache_breakpoint"] | None = None
    """The field that marks the end of a prefix, if its server caches none without."""
    token_probabilities: bool = False
    """Whether it can reply to a request's `choices` with one token, and their probabilities."""
    context_tokens: int = 120_000
    """What a request and its reply may hold. Longer sources are searched, and texts split."""
    output_limit: int | None = None
    """The most tokens that it can write in one reply."""
    usual_output_tokens: int = 4096
    """Its output cap, when one is needed and none was set."""
    needs_output_cap: bool = False
    """Whether its server refuses a request that has none."""
    rambles: bool = False
    """Whether it must be stopped when a sentence or a short list was asked for."""
    template_tokens: int = 3
    """What its chat template adds to each request."""
    yes_threshold: float = 0.5
    """The probability of "yes" from which its verdict is a pass."""
    calls_in_text: bool = False
    """Whether it may write a tool call as plain JSON, which its server takes for an answer."""

    def __post_init__(self) -> None:
        if not 0 < self.yes_threshold < 1:
            raise ValueError("yes_threshold lies between 0 and 1")
        if (
            min(self.usual_output_tokens, self.output_limit or 1, self.context_tokens) < 1
            or self.template_tokens < 0
        ):
            raise ValueError("a number of tokens is too low")
        if not set(self.efforts) <= set(EFFORTS):
            raise ValueError(f"an effort is one of {', '.join(EFFORTS)}")

    def corrected(self, facts: Mapping[str, Any]) -> "Profile":
        """With a user's corrections. Raises InputError for a bad one."""
        import pydantic

        for name in facts:
            if name not in vars(self):
                raise unknown("fact in --model-profile", str(name), vars(self))
        try:
            return pydantic.TypeAdapter(Profile).validate_python({**asdict(self), **facts})
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            where = " ".join(["--model-profile", *map(str, first["loc"])])
            raise InputError(f"{where}: {first['msg']}.") from None

    @property
    def is_small(self) -> bool:
        return self.prompt_style == "simple"

    @property
    def is_capable(self) -> bool:
        """Whether it is known to be a capable model. A user's function may be anything."""
        return self.is_remote and not self.is_small

    @property
    def text_tokens(self) -> int:
        """The most for one text, which leaves room for its revision and for what is asked."""
        return self.context_tokens * 2 // 5

    def nearest_effort(self, wanted: str | None) -> str | None:
        if wanted is None:
            return None
        level = EFFORTS.index(wanted)
        return min(
            reversed(self.efforts),
            key=lambda level_name: abs(EFFORTS.index(level_name) - level),
            default=None,
        )

    def output_cap(self, request: Request) -> int:
        """The most tokens that this model may write for a request."""
        cap = request.output_cap(self.usual_output_tokens)
        if request.choices and self.token_probabilities:
            cap = 1
        elif request.length and self.rambles:
            cap = min(cap, _SHORT_REPLY_TOKENS[request.length])
        return min(cap, self.output_limit or cap)


class Model(Protocol):
    """A source of replies. It may have a `profile`; if not, it is judged by its name."""

    async def complete(self, request: Request) -> Reply:
        """Make one attempt, and raise ModelError if it fails. redraft does the retrying."""


@dataclass(frozen=True)
class Endpoint:
    """Where the user wants a provider's models to be reached."""

    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    api_key: str | None = field(default=None, repr=False)
    is_foreign: bool = False
    """Whether it is a further server, which nothing from its provider's variables may reach."""

    @property
    def root(self) -> str | None:
        """The base URL for an SDK that adds the version itself."""
        return self.base_url and self.base_url.rstrip("/").removesuffix("/v1").removesuffix(
            "/v1beta"
        )


def is_of_pydantic_ai(model: object) -> bool:
    return any(base.__module__ == "pydantic_ai.models" for base in type(model).__mro__)
