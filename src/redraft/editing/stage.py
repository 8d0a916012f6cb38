"""Runs a check where the draft stands in the project's place, and discards what it writes.

Bubblewrap lays the draft over the project. Where it has no overlays it shows a copy at the
project's path, and without it, an unconfined check runs in that copy.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from redraft.core import limits
from redraft.core.critic import Case
from redraft.core.errors import InputError
from redraft.core.threads import in_thread
from redraft.critics.command import run_check
from redraft.editing.workspace import Workspace
from redraft.sandbox.process import Exit
from redraft.sandbox.shell import confined_variables, confinement

Way = Literal["overlay", "bound copy", "copy"]

# Its pipe closes when redraft dies, however that happens. The check and its folder then go too.
_GUARD = """
{ read _ <"/dev/fd/$1"; trap '' TERM; kill 0; rm -rf "$2"; kill -9 0; } >/dev/null 2>&1 &
shift 2; exec "$@"
"""
_BETWEEN_SUMS = """sums() { PATH="$PATH:/usr/bin:/bin" xargs -0 cksum <"$1/names" 2>/dev/null; }
sums "$2" >"$2/before"; /bin/sh -c "$1"; code=$?; sums "$2" >"$2/after"; exit $code"""
_NO_SANDBOX = (
    "A check may run a model's code, and there is no sandbox here to confine it. Install "
    "bubblewrap (apt install bubblewrap; it needs user namespaces), or add --no-sandbox "
    "(sandbox=False) to run checks with your rights."
)


class Stage:
    def __init__(self, workspace: Workspace, commands: Sequence[str], *, sandbox: bool) -> None:
        self._workspace, self._tree, self._is_confined = workspace, workspace.tree, sandbox
        self._view = ["--unshare-user-try", "--dev-bind", "/", "/"]
        self._hidden: list[Path] = []
        if sandbox:
            self._view, self._hidden = confinement(self._tree.root, commands)
            self._view += _git_folder_of(self._tree.root)
        ways: tuple[Way, ...] = ("overlay", "bound copy")
        self._way: Way = next(filter(self._works, ways), "copy")
        if sandbox and self._way == "copy":
            raise InputError(_NO_SANDBOX)
        if sandbox:
            self._hidden += set(self._tree.untracked_secrets()) - set(workspace.shown)
        self._copied: list[Path] = []
        if self._way != "overlay" or limits.COPY_BYTES.is_set:
            self._copied = list(self._tree.files_in(self._tree.root))
            size = sum(max(path.lstat().st_size, 4096) for path in self._copied)
            limits.COPY_BYTES.enforce(size, f"What .gitignore leaves of {self._tree.root}")

    async def run(self, command: str, case: Case, **popen: Any) -> tuple[Exit, list[str]]:
        """How it ended, and which of the draft's files it changed."""
        with _scratch() as (layer, told), _pipe() as alive:
            beside = await in_thread(lambda: self._lay_out(layer, case.files))
            top = layer if self._way == "copy" else self._tree.root
            names = (os.fsencode(f"{top}/{file}\0") for file in case.files)
            (told / "names").write_bytes(b"".join(names))
            words = ["/bin/sh", "-c", _GUARD, "sh", str(alive), str(layer.parent)]
            words += self._entering(self._way, layer, told, beside)
            words += ["/bin/sh", "-c", _BETWEEN_SUMS, "sh", command, str(told)]
            here = top / self._tree.here
            variables = {**self._variables(top), "PWD": str(here)}
            popen |= {"cwd": here, "env": variables}
            if os.name == "posix":
                ended = await run_check(words, case, told, pass_fds=[alive], **popen)
            else:
                ended = await run_check(command, case, told, **popen)
            output = ended.stdout.replace(f"{top}{os.sep}", "").replace(str(top), ".")
            changed = _changed(told) if ended.code == 0 else []
        return replace(ended, stdout=output), [name.removeprefix(f"{top}/") for name in changed]

    def _works(self, way: Way) -> bool:
        with _scratch() as (layer, told):
            (layer / self._tree.here).mkdir(parents=True, exist_ok=True)
            words = [*self._entering(way, layer, told, []), "/bin/sh", "-c", ":"]
            has_program = shutil.which(words[0]) is not None
            return has_program and subprocess.run(words, capture_output=True).returncode == 0

    def _entering(self, way: Way, layer: Path, told: Path, beside: Sequence[Path]) -> list[str]:
        if way == "copy":
            return []
        root = str(self._tree.root)
        words = ["bwrap", "--die-with-parent", *self._view]
        if way == "overlay":
            words += ["--overlay-src", root, "--overlay-src", str(layer), "--tmp-overlay", root]
        else:
            words += ["--bind", str(layer), root]
        for path in beside:
            words += ["--ro-bind-try", str(path), str(path)]
        for path in self._hidden:
            words += ["--ro-bind", str(told / "empty"), str(path)] * path.exists()
        here = str(self._tree.root / self._tree.here)
        return [*words, "--bind", str(told), str(told), "--chdir", here]

    def _lay_out(self, layer: Path, texts: Mapping[str, str]) -> list[Path]:
        """Gives what a copy leaves out, and a check must find in it all the same."""
        root = self._tree.root
        beside = [] if self._way == "overlay" else self._copy_to(layer)
        for name, (old, new) in self._workspace.changes(texts).items():
            (file := layer / name).parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.write_bytes(new)
            if old is not None and (root / name).exists():
                shutil.copymode(root / name, file)
                # Python would take the original's bytecode for a file of the same size and second.
                later = max(time.time(), (root / name).stat().st_mtime + 1)
                os.utime(file, (later, later))
        (layer / self._tree.here).mkdir(parents=True, exist_ok=True)
        if self._way == "bound copy":
            return beside
        for path in beside:
            if not os.path.lexists(link := layer / path.relative_to(root)):
                link.symlink_to(path)
        return []

    def _copy_to(self, copy: Path) -> list[Path]:
        root, git = self._tree.root, self._tree.root / ".git"
        folders = {
            root,
            *(up for path in self._copied for up in path.parents if root in up.parents),
        }
        for folder in sorted(folders):
            (copy / folder.relative_to(root)).mkdir(exist_ok=True)
        for path in filter(os.path.lexists, self._copied):
            target = copy / path.relative_to(root)
            if path.is_symlink() and path.resolve().is_relative_to(root):  # not the user's file
                target.symlink_to(os.path.relpath(path.resolve(), path.parent))
            else:
                shutil.copy2(path, target, follow_symlinks=False)
        left = {path for folder in folders for path in folder.iterdir()} - folders
        if git.is_dir():
            shutil.copytree(git, copy / ".git", True, shutil.ignore_patterns("objects", "*.ipc"))
            left = left - {git} | {*git.glob("objects"), *git.glob("modules/**/objects")}
        return sorted(path for path in left - set(self._copied) if path.name != "__pycache__")

    def _variables(self, top: Path) -> Mapping[str, str]:
        if self._way != "copy":
            return confined_variables() if self._is_confined else os.environ
        # A package that is installed in editable mode points at the original.
        packages = (path for path in self._copied if path.name in ("pyproject.toml", "setup.py"))
        folders = [top / package.parent.relative_to(self._tree.root) for package in packages]
        places = [*(path / "src" for path in (top, *folders)), top, *folders]
        path = os.pathsep.join(filter(None, [*map(str, places), os.environ.get("PYTHONPATH")]))
        return {**os.environ, "PYTHONPATH": path}


