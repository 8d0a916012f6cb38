"""Speed and memory: python benchmarks/speed.py [NAME…]. Run it on an idle machine."""

import asyncio
import contextlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import aiohttp
import loopback
import psutil

import redraft

ROOT = Path(__file__).resolve().parents[1]
REDRAFT = ("-m", "redraft")
ASK = {"model": "any", "messages": [{"role": "user", "content": "Say ok."}]}


def seconds(action: Callable[[], object], times: int) -> float:
    """The median, after one run to warm up."""
    taken = []
    for _ in range(times + 1):
        began = time.perf_counter()
        action()
        taken.append(time.perf_counter() - began)
    return median(taken[1:])


def cost(*command: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command)), **quiet).pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def start_up() -> None:
    print(f"--help: {seconds(lambda: cost(sys.executable, *REDRAFT, '--help'), 10):.2f} s")


def demo() -> None:
    """On the wheel, which is all that a new machine has. Memory is that of all its processes."""
    with tempfile.TemporaryDirectory() as cache:
        fresh = {**os.environ, "REDRAFT_CACHE": cache, "REDRAFT_LLAMA_SERVER": "xllamacpp"}
        for label in ("the first time", "with the model cached"):
            began, peak = time.perf_counter(), 0
            make = psutil.Popen(["make", "-sC", ROOT, "demo"], env=fresh, stdout=subprocess.DEVNULL)
            while make.poll() is None:
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, sum(each.memory_info().rss for each in make.children(True)))
                time.sleep(0.05)
            assert make.returncode == 0
            print(f"make demo, {label}: {time.perf_counter() - began:.0f} s, {peak / 1e6:,.0f} MB")


def check() -> None:
    rules = ["max-words=500", "excludes-word=simply", "contains=library"]
    file, refiner = ROOT / "benchmarks/cases/document.txt", redraft.Refiner(require=rules)
    text, flags = file.read_text(), [f"--require={rule}" for rule in rules]
    taken = seconds(lambda: refiner.check(text).raise_for_status(), 1000)
    print(f"Refiner.check, 300 words and three rules: {1000 * taken:.2f} ms")
    taken = seconds(lambda: cost(sys.executable, *REDRAFT, "check", file, *flags), 10)
    print(f"redraft check: {taken:.2f} s")


def sandbox() -> None:
    refiner = redraft.Refiner(task="code", rounds=0)
    case = {"tests": "assert f(1) == 2", "draft": "def f(x): return x + 1"}
    taken = seconds(lambda: refiner.run("Add one.", **case).raise_for_status(), 30)
    print(f"a sandboxed check: {1000 * taken:.0f} ms")
    case["tests"] = f"def test_f():\n    {case['tests']}"
    taken = seconds(lambda: refiner.run("Add one.", **case).raise_for_status(), 10)
    print(f"the same through pytest: {1000 * taken:.0f} ms")


def diffs() -> None:
    """Two drafts of 1 MB: near-identical rows, prose with edits all over, and unrelated prose."""
    from redraft.formats.diffs import word_diff

    dice, words = random.Random(0), (ROOT / "benchmarks/cases/document.txt").read_text().split()
    rows = "| kettle | in stock | 5 | just in |\n" * 28_000
    prose, other = (" ".join(dice.choices(words, k=185_000)) for _ in range(2))
    pairs = {
        "rows": (rows, rows.replace("just ", "")),
        "edits": (f"just {prose}", prose.replace(" the ", " a ")),
        "unrelated": (f"just {prose}", other),
    }
    for name, (old, new) in pairs.items():
        taken = seconds(lambda old=old, new=new: word_diff(old, new), 3)
        options = {
            "require": "excludes=just",
            "strategy": "refine",
            "rounds": 1,
            "store": "diffs.db",
        }
        whole, stall = asyncio.run(
            _with_longest_stall(redraft.arefine(draft=old, model=lambda _, new=new: new, **options))
        )
        shown, _ = cost(sys.executable, *REDRAFT, "show", "last", "--store", "diffs.db")
        print(
            f"1 MB of {name}: diff {taken:.2f} s, show {shown:.1f} s, "
            f"a run {whole:.1f} s, in which the event loop waits at most {1000 * stall:.0f} ms"
        )


async def _with_longest_stall(work: Coroutine) -> tuple[float, float]:
    task, began, longest = asyncio.create_task(work), time.perf_counter(), 0.0
    while not task.done():
        asleep = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - asleep)
    task.result()
    return time.perf_counter() - began, longest


def batch() -> None:
    """Improves a column of text. One row in five fails its rule, and needs a call."""

    def refine_table(suffix: str, count: int, url: str) -> None:
        texts = (f"Row {n}. {'Some words. ' * 16}{'ok' if n % 5 else ''}" for n in range(count))
        with Path(f"in.{suffix}").open("w") as file:
            file.write("text\n" if suffix == "csv" else "")
            for text in texts:
                print(text if suffix == "csv" else json.dumps({"text": text}), file=file)
        taken, peak = cost(
            *(sys.executable, *REDRAFT, "batch", f"in.{suffix}", "-o", f"{count}.{suffix}"),
            *("--draft-column", "text", "--require", "contains=ok", "--concurrency", 64),
            *("--model", "openai:any", "--base-url", url, "--store", f"{count}-{suffix}.db"),
        )
        print(f"batch, {count:,} rows of {suffix}: {taken:.0f} s, {peak:.0f} MB", flush=True)

    with loopback.started(loopback.__file__, 0) as (_, url), ThreadPoolExecutor() as pool:
        for count in (10_000, 100_000):
            list(pool.map(refine_table, ("csv", "jsonl"), [count] * 2, [url] * 2))


