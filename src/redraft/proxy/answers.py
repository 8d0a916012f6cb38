"""A run, or a failure, as a chat completion. The other protocols are translated from that."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from redraft.core.calls import EARLIER_TURNS, Reply
from redraft.core.errors import ModelError, RedraftError
from redraft.core.feedback import Finding
from redraft.core.results import Run, Usage
from redraft.proxy.gate import Gate
from redraft.proxy.protocols import WRITTEN, Json

_CODES = {
    "auth": "invalid_api_key",
    "quota": "insufficient_quota",
    "unknown-model": "model_not_found",
    "context": "context_length_exceeded",
    "busy": "rate_limit_exceeded",
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ENDINGS = {"length": "length", "refused": "content_filter", "withheld": "content_filter"}
_REPORTED = ("id", "status", "basis", "stop_reason", "answer", "error", "withheld")
_STORED = "The details are kept with the run."


@dataclass(frozen=True)
class ProxyAnswer:
    status: int
    body: Mapping[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal(status: int, message: str, code: str | None = None, **headers: str) -> ProxyAnswer:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    error = {"message": message, "type": kind, "param": None, "code": code}
    return ProxyAnswer(
        status, {"error": error}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def completion(
    report: Json, request: Json, reply: Reply, total: Usage | None = None, cached: int = 0
) -> dict[str, Any]:
    """`total` is the whole run's usage, and `cached` is of that. `report` is our own field."""
    message: dict[str, Any] = {"role": "assistant", "content": reply.text, "refusal": None}
    finish = _ENDINGS.get(reply.finish_reason, "stop")
    if reply.tool_calls:
        message |= {"content": reply.text or None, "tool_calls": reply.tool_calls}
        message |= {k: v for k, v in (reply.reasoning or {}).items() if k != EARLIER_TURNS}
        finish = "tool_calls"
    elif reply.finish_reason == "refused":
        message |= {"content": None, "refusal": reply.text}
    total = total or reply.usage
    return {
        "id": f"chatcmpl-{report['id']}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": str(request.get("model", "redraft")),
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": total.input_tokens,
            "completion_tokens": total.output_tokens,
            "total_tokens": total.tokens,
            "prompt_tokens_details": {"cached_tokens": cached or reply.cached_tokens},
        },
        "redraft": report,
        WRITTEN: reply,
    }


def answer_for(run: Run, request: Json, gate: Gate, failure: RedraftError | None) -> ProxyAnswer:
    """A draft beats an error, so a failure after the first draft shows only in the status."""
    report = _report(run, gate)
    headers = {f"x-redraft-{name}": str(report[name]) for name in ("id", "status", "rounds")}
    best = gate.active.best if gate.active and gate.active.drafts else None
    is_partial = bool(best and best.parts.is_unfinished and not best.calls_tools)
    is_declined = isinstance(failure, ModelError) and failure.cause == "refused"
    reply = replace((best and best.reply) or Reply(""), tool_calls=None, finish_reason="stop")
    if run.withheld and gate.policy.on_fail == "error":
        failed = refusal(422, gate.policy.blocked_message, "withheld")
        return ProxyAnswer(422, {**failed.body, "redraft": report}, headers)
    if run.withheld or (is_declined and (gate.released or (gate.guards_words and not best))):
        words = gate.released + gate.policy.blocked_message
        reply = replace(reply, text=words, finish_reason="withheld", stop_sequence=None)
    elif is_declined and not best:
        reply = Reply(run.error or "", "refused")
    elif not best or (failure and is_partial):
        failed = failure_of(failure, _STORED if best else run.error, run.stop_reason)
        return ProxyAnswer(failed.status, failed.body, {**failed.headers, **headers})
    else:
        is_cut = is_partial or any(finding.kind == "cut-off" for finding in run.findings)
        reply = replace(
            reply,
            text=gate.words_of(run),
            finish_reason="length" if is_cut else "stop",
            tool_calls=run.tool_calls,
            reasoning=best.parts.reasoning
            if gate.may_quote(run) and not gate.guards_words
            else None,
        )
    cached = gate.active.journal.cached_tokens if gate.active else 0
    return ProxyAnswer(200, completion(report, request, reply, run.usage, cached), headers)


def _report(run: Run, gate: Gate) -> dict[str, Any]:
    report = {
        **{name: getattr(run, name) for name in _REPORTED},
        "rounds": max(len(run.drafts) - 1, 0),
        "findings": [finding.to_dict() for finding in run.findings],
        "usage": run.usage.to_dict(),
    }
    if gate.may_quote(run):
        return report
    findings = [Finding(kind=finding.kind, message=_STORED).to_dict() for finding in run.findings]
    is_sent = not run.withheld and gate.words_of(run) == run.text
    answer = run.answer if is_sent else None
    return {**report, "findings": findings, "answer": answer, "error": run.error and _STORED}


def failure_of(failure: RedraftError | None, message: str | None, reason: str) -> ProxyAnswer:
    message = message or "The run gave no answer."
    if not isinstance(failure, ModelError):
        return refusal({"deadline": 504, "budget": 400}.get(reason, 500), message, reason)
    status = failure.status or (400 if failure.cause in ("context", "request") else 502)
    seconds = failure.retry_after
    wait = {} if seconds is None else {"retry_after": str(max(math.ceil(seconds), 0))}
    return refusal(status if status >= 400 else 502, message, _CODES.get(failure.cause), **wait)
