"""`learn` under opaque checks: python benchmarks/learning.py DATA reply|code [ROWS] [MODEL]

The rows that `learn` kept back are then run with a prompt that states the checks. Running it
again resumes.
"""

import ast
import json
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import redraft
from redraft.store.runs import Store

STYLE = Path(__file__).resolve().parent / "cases" / "house_style.py"
REPLY_TASK = """version = 1
[inputs.review]
[prompts]
draft = "{{ review }}\\n\\nWrite the business's reply to this review, in two or three sentences."
"""


def rows_for(data, name):
    file = Path(data, "yelp/test.jsonl" if name == "reply" else "mbpp/test.jsonl")
    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    if name == "code":
        return [{"prompt": row["prompt"], "tests": row["test_list"][0]} for row in rows]
    reviews = dict.fromkeys(row["review"].replace("\\n", " ") for row in rows)
    return [{"review": each} for each in reviews if len(each) < 500]


def stated_checks(name):
    """Each message of the script, which is worded as a rule."""
    [function] = (n for n in ast.parse(STYLE.read_text()).body if getattr(n, "name", "") == name)
    return [node.value.value for node in ast.walk(function) if isinstance(node, ast.Yield)]


def main(data, name, count="60", model="local"):
    (folder := Path("build", f"learning-{name}")).mkdir(parents=True, exist_ok=True)
    table, task, stated, store = (folder / n for n in ("rows.jsonl", "a.toml", "b.toml", "runs.db"))
    table.write_text("".join(f"{json.dumps(row)}\n" for row in rows_for(data, name)[: int(count)]))
    code_task = Path(redraft.__file__).parent / "tasks/builtin/code.toml"
    task.write_text(text := REPLY_TASK if name == "reply" else code_task.read_text())
    stated.write_text(f"lessons = {json.dumps(stated_checks(name))}\n{text}")

    check = shlex.join([sys.executable, "-S", str(STYLE), name])
    options = {"check": check, "model": model, "store": store, "rounds": 2, "seed": 0}
    options |= {"max_output_tokens": 300, "concurrency": 16}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    learn = ["learn", table, "--task", task, "-o", folder / "learnt.toml", *flags]
    subprocess.run([sys.executable, "-m", "redraft", *learn], check=False)

    tested = {str(r.start.inputs): r.start.inputs for r in Store(store).all() if r.arm == "to test"}
    runs = redraft.Refiner(task=stated, **options).map(list(tested.values()), job="stated")
    print(
        f"With the checks stated, on {len(runs)} rows: "
        f"{fmean(run.passed and run.best == 0 for run in runs):.0%} of first drafts pass, "
        f"{fmean(run.passed for run in runs):.0%} when refined, "
        f"at {fmean(run.usage.tokens for run in runs):.0f} tokens a row."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
