"""What is known about models, by name. An unknown model on a server is taken to be capable."""

import json
import re
from dataclasses import replace
from importlib import resources
from typing import Any

from redraft.core.calls import Reply, Request
from redraft.core.model import Profile
from redraft.formats.replies import json_values
from redraft.models.facts import facts_of
from redraft.models.translation import ToolCall
from redraft.models.weights import SMALL_REPO

_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+(?:\.\d+)?)b|\d{2,3}m)(?![a-z\d])", re.IGNORECASE)
_LARGEST_SMALL_MODEL = 4  # billions of parameters


def profile_for(name: str, base: Profile | None = None) -> Profile:
    """`base` holds what is true of a provider's models whatever their names."""
    profile = base or Profile()
    if sizes := [float(billions or 0) for billions in _SIZE.findall(name.rpartition("/")[2])]:
        is_small = max(sizes) <= _LARGEST_SMALL_MODEL
        profile = replace(profile, prompt_style="simple" if is_small else "standard")
    if profile.is_remote:
        profile = replace(profile, **facts_of(name))
    if "SmolLM3" in name:
        profile = replace(profile, calls_in_text=True)
    if name == SMALL_REPO:
        # The threshold is where its verdicts on the first 36 dev cases in benchmarks/cases balance.
        profile = replace(profile, yes_threshold=0.72)
    return profile


def chat_template_for(name: str) -> str | None:
    """A template to use in place of the one in a local model's file."""
    if "smollm3" not in name.rpartition("/")[2].lower():
        return None
    return (resources.files("redraft.models") / "smollm3.jinja").read_text(encoding="utf-8")


def without_quirks(reply: Reply, request: Request, profile: Profile) -> Reply:
    """Correct the habits that its profile names."""
    may_call = request.params.get("tools") and request.params.get("tool_choice") != "none"
    if profile.calls_in_text and may_call and (calls := reply.tool_calls or _calls_in(reply.text)):
        return replace(reply, text=reply.text if reply.tool_calls else "", tool_calls=calls)
    if reply.probabilities and "yes" in reply.probabilities:
        yes = reply.probabilities["yes"] * (1 - profile.yes_threshold) / profile.yes_threshold
        return replace(reply, probabilities={**reply.probabilities, "yes": yes})
    return reply


def _calls_in(reply: str) -> list[dict[str, Any]]:
    """The calls that a reply opens with, a lead-in aside. A later one may be only an example."""
    text, calls, done = re.sub(r"\A[^\n{]*:\n", "", reply.strip()), [], 0
    for value, start, end in json_values(text):
        is_call = isinstance(value, dict) and value.keys() == {"name", "arguments"}
        if not is_call or re.sub(r"```\w*|</?tool_call>", "", text[done:start]).strip():
            break
        calls.append(ToolCall(None, str(value["name"]), json.dumps(value["arguments"])).to_dict())
        done = end
    return calls