def _git_folder_of(root: Path) -> list[str]:
    """A linked work tree has its repository elsewhere."""
    link = (root / ".git").read_text(errors="replace") if (root / ".git").is_file() else ""
    path = (root / link.removeprefix("gitdir:").strip()).resolve()
    shared = str(path.parents[1] if path.parent.name == "worktrees" else path)
    return ["--ro-bind-try", shared, shared] if (path / "HEAD").is_file() and link else []


def _changed(told: Path) -> list[str]:
    sums = (told / name for name in ("before", "after"))
    before, after = (set(path.read_bytes().splitlines() if path.exists() else ()) for path in sums)
    return sorted({os.fsdecode(line.split(b" ", 2)[-1]) for line in before ^ after})


@contextlib.contextmanager
def _scratch() -> Iterator[tuple[Path, Path]]:
    """A folder for the draft's files, and one for what the check is told and tells."""
    with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as scratch:
        layer, told = (Path(scratch, name).resolve() for name in ("layer", "told"))
        layer.mkdir()
        told.mkdir()
        (told / "empty").touch()
        yield layer, told


@contextlib.contextmanager
def _pipe() -> Iterator[int]:
    """The end that is read, of a pipe that nothing is written to."""
    ends = os.pipe()
    try:
        yield ends[0]
    finally:
        for end in ends:
            os.close(end)
