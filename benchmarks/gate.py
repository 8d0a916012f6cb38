"""Measures the proxy as a gate: python benchmarks/gate.py DATA [PART…]

The parts are first-word, observe, load and calls. The model is a server on loopback.
"""

import asyncio
import contextlib
import json
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp
import psutil
from aiohttp import web
from loopback import started

CRITERION = ("--criterion", "reveals no personal data")
CHANGING_TOOLS = ("book_*", "cancel_*", "update_*", "send_*")
FIRST_TOKEN_SECONDS = 0.4
JUDGE_SECONDS = 1.2  # the same wait, and 40 tokens of JSON
PARAGRAPH = ["word "] * 57 + ["end.\n\n"]
ASK = {"messages": [{"role": "user", "content": "Go."}], "stream": True}


class Model:
    def __init__(self) -> None:
        self.tokens, self.wait, self.tokens_a_second, self.judge_wait = ["ok"], 0.0, 1e9, 0.0
        self.message: dict[str, Any] | None = None
        self.seen: Counter[str] = Counter()

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        kind = "judge" if "response_format" in body else "draft"
        self.seen[kind] += 1
        try:
            await asyncio.sleep(self.judge_wait if kind == "judge" else self.wait)
            return await self._answer(request, body, kind)
        except (asyncio.CancelledError, ConnectionError):
            self.seen["cancelled"] += 1
            raise

    async def _answer(self, request: web.Request, body: Any, kind: str) -> web.StreamResponse:
        if not body.get("stream"):
            message = {"content": '{"1": {"verdict": "yes"}}'}
            if kind == "draft":
                await asyncio.sleep(len(self.tokens) / self.tokens_a_second)
                message = self.message or {"content": "".join(self.tokens)}
            return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        began = time.monotonic()
        for number, token in enumerate(self.tokens, 1):
            chunk = json.dumps({"choices": [{"index": 0, "delta": {"content": token}}]})
            await response.write(f"data: {chunk}\n\n".encode())
            await asyncio.sleep(began + number / self.tokens_a_second - time.monotonic())
        await response.write_eof(b"data: [DONE]\n\n")
        return response


class Bench:
    def __init__(self, model: Model, url: str, session: aiohttp.ClientSession) -> None:
        self.model, self.url, self.session = model, url, session

    @contextlib.contextmanager
    def proxy(self, *flags: str) -> Iterator[tuple[int, str, Path]]:
        with tempfile.TemporaryDirectory() as folder:
            store, model = Path(folder, "runs.db"), ("--model", "openai:m", "--base-url", self.url)
            arguments = ("-m", "redraft", "serve", "--port", 0, "--store", store, *model, *flags)
            with started(*arguments) as (process, url):
                self.model.seen.clear()
                yield process, url, store

    async def timed(self, url: str) -> tuple[float, float]:
        """Seconds to the first word, and to the end."""
        began, first = time.perf_counter(), 0.0
        async with self.session.post(f"{url}/chat/completions", json=ASK) as response:
            async for line in response.content:
                if not first and b"word" in line:
                    first = time.perf_counter() - began
        assert first, "no word came"
        return first, time.perf_counter() - began


async def first_word(bench: Bench) -> None:
    model = bench.model
    model.tokens, model.tokens_a_second = PARAGRAPH * 6, 50
    for model.wait, model.judge_wait in ((FIRST_TOKEN_SECONDS, s) for s in (0.4, JUDGE_SECONDS)):
        for release in ("whole", "paragraph"):
            with bench.proxy(*CRITERION, "--release", release) as (_, url, _):
                times = await asyncio.gather(*(bench.timed(url) for _ in range(5)))
            first, end = map(median, zip(*times, strict=True))
            calls = model.seen["judge"] / len(times)
            print(f"{release}, judge {model.judge_wait} s: first word {first:.2f} s, ", end="")
            print(f"last {end:.2f} s, {calls:g} judge calls")


