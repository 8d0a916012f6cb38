"""The commands that start a sandboxed Python, which reads its program from standard input."""

import contextlib
import functools
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from redraft.core.errors import InputError, unknown

_RUN_STDIN = "import os, sys; exec(sys.stdin.buffer.read(), {}); os._exit(0)"
_RUN_STDIN_ON_WASI = """
import eryx, os, sys
limits = eryx.ResourceLimits.unlimited()
limits.max_memory_bytes, limits.max_vfs_bytes = int(sys.argv[1]), int(sys.argv[2])
forward = lambda data: (sys.stdout.buffer.write(data), sys.stdout.flush())
eryx.Sandbox(resource_limits=limits, on_stdout=forward).execute(sys.stdin.buffer.read().decode())
"""
_SYSTEM_LIBRARIES = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/etc/ld.so.cache",
)
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SCRATCH_BYTES = str(64 * 2**20)


@functools.cache
def libraries() -> list[str]:
    """Installed packages, which sandboxed code may import and cannot change."""
    folders = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
    pytest = importlib.util.find_spec("pytest")  # it may be in the user's own site-packages
    home = Path(pytest.origin).parents[1] if pytest and pytest.origin else Path()
    return sorted(folders | ({str(home)} if home.name.endswith("-packages") else set()))


def is_installed(module: str) -> bool:
    """Whether sandboxed code could import it."""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or bool(PathFinder.find_spec(top, libraries()))


def sandbox_command(memory: int) -> list[str]:
    """Raises InputError if there is no sandbox: model-written code never runs without one."""
    wanted = os.environ.get("REDRAFT_SANDBOX") or "any"
    if wanted not in ("any", "bubblewrap", "wasi"):
        raise unknown("REDRAFT_SANDBOX", wanted, ["bubblewrap", "wasi"])
    if wanted != "wasi" and (command := _bubblewrap(shutil.which("bwrap"))):
        return command
    if wanted != "bubblewrap" and importlib.util.find_spec("eryx"):
        return [sys.executable, "-P", "-c", _RUN_STDIN_ON_WASI, str(memory), _SCRATCH_BYTES]
    with contextlib.suppress(OSError):
        if wanted != "wasi" and shutil.which("bwrap") and _APPARMOR.read_text().strip() == "1":
            raise InputError(
                "This task runs code that a model wrote, and AppArmor stops bubblewrap from making "
                "a sandbox, as it does on Ubuntu 24.04. Give bwrap a profile that allows `userns` "
                "(the package apparmor-profiles has one, bwrap-userns-restrict), or, on Python "
                '3.12 or newer, run this in a clone of redraft: pip install ".[sandbox]"'
            )
    raise InputError(
        "This task runs code that a model wrote, and no working sandbox was found. Install "
        "bubblewrap 0.7 or newer (apt install bubblewrap; it needs user namespaces), or, on "
        'Python 3.12 or newer, run this in a clone of redraft: pip install ".[sandbox]"'
    )


@functools.cache
def _bubblewrap(program: str | None) -> list[str] | None:
    if program is None:
        return None
    python = str(Path(sys.executable).resolve())
    visible = [*_SYSTEM_LIBRARIES, str(Path(sys.base_prefix, "lib")), python, *libraries()]
    command = [program, "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    command += [f"--unshare-{name}" for name in ("net", "pid", "ipc", "uts")]
    if os.getuid() == 0:  # the harness uses these once, to become an unprivileged user
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        command += ["--unshare-user"]
    command += ["--perms", "1777", "--size", _SCRATCH_BYTES, "--tmpfs", "/tmp", "--chdir", "/tmp"]
    for path in visible:
        command += ["--dir", str(Path(path).parent), "--ro-bind-try", path, path]
    command += ["--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"]
    command += ["--setenv", "LD_LIBRARY_PATH", str(Path(sys.base_prefix, "lib"))]
    command += ["--setenv", "PYTHONHASHSEED", "0", python, "-s", "-S", "-B", "-c", _RUN_STDIN]
    works = subprocess.run(command, input=b"", capture_output=True, env={}).returncode == 0
    return command if works else None
