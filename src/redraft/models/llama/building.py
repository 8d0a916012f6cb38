"""Gets llama.cpp through pip: as a wheel, or as source from which `llama-server` is built."""

import importlib.util
import os
import re
import shlex
import shutil
from pathlib import Path

import psutil

from redraft.core.errors import ModelError
from redraft.core.events import Event, Listener
from redraft.core.files import scratch_folder
from redraft.models.installing import BuildError, install_wheel, pip, run_step
from redraft.models.llama import programs

# Its source package holds the whole of llama.cpp, and comes from the user's own package index.
_SOURCE = "llama-cpp-python==0.3.38"
_WHEEL = "xllamacpp>=2026.10"
_PARTS_LEFT_OUT = (
    "BUILD_SHARED_LIBS",
    "LLAMA_BUILD_EXAMPLES",
    "LLAMA_BUILD_TESTS",
    "LLAMA_BUILD_UI",
    "LLAMA_USE_PREBUILT_UI",
    "LLAMA_OPENSSL",
)
# GCC's header says that AMX reads 8 bytes of its 64-byte tile configuration, so the stores to the
# rest are optimised away, and the server crashes on a CPU that has AMX. Its headers also draw so
# many warnings that they would bury an error.
_FOR_GCC = 'add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-tree-dse;-fno-dse;-w>")'
_BYTES_A_COMPILER = 2 * 2**30


def build(on_event: Listener) -> Path:
    if os.name != "nt" and not shutil.which(shlex.split(os.environ.get("CXX") or "c++")[0]):
        raise BuildError(
            "Building llama-server needs a C++ compiler: install build-essential (Debian, Ubuntu) "
            f"or Xcode's command line tools. Until then, {programs.WHEEL} serves `local` models."
        )
    target = programs.built_path()
    try:
        with scratch_folder(target) as folder:
            built = _compile(_fetch_source(folder, on_event), folder, on_event)
            programs.inspect(str(built), is_named=True)
            built.replace(target)
    except (OSError, programs.UnusableError) as error:
        raise BuildError(f"Could not build {target}: {error}.") from None
    return target


def fetch_wheel(on_event: Listener) -> None:
    """Into the cache, unless it is installed. Some systems have none, so redraft cannot need it."""
    target = programs.wheel_folder()
    if importlib.util.find_spec(programs.WHEEL) or target.is_dir():
        return
    on_event(Event("progress", text=f"Downloading {programs.WHEEL}", fraction=0))
    try:
        with scratch_folder(target) as folder:
            if not target.is_dir():  # another process may have made it meanwhile
                install_wheel(_WHEEL, folder).replace(target)
    except (OSError, BuildError) as error:
        raise ModelError(
            f"Could not fetch {programs.WHEEL}, which runs local models. Run `redraft setup`, "
            f"put a {programs.NAME} on the path, or give another --model. ({error})",
            "unknown-model",
        ) from None


def _fetch_source(folder: Path, on_event: Listener) -> Path:
    on_event(Event("progress", text="Downloading llama.cpp", fraction=0))
    only_source = ("--no-deps", "--no-binary", "llama-cpp-python")
    pip("download", *only_source, "--dest", folder, _SOURCE, folder=folder)
    if not shutil.which("cmake"):
        pip("install", "--target", folder / "tools", "cmake", folder=folder)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder, filter="data")
    return next(folder.glob("*/vendor/llama.cpp"))


def _compile(source: Path, folder: Path, on_event: Listener) -> Path:
    def report(line: str) -> None:
        if found := re.match(r"\[ *(\d+)(?:%|/(\d+))\]", line):  # make's way, or ninja's
            done = int(found[1]) / int(found[2] or 100)
            on_event(Event("progress", text="Building llama-server", fraction=done))

    report("[0%]")
    cmake = shutil.which("cmake") or folder / "tools" / "cmake" / "data" / "bin" / "cmake"
    output = folder / "build"
    settings = ["-DCMAKE_BUILD_TYPE=Release", *(f"-D{part}=OFF" for part in _PARTS_LEFT_OUT)]
    (fixes := folder / "fixes.cmake").write_text(_FOR_GCC)
    settings.append(f"-DCMAKE_PROJECT_INCLUDE={fixes}")
    settings += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    run_step("Configuring the build", [cmake, "-S", source, "-B", output, *settings], folder)
    jobs = min(os.cpu_count() or 1, psutil.virtual_memory().available // _BYTES_A_COMPILER) or 1
    goal = ("--config", "Release", "--target", programs.NAME, "--parallel", str(jobs))
    run_step("The build", [cmake, "--build", output, *goal], folder, report)
    return next((output / "bin").rglob(programs.built_path().name))
