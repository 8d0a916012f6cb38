"""Fixing QuixBugs with `edit`: python benchmarks/repository.py FOLDER [test|dev] [MODEL] [CAP]

The first nine programs by name are for tuning. Each has at most six drafts and CAP tokens, and its
own tests are the check. A run ends at its first pass, so it is fixed within any cap above what it
spent. Running it again resumes; delete its log in build/ before you raise the cap.
"""

import contextlib
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import redraft

STRATEGIES = ("auto", "resample")
# Some of the programs loop for ever, and fill memory as they do.
CHECK = (
    "ulimit -v 2000000; PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 timeout -s INT -k 2 10 "
    "{python} -m pytest -qx --tb=short python_testcases/test_{name}.py"
)


def main(folder, split="test", model="local", cap="2500"):
    tests = Path(folder).glob("python_testcases/test_*.py")
    names = sorted(each.stem.removeprefix("test_") for each in tests)
    names = names[:9] if split == "dev" else names[9:]
    log = Path("build", re.sub(r"\W", "-", f"repository {split} {model}") + ".jsonl").resolve()
    log.parent.mkdir(exist_ok=True)
    log.touch()

    def done():
        return {tuple(each[:2]): each[2] for each in map(json.loads, log.read_text().splitlines())}

    def fix(work):
        name, strategy = work
        check = CHECK.format(python=sys.executable, name=name)
        options = {"model": model, "strategy": strategy, "rounds": 6, "seed": 0}
        options["budget_tokens"] = int(cap)
        run = redraft.edit(f"python_programs/{name}.py", check=check, **options)
        with log.open("a", encoding="utf-8") as file:
            print(json.dumps([name, strategy, run.to_dict()]), file=file)

    earlier = done()
    left = [(name, each) for name in names for each in STRATEGIES if (name, each) not in earlier]
    with contextlib.chdir(folder), ThreadPoolExecutor(8) as pool:
        list(pool.map(fix, left))

    for strategy in STRATEGIES:
        runs = [run for (_, each), run in done().items() if each == strategy]
        spent = [run["usage"]["input_tokens"] + run["usage"]["output_tokens"] for run in runs]
        fixed = [n for run, n in zip(runs, spent, strict=True) if run["status"] == "passed"]
        within = {most: sum(n <= most for n in fixed) for most in range(1000, int(cap) + 1, 500)}
        print(f"{strategy}: of {len(runs)}, fixed within so many tokens: {within}")


if __name__ == "__main__":
    main(*sys.argv[1:])
