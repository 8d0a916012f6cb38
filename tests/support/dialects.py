"""Each provider's wire format, as its server writes it."""

import json
import re

JSON, EVENTS = "application/json", "text/event-stream"


def pieces(text):
    return re.findall(r"\S+\s*|\s+", text) or [""]


def events(chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


class OpenAI:
    """Mistral's too, whose SDK insists on the fields that name the reply."""

    @staticmethod
    def prompt(body):
        return "\n".join(str(message.get("content")) for message in body["messages"])

    @staticmethod
    def answer(seen, say):
        finish = "content_filter" if say.refused else "length" if say.cut_off else "stop"
        counts = say.usage and {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1]}
        if counts and all(isinstance(each, int) for each in say.usage):
            counts["total_tokens"] = sum(say.usage)
        named = {"id": "1", "object": "chat.completion", "created": 1, "model": "test"}
        extra = {"reasoning_content": say.thought} if say.thought else {}
        if say.tool:
            function = {"name": say.tool[0], "arguments": json.dumps(say.tool[1])}
            extra["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        if not seen.body.get("stream"):
            content = say.text
            if say.thought and "mistral" in seen.headers["user-agent"]:
                thinking = {"type": "thinking", "thinking": [{"type": "text", "text": say.thought}]}
                content = [thinking, {"type": "text", "text": say.text}]
            message = {"role": "assistant", "content": content, **extra}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return JSON, json.dumps({**named, "choices": [choice], "usage": counts})
        if say.tool:
            extra["tool_calls"][0]["index"] = 0
        deltas = [
            {"role": "assistant", **extra},
            *({"content": piece} for piece in pieces(say.text)),
        ]
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": finish})
        chunks = [{**named, "choices": [choice]} for choice in choices]
        return EVENTS, events(
            [*chunks, {**named, "choices": [], "usage": counts}]
        ) + "data: [DONE]\n\n"


class Anthropic(OpenAI):
    @staticmethod
    def answer(seen, say):
        stop = "refusal" if say.refused else "max_tokens" if say.cut_off else "end_turn"
        read, written = say.usage or (None, None)
        counts = say.usage and {"input_tokens": read - 1, "cache_read_input_tokens": 1}
        call = say.tool and {
            "type": "tool_use",
            "id": "call_1",
            "name": say.tool[0],
            "input": say.tool[1],
        }
        if not seen.body.get("stream"):
            blocks = [{"type": "thinking", "thinking": say.thought}] * bool(say.thought)
            blocks.append({"type": "text", "text": say.text})
            blocks += [call] * bool(call)
            usage = counts and {**counts, "output_tokens": written}
            return JSON, json.dumps({"content": blocks, "stop_reason": stop, "usage": usage})
        deltas = [{"type": "thinking_delta", "thinking": say.thought}] * bool(say.thought)
        deltas += [{"type": "text_delta", "text": piece} for piece in pieces(say.text)]
        chunks = [
            {"type": "message_start", "message": {"usage": counts}},
            *[{"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}}]
            * bool(say.thought),
            *(
                {"type": "content_block_delta", "index": int("text" in delta), "delta": delta}
                for delta in deltas
            ),
            *[{"type": "content_block_start", "index": 2, "content_block": call}] * bool(call),
            {
                "type": "message_delta",
                "delta": {"stop_reason": stop},
                "usage": {"output_tokens": written},
            },
            {"type": "message_stop"},
        ]
        return EVENTS, "".join(f"event: {chunk['type']}\n{events([chunk])}" for chunk in chunks)


class Gemini:
    @staticmethod
    def prompt(body):
        return "\n".join(
            part.get("text", "") for turn in body["contents"] for part in turn["parts"]
        )

    @staticmethod
    def answer(seen, say):
        counts = say.usage and {
            "promptTokenCount": say.usage[0],
            "candidatesTokenCount": say.usage[1] - 1,
            "thoughtsTokenCount": 1,
        }
        parts = [{"text": say.thought, "thought": True}] * bool(say.thought)
        parts += [{"text": piece} for piece in pieces(say.text)]
        if say.tool:
            parts.append({"functionCall": {"name": say.tool[0], "args": say.tool[1]}})
        ending = {"finishReason": "MAX_TOKENS" if say.cut_off else "STOP"}
        streamed = "stream" in seen.path
        candidates = [{"content": {"parts": [part]}} for part in parts] if streamed else []
        candidates.append({"content": {"parts": [] if streamed else parts}, **ending})
        chunks = [{"candidates": [each], "usageMetadata": counts} for each in candidates]
        if say.refused:
            chunks = [{"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": counts}]
        return (EVENTS, events(chunks)) if streamed else (JSON, json.dumps(chunks[0]))


class Ollama(OpenAI):
    @staticmethod
    def answer(seen, say):
        texts = [*pieces(say.text), ""] if seen.body["stream"] else [say.text]
        chunks = [
            {"message": {"role": "assistant", "content": text}, "done": False} for text in texts
        ]
        chunks[0]["message"]["thinking"] = say.thought
        if say.tool:
            call = {"function": {"name": say.tool[0], "arguments": say.tool[1]}}
            chunks[0]["message"]["tool_calls"] = [call]
        chunks[-1] |= {"done": True, "done_reason": "length" if say.cut_off else "stop"}
        chunks[-1] |= dict(zip(("prompt_eval_count", "eval_count"), say.usage or (), strict=False))
        return JSON, "".join(f"{json.dumps(chunk)}\n" for chunk in chunks)


class Responses:
    @staticmethod
    def prompt(body):
        return "\n".join(str(item.get("content") or item.get("output")) for item in body["input"])

    @staticmethod
    def answer(seen, say):
        part = (
            {"type": "refusal", "refusal": "No."}
            if say.refused
            else {"type": "output_text", "text": say.text}
        )
        output = [{"type": "reasoning", "encrypted_content": say.thought}] * bool(say.thought)
        output.append({"type": "message", "content": [part]})
        if say.tool:
            output.append(
                {
                    "type": "function_call",
                    "call_id": "call_1",
                    "name": say.tool[0],
                    "arguments": json.dumps(say.tool[1]),
                }
            )
        whole = {
            "status": "incomplete" if say.cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
            "output": output,
            "usage": say.usage
            and dict(zip(("input_tokens", "output_tokens"), say.usage, strict=True)),
        }
        if not seen.body.get("stream"):
            return JSON, json.dumps(whole)
        deltas = [
            {"type": "response.output_text.delta", "delta": each} for each in pieces(say.text)
        ]
        return EVENTS, events([*deltas, {"type": f"response.{whole['status']}", "response": whole}])


def dialect_for(path):
    routes = {"completions": OpenAI, "messages": Anthropic, "chat": Ollama, "responses": Responses}
    return Gemini if "/models/" in path else routes[path.partition("?")[0].rpartition("/")[2]]
