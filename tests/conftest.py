import inspect
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

import redraft

from support import lacking
from support.server import ModelServer

# Test files run side by side, and threads that spin while they wait would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("LLAMA_ARG_THREADS", "1")
# Tests start the command hundreds of times, and it would compile all its source each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's keys, servers or store."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "OLLAMA_HOST")) or name.startswith("REDRAFT_M"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REDRAFT_STORE", str(tmp_path / "default.db"))
    monkeypatch.setenv("REDRAFT_LLAMA_SERVER", "xllamacpp")
    monkeypatch.setattr("redraft.models.providers._lessons", {})  # a port can come up twice
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    started = ModelServer()
    yield started
    started.stop()


@pytest.fixture
def other_server():
    started = ModelServer()
    yield started
    started.stop()


@pytest.fixture
def sandbox():
    try:
        redraft.Refiner(task="code")
    except redraft.InputError:
        lacking("a sandbox: bubblewrap, or pyeryx")


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("redraft.models.client._FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr("redraft.models.client._RATE_LIMIT_SECONDS", 0.2)


_SLOW_HELPERS = {"cli", "command", "serving", "on_terminal", "subprocess", "public_rows", "sandbox"}


def pytest_collection_modifyitems(items):
    """A test that starts the command or reads a data set is slow, with or without the mark."""
    for item in items:
        names = {*item.function.__code__.co_names, *item.fixturenames}
        helpers = (getattr(item.module, name, None) for name in names.copy())
        names.update(*(each.__code__.co_names for each in helpers if inspect.isfunction(each)))
        if names & _SLOW_HELPERS:
            item.add_marker(pytest.mark.slow)
