"""One question through each official SDK, with the replies in one shape."""

import json
from dataclasses import dataclass

import anthropic
import httpx
import openai
import openai.lib.streaming.chat

PROTOCOLS = ["chat", "responses", "messages"]
ROUTES = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}
ASK = [{"role": "user", "content": "Help."}]
_ENDINGS = {
    "end_turn": "stop",
    "tool_use": "stop",
    "tool_calls": "stop",
    "refusal": "content_filter",
    "max_tokens": "length",
    "max_output_tokens": "length",
}


@dataclass
class Heard:
    text: str
    calls: list
    ending: str


def fields_for(protocol, tools=None, choice=None):
    """`tools` maps names to schemas. `choice` is "required" or a tool's name."""
    fields = {"model": "any", "input" if protocol == "responses" else "messages": ASK}
    named = [{"name": name, "parameters": schema} for name, schema in (tools or {}).items()]
    if protocol == "chat":
        offered = [{"type": "function", "function": each} for each in named]
        chosen = {"type": "function", "function": {"name": choice}}
    elif protocol == "responses":
        offered = [{"type": "function", **each} for each in named]
        chosen = {"type": "function", "name": choice}
    else:
        fields["max_tokens"] = 999
        offered = [{"name": each["name"], "input_schema": each["parameters"]} for each in named]
        chosen = {"type": "tool", "name": choice}
    if choice == "required":
        chosen = {"type": "any"} if protocol == "messages" else choice
    return (
        fields | ({"tools": offered} if tools else {}) | ({"tool_choice": chosen} if choice else {})
    )


def raw(url, protocol, stream, tools=None, **more):
    """Every byte of the response, its headers included."""
    body = {**fields_for(protocol, tools), "stream": stream, **more}
    response = _POOL.post(f"{url}/{ROUTES[protocol]}", json=body)
    return f"{response.status_code} {response.headers.raw} {response.text}"


_POOL = httpx.Client(timeout=60)


def ask(url, protocol, stream, tools=None, choice=None, on_text=lambda piece: None, **more):
    fields = {**fields_for(protocol, tools, choice), **more}
    if protocol == "messages":
        client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="any", max_retries=0)
    else:
        client = openai.OpenAI(base_url=url, api_key="any", max_retries=0)
    with client:
        text, calls, ending = _ASKERS[protocol](client, fields, stream, on_text)
    return Heard(text or "", calls, _ENDINGS.get(ending, ending))


def _chat(client, fields, stream, on_text):
    if stream:
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in client.chat.completions.create(**fields, stream=True):
            state.handle_chunk(chunk)
            if piece := chunk.choices and chunk.choices[0].delta.content:
                on_text(piece)
        reply = state.current_completion_snapshot
    else:
        reply = client.chat.completions.create(**fields)
    [choice] = reply.choices
    assert choice.message.role == "assistant"
    calls = [
        (c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls or ()
    ]
    return choice.message.content, calls, choice.finish_reason


def _responses(client, fields, stream, on_text):
    if stream:
        with client.responses.stream(**fields) as events:
            pieces = []
            for number, event in enumerate(events):
                assert event.sequence_number == number
                if event.type == "response.output_text.delta":
                    pieces.append(event.delta)
                    on_text(event.delta)
        reply = event.response
        assert "".join(pieces) == reply.output_text
    else:
        reply = client.responses.create(**fields)
    calls = [(c.name, json.loads(c.arguments)) for c in reply.output if c.type == "function_call"]
    return (
        reply.output_text,
        calls,
        reply.incomplete_details.reason if reply.incomplete_details else "stop",
    )


def _messages(client, fields, stream, on_text):
    if stream:
        with client.messages.stream(**fields) as events:
            for piece in events.text_stream:
                on_text(piece)
            reply = events.get_final_message()
    else:
        reply = client.messages.create(**fields)
    calls = [(each.name, each.input) for each in reply.content if each.type == "tool_use"]
    return "".join(e.text for e in reply.content if e.type == "text"), calls, reply.stop_reason


_ASKERS = {"chat": _chat, "responses": _responses, "messages": _messages}
