"""Which files decide a measure or a check, so that the model may read them and not change them."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from redraft.critics.versions import shell_words

_RUNNER = re.compile(
    r"python[\d.]*|pypy\d*|(?:ba|z|da)?sh|node|deno|bun|tsx|ruby|perl|php|lua|Rscript|julia|pytest"
)
_LAUNCHERS = ("uv", "poetry", "pipenv", "run", "npx", "env", "exec", "nice")
_RULES_OF = {"make": "Makefile", **dict.fromkeys(("npm", "yarn", "pnpm"), "package.json")}
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata", "fixtures", "benchmarks"}
_TEST_FILES = (
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "tests.py", "conftest.py"),
    *("bench.*", "bench_*", "benchmark*"),
    *("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "package.json", "Makefile"),
)


def is_a_test(path: PurePath) -> bool:
    """Or a file that says how tests are run. `path` is from the folder that was named."""
    return not _TEST_FOLDERS.isdisjoint(path.parts[:-1]) or any(map(path.match, _TEST_FILES))


def scripts_of(command: str, here: Path, depth: int = 3) -> Iterator[Path]:
    """The files that it runs and takes at their word. One that is piped on is being measured."""
    simple: list[str] = []
    for word in [*shell_words(command), ";"]:
        if word not in (";", "&&", "||", "|", "&"):
            simple.append(word)
            continue
        rest = list(itertools.dropwhile(lambda word: word in _LAUNCHERS or "=" in word, simple))
        if rest[:1] == ["cd"] and rest[1:]:
            here = here / rest[1]
        elif rest and word != "|":
            program = PurePath(rest[0]).name
            names = rest[1:] if _RUNNER.fullmatch(program) else [_RULES_OF.get(program, rest[0])]
            tried = (here / n for name in names for n in (name, f"{name.replace('.', '/')}.py"))
            for script in itertools.islice(filter(os.path.isfile, tried), 1):
                yield script.resolve()
                for inner in _commands_in(script) if depth else ():
                    yield from scripts_of(inner, here, depth - 1)
        simple = []


def _commands_in(script: Path) -> list[str]:
    """Those of a file that only runs others."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        if script.name == "package.json":
            return list(map(str, json.loads(script.read_bytes()).get("scripts", {}).values()))
        if script.suffix in ("", ".sh") and script.stat().st_size < 2**16:
            return [line.lstrip("\t @-") for line in script.read_text("utf-8").splitlines()]
    return []
