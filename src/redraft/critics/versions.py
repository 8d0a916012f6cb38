"""A fingerprint of what a user's command checks, as far as that can be known without running it.

docs/batch.md says what it misses.
"""

import contextlib
import functools
import glob
import hashlib
import itertools
import os
import re
import shlex
import string
from pathlib import Path

from redraft.core.calls import fingerprint

_NAME = re.compile(r"[\w./~*-]+")
_LARGEST_FILE_READ = 2**24


def command_version(command: str) -> str:
    """Follows the files that a shell command names, other than those that it writes to."""
    digests = []
    for path in (found for name in _named_paths(command) for found in _matching(name)):
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if (file := Path(path).expanduser()).is_file():
                status = file.stat()
                changed = status.st_mtime_ns, status.st_ctime_ns
                digests.append(_digest(file.absolute(), status.st_size, changed))
    return fingerprint(digests)


def shell_words(command: str) -> list[str]:
    reader = shlex.shlex(command, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    try:
        return list(reader)
    except ValueError:  # the shell will say what is wrong with it
        return command.split()


def _matching(name: str) -> list[str]:
    """With its variables and stars expanded. The shell sets PWD for itself."""
    if "$" in name:
        name = string.Template(name).safe_substitute(os.environ, PWD=Path.cwd())
    return sorted(glob.glob(name)) if "*" in name and name[0] != "/" else [name]  # noqa: PTH207


@functools.lru_cache(maxsize=256)
def _named_paths(command: str) -> list[str]:
    words = shell_words(command)
    read = (word for before, word in zip(["", *words], words, strict=False) if ">" not in before)
    # A name may stand inside an option, a test's id or a quoted script. One too many is harmless.
    named = [
        path for word in read for path in (word, word.rpartition("=")[2], *_NAME.findall(word))
    ]
    named += (word[at:] for word in words if word.startswith("-") for at in (2, 3, 4))
    pairs = list(itertools.pairwise(words))
    named += (f"{word.replace('.', '/')}.py" for before, word in pairs if before == "-m")
    entered = (word for before, word in pairs if before == "cd")
    folders = itertools.accumulate(entered, os.path.join, initial="")
    return list(dict.fromkeys(os.path.join(at, path) for at in folders for path in named))  # noqa: PTH118


@functools.lru_cache(maxsize=256)
def _digest(file: Path, size: int, changed: tuple[int, int]) -> str:
    if size > _LARGEST_FILE_READ:
        return f"{size} {changed[0]}"
    return hashlib.sha256(file.read_bytes()).hexdigest()
