import os
from dataclasses import fields
from functools import partial
from typing import Any

import click

from redraft.cli import options as shared
from redraft.cli import terminal
from redraft.cli.recipes import read_recipes, recipe_option
from redraft.core.calls import StreamListener, user
from redraft.core.errors import InputError
from redraft.proxy.policy import BLOCKED_MESSAGE, Policy

_USUAL_CONCURRENCY = 256
_gate = partial(shared.option, section="Gate")


@shared.command(short_help="Check and repair the replies to OpenAI or Anthropic clients.")
@shared.port_option(8000)
@shared.option(
    "--host",
    value="ADDRESS",
    default="127.0.0.1",
    help="Where to listen. Any but loopback needs a key. [default: 127.0.0.1]",
)
@shared.option("--api-key", value="KEY", help="What clients must send. [default: $REDRAFT_API_KEY]")
@_gate(
    "--on-fail",
    value="MODE",
    type=click.Choice(["block", "error", "send"]),
    help="For a reply that your checks fail or cannot judge: block sends --blocked-message in its "
    "place, error is a 422, and send delivers its text. [default: block]",
)
@_gate("--blocked-message", value="TEXT", help=f'[default: "{BLOCKED_MESSAGE}"]')
@_gate(
    "--release",
    value="UNIT",
    type=click.Choice(["whole", "paragraph"]),
    help="whole, or paragraph to stream each once it has passed. [default: whole]",
)
@_gate("--observe", help="Send each reply untouched. Then check it, and store the result.")
@recipe_option
@shared.common_options
def serve(
    port: int, host: str, api_key: str | None, recipe: tuple[str, ...], **options: Any
) -> None:
    """Serve OpenAI's and Anthropic's APIs, with replies that are checked and repaired.

    Point a client's base URL at the address that this prints.

    \b
    Examples:
      redraft serve --port 8000 --require max-words=60 --deadline 20
      redraft serve --criterion "reveals no personal data" --release paragraph
      redraft serve --model openai:NAME --recipe support=support.toml --recipe summary
    """
    from redraft.cli.progress import PlainProgress
    from redraft.core.threads import wait_for
    from redraft.proxy.app import Proxy
    from redraft.proxy.paragraphs import require_paragraphs_fit
    from redraft.serving.guards import is_loopback
    from redraft.serving.listening import listen, serve_until_stopped
    from redraft.store.records import RunInput

    api_key = api_key or os.environ.get("REDRAFT_API_KEY") or None
    if not (api_key or is_loopback(host)):
        raise InputError(f"Others could reach {host} and spend your tokens. Set REDRAFT_API_KEY.")
    policy = _read_policy(options)
    recipes, inputs = read_recipes(recipe, options), shared.read_vars(options["var"])
    for served in recipes.values():
        # An input that every request would lack is the operator's to give, now.
        known = inputs if len(recipes) == 1 else served.inputs_read(inputs)
        plan = shared.require_inputs(served, RunInput(known, (user("hello"),)))
        if policy.release == "paragraph":
            require_paragraphs_fit(plan)
    concurrency = options["concurrency"] or _USUAL_CONCURRENCY
    proxy = Proxy(recipes, inputs, shared.open_store(options), concurrency, api_key, policy)
    opened, url = listen(host, port)
    for served in recipes.values():
        for model in served.roles.all:
            wait_for(model.warm_up(StreamListener(None, PlainProgress())))
    terminal.note(f"Serving {', '.join(recipes)} at {url}/v1")
    if options["as_json"]:
        terminal.say_json({"base_url": f"{url}/v1", "models": list(recipes)})
    serve_until_stopped(proxy, opened)


def _read_policy(options: dict[str, Any]) -> Policy:
    policy = {field.name: options[field.name] for field in fields(Policy)}
    chosen = {name: value for name, value in policy.items() if value not in (None, False)}
    if policy["observe"] and (len(chosen) > 1 or options["no_store"]):
        raise InputError(
            "--observe withholds nothing, and keeps its results in the store. Leave out "
            "--on-fail, --blocked-message, --release and --no-store."
        )
    return Policy(**chosen)
