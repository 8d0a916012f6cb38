"""The project around the named files. Git says which files belong to it."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from redraft.core.errors import InputError
from redraft.core.secrets import is_private

_NOT_ITS_OWN = ("node_modules", "site-packages", ".venv", "__pycache__")
"""Folders that hold what was installed, in a project that has no repository to say so."""

# A hook sets these, and they would point git away from the folder that it is asked about.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Tree:
    def __init__(self, named: Sequence[Path], here: Path) -> None:
        """Its root is the repository's; or else `here`, if that holds them all and is no home."""
        common = Path(os.path.commonpath(named))
        common = next(path for path in (common, *common.parents) if path.is_dir())
        is_around = common.is_relative_to(here) and not Path.home().is_relative_to(here)
        self.root = _repository_of(common) or (here if is_around else common)
        self.here = here.relative_to(self.root) if here.is_relative_to(self.root) else Path()

    def files_in(self, top: Path) -> Iterator[Path]:
        """Those that git tracks, or would offer to. Links are listed, and never followed."""
        for path in self._listed(top, "--cached", "--others", "--exclude-standard"):
            if path.is_symlink() or path.is_file():
                yield path
            elif (path / ".git").exists():
                yield from self.files_in(path)

    def untracked_secrets(self) -> Iterator[Path]:
        """Checks may not see these. A key that is committed is a test's, and its checks need it."""
        is_repository = (self.root / ".git").exists()
        listed = self._listed(self.root, "--recurse-submodules") if is_repository else []
        tracked = set(map(str, listed))
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {".git", *_NOT_ITS_OWN}
            for path in (Path(folder, name) for name in names if f"{folder}/{name}" not in tracked):
                if path.is_file() and not path.is_symlink() and is_private(path):
                    yield path

    def is_ignored(self, path: Path) -> bool:
        folder = next(folder for folder in path.parents if folder.is_dir())
        name = os.fsencode(path.relative_to(folder))
        is_gits = ".git" in map(str.lower, path.relative_to(self.root).parts)
        return is_gits or bool(self._git(folder, "check-ignore", "--stdin", "-z", stdin=name))

    def _listed(self, folder: Path, *kinds: str) -> list[Path]:
        names = self._git(folder, "ls-files", "-z", *kinds).split(b"\0")
        return [folder / os.fsdecode(name) for name in sorted(set(names)) if name]

    def _git(self, folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        with contextlib.ExitStack() as stack:
            place: list[str] = []
            if not _repository_of(folder):  # an empty one lets git read the folder's own rules
                empty = stack.enter_context(tempfile.TemporaryDirectory(prefix="redraft-"))
                _run_git(folder, "init", "--quiet", "--bare", "--template=", empty)
                Path(empty, "info").mkdir()
                Path(empty, "info", "exclude").write_text("\n".join(_NOT_ITS_OWN))
                place = ["--git-dir", empty, "--work-tree", str(self.root)]
            return _run_git(folder, *place, *arguments, stdin=stdin)


def names_within(root: Path, path: Path) -> set[str]:
    """As it was typed, and as links lead, so that a link frees no file from its rules."""
    typed = Path(os.path.abspath(path))  # noqa: PTH100 (it follows no link)
    forms = [path.resolve(), *(up.resolve() / typed.relative_to(up) for up in typed.parents)]
    return {form.relative_to(root).as_posix() for form in forms if form.is_relative_to(root)}


def _run_git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    variables = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=variables, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        raise InputError("Git says which files belong to a folder. Install it.") from None
    if done.returncode > 1:
        complaint = " ".join(done.stderr.decode(errors="replace").split())
        raise InputError(f"Git cannot list the files of {folder}: {complaint}")
    return done.stdout


def _repository_of(folder: Path) -> Path | None:
    """The nearest, or if that is a submodule, the one that it is part of."""
    found = None
    for path in (folder, *folder.parents):
        if (path / ".git").exists() and (found is None or _is_submodule(found, path)):
            found = path
    return found


def _is_submodule(inner: Path, outer: Path) -> bool:
    modules = outer / ".gitmodules"
    path = f"= {inner.relative_to(outer).as_posix()}"
    lines = modules.read_text(errors="replace").splitlines() if modules.is_file() else []
    return any(line.rstrip().endswith(path) for line in lines)
