import contextlib
from typing import Any

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.recipes import read_recipes, recipe_option
from redraft.core.errors import require_extra


@shared.command(short_help="Let a coding agent check and refine, over MCP.")
@recipe_option
@shared.common_options
def mcp(recipe: tuple[str, ...], **options: Any) -> None:
    """Serve the MCP tools `check` and `refine` on standard input and output.

    A request may add rules and criteria, and no command, file, model or URL.

    \b
    Examples:
      redraft mcp
      redraft mcp --model openai:NAME --check 'vale --output line "$REDRAFT_DRAFT"'
    """
    require_extra("redraft mcp", "mcp", "mcp")
    from redraft.mcp_server import mcp_server

    recipes = read_recipes(recipe, options, may_lack_models=True)
    inputs = shared.read_vars(options["var"])
    server = mcp_server(recipes, inputs, shared.open_store(options))
    with contextlib.redirect_stdout(terminal.output()):  # the SDK keeps stray prints off the wire
        server.run()