def cluster() -> None:
    """Each row makes two calls. The difference between two jobs leaves out the cost of starting."""

    def refine_table(count: int, url: str) -> tuple[float, int]:
        Path("prompts.csv").write_text("prompt\n" + "".join(f"Row {n}\n" for n in range(count)))
        store = Path(f"cluster-{count}.db")
        command = (
            *(sys.executable, *REDRAFT, "batch", "prompts.csv", "-o", f"cluster-{count}.csv"),
            *("--require", "contains=no", "--rounds", 1, "--cluster", "local", "--store", store),
            *("--model", "openai:any", "--base-url", url, "--concurrency", 64),
        )
        with psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as job:
            os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)  # its times can still be read
            used = job.cpu_times()
        assert job.returncode == 1
        return used.user + used.system, store.stat().st_size

    with loopback.started(loopback.__file__, 0) as (_, url):
        few, many = (refine_table(count, url) for count in (1000, 3000))
    milliseconds, kilobytes = 1000 * (many[0] - few[0]) / 4000, (many[1] - few[1]) / 2000 / 1000
    print(f"cluster: {milliseconds:.1f} ms of CPU a call, {kilobytes:.1f} KB a row")


def viewer() -> None:
    if not (store := Path("100000-csv.db")).exists():
        rows = ({"draft": f"Row {number}. {'Some words. ' * 16}"} for number in range(100_000))
        redraft.Refiner(require="contains=Row", store=store).map(rows, draft_column="draft")
    with loopback.started(*REDRAFT, "view", "--port", 0, "--store", store) as (_, first):
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        url = browser.open(first).url.partition("/?")[0]
        job = re.findall(r'href="(/jobs/\w+)', browser.open(f"{url}/jobs").read().decode())
        lists = ("/", "/?before=100", "/?status=failed", "/?q=nowhere")
        for page in (*lists, "/runs/last", "/jobs", job[0]):
            taken = seconds(lambda page=page: browser.open(url + page).read(), 5)
            print(f"viewer {page}: {1000 * taken:.0f} ms")


def report() -> None:
    print(
        "statistics and report: {:.1f} s, {:.0f} MB".format(
            *cost(sys.executable, __file__, "_report")
        )
    )


def _report() -> None:
    from redraft.evaluation.results import Evaluation
    from redraft.evaluation.trial import Outcome, RowResult

    dice, arms = random.Random(0), ["direct", "resample", "refine", "auto", "vote"]

    def outcome() -> Outcome:
        trail = [(float(dice.random() < 0.5), 200 * number) for number in range(1, 5)]
        return Outcome(
            "0" * 16, f"{dice.random()} " * 30, 800, None, {"score": trail[-1][0]}, trail
        )

    rows = [
        RowResult(n, "A prompt. " * 40, {arm: outcome() for arm in arms}) for n in range(10_000)
    ]
    named = {"title": "rows", "model": "any", "grader": "match", "baseline": "direct"}
    Evaluation(**named, arm_names=arms, results=rows).write_report("report.html")


def proxy() -> None:
    for delay, measure in ((0, _added_time), (0.4, _load)):
        with loopback.started(loopback.__file__, delay) as (_, upstream):
            flags = ("--require", "contains=ok", "--model", "openai:any", "--base-url", upstream)
            with loopback.started(*REDRAFT, "serve", "--port", 0, *flags) as (pid, url):
                asyncio.run(measure(upstream, url, pid))


async def _ask(session: aiohttp.ClientSession, url: str) -> tuple[float, bool]:
    began = time.perf_counter()
    async with session.post(f"{url}/chat/completions", json=ASK) as reply:
        await reply.read()
    return time.perf_counter() - began, reply.status == 200


async def _added_time(upstream: str, url: str, _: int) -> None:
    async with aiohttp.ClientSession() as session:
        pairs = [(await _ask(session, upstream), await _ask(session, url)) for _ in range(500)]
    assert all(proxied[1] for _, proxied in pairs)
    added = median(proxied[0] - direct[0] for direct, proxied in pairs)
    print(f"the proxy adds {1000 * added:.1f} ms")


async def _load(_: str, url: str, pid: int) -> None:
    end, outcomes, memory = time.monotonic() + 60, [], []

    async def keep_asking(session: aiohttp.ClientSession) -> None:
        while time.monotonic() < end:
            outcomes.append((await _ask(session, url))[1])

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        clients = asyncio.gather(*(keep_asking(session) for _ in range(200)))
        for _second in range(10, 61, 10):
            await asyncio.sleep(10)
            memory.append(round(psutil.Process(pid).memory_info().rss / 1e6))
        await clients
    print(f"200 clients: {len(outcomes):,} requests, {outcomes.count(False)} errors, MB {memory}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["REDRAFT_STORE"] = str(Path(scratch, "runs.db"))
        for name in sys.argv[1:] or (
            "start_up",
            "demo",
            "check",
            "sandbox",
            "diffs",
            "batch",
            "cluster",
            "viewer",
            "report",
            "proxy",
        ):
            globals()[name]()
