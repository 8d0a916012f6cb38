"""The share of input that a provider could read from its cache: python benchmarks/caching.py

A server on loopback keeps what Anthropic's and OpenAI's caches would: each marked prefix, under the
request's tools and output schema. A run drafts from a source of 10,000 tokens, in three rounds.
"""

import itertools
import json
import sys
from pathlib import Path

import redraft

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.server import ModelServer

SOURCE = " ".join(
    f"Shelf {number} holds the spare parts of pump {number}." for number in range(900)
)
MARKS = ("cache_control", "prompt_cache_breakpoint")


def cached_share(requests):
    known, cached, total = set(), 0, 0
    for body in (seen.body for seen in requests):
        form = json.dumps([body.get(e) for e in ("tools", "output_config", "response_format")])
        text, prefixes = "", []
        for content in (turn["content"] for turn in body["messages"]):
            for block in [{"text": content}] if isinstance(content, str) else content:
                text += block["text"]
                prefixes += [(form, text)] * any(map(block.get, MARKS))
        cached += max((len(each[1]) for each in prefixes if each in known), default=0)
        total += len(text)
        known.update(prefixes)
    return cached / total


def respond(seen, numbers=itertools.count()):  # noqa: B008 (one count for all calls)
    if "Judge each by the sources" in seen.text:
        return json.dumps({"1": {"verdict": "contradicted"}, "2": {"verdict": "yes"}})
    return f"Shelf 3 holds the spare parts of pump {next(numbers) + 1000}."


def main():
    for model, rows in itertools.product(("anthropic:claude-opus-5", "openai:gpt-5.6"), (1, 20)):
        server = ModelServer()
        server.respond = respond
        options = {**server.options_for(model.partition(":")[0]), "model": model}
        refiner = redraft.Refiner(grounded_in=SOURCE, strategy="refine", rounds=3, **options)
        for row in range(rows):
            refiner.run(f"What is on shelf {row}?")
        calls, share = len(server.requests), cached_share(server.requests)
        print(f"{model}, {rows} rows, {calls} calls: {share:.0%}")


if __name__ == "__main__":
    main()
