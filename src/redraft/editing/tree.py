"""The project around the named files, as far as .gitignore shows it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from redraft.core import limits

_NEVER = (".git", "__pycache__")


class Tree:
    def __init__(self, named: Sequence[Path]) -> None:
        """Its root is the repository's; or else the current folder, if that holds them all."""
        common = Path(
            os.path.commonpath([each if each.is_dir() else each.parent for each in named])
        )
        here = Path.cwd().resolve()
        repository = next(
            (each for each in (common, *common.parents) if (each / ".git").exists()), None
        )
        self.root = repository or (here if common.is_relative_to(here) else common)
        self.here = here.relative_to(self.root) if here.is_relative_to(self.root) else Path()
        self._rules: dict[Path, GitIgnoreSpec] = {}

    def is_ignored(self, path: Path, *, is_folder: bool = False) -> bool:
        if path.name in _NEVER:
            return True
        for folder in path.relative_to(self.root).parents:  # the nearest rule wins
            name = path.relative_to(self.root / folder).as_posix() + "/" * is_folder
            if (ignored := self._rules_in(self.root / folder).check_file(name).include) is not None:
                return ignored
        return False

    def files_in(self, top: Path) -> Iterator[Path]:
        """Links are listed, and never followed."""
        for path in sorted(top.iterdir()):
            is_folder = path.is_dir() and not path.is_symlink()
            if self.is_ignored(path, is_folder=is_folder):
                continue
            if is_folder:
                yield from self.files_in(path)
            elif path.is_file() or path.is_symlink():
                yield path

    def require_small(self) -> None:
        size = 0
        for path in self.files_in(self.root):
            size += max(path.lstat().st_size, 4096)
            limits.COPY_BYTES.enforce(size, f"What .gitignore leaves of {self.root}")

    def copy_to(self, copy: Path) -> None:
        for path in self.files_in(self.root):
            (target := copy / path.relative_to(self.root)).parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink() and path.resolve().is_relative_to(self.root):
                target.symlink_to(copy / path.resolve().relative_to(self.root))  # not the user's
            else:
                shutil.copy2(path, target, follow_symlinks=False)
        (copy / self.here).mkdir(parents=True, exist_ok=True)

    def _rules_in(self, folder: Path) -> GitIgnoreSpec:
        if folder not in self._rules:
            file = folder / ".gitignore"
            text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
            self._rules[folder] = GitIgnoreSpec.from_lines(text.splitlines())
        return self._rules[folder]
