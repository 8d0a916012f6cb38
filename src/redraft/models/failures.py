"""Reads a server's refusal the same way for every provider."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from redraft.core.errors import Cause, ModelError
from redraft.core.results import Usage

_QUOTA = re.compile(
    r"insufficient_quota|credit balance|billing_(?:error|hard_limit)|per ?day|spend(?:ing)? limit",
    re.IGNORECASE,
)
_CONTEXT = re.compile(
    r"context[ _](?:length|size|window)|prompt is too long|too many tokens|input token count"
    r"|too large for model|input is too long",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"API[ _]key[ _](?:not valid|invalid|expired)|invalid_api_key|authentication_error",
    re.IGNORECASE,
)
_FORBIDDEN_KEY = re.compile(r"api.?key|credential|permission.(?:denied|error)", re.IGNORECASE)
_FLAGGED = re.compile(r"flagged|moderation|guardrail", re.IGNORECASE)
_BAD_SCHEMA = re.compile(r"json.schema|response.format|grammar", re.IGNORECASE)
_LASTING = re.compile(
    r"invalid|unsupported|validation|bad_?request|not_found|permission|auth|filter|policy|too_large",
    re.IGNORECASE,
)
_CUT_OFF = {"length", "model_length", "max_tokens", "max_output_tokens", "pause_turn"}
_CUT_OFF |= {"model_context_window_exceeded", "continuation"}
_WHOLE = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "completed", "complete"}
_WHOLE |= {"tool_calls", "tool_call", "tool_use", "function_call"}
_DECLINED = re.compile(
    r"refusal|content_filter|sensitive|safety|recitation|blocklist|prohibited|spii|model_armor"
)
_WORTH_RETRYING = re.compile(r"error|abort|insufficient_system_resource|malformed|failed")
_SHOWN_CHARACTERS = 400


def http_failure(
    status: int, body: object, headers: Mapping[str, str], key_variable: str | None
) -> ModelError:
    raw = body if isinstance(body, str) else json.dumps(body, default=str)
    cause = _cause(status, raw)
    key = f"Check {key_variable}" if key_variable else "Check the headers that you send"
    advice = {
        "auth": f"The server refused the key. {key}.",
        "quota": "The account's quota is spent. Add credit, or use another model.",
        "unknown-model": "The server has no such model. Check its name and the base URL.",
        "context": "The prompt is too long for this model. Shorten it, or use a larger model.",
        "busy": "The server is too busy.",
        "transient": "The server failed.",
    }.get(cause, "The server refused the request.")
    return ModelError(
        f"{advice} (HTTP {status}: {_explanation(body)})",
        cause,
        status=status,
        retry_after=_retry_after(headers, raw),
    )


def error_in_reply(error: Any, key_variable: str | None) -> ModelError:
    """An error object that came with status 200, or in the middle of a stream."""
    fields = error if isinstance(error, dict) else {}
    code = " ".join(str(fields.get(key) or "") for key in ("code", "type")).strip()
    if number := re.match(r"[45]\d\d\b", code):
        status = int(number[0])
    else:
        status = 429 if "rate_limit" in code else 400 if _LASTING.search(code) else 502
    return http_failure(status, error, {}, key_variable)


def ending(reason: object, usage: Usage) -> str:
    """A provider's reason for ending, as a `Reply` has it. Only a known good one is `stop`."""
    name = str(reason or "stop").lower()
    if name in _WHOLE or name in _CUT_OFF:
        return "stop" if name in _WHOLE else "length"
    if _DECLINED.search(name):
        return "refused"
    cause: Cause = "transient" if _WORTH_RETRYING.search(name) else "other"
    cause = "request" if "schema" in name else cause  # the same schema would fail again
    raise ModelError(f'The reply ended badly, with "{reason!s:.60}".', cause, usage=usage)


def unreadable(problem: str) -> ModelError:
    return ModelError(f"The server's reply {problem}. Check the base URL.", "transient")


def unreachable(error: BaseException) -> ModelError:
    reason = error.__cause__ or error
    return ModelError(
        f"The connection failed ({str(reason) or type(reason).__name__}). "
        "Check that the server is up, and the base URL.",
        "transient",
    )


@contextlib.contextmanager
def transport_faults() -> Iterator[None]:
    """Makes a ModelError of what an SDK lets through, from its transport or a garbled reply."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if isinstance(error, OSError) or library.startswith(("http", "aiohttp", "anyio")):
            raise unreachable(error) from None
        raise unreadable(f"could not be read ({type(error).__name__})") from error


def _cause(status: int, body: str) -> Cause:
    if status == 403 and _FLAGGED.search(body):  # about one input, which the body may quote
        return "other"
    if status == 402 or _QUOTA.search(body):
        return "quota"
    if status == 401 or _BAD_KEY.search(body) or (status == 403 and _FORBIDDEN_KEY.search(body)):
        return "auth"
    if status in (429, 529):
        return "busy"
    if status == 413 or _CONTEXT.search(body):
        return "context"
    if status == 404 or "invalid_model" in body or "model_not_found" in body:
        return "unknown-model"
    if status == 500 and _BAD_SCHEMA.search(body):  # llama.cpp's and Ollama's way to refuse one
        return "request"
    return "transient" if status == 408 or status >= 500 else "request"


def _explanation(body: object) -> str:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        body = json.loads(body)  # type: ignore[arg-type]
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body or "no details").split())[:_SHOWN_CHARACTERS]


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    in_body = re.search(r'"retryDelay": "([\d.]+)s"', body)  # Gemini's way
    value = headers.get("retry-after", in_body[1] if in_body else "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        if re.fullmatch(r"[\d.]+", value):
            return float(value)
        return email.utils.parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
