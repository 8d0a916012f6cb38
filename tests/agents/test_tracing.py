import json
import os
import subprocess
import sys

from support.server import Raw

PROGRAM = """
import json, sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
import redraft

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with trace.get_tracer("test").start_as_current_span("request"):
    redraft.refine("A private prompt.", require="max-words=1", criterion="is apt", rounds=0,
                   model="openai:cheap", escalate_to="openai:dear", base_url=sys.argv[1])
spans = sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)
print(json.dumps([json.loads(span.to_json()) for span in spans]))
"""


def spans_of(server, **environment):
    """In a process of its own, since a tracer provider can be set only once."""
    server.script(Raw(500, {}), "Private words here.", "Confidential.", "Yes.")
    command = [sys.executable, "-c", PROGRAM, server.url]
    return json.loads(subprocess.check_output(command, env={**os.environ, **environment}))


def test_a_run_with_a_retry_and_an_escalation_has_the_right_tree(server):
    spans = spans_of(server)
    names = {span["context"]["span_id"]: span["name"] for span in spans}
    run = "invoke_workflow redraft"
    assert [
        (names.get(span["parent_id"]), span["name"], [e["name"] for e in span["events"]])
        for span in spans
    ] == [
        (None, "request", []),
        ("request", run, []),
        (run, "chat cheap", ["retry"]),
        (run, "critic max-words=1", ["gen_ai.evaluation.result"]),
        (run, "chat dear", []),
        (run, "critic max-words=1", ["gen_ai.evaluation.result"]),
        (run, "critic is apt", ["gen_ai.evaluation.result"]),
        ("critic is apt", "chat cheap", []),
    ]
    assert spans[1]["attributes"]["redraft.status"] == "passed"
    assert spans[2]["attributes"]["gen_ai.usage.input_tokens"] == 10
    assert spans[3]["events"][0]["attributes"]["gen_ai.evaluation.score.label"] == "fail"
    assert not any(
        word in json.dumps(spans).lower() for word in ("private", "confidential", "limit is")
    )


def test_text_is_recorded_only_on_request(server):
    recorded = json.dumps(
        spans_of(server, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")
    )
    assert all(words in recorded for words in ("A private prompt", "Confidential", "limit is 1"))


def test_a_span_holds_what_was_sent_and_what_was_cached(server):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 7, "output_tokens": 1}
    server.script(Raw(200, {"content": [{"type": "text", "text": "Yes."}], "usage": usage}))
    program = PROGRAM.replace(
        '"openai:cheap"', '"anthropic:claude-opus-5", temperature=0.5'
    ).replace('escalate_to="openai:dear", ', "")
    sent = json.loads(subprocess.check_output([sys.executable, "-c", program, server.url]))[2][
        "attributes"
    ]
    assert sent["gen_ai.request.max_tokens"] == server.requests[0].body["max_tokens"]
    assert (
        sent["gen_ai.usage.cache_read.input_tokens"] == 7
        and "gen_ai.request.temperature" not in sent
    )
