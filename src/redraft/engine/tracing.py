"""OpenTelemetry spans in the `gen_ai` conventions. Its API is used only if a program loaded it."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from redraft.core.calls import Reply, Request, text_and_calls, with_calls_shown
from redraft.core.critic import Critic
from redraft.core.events import Event
from redraft.core.feedback import Feedback, without_none
from redraft.core.results import Run
from redraft.models.client import Client

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_SAMPLING = ("max_tokens", "temperature", "seed")
_PROVIDERS = {
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "openai-responses": "openai",
    "azure": "azure.ai.openai",
}

Reporting = contextlib.AbstractContextManager[Callable[[Any], None]]


def run_span(run_id: str) -> Reporting:
    def describe(span: Any, run: Run) -> None:
        outcome = {name: getattr(run, name) for name in ("status", "basis", "stop_reason")}
        outcome.update(drafts=len(run.drafts), tokens=run.usage.tokens, cost_usd=run.usage.cost_usd)
        _set(span, {f"redraft.{name}": value for name, value in outcome.items()})

    attributes = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "redraft"}
    return _span("invoke_workflow redraft", {**attributes, "redraft.run_id": run_id}, describe)


def call_span(model: Client, request: Request, round_: int) -> Reporting:
    def describe(span: Any, reply: Reply) -> None:
        output = with_calls_shown(reply.text, reply.tool_calls)
        reason = "tool_calls" if reply.tool_calls else reply.finish_reason
        sent = model.as_sent(request)
        outcome = {
            "gen_ai.usage.input_tokens": reply.usage.input_tokens,
            "gen_ai.usage.output_tokens": reply.usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": reply.cache_write_tokens or None,
            **{f"gen_ai.request.{n}": getattr(sent, n) for n in _SAMPLING},
            "gen_ai.response.finish_reasons": [reason],
        }
        if _captures_text():
            asked = [_message(turn["role"], text_and_calls(turn)) for turn in request.messages]
            answer = {**_message("assistant", output), "finish_reason": reason}
            outcome["gen_ai.input.messages"] = json.dumps(asked)
            outcome["gen_ai.output.messages"] = json.dumps([answer])
        _set(span, outcome)

    provider, _, name = model.name.partition(":")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider.partition(" ")[0]),
        "gen_ai.request.model": name or provider,
        "redraft.round": round_,
    }
    return _span(f"chat {name or provider}", attributes, describe, kind="CLIENT")


def noting_retries(request: Request) -> Request:
    """The same request, whose retries are events of the current span."""
    if not _is_on():
        return request
    span, listener = sys.modules["opentelemetry.trace"].get_current_span(), request.listener

    def on_event(event: Event) -> None:
        if event.kind == "notice":
            span.add_event("retry")
        listener.on_event(event)

    return replace(request, listener=replace(listener, on_event=on_event))


def critic_span(critic: Critic) -> Reporting:
    def describe(span: Any, feedback: Feedback) -> None:
        result = {
            "name": critic.name,
            "score.label": feedback.verdict,
            "score.value": feedback.score,
        }
        if _captures_text() and feedback.findings:
            result["explanation"] = "\n".join(map(str, feedback.findings))
        span.add_event(
            "gen_ai.evaluation.result", {f"gen_ai.evaluation.{k}": v for k, v in result.items()}
        )

    return _span(f"critic {critic.name}", {"redraft.basis": critic.basis}, describe)


@contextlib.contextmanager
def under_remote_span(headers: Mapping[str, str]) -> Iterator[None]:
    """Continue the trace that a request's headers name."""
    if not _is_on():
        yield
        return
    from opentelemetry import context, propagate

    token = context.attach(propagate.extract(headers))
    try:
        yield
    finally:
        context.detach(token)


def _is_on() -> bool:
    trace = sys.modules.get("opentelemetry.trace")
    return bool(trace and not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider))


def _captures_text() -> bool:
    return os.environ.get(_CAPTURE, "").lower() in ("true", "span_only", "span_and_event")


@contextlib.contextmanager
def _span(
    name: str,
    attributes: Mapping[str, Any],
    describe: Callable[[Any, Any], None],
    kind: str = "INTERNAL",
) -> Iterator[Callable[[Any], None]]:
    if not _is_on():
        yield lambda _: None
        return
    trace = sys.modules["opentelemetry.trace"]
    # An error's message may quote a prompt, so only its type is recorded.
    quiet = {"record_exception": False, "set_status_on_exception": False}
    tracer = trace.get_tracer("redraft")
    with tracer.start_as_current_span(name, kind=trace.SpanKind[kind], **quiet) as span:
        _set(span, attributes)
        try:
            yield lambda outcome: describe(span, outcome)
        except Exception as error:
            span.set_attribute("error.type", getattr(error, "cause", type(error).__name__))
            span.set_status(trace.StatusCode.ERROR)
            raise


def _set(span: Any, attributes: Mapping[str, Any]) -> None:
    span.set_attributes(without_none(**attributes))


def _message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}
