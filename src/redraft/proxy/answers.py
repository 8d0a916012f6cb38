"""A run, or a failure, as a chat completion. The other protocols are translated from that."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from redraft.core.errors import ModelError, RedraftError
from redraft.core.results import Run

_CODES = {
    "auth": "invalid_api_key",
    "quota": "insufficient_quota",
    "unknown-model": "model_not_found",
    "context": "context_length_exceeded",
    "busy": "rate_limit_exceeded",
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Answer:
    status: int
    body: Mapping[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal(status: int, message: str, code: str | None = None, **headers: str) -> Answer:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    error = {"message": message, "type": kind, "param": None, "code": code}
    return Answer(status, {"error": error}, {k.replace("_", "-"): v for k, v in headers.items()})


def answer_for(run: Run, model: str, failure: RedraftError | None) -> Answer:
    """A draft beats an error, so a failure after the first draft shows only in the status."""
    declined = isinstance(failure, ModelError) and failure.cause == "refused"
    rounds = max(len(run.drafts) - 1, 0)
    headers = {
        "x-redraft-id": run.id,
        "x-redraft-status": run.status,
        "x-redraft-rounds": str(rounds),
    }
    if run.text is None and not declined:
        failed = _failure(run, failure)
        return Answer(failed.status, failed.body, {**failed.headers, **headers})
    message: dict[str, Any] = {"role": "assistant", "content": run.text, "refusal": None}
    finish = "length" if any(finding.kind == "cut-off" for finding in run.findings) else "stop"
    if run.tool_calls:
        message |= {
            "content": run.text or None,
            "tool_calls": run.tool_calls,
            **(run._reasoning or {}),
        }
        finish = "tool_calls"
    elif run.text is None:
        message["refusal"], finish = run.error, "content_filter"
    body = {
        "id": f"chatcmpl-{run.id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": run.usage.input_tokens,
            "completion_tokens": run.usage.output_tokens,
            "total_tokens": run.usage.tokens,
        },
        "redraft": {
            **{
                name: getattr(run, name)
                for name in ("id", "status", "basis", "stop_reason", "answer", "error")
            },
            "rounds": rounds,
            "findings": [finding.to_dict() for finding in run.findings],
        },
    }
    return Answer(200, body, headers)


def _failure(run: Run, failure: RedraftError | None) -> Answer:
    message = run.error or "The run gave no answer."
    if not isinstance(failure, ModelError):
        status = {"deadline": 504, "budget": 400}.get(run.stop_reason, 500)
        return refusal(status, message, run.stop_reason)
    status = failure.status or (400 if failure.cause in ("context", "request") else 502)
    seconds = failure.retry_after
    wait = {} if seconds is None else {"retry_after": str(max(math.ceil(seconds), 0))}
    return refusal(status if status >= 400 else 502, message, _CODES.get(failure.cause), **wait)
