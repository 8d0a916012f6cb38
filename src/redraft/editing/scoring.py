"""Which files decide a measure or a check, so that the model may read them and not change them."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePath

_RUNNER = re.compile(
    r"python[\d.]*|pypy\d*|(?:ba|z|da)?sh|node|deno|bun|tsx|ruby|perl|php|lua|Rscript|julia|pytest"
)
_LAUNCHERS = ("uv", "poetry", "pipenv", "run", "npx", "env", "exec", "nice")
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata", "fixtures", "benchmarks"}
_TEST_FILES = (
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "tests.py", "conftest.py"),
    *("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "package.json", "Makefile"),
)


def is_a_test(path: PurePath) -> bool:
    """Or a file that says how tests are run. `path` is from the folder that was named."""
    return not _TEST_FOLDERS.isdisjoint(path.parts[:-1]) or any(map(path.match, _TEST_FILES))


def scripts_of(command: str, here: Path) -> Iterator[Path]:
    """The files that it runs and takes at their word. One that is piped on is being measured."""
    reader = shlex.shlex(command, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    try:
        words = [*reader, ";"]
    except ValueError:  # the shell will say what is wrong with it
        return
    simple: list[str] = []
    for word in words:
        if word not in (";", "&&", "||", "|", "&"):
            simple.append(word)
            continue
        own = list(itertools.dropwhile(lambda each: each in _LAUNCHERS or "=" in each, simple))
        if own[:1] == ["cd"] and own[1:]:
            here = here / own[1]
        elif own and word != "|":
            names = own[1:] if _RUNNER.fullmatch(PurePath(own[0]).name) else own[:1]
            tried = (here / n for each in names for n in (each, f"{each.replace('.', '/')}.py"))
            yield from (
                each.resolve() for each in itertools.islice(filter(os.path.isfile, tried), 1)
            )
        simple = []
