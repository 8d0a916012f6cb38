"""The child process that serves a local model: which one, and how it ends."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

import redraft

from support import TINY_MODEL, cli, command, lacking, wait_until

pytestmark = pytest.mark.slow

VARIABLE = "REDRAFT_LLAMA_SERVER"
BRIEF = "run", "Say hello.", "--model", TINY_MODEL, "--require", "min-chars=1", "--json"
ENDLESS = (
    *("run", "Tell a very long story.", "--draft", "No.", "--require", "min-words=9000"),
    *("--model", TINY_MODEL, "--rounds", 5000, "--strategy", "resample", "--json"),
)
FLAGS = "--model --ctx-size --kv-unified --cache-ram --jinja"
OLD = "echo --model --ctx-size"
CRASHING = f'case "$1" in --help|--list-devices) echo {FLAGS};; *) kill -ILL $$;; esac'


@pytest.fixture(params=["xllamacpp", "llama-server"])
def runtime(request, monkeypatch, small):
    program = request.param
    if program == "llama-server":
        program = shutil.which(program) or lacking("llama-server, from llama.cpp")
    monkeypatch.setenv(VARIABLE, program)
    return request.param


@pytest.fixture
def on_path(tmp_path, monkeypatch, tiny_file):
    """Puts a script first on the path as llama-server, on a machine that has built none."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/models").symlink_to(tiny_file.parent)
    monkeypatch.setenv("REDRAFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv(VARIABLE)

    def install(script):
        program = tmp_path / "llama-server"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return str(program)

    return install


def listening(process):
    """The descendant that serves the model, and its address."""
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            for connection in child.net_connections():
                if connection.status == "LISTEN":
                    return child, connection.laddr
    return None


@contextlib.contextmanager
def generating(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command(*ENDLESS, *arguments), start_new_session=True, **pipes) as process:
        try:
            wait_until(lambda: listening(process))
            yield process, process.children(recursive=True)
        finally:
            with contextlib.suppress(psutil.Error):
                process.kill()


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_run_says_which_runtime_served_it(runtime):
    done = cli(*BRIEF)
    assert (done.returncode, json.loads(done.stdout)["runtime"]) == (0, runtime)
    assert f" s on {runtime} " in done.stderr
    assert json.loads(cli("show", "last", "--json").stdout)["runtime"] == runtime


def test_the_server_is_private_and_does_not_outlive_a_kill(runtime):
    with generating() as (process, children):
        server, address = listening(process)
        key = server.environ()["LLAMA_API_KEY"]
        assert address.ip == "127.0.0.1" and key not in " ".join(server.cmdline())

        def status_without_key():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with pytest.raises(urllib.error.HTTPError) as refusal:
                opener.open(f"http://127.0.0.1:{address.port}/tokenize", b"{}")
            return refusal.value.code

        wait_until(lambda: status_without_key() == 401)
        process.kill()
        wait_until(lambda: all(map(is_gone, children)))


@pytest.mark.parametrize(("asked", "slots"), [("48", "48"), ("many", "16")])
def test_the_server_takes_as_many_calls_at_once_as_asked(on_path, monkeypatch, asked, slots):
    noting = f'case "$1" in --help) echo {FLAGS} --parallel;; *) echo "$@" > started;; esac'
    monkeypatch.setenv(VARIABLE, on_path(noting))
    monkeypatch.setenv("LLAMA_ARG_N_PARALLEL", asked)
    cli(*BRIEF)
    assert f"--parallel {slots} " in Path("started").read_text()


@pytest.mark.parametrize("has_company", [False, True])
def test_a_servers_threads_give_way_only_to_a_second_model(own_copy, monkeypatch, has_company):
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    with generating("--critic-model", own_copy() if has_company else TINY_MODEL) as (process, _):
        server, _ = listening(process)
        assert ("GOMP_SPINCOUNT" in server.environ()) == has_company


@pytest.fixture
def busy_machine():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def test_each_ending_has_its_own_exit_status_under_load(runtime, busy_machine):
    done = cli(*BRIEF, "--max-output-tokens", 1, "--rounds", 0)
    assert (done.returncode, json.loads(done.stdout)["stop_reason"]) == (1, "rounds")
    done = cli(*ENDLESS, "--deadline", 4)
    assert (done.returncode, json.loads(done.stdout)["stop_reason"]) == (1, "deadline")
    with generating() as (process, children):
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
        printed, _ = process.communicate()
    assert (process.returncode, json.loads(printed)["stop_reason"]) == (130, "interrupted")
    assert all(map(is_gone, children))


def test_a_crash_in_a_call_is_named_and_the_next_call_starts_afresh(runtime, own_copy):
    before, killed = set(psutil.Process().children(recursive=True)), []

    def crash(event):
        if event.kind == "text" and not killed:
            new = set(psutil.Process().children(recursive=True)) - before
            killed.extend(each for each in new if not each.children())
            killed[0].kill()

    options = {"model": own_copy(), "require": "min-chars=1", "rounds": 0}
    with pytest.raises(redraft.ModelError, match=r"stopped during a call \(Killed, perhaps for"):
        redraft.refine("Tell a story.", on_event=crash, param={"ignore_eos": True}, **options)
    assert redraft.refine("Say hello.", max_output_tokens=5, **options).runtime == runtime


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (OLD, "it is too old (it has no --kv-unified)"),
        ("echo Hello", "it is not llama-server"),
        ("echo libggml.so is missing; exit 127", "status 127 (libggml.so is missing)"),
        (CRASHING, "(Illegal instruction)"),
    ],
)
def test_a_bad_server_is_an_error_if_named_and_gives_way_to_the_wheel_if_found(
    on_path, script, reason
):
    program = on_path(script)
    named = cli(*BRIEF, env={**os.environ, VARIABLE: program})
    assert named.returncode == 3 and reason in named.stderr and program in named.stderr
    found = cli(*BRIEF)
    assert json.loads(found.stdout)["runtime"] == "xllamacpp" and reason in found.stderr


