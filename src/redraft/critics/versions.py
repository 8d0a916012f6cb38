"""A fingerprint of what a user's command checks, as far as that can be known without running it.

docs/batch.md says what it misses.
"""

import contextlib
import functools
import hashlib
import shlex
from pathlib import Path

from redraft.core.calls import fingerprint

_LARGEST_FILE_READ = 2**24


def command_version(command: str) -> str:
    """Follows the files that a shell command names, other than those that it writes to."""
    digests = []
    for path in _named_paths(command):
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


@functools.lru_cache(maxsize=256)
def _named_paths(command: str) -> list[str]:
    words = shell_words(command)
    read = (word for before, word in zip(["", *words], words, strict=False) if ">" not in before)
    return [path for word in read for path in {word: 0, word.rpartition("=")[2]: 0}]


@functools.lru_cache(maxsize=256)
def _digest(file: Path, size: int, changed: tuple[int, int]) -> str:
    if size > _LARGEST_FILE_READ:
        return f"{size} {changed[0]}"
    return hashlib.sha256(file.read_bytes()).hexdigest()
