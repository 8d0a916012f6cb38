"""The secrets of a project that its checks may not see."""

import os
from collections.abc import Iterator
from pathlib import Path

from redraft.core.secrets import is_private
from redraft.editing.tree import NOT_ITS_OWN, Tree


def untracked_secrets(tree: Tree) -> Iterator[Path]:
    """A key that is committed is a test's, and its checks need it."""
    tracked = set(map(str, tree.tracked()))
    for folder, folders, names in os.walk(tree.root):
        folders[:] = set(folders) - {".git", *NOT_ITS_OWN}
        untracked = (Path(folder, name) for name in names if f"{folder}/{name}" not in tracked)
        for path in untracked:
            if path.is_file() and not path.is_symlink() and is_private(path):
                yield path
