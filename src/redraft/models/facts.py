"""What Pydantic AI's profiles know of a hosted model, as the fields of a `Profile`.

That library takes half a second to import, so what it says of a name is kept in the cache folder.
"""

import contextlib
import functools
import importlib.util
import json
import re
from pathlib import Path
from typing import Any

from redraft.core.calls import fingerprint
from redraft.core.model import EFFORTS
from redraft.models.prices import listed_price
from redraft.models.weights import cache_folder

Facts = dict[str, Any]

# A gateway or a cloud puts its own words before a model's name.
_FAMILY = re.compile(r"(?:^|[/.:])((gpt-\d|o\d(?=-|$)|claude-|gemini-|m(?:agi|i)stral-)[^@:]*)")
_LEVELS = ("low", "medium", "high")


@functools.cache
def facts_of(name: str) -> Facts:
    """Empty for a model that it does not know. That one's server will say what it refuses."""
    if not (found := _FAMILY.search(name.lower())):
        return {}
    library = importlib.util.find_spec("pydantic_ai")
    versions = [Path(file).stat().st_mtime for file in (__file__, str(library and library.origin))]
    kept = cache_folder() / "facts" / f"{fingerprint([found[1], versions])}.json"
    with contextlib.suppress(OSError, ValueError):
        return _with_tuples(json.loads(kept.read_bytes()))
    read = {"c": _of_claude, "ge": _of_gemini, "m": _of_mistral}
    facts = next((v for k, v in read.items() if found[2].startswith(k)), _of_gpt)(found[1])
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(facts), encoding="utf-8")
    return _with_tuples(facts)


def _with_tuples(facts: Facts) -> Facts:
    if "efforts" not in facts:
        return facts
    return {**facts, "efforts": tuple(effort for effort in EFFORTS if effort in facts["efforts"])}


def _of_gpt(name: str) -> Facts:
    from pydantic_ai.providers.openai import OpenAIProvider

    known: Any = OpenAIProvider.model_profile(name) or {}
    if not known.get("supports_thinking"):
        is_new = listed_price("openai", name) is None
        return {"thinks_unasked": True} if is_new else {"efforts": []}
    optional = {
        "none": known.get("openai_supports_reasoning_effort_none"),
        "minimal": known.get("openai_supports_minimal_reasoning_effort"),
        "xhigh": True,
        "max": known.get("openai_responses_supports_max_reasoning_effort"),
    }
    has_breakpoints = known.get("openai_supports_prompt_cache_breakpoints")
    return {
        "efforts": list(known.get("openai_reasoning_efforts", _levels_and(optional))),
        "takes_temperature": False,
        "thinks_unasked": bool(known.get("thinking_enabled_by_default")),
        "tools_need_responses": bool(known.get("openai_chat_function_tools_require_reasoning_off")),
        "cache_mark": "prompt_cache_breakpoint" if has_breakpoints else None,
    }


def _of_claude(name: str) -> Facts:
    from pydantic_ai.profiles.anthropic import anthropic_model_profile

    known: Any = anthropic_model_profile(name.replace(".", "-")) or {}
    limit = known.get("anthropic_max_output_tokens")
    if not (limit or known.get("anthropic_rejects_max_tokens_beyond_context_window")):
        return {"thinks_unasked": True, "cache_mark": "cache_control"}
    is_adaptive = known.get("anthropic_supports_adaptive_thinking")
    cannot_stop = ("thinking_always_enabled", "anthropic_disables_thinking_with_between_tools")
    optional = {
        "none": not any(map(known.get, cannot_stop)),
        "xhigh": known.get("anthropic_supports_xhigh_effort"),
        "max": known.get("anthropic_supports_max_effort"),
    }
    return {
        "efforts": _levels_and(optional),
        "thinks_by_budget": not is_adaptive,
        "thinks_unasked": bool(known.get("thinking_enabled_by_default")),
        "takes_temperature": not known.get("anthropic_disallows_sampling_settings"),
        "takes_schema": bool(known.get("supports_json_schema_output")),
        "takes_forced_tool": known.get("supports_forced_tool_choice", True),
        "output_limit": limit,
        "cache_mark": "cache_control",
    }


def _of_gemini(name: str) -> Facts:
    from pydantic_ai.profiles.google import google_model_profile

    known: Any = google_model_profile(name) or {}
    if not known.get("supports_thinking"):
        return {"efforts": []}
    has_levels = known.get("google_supports_thinking_level")
    optional = {
        "none": not (has_levels or known.get("thinking_always_enabled")),
        "minimal": known.get("google_supports_minimal_thinking_level"),
    }
    listed = [level.lower() for level in known.get("google_thinking_levels", ())]
    return {
        "efforts": listed or _levels_and(optional),
        "thinks_by_budget": not has_levels,
        "thinks_unasked": bool(known.get("thinking_enabled_by_default")),
    }


def _of_mistral(name: str) -> Facts:
    if not importlib.util.find_spec("mistralai"):
        return {}
    from pydantic_ai.providers.mistral import MistralProvider

    known: Any = MistralProvider.model_profile(name) or {}
    is_always_on = bool(known.get("thinking_always_enabled"))
    usual = ("none", "high") if known.get("supports_thinking") and not is_always_on else ()
    efforts = known.get("mistral_reasoning_efforts", usual)
    return {"efforts": list(efforts), "thinks_unasked": is_always_on}


def _levels_and(optional: Facts) -> list[str]:
    return [*_LEVELS, *filter(optional.get, optional)]