def test_a_missing_server_is_named(small):
    done = cli(*BRIEF, env={**os.environ, VARIABLE: "nowhere/llama-server"})
    assert done.returncode == 3 and "nowhere/llama-server, but it cannot be run" in done.stderr


@pytest.fixture
def source_package(tmp_path, monkeypatch, on_path):
    """Offers pip a source package whose llama-server only answers --help."""
    if not (shutil.which("cmake") and shutil.which("c++")):
        lacking("cmake and a C++ compiler")
    on_path(OLD)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))

    def offer(program):
        root = Path("llama_cpp_python-0.3.38")
        (root / "vendor/llama.cpp").mkdir(parents=True)
        files = {
            "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
            "b.py": "import pathlib\n"
            "def prepare_metadata_for_build_wheel(folder, config_settings=None):\n"
            "    (info := pathlib.Path(folder, 'llama_cpp_python-0.3.38.dist-info')).mkdir()\n"
            "    facts = 'Metadata-Version: 2.1\\nName: llama-cpp-python\\nVersion: 0.3.38'\n"
            "    (info / 'METADATA').write_text(facts)\n"
            "    return info.name",
            "vendor/llama.cpp/main.cpp": program,
            "vendor/llama.cpp/CMakeLists.txt": "cmake_minimum_required(VERSION 3.14)\n"
            "project(llama CXX)\nset(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)\n"
            "add_executable(llama-server main.cpp)",
        }
        for name, text in files.items():
            (root / name).write_text(text)
        with tarfile.open(f"{root}.tar.gz", "w:gz") as archive:
            archive.add(root)

    return offer


def built_files():
    return sorted(path.name for path in Path("cache/bin").iterdir() if path.suffix != ".lock")


def test_setup_builds_a_server_once(source_package):
    source_package(f'#include <cstdio>\nint main() {{ puts("{FLAGS}"); }}')
    first, second = cli("setup"), cli("setup")
    assert first.returncode == 0 and "now run on" in first.stderr, first.stderr
    assert "already run on" in second.stderr and built_files() == ["llama-server"]


def test_a_failed_build_says_why_and_leaves_nothing(source_package):
    source_package("#error the compiler's own words")
    done = cli("setup")
    assert done.returncode == 3 and "the compiler's own words" in done.stderr
    assert built_files() == []


def test_setup_without_a_compiler_says_what_to_install(on_path, tmp_path):
    done = cli("setup", env={**os.environ, "PATH": str(tmp_path)})
    assert done.returncode == 3 and "needs a C++ compiler" in done.stderr
