"""How large a context to ask for. All of a server's calls share it, and it is held in memory."""

import contextlib
from pathlib import Path

import psutil

from redraft.core import limits
from redraft.core.errors import ModelError
from redraft.models.llama.header import architecture_of
from redraft.models.weights import size_of

_USUAL_TOKENS = 10_240  # eight calls at once, each with a short prompt and the usual output cap
_LEAST_TOKENS = 4096
_USUAL_BYTES = 2 * 2**30  # what the usual context takes, at most, on a model of a few billions
_SHARE_OF_FREE_MEMORY = 0.8


def first_size(model: Path) -> int:
    if limits.CONTEXT_TOKENS.is_set:
        return limits.CONTEXT_TOKENS.value
    is_roomy = _free_bytes() >= size_of(model) + _USUAL_BYTES
    return _USUAL_TOKENS if is_roomy else _LEAST_TOKENS


def larger_size(model: Path, present: int, wanted: int) -> int:
    """At least `wanted` if memory allows, and never less than `present`."""
    if limits.CONTEXT_TOKENS.is_set:
        return max(present, limits.CONTEXT_TOKENS.value)
    affordable = present + int(_free_bytes() * _SHARE_OF_FREE_MEMORY) // _bytes_a_token(model)
    return min(wanted * 5 // 4, affordable)  # a revision will need a little more than its draft


def too_long(prompt_tokens: int, room: int, own_limit: int) -> ModelError:
    if room >= own_limit:
        advice = "use a model with a longer context"
    elif limits.CONTEXT_TOKENS.is_set:
        advice = f"raise {limits.CONTEXT_TOKENS.variable}, up to {own_limit:,}"
    else:
        advice = f"free some memory: the model itself takes up to {own_limit:,}"
    return ModelError(
        f"The prompt is too long for this model: {prompt_tokens:,} tokens, and its context holds "
        f"{room:,}. Shorten it, or {advice}.",
        "context",
    )


def _bytes_a_token(model: Path) -> int:
    """Its keys and values, at 16 bits. Models with sliding windows need less."""
    facts = architecture_of(model)

    def fact(name: str, default: int = 1) -> int:
        value = facts.get(name, default)
        return int(max(value) if isinstance(value, list) else value) or 1

    heads = fact("attention.head_count")
    head_size = fact("attention.key_length", fact("embedding_length") // heads)
    return 2 * 2 * fact("block_count") * fact("attention.head_count_kv", heads) * head_size


def _free_bytes() -> int:
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # a container's limit, which psutil cannot see
        group = Path("/sys/fs/cgroup")
        held = (group / "memory.stat").read_text().split()
        used = int(held[held.index("anon") + 1])
        free = min(free, max(int((group / "memory.max").read_text()) - used, 0))
    return int(free)
