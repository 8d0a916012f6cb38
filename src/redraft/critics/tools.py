"""`--judge-tool`: Python in the sandbox, a user's function, or an MCP server's tools."""

import asyncio
import functools
import inspect
import shlex
from collections.abc import Callable
from typing import Any, cast

from redraft.core import limits
from redraft.core.critic import Tool
from redraft.core.errors import InputError, require_extra
from redraft.core.settings import name_of
from redraft.core.threads import call_user, on_background_loop, wait_for
from redraft.critics.function import is_a_function, load_function
from redraft.sandbox.python import require_sandbox, run_steps

_sessions: set[asyncio.Task[None]] = set()


def tools_for(choice: str | Callable[..., Any]) -> list[Tool]:
    if choice == "python":
        require_sandbox()
        return [_from_function(python)]
    if isinstance(choice, str) and choice.startswith("mcp:"):
        return _served_by(choice.removeprefix("mcp:"))
    if isinstance(choice, str) and not is_a_function(choice):
        raise InputError(
            f'--judge-tool is python, FILE.py:FUNCTION or mcp:COMMAND, not "{choice}".'
        )
    return [_from_function(load_function(choice) if isinstance(choice, str) else choice)]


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
    """The server lives as long as the process."""
    require_extra("--judge-tool mcp:COMMAND", "mcp", "mcp")
    try:
        client, listed = wait_for(_connect(command))
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise InputError(f'The MCP server "{command}" did not start: {error!r}') from None

    async def call(name: str, arguments: Any) -> str:
        result = await on_background_loop(client.call_tool(name, arguments))
        return "\n".join(getattr(each, "text", f"({each.type})") for each in result.content)

    return [
        Tool(
            each.name, each.description or "", each.input_schema, functools.partial(call, each.name)
        )
        for each in listed
    ]


async def _connect(command: str) -> tuple[Any, list[Any]]:
    from mcp import Client, StdioServerParameters

    program, *arguments = shlex.split(command)
    started: asyncio.Future[tuple[Any, list[Any]]] = asyncio.get_running_loop().create_future()

    async def keep_open() -> None:
        try:
            async with Client(StdioServerParameters(command=program, args=arguments)) as client:
                started.set_result((client, (await client.list_tools()).tools))
                await asyncio.Event().wait()
        except Exception as error:
            if not started.done():
                started.set_exception(error)

    _sessions.add(asyncio.create_task(keep_open()))
    return await asyncio.wait_for(started, limits.CHECK_SECONDS.value)
