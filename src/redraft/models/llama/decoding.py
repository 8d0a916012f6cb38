"""How a request is decoded: sampling, constraints, probabilities, and the end of a loop."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal

from redraft.core.calls import Request
from redraft.models.chat_format import request_body

_SAMPLING = {"top_p": 0.95, "min_p": 0.05}
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_PAST_ITS_CODE = re.compile(r"\s*(`{3,})\w*\n.*?\n\1\n", re.DOTALL)
_LOOP_BYTES = 480
_LONGEST_LOOP_BYTES = 600


def body_of(request: Request) -> dict[str, Any]:
    thinks = request.reasoning_effort not in (None, "none")
    body: dict[str, Any] = {
        **_SAMPLING,
        "chat_template_kwargs": {"enable_thinking": thinks},
        "temperature": 0.8 if request.varied else 0,
        **request_body(request),
        "stream": True,
        "stream_options": {"include_usage": True},
        "timings_per_token": True,
        "return_progress": True,
    }
    if request.choices or request.length:  # these leave no room to think
        body |= _NO_THINKING
    if request.choices:
        body |= {"logprobs": True, "top_logprobs": 20}
    if "tools" in body:  # a forced form would leave no room for a tool call
        return body
    if request.grammar and not thinks:  # it would leave no room to think
        body["grammar"] = request.grammar
    elif request.schema is not None:
        schema = request.schema or {"type": ["object", "array"]}
        body.setdefault(
            "response_format", {"type": "json_schema", "json_schema": {"schema": schema}}
        )
    return body


def odds_in(chunk: Mapping[str, Any], choices: tuple[str, ...]) -> dict[str, float]:
    if not (choices and chunk.get("choices") and (logprobs := chunk["choices"][0].get("logprobs"))):
        return {}
    odds = dict.fromkeys(choices, 0.0)
    for candidate in logprobs["content"][0]["top_logprobs"]:
        if (word := candidate["token"].strip().lower()) in odds:
            odds[word] += math.exp(candidate["logprob"])
    return odds


def early_end(request: Request, text: str) -> Literal["stop", "length"] | None:
    """Why no more of this reply is worth waiting for, if so."""
    if request.code_only and _PAST_ITS_CODE.match(text):
        return "stop"
    return "length" if is_looping(text) else None


def is_looping(text: str) -> bool:
    """Whether the end of `text` is one passage again and again, as greedy decoding can write."""
    backwards = text[-4 * _LONGEST_LOOP_BYTES :].encode(errors="replace")[::-1]
    period = backwards.find(backwards[:80], 1)
    length = max(_LOOP_BYTES, 4 * period)
    if period < 0 or len(backwards) < length:
        return False
    return backwards[period:length] == backwards[: length - period]