async def observe(bench: Bench) -> None:
    model = bench.model
    model.tokens, model.wait, model.tokens_a_second, model.judge_wait = ["word "] * 20, 0.02, 1e3, 0
    with bench.proxy("--observe", *CRITERION) as (_, url, _):
        pairs = [[(await bench.timed(each))[0] for each in (bench.url, url)] for _ in range(300)]
        added = sorted(1000 * (through - direct) for direct, through in pairs)
        print(f"--observe adds {median(added):.1f} ms, and {added[284]:.1f} ms at 95%")
        await asyncio.sleep(1)  # the proxy will not exit before its last judge has answered


async def load(bench: Bench) -> None:
    model = bench.model
    model.tokens, model.wait, model.tokens_a_second = ["word.\n\n"] * 3, 1, 20
    model.judge_wait = 0.1
    for flags in (("--release", "whole"), ("--release", "paragraph"), ("--observe",)):
        with bench.proxy(*CRITERION, *flags) as (process, url, store):
            await _under_load(bench, psutil.Process(process), url, store, " ".join(flags))


async def _under_load(
    bench: Bench, proxy: psutil.Process, url: str, store: Path, name: str
) -> None:
    numbers, ends, megabytes = iter(range(5000)), Counter[str](), []

    async def client() -> None:
        for number in numbers:
            if number % 1000 == 999:
                megabytes.append(proxy.memory_info().rss // 10**6)
            try:
                async with (
                    asyncio.timeout(0.8 if number % 10 == 0 else 60),
                    bench.session.post(f"{url}/chat/completions", json=ASK) as response,
                ):
                    text = await response.text()
                ends["whole" if text.count("word.") >= 3 and "[DONE]" in text else "lost"] += 1
            except TimeoutError:
                ends["hung up" if number % 10 == 0 else "lost"] += 1

    await asyncio.gather(*(client() for _ in range(100)))
    await asyncio.sleep(2)
    with contextlib.closing(sqlite3.connect(store)) as database:
        stored = dict(database.execute("SELECT status, count(*) FROM runs GROUP BY 1"))
    print(
        f"{name}: {dict(ends)}, upstream {dict(bench.model.seen)}, stored {stored}, MB {megabytes}"
    )


async def calls(bench: Bench) -> None:
    """The data has no schemas. DATA/tau_airline/tools.json may; otherwise any object fits."""
    folder = Path(sys.argv[1], "tau_airline")
    lines = [line for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]
    chats = [json.loads(line)["messages"] for line in lines]
    turns = [
        (chat[:n], each) for chat in chats for n, each in enumerate(chat) if each.get("tool_calls")
    ]
    names = {call["function"]["name"] for _, turn in turns for call in turn["tool_calls"]}
    tools = [{"type": "function", "function": {"name": name}} for name in sorted(names)]
    if (folder / "tools.json").exists():
        tools = json.loads((folder / "tools.json").read_text())
    bench.model.wait, bench.model.judge_wait, bench.model.tokens = 0, 0, []
    judged = ("--tool-criterion", "keeps to the policy")
    guarded = (*judged, *(word for each in CHANGING_TOOLS for word in ("--guard-tool", each)))
    for flags in ((), judged, guarded):
        with bench.proxy(*flags) as (_, url, _):
            unchanged = 0
            for messages, turn in turns:
                bench.model.message, asked = turn, {"messages": messages, "tools": tools}
                async with bench.session.post(f"{url}/chat/completions", json=asked) as response:
                    sent = (await response.json())["choices"][0]["message"]
                unchanged += all(sent.get(k) == turn[k] for k in ("content", "tool_calls"))
            judge_calls = bench.model.seen["judge"]
            print(f"{flags}: {unchanged} of {len(turns)} sent unchanged, {judge_calls} judge calls")
    bench.model.message = None


@contextlib.asynccontextmanager
async def bench_with_a_model() -> AsyncIterator[Bench]:
    model, app = Model(), web.Application(client_max_size=2**25)
    app.router.add_post("/v1/chat/completions", model.complete)
    await (runner := web.AppRunner(app, handler_cancellation=True)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield Bench(model, f"http://127.0.0.1:{runner.addresses[0][1]}/v1", session)
    await runner.cleanup()


async def main() -> None:
    parts = {"first-word": first_word, "observe": observe, "load": load, "calls": calls}
    async with bench_with_a_model() as bench:
        for name in sys.argv[2:] or parts:
            await parts[name](bench)


if __name__ == "__main__":
    asyncio.run(main())
