"""`--judge-tool`: Python in the sandbox, a user's function, or an MCP server's tools."""

import asyncio
import atexit
import functools
import inspect
import os
import shlex
from collections.abc import Callable
from typing import Any, cast

from redraft.core import limits
from redraft.core.critic import Tool
from redraft.core.errors import InputError, require_extra
from redraft.core.signatures import name_of
from redraft.core.threads import call_user, on_background_loop, wait_for
from redraft.critics.function import is_a_function, load_function
from redraft.sandbox.python import require_sandbox, run_steps
from redraft.tasks.files import Snapshot

_PING_SECONDS = 2
_CLOSING_SECONDS = 10


def tools_for(choice: str | Callable[..., Any], snapshot: Snapshot) -> list[Tool]:
    if choice == "python":
        require_sandbox()
        return [_from_function(python)]
    if isinstance(choice, str) and choice.startswith("mcp:"):
        return _served_by(choice.removeprefix("mcp:"))
    if isinstance(choice, str) and not is_a_function(choice):
        raise InputError(
            f'--judge-tool is python, FILE.py:FUNCTION or mcp:COMMAND, not "{choice}".'
        )
    return [_from_function(load_function(choice, snapshot) if isinstance(choice, str) else choice)]


async def python(code: str) -> str:
    """Runs a Python program, with no files or network, and gives what it prints."""
    [report] = await run_steps([{"run": code}])
    return f"{report['stdout']}{report.get('error', '')}" or "It printed nothing."


def _from_function(function: Callable[..., Any]) -> Tool:
    import pydantic

    try:
        adapter = pydantic.TypeAdapter[Any](cast(Any, function))
        parameters = adapter.json_schema()
    except (pydantic.PydanticUserError, TypeError, NameError):
        raise InputError(
            f'The tool "{name_of(function)}" needs parameters of JSON\'s types.'
        ) from None

    async def call(arguments: Any) -> object:
        return await call_user(adapter.validate_python, arguments)

    return Tool(name_of(function).strip("<>"), inspect.getdoc(function) or "", parameters, call)


@functools.cache
def _served_by(command: str) -> list[Tool]:
    require_extra("--judge-tool mcp:COMMAND", "mcp", "mcp")
    server = _Server(command)
    try:
        listed = wait_for(server.tools())
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise InputError(f'The MCP server "{command}" did not start: {error!r}') from None

    async def call(name: str, arguments: Any) -> str:
        result = await on_background_loop(server.call(name, arguments))
        return "\n".join(getattr(part, "text", f"({part.type})") for part in result.content)

    return [
        Tool(
            tool.name, tool.description or "", tool.input_schema, functools.partial(call, tool.name)
        )
        for tool in listed
    ]


class _Server:
    """It lives as long as the process. One that has crashed or hung is started again."""

    def __init__(self, command: str) -> None:
        self._command = shlex.split(command)
        self._session: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Any]
        atexit.register(lambda: wait_for(self._close()))

    async def tools(self) -> list[Any]:
        return list((await (await self._connected()).list_tools()).tools)

    async def call(self, name: str, arguments: Any) -> Any:
        client = await self._connected()
        try:
            return await client.call_tool(name, arguments)
        except BaseException:
            try:
                await asyncio.wait_for(client.list_tools(), _PING_SECONDS)
            except Exception:
                await self._close()
            raise

    async def _connected(self) -> Any:
        if self._session is None:
            self._client = asyncio.get_running_loop().create_future()
            self._session = asyncio.create_task(self._keep_open(self._client))
        return await asyncio.wait_for(asyncio.shield(self._client), limits.CHECK_SECONDS.value)

    async def _keep_open(self, started: asyncio.Future[Any]) -> None:
        from mcp import Client, StdioServerParameters

        program, *arguments = self._command
        how = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        try:
            async with Client(how) as client:  # leaving it ends the server, by force if need be
                started.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if not started.done():
                started.set_exception(error)

    async def _close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.cancel()
            await asyncio.wait([session], timeout=_CLOSING_SECONDS)
