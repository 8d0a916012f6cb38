"""The speed of `local` beside a bare llama-server, on the same file.

python benchmarks/runtime.py [--model small] [--other SERVER ...]

It needs a llama-server: run `redraft setup` first. The bare one has its default settings, but for
the slots, threads, context and chat template. Contenders take turns, and each figure is the median
in tokens a second, by the client's clock.
A repetitive reply flatters speculation, so one row has none.
"""

import argparse
import asyncio
import functools
import os
import random
import time
from pathlib import Path
from statistics import median

from redraft.core.calls import Request, user
from redraft.core.threads import wait_for
from redraft.models import weights
from redraft.models.llama import programs, runtime
from redraft.models.llama.server import Server
from redraft.models.profiles import chat_template_for

WORDS = (Path(__file__).parent / "cases" / "document.txt").read_text().split()
COLUMNS = {"Prefill": (1, 400, 1), "One stream": (1, 5, 96), "Eight streams": (8, 5, 64)}


class Bare(programs.Program):
    def command(self, options):
        given = {"-m": options.model, "-c": 8192, "-np": 8, "-t": options.threads, "--port": 0}
        given |= {"--chat-template": options.template} if options.template else {}
        return [self.path, *(str(word) for pair in given.items() for word in pair)]


async def bare(name):
    options = programs.ServingOptions(
        str(weights.fetch(name, lambda _: None)), 8192, chat_template_for(name)
    )
    server = Server(Bare(**vars(programs.find())), options)
    await server.load(lambda _: None)

    async def call(text, tokens):
        body = {"messages": [user(text)], "max_tokens": tokens, "temperature": 0}
        usage = (await server.call("/v1/chat/completions", body | {"ignore_eos": True}))["usage"]
        return usage["prompt_tokens"], usage["completion_tokens"]

    return call


async def through_redraft(name, program):
    os.environ[programs.VARIABLE] = program
    model = runtime.Runtime(name)
    await model.count_tokens(Request((user("Hello"),)))

    async def call(text, tokens):
        reply = await model.complete(Request((user(text),), tokens, params={"ignore_eos": True}))
        return reply.usage.input_tokens, reply.usage.output_tokens

    return call


async def speed(call, streams, words, tokens, seed):
    chance = random.Random(seed)  # a fresh prompt each turn, so that no cache holds it
    prompts = [" ".join(chance.choices(WORDS, k=words)) for _ in range(streams)]
    began = time.perf_counter()
    counts = await asyncio.gather(*(call(prompt, tokens) for prompt in prompts))
    done = sum(read if tokens == 1 else written for read, written in counts)
    return done / (time.perf_counter() - began)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["default", "small"], default="default")
    parser.add_argument("--other", nargs="*", default=[], help="Further builds to measure.")
    parser.add_argument("--turns", type=int, default=3)
    given = parser.parse_args()
    name = weights.SMALL_REPO if given.model == "small" else weights.DEFAULT_REPO
    if not (fast := programs.find()):
        raise SystemExit("There is no llama-server. Run `redraft setup`.")
    contenders = {"bare llama-server": await bare(name)}
    for program in (fast.path, programs.WHEEL, *given.other):
        contenders[f"redraft on {program}"] = await through_redraft(name, program)
    runtime.ServingOptions = functools.partial(programs.ServingOptions, speculation=None)
    contenders["redraft with no speculation"] = await through_redraft(name, fast.path)
    figures = {label: {column: [] for column in COLUMNS} for label in contenders}
    for turn in range(given.turns):
        for column, shape in COLUMNS.items():
            for label, call in contenders.items():
                figures[label][column].append(await speed(call, *shape, f"{turn}{column}"))
    print(f"| {name} | {' | '.join(COLUMNS)} |")
    for label, columns in figures.items():
        ours, theirs = (
            map(median, each.values()) for each in (columns, figures["bare llama-server"])
        )
        cells = (f"{a:.1f} ({a / b:.2f})" for a, b in zip(ours, theirs, strict=True))
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    wait_for(main())
