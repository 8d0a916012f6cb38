"""The turns that tell a model what was wrong with its tool calls."""

import json
import re

from redraft.core.calls import Message
from redraft.core.candidates import Candidate
from redraft.core.parts import TEXT
from redraft.models.translation import as_object

_BAD_CALL = "Error: this call was not run. {faults} Correct it and call again, or answer in words."
_HELD_CALL = "This call was not run, as another was faulty. Send it again, unchanged."


def repair_turns(draft: Candidate) -> list[Message]:
    """Providers require a result for every call, so each finding is sent as one."""
    parts, findings = draft.parts, draft.findings
    calls = {f"call {number}": call for number, call in enumerate(parts.tool_calls or (), 1)}
    general = [finding.message for finding in findings if finding.where not in calls]
    results: list[Message] = []
    for place, call in calls.items():
        faults = dict.fromkeys([*(f.message for f in findings if f.where == place), *general])
        result = _BAD_CALL.format(faults=" ".join(faults)) if faults else _HELD_CALL
        results.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    called = {
        "role": "assistant",
        "content": parts.texts[TEXT] or None,
        "tool_calls": list(map(_acceptable, calls.values())),
    }
    return [{**called, **(parts.reasoning or {})}, *results]


def _acceptable(call: Message) -> Message:
    """Servers refuse a conversation that holds broken JSON, or a name with odd characters."""
    name = re.sub(r"[^\w.-]", "_", call["function"]["name"], flags=re.ASCII)[:64] or "unnamed"
    arguments = json.dumps(as_object(call["function"]["arguments"]), ensure_ascii=False)
    return {**call, "function": {"name": name, "arguments": arguments}}
