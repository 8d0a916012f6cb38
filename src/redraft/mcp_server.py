"""`redraft mcp`: the tools `check` and `refine`, for a coding agent."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context as Client
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from redraft.core.errors import InputError, RedraftError, unknown
from redraft.core.events import Event, Listener
from redraft.core.results import Run
from redraft.core.settings import OPTIONS
from redraft.engine.execution import Context
from redraft.formats.spans import line_and_column
from redraft.recipe.recipe import Recipe, new_run_id
from redraft.serving.requests import ADDED, LOWERED, for_client, in_fields
from redraft.store.records import RunInput
from redraft.store.runs import Store

_RULES = OPTIONS["require"].help.replace("json-schema=FILE, glossary=FILE", "json-schema={…}")
RulesArgument = Annotated[list[str] | None, Field(description=_RULES)]
CriteriaArgument = Annotated[
    list[str] | None, Field(description='Requirements that a model judges, such as "is polite".')
]
SourcesArgument = Annotated[
    list[str] | None, Field(description="Texts that each claim must follow from.")
]
InputsArgument = Annotated[
    dict[str, Any] | None, Field(description="The task's other inputs, by name.")
]


class _StrictServer(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], *more: Any, **named: Any
    ) -> Any:
        """The library would drop an unknown argument, and with it the client's rule."""
        tools = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        for argument in arguments.keys() - tools.get(name, arguments).keys():
            raise ToolError(str(unknown("argument", argument, tools[name])))
        return await super().call_tool(name, arguments, *more, **named)


def mcp_server(
    recipes: Mapping[str, Recipe], shared_inputs: Mapping[str, str], store: Store | None
) -> MCPServer:
    server = _StrictServer("redraft", version=version("redraft"), log_level="WARNING")
    tasks = f" `task` is one of: {', '.join(recipes)}." if len(recipes) > 1 else ""

    # They change nothing of the client's. A model may be on another machine.
    harmless = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=True)

    async def answer(
        client: Client,
        task: str | None,
        prompt: str | None,
        draft: str | None,
        inputs: Mapping[str, Any] | None,
        wishes: Mapping[str, Any],
        *,
        only_checks: bool,
    ) -> dict[str, Any]:
        try:
            if (name := task or next(iter(recipes))) not in recipes:
                raise unknown("task", name, recipes)
            recipe = for_client(recipes[name], wishes)
            # A client may fill only the task's own inputs: a command may trust the others.
            for extra in (inputs or {}).keys() - {*recipe.input_names}:
                raise unknown("input", extra, recipe.input_names)
            if files := [
                database for database in recipe.task.databases if database in (inputs or {})
            ]:
                raise InputError(
                    f"A request can name no file. Start redraft with --var {files[0]}=FILE."
                )
            asked = {} if prompt is None else {recipe.main_input: prompt}
            fixed = recipe.inputs_read(shared_inputs)
            start = RunInput({**(inputs or {}), **fixed, **asked}, None, draft)
            if only_checks:
                recipe, start = recipe.for_checking, recipe.start_of_check(start)
            async with _progress_to(client) as on_event:
                context = Context(new_run_id(), store, on_event=on_event)
                return _result(await recipe.run(start, context))
        except RedraftError as error:
            if error.run and error.run.text is not None:
                return _result(error.run)
            raise ToolError(in_fields(str(error), {n: n for n in (*ADDED, *LOWERED)})) from None

    @server.tool(
        description="Judge a text against rules and criteria, and change nothing. Only the status "
        f"`passed` means that every check passed.{tasks}",
        annotations=harmless,
    )
    async def check(
        client: Client,
        text: str,
        require: RulesArgument = None,
        criterion: CriteriaArgument = None,
        grounded_in: SourcesArgument = None,
        prompt: str | None = None,
        task: str | None = None,
        inputs: InputsArgument = None,
    ) -> dict[str, Any]:
        wishes = {"require": require, "criterion": criterion, "grounded_in": grounded_in}
        return await answer(client, task, prompt, text, inputs, wishes, only_checks=True)

    @server.tool(
        description="Have a model write a text for `prompt`, or improve `draft`, until it meets "
        f"the rules and criteria. The best draft comes back, with its status.{tasks}",
        annotations=harmless,
    )
    async def refine(
        client: Client,
        prompt: str | None = None,
        draft: str | None = None,
        require: RulesArgument = None,
        criterion: CriteriaArgument = None,
        grounded_in: SourcesArgument = None,
        rounds: int | None = None,
        budget_tokens: int | None = None,
        task: str | None = None,
        inputs: InputsArgument = None,
    ) -> dict[str, Any]:
        wishes: dict[str, Any] = {"require": require, "criterion": criterion}
        wishes |= {"grounded_in": grounded_in, "rounds": rounds, "budget_tokens": budget_tokens}
        return await answer(client, task, prompt, draft, inputs, wishes, only_checks=False)

    return server


@contextlib.asynccontextmanager
async def _progress_to(client: Client) -> AsyncIterator[Listener]:
    """A client that hears nothing of a long run may give up on it."""
    steps, sending = itertools.count(1), list[asyncio.Future[None]]()

    def on_event(event: Event) -> None:
        if event.kind in ("call", "checked", "progress"):
            message = event.text if event.kind == "progress" else f"Draft {event.round + 1}"
            sending.append(
                asyncio.ensure_future(client.report_progress(next(steps), None, message))
            )

    try:
        yield on_event
    finally:
        await asyncio.gather(*sending, return_exceptions=True)


def _result(run: Run) -> dict[str, Any]:
    names = ("id", "status", "basis", "stop_reason", "text", "answer", "error")
    findings = [
        {
            **finding.to_dict(),
            "line": finding.span and line_and_column(run.text or "", finding.span[0])[0],
        }
        for finding in run.findings
    ]
    return {
        **{name: getattr(run, name) for name in names},
        "findings": findings,
        "tokens": run.usage.tokens,
    }
