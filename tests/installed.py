"""Checks an installed copy of redraft with no extras: ENVIRONMENT/bin/python -I tests/installed.py

`.ci/run` calls it on a wheel and on a git URL, each in a clean environment.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import redraft

home, source = (
    Path(redraft.__file__).parent,
    Path(__file__).resolve().parents[1] / "src" / "redraft",
)
assert home.is_relative_to(sys.prefix), home
assert not any(map(importlib.util.find_spec, ["numpy", "torch", "xllamacpp"]))
for file in source.rglob("*.*"):  # task files, pages, styles and py.typed too
    assert "__pycache__" in file.parts or (home / file.relative_to(source)).is_file(), file

sys.path.insert(0, str(Path(__file__).resolve().parent))
sys.modules["support"] = type(sys)("support")  # its helpers need pytest; its server does not
sys.modules["support"].__path__ = [str(Path(sys.path[0], "support"))]
server = importlib.import_module("support.server").ModelServer()
server.script("The very best bread in town", "Best bread daily")


def command(*arguments):
    program = Path(sys.executable).with_name("redraft")
    return subprocess.run(
        [program, *arguments, "--store", "runs.db"], capture_output=True, text=True
    )


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    done = command(
        "run",
        "Write a slogan.",
        "--require",
        "max-words=3",
        *server.flags,
        "--model",
        "openai:gpt-5",
    )
    assert (done.returncode, done.stdout) == (0, "Best bread daily\n"), done.stderr
    Path("in.csv").write_text("document,gold\nBest bread daily,bread\n")
    table = ["in.csv", "--task", "summary", *server.flags]
    for extra, arguments in {
        "anthropic": ["run", "Hello", "--model", "anthropic:NAME"],
        "parquet": ["batch", *table, "-o", "out.parquet"],
        "cluster": ["batch", *table, "-o", "out.csv", "--cluster", "local"],
        "metrics": ["eval", *table],
        "concepts": ["run", "--task", "concepts", "--var", "concepts=dog", *server.flags],
    }.items():
        done = command(*arguments)
        assert (done.returncode, f'pip install ".[{extra}]"' in done.stderr) == (2, True), (
            done.stderr
        )
print(f"redraft is whole, and runs on Python {sys.version.split()[0]}")
