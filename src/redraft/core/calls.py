"""What goes to a model and what comes back."""

import asyncio
import hashlib
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from redraft.core.events import Listener
from redraft.core.results import Usage

# Chat messages keep OpenAI's shape, so that parts which redraft does not read pass through intact.
Message = Mapping[str, Any]

SYSTEM_ROLES = ("system", "developer")
BYTES_PER_TOKEN = 3  # English averages about 4; a budget should err on the safe side
ALL_REASONING = (
    "The reply was all reasoning, and ended before its answer. If a token limit ended it, raise "
    "--max-output-tokens or lower --reasoning-effort."
)
EARLIER_TURNS = "_earlier_turns"
"""The field of a message with the turns that led to its thinking, and that its client never saw."""
_TOKENS_PER_MESSAGE = 4


@dataclass(frozen=True)
class StreamListener:
    """Follows one call while it runs."""

    on_text: Callable[[str], None] | None = None
    """Takes each piece of the reply. Without it, nothing is streamed."""
    on_event: Listener = lambda _: None
    has_failed: Callable[[str], bool] | None = None
    """Whether a reply that begins so is not worth finishing."""

    def from_any_thread(self) -> "StreamListener":
        """A listener that any thread may call, and that passes each call to the current loop."""
        loop, thread = asyncio.get_running_loop(), threading.current_thread()

        def relay(callback: Callable[[Any], object]) -> Callable[[Any], None]:
            def call_on_loop(value: Any) -> None:
                if threading.current_thread() is thread:
                    callback(value)
                elif not loop.is_closed():
                    loop.call_soon_threadsafe(callback, value)

            return call_on_loop

        return StreamListener(relay(self.on_text) if self.on_text else None, relay(self.on_event))


@dataclass(frozen=True)
class Request:
    """One call to a model."""

    messages: tuple[Message, ...]
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    listener: StreamListener = field(default=StreamListener(), compare=False, repr=False)

    # Hints. A model that cannot use one ignores it.
    varied: bool = False
    """The reply should be sampled: greedy decoding tends to copy what the model wrote before."""
    schema: Mapping[str, Any] | None = None
    """The reply should be JSON that fits this schema."""
    grammar: str | None = None
    """The reply should fit this grammar, in llama.cpp's notation."""
    choices: tuple[str, ...] = ()
    """The reply should be one of these words, and the probability of each is wanted."""
    length: Literal["sentence", "list"] | None = None
    """How much is enough, for a model that would ramble on."""
    reasoning_effort: str | None = None
    """One of the profile's `efforts`."""
    thinking_tokens: int | None = None
    """The same effort, for a model that takes it as a number of tokens."""
    shared_prefixes: tuple[int, ...] = field(default=(), compare=False)
    """After how many characters of the messages' text each prefix ends that will be sent again."""
    cache_mark: str | None = field(default=None, compare=False)
    """As in the profile."""
    code_only: bool = field(default=False, compare=False)
    """Only a block of code is wanted, so what a model adds after one need not be written."""

    def to_dict(self) -> dict[str, Any]:
        """What is stored and hashed. A field that is not set is left out, so new ones are safe."""
        unset: tuple[object, ...] = (None, (), {}, self.listener)
        fields = vars(self) | dict.fromkeys(("shared_prefixes", "cache_mark", "code_only"))
        return {k: v for k, v in fields.items() if v is not False and v not in unset}

    def estimate_input_tokens(self) -> int:
        text = sum(estimate_tokens(text_of(message)) for message in self.messages)
        tools = [
            self.params.get("tools"),
            *(message.get("tool_calls") for message in self.messages),
        ]
        text += sum(estimate_tokens(json.dumps(tool)) for tool in tools if tool)
        return text + _TOKENS_PER_MESSAGE * len(self.messages)

    def output_cap(self, usual: int = 4096) -> int:
        """A cap for when one is needed. A revision may be as long as the longest text shown."""
        return self.max_tokens or max(usual, *(estimate_tokens(text_of(m)) for m in self.messages))


@dataclass(frozen=True)
class Reply:
    """A model's answer to one request. Without `usage`, the tokens are estimated."""

    text: str
    finish_reason: str = "stop"
    """`stop`, `length` or `refused`; or `stopped` or `too-long`, if redraft ended it."""
    usage: Usage = field(default_factory=Usage)
    probabilities: Mapping[str, float] | None = None
    """The probability of each of the request's `choices`, where the model can tell."""
    tool_calls: Sequence[Mapping[str, Any]] | None = None
    model: str | None = None
    """The model that answered, which the run fills in."""
    runtime: str | None = None
    """The program that ran the model, if it ran on this machine."""
    cached_tokens: int = 0
    """How many of the input tokens were read from the provider's cache."""
    cache_write_tokens: int = 0
    reasoning: Mapping[str, Any] | None = None
    """With tool calls: the fields of its message that the model needs back with their results."""
    stop_sequence: str | None = None
    """The one that ended it, if the server says."""

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == "length"


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def text_of(message: Message) -> str:
    """A message's text, without its images or other parts."""
    content = message.get("content")
    if isinstance(content, list | tuple):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(str(part.get("text", "")) for part in parts)
    return content if isinstance(content, str) else ""


def media_in(messages: Sequence[Message]) -> list[Mapping[str, Any]]:
    """Their images and documents."""
    lists = (message["content"] for message in messages if isinstance(message.get("content"), list))
    return [part for parts in lists for part in parts if part.get("type") != "text"]


def user_with_media(text: str, media: Sequence[Mapping[str, Any]]) -> Message:
    parts = [{"type": "text", "text": text}, *media]
    return {"role": "user", "content": parts} if media else user(text)


def transcript(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"{message['role']}: {text_and_calls(message)}" for message in messages)


def text_and_calls(message: Message) -> str:
    return with_calls_shown(text_of(message), message.get("tool_calls"))


def with_calls_shown(text: str, tool_calls: Any) -> str:
    """A message's text and its tool calls, as a judge or a person reads them."""
    shown = [
        f"{function.get('name')}({function.get('arguments')})"
        for call in tool_calls or ()
        if isinstance(call, dict) and isinstance(function := call.get("function"), dict)
    ]
    return "\n".join([*filter(None, [text]), *(f"Tool call: {piece}" for piece in shown)])


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
