"""redraft's own time in `edit`, on many files: python benchmarks/many_files.py"""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

import redraft

CHECK = "grep -q 'value = 3' src/0/0.py"


def make_repository(count, text):
    for number in range(count):
        Path(f"src/{number // 100}").mkdir(parents=True, exist_ok=True)
        Path(f"src/{number // 100}/{number}.py").write_text(text)
    subprocess.run("git init -q && git add .", shell=True, check=True)


def a_round_in_a_large_repository(count):
    make_repository(count, "value = 0\n")
    asked = []

    def model(_):
        asked.append(time.perf_counter())
        return f"```\nvalue = {len(asked)}\n```"

    began = time.perf_counter()
    assert redraft.edit("src/0/0.py", check=CHECK, model=model).passed
    each = (time.perf_counter() - asked[0]) / len(asked)
    print(f"{count:,} files: {asked[0] - began:.2f} s to the first call, {each:.2f} s a round")


def a_finding_in_every_file(count):
    make_repository(count, "teh\n")
    report = "grep -rn teh src && exit 1"
    for name, options in ("A rule", {"require": "excludes=teh"}), ("A check", {"check": report}):
        began = time.perf_counter()
        run = redraft.edit("src", model=lambda _: "No.", rounds=1, **options)
        seconds = time.perf_counter() - began
        print(f"{name} on {count:,} files: {seconds:.2f} s, {run.usage.calls} calls")


if __name__ == "__main__":
    for measure, count in (
        (a_round_in_a_large_repository, 10_000),
        (a_finding_in_every_file, 1500),
        (a_finding_in_every_file, 15_000),
    ):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            measure(count)
