"""Fetching a model from a hub on loopback that lets it down."""

import resource
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from redraft.models import weights

from support import cli, command, wait_until

pytestmark = pytest.mark.slow

RUN = "run", "Go.", "--model", "local:a/b/c.gguf", "--no-store"
SIZE = 2**25


@pytest.fixture
def hub(tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name, value in {"ETag": '"abc"', "X-Repo-Commit": "a" * 40}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(SIZE))
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"GGUF" * (SIZE // 8))
            started.may_end.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as started:
        started.may_end = threading.Event()
        threading.Thread(target=started.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{started.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("REDRAFT_CACHE", str(tmp_path / "cache"))
        yield started
        started.may_end.set()
        started.shutdown()


def large_files():
    return [path for path in Path().rglob("*") if path.is_file() and path.stat().st_size > 2**16]


def test_a_download_cut_short_leaves_nothing(hub):
    hub.may_end.set()
    done = cli(*RUN)
    assert done.returncode == 3 and "Could not fetch a/b/c.gguf" in done.stderr
    assert large_files() == []


def test_a_full_disk_is_named_and_leaves_nothing(hub):
    done = cli(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)))
    assert done.returncode == 3 and "There is no room for a/b/c.gguf" in done.stderr
    assert large_files() == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_download_is_cleared_away(hub, how):
    with subprocess.Popen(command(*RUN), stderr=subprocess.PIPE, text=True) as process:
        wait_until(large_files)
        process.send_signal(how)
        said = process.stderr.read()
    if how == signal.SIGKILL:  # the next attempt does it
        hub.may_end.set()
        cli(*RUN)
    else:
        assert process.returncode == 130 and "Interrupted" in said and "Traceback" not in said
    assert large_files() == []


def test_every_shard_is_fetched_and_kept_where_llama_cpp_finds_it(monkeypatch, tmp_path):
    names = [f"q4/m-Q4_0-0000{n}-of-00002.gguf" for n in (1, 2)]

    def download(repo, filename, local_dir, **_):
        (path := local_dir / Path(filename).name).write_text(filename)
        return path

    monkeypatch.setenv("REDRAFT_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda repo: names)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    first = weights.fetch("a/b", print)
    monkeypatch.delattr("huggingface_hub.hf_hub_download")
    assert weights.fetch("a/b", print) == first and first.read_text() == names[0]
    assert first.with_name("a--b-00002-of-00002.gguf").read_text() == names[1]
