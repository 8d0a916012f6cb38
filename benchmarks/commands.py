"""Times each command and the library's main calls, on a small input and a large one.

python benchmarks/commands.py FOLDER

The texts are the Markdown files under FOLDER. The model is a server on loopback that answers at
once, so all of the time is redraft's.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loopback

import redraft

# Rows of a table, and characters of a text.
SIZES = {"small": (20, 2_000), "large": (2_000, 500_000)}
RULES = "--require max-words=200000 --require excludes-word=forsooth --require min-sentences=1"
TABLE = "rows.jsonl --require contains=ok --concurrency 64 $MODEL"
COMMANDS = {
    "--help": "--help",
    "tasks": "tasks",
    "check": f"check text.md {RULES}",
    "run": "run - --require contains=ok $MODEL < text.md",
    "run --draft": f"run --draft @text.md {RULES} --require preserves=code,links,numbers $MODEL",
    "edit": "edit text.md --require excludes-word=the --rounds 1 $MODEL",
    "improve": "improve text.md --minimize 'wc -c < text.md' --rounds 1 $MODEL",
    "hook": f"hook {RULES} < event.json",
    "batch": f"batch {TABLE} -o out.xlsx",
    "batch, again": f"batch {TABLE} -o out.xlsx",
    "eval": f"eval {TABLE} --gold answer --json > eval.json",
    "compare": "compare eval.json eval.json",
    "audit": "audit rows.jsonl --draft-column text --require excludes-word=the",
    "align": "align rows.jsonl --draft-column text -o judge.toml --concurrency 64 $MODEL",
    "show": "show",
    "review": "review",
    "report": "report",
    "export": "export",
    "delete": "delete --older-than 0d",
}


def write_inputs(corpus, rows, characters):
    Path("text.md").write_text(text := corpus[:characters], encoding="utf-8")
    Path("event.json").write_text(json.dumps({"session_id": "a", "last_assistant_message": text}))
    lines = itertools.islice(dict.fromkeys(filter(str.strip, corpus.splitlines())), rows)
    table = [
        {"prompt": f"Sum up: {line}", "text": line, "answer": "ok", "label": number % 2}
        for number, line in enumerate(lines)
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table))
    return text, [row["prompt"] for row in table]


def time_commands(url):
    variables = {**os.environ, "MODEL": f"--model openai:any --base-url {url}"}
    for name, command in COMMANDS.items():
        began = time.perf_counter()
        line = f"{sys.executable} -m redraft {command}"
        done = subprocess.run(line, shell=True, env=variables, capture_output=True, text=True)
        problem = done.stderr[-200:] if done.returncode > 1 else ""
        print(f"  {name}: {time.perf_counter() - began:.2f} s {problem}", flush=True)


def time_calls(url, text, prompts):
    refiner = redraft.Refiner(require="contains=ok", model="openai:any", base_url=url)
    refiner.run("Warm up.")
    for name, call in {
        "check": lambda: redraft.check(text, require=RULES.split()[1::2]),
        "run": lambda: refiner.run(text),
        "map": lambda: refiner.map(prompts, concurrency=64),
    }.items():
        began = time.perf_counter()
        call()
        print(f"  {name}(): {time.perf_counter() - began:.3f} s", flush=True)


def main(folder):
    files = sorted(file for file in Path(folder).resolve().rglob("*.md") if file.is_file())
    corpus = "\n\n".join(file.read_text("utf-8", "replace") for file in files)
    with loopback.started(loopback.__file__, 0) as (_, url):
        for size, (rows, characters) in SIZES.items():
            print(f"{size}: {rows:,} rows, {characters:,} characters")
            with tempfile.TemporaryDirectory() as scratch:
                os.chdir(scratch)
                os.environ["REDRAFT_STORE"] = str(Path(scratch, "store", "runs.db"))
                inputs = write_inputs(corpus, rows, characters)
                time_commands(url)
                time_calls(url, *inputs)


if __name__ == "__main__":
    main(sys.argv[1])
