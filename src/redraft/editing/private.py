"""The files that hold a project's secrets: `.env` and its like, and private keys."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from redraft.core.secrets import PRIVATE_KEY
from redraft.editing.tree import NOT_ITS_OWN, Tree

_NAME = re.compile(
    r"\.env(?:rc|[._-].+)?|.+\.(?:env|p12|pfx|jks|ppk|tfvars|tfstate)|\.dev\.vars"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|\.?(?:credentials|secrets)(?:\.(?:json|ya?ml|toml|ini))?",
    re.IGNORECASE,
)
_SAMPLE = re.compile(r"example|sample|template|\.(?:dist|py|[jt]s|md)$", re.IGNORECASE)
_LARGEST_KEY_BYTES = 2**16


def is_private(path: Path) -> bool:
    if _NAME.fullmatch(path.name) and not _SAMPLE.search(path.name):
        return True
    with contextlib.suppress(OSError):
        if path.stat().st_size <= _LARGEST_KEY_BYTES:
            return bool(PRIVATE_KEY.search(path.read_bytes().decode(errors="replace")))
    return False


def untracked_secrets(tree: Tree) -> Iterator[Path]:
    """A key that is committed is a test's, and its checks need it."""
    tracked = set(map(str, tree.tracked()))
    for folder, folders, names in os.walk(tree.root):
        folders[:] = set(folders) - {".git", *NOT_ITS_OWN}
        untracked = (Path(folder, each) for each in names if f"{folder}/{each}" not in tracked)
        for path in untracked:
            if path.is_file() and not path.is_symlink() and is_private(path):
                yield path
