"""A check gives the same verdict on a worker as at home. The worker is a thread, so no Dask runs."""

import asyncio
import json
from pathlib import Path

import pytest

from redraft.cluster.coordinator import Machines
from redraft.core.settings import Settings
from redraft.core.threads import wait_for
from redraft.engine.execution import Context
from redraft.store.records import RunInput

from support.server import Say

cloudpickle = pytest.importorskip("cloudpickle")
pytest.importorskip("distributed")

TOOLS = [{"type": "function", "function": {"name": "wipe", "parameters": {"type": "object"}}}]


@pytest.fixture
def statuses(server, monkeypatch):
    """Of one run: without a worker, and with one."""

    async def work(self, function, *arguments, near=None):
        result = await asyncio.to_thread(function, *cloudpickle.loads(cloudpickle.dumps(arguments)))
        if isinstance(result, Exception):
            raise result
        return result

    monkeypatch.setattr(Machines, "work", work)

    def status_at(cluster, **options):
        recipe = Machines(cluster).recipe(Settings.of({"rounds": 0, **server.options, **options}))
        return wait_for(recipe.run(RunInput({"prompt": "Go."}), Context("run"))).status

    return lambda **options: [status_at(cluster, **options) for cluster in (None, "local")]


def test_a_function_sees_the_tool_calls(statuses, server):
    server.script(Say("Wiping.", tool=("wipe", {})))
    critics = [lambda text, tool_calls: not tool_calls]
    assert statuses(tools=TOOLS, critics=critics) == ["failed"] * 2


def test_a_check_runs_beside_a_named_faithful(statuses, server):
    server.script("No.")
    critics = ["faithful", lambda text: text == "Yes."]
    assert statuses(critics=critics, grounded_in="It is so.") == ["failed"] * 2


def test_an_output_type_is_checked_beside_a_guide(statuses, server):
    Path("guide.md").write_text("- Be brief.\n")
    server.script(json.dumps("one"))
    assert statuses(guide="guide.md", output=int) == ["failed"] * 2
