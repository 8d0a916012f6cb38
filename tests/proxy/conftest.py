import contextlib
import os

import pytest

from support import serving
from support.server import ModelServer


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    """One upstream for a module, and one proxy for each set of flags."""
    upstream, started = ModelServer(), {}
    upstream.store = tmp_path_factory.mktemp("proxies") / "runs.db"
    environment = {**os.environ, "REDRAFT_MAX_CALL_ATTEMPTS": "2"}
    with contextlib.ExitStack() as stack:

        def start(*flags, provider="openai"):
            if (flags, provider) not in started:
                model, address = upstream.options_for(provider).values()
                common = ["--store", upstream.store, "--model", model, "--base-url", address]
                proxy = serving("serve", *flags, *common, env=environment)
                started[flags, provider] = stack.enter_context(proxy)[1]
            upstream.requests.clear()
            return started[flags, provider]

        yield upstream, start
    upstream.stop()


@pytest.fixture
def model(proxies):
    return proxies[0]


@pytest.fixture
def proxy(proxies):
    return proxies[1]
