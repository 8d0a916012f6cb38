import os
from typing import Any

import click

from redraft.cli import options as shared
from redraft.core.errors import InputError


@shared.command(context_settings={"allow_extra_args": True})
@click.argument("prompt", required=False)
@shared.option("--draft", value="TEXT", help="Start from this draft; @FILE reads it from a file.")
@shared.output_option
@shared.common_options
def run(prompt: str | None, draft: str | None, **options: Any) -> None:
    """Refine one answer. A PROMPT of - is read from standard input.

    \b
    Examples:
      redraft run "Why is the sky blue?"
      redraft run "Write a slogan for a bakery." --require max-words=8
      redraft run "Reply to the complaint." --draft @reply.txt --criterion "is polite"

    Exit status: 0 passed, 1 failed or unverified, 2 bad input, 3 a model failed, 4 waiting.
    """
    from redraft.cli.following import follow
    from redraft.recipe.recipe import Recipe, new_run_id
    from redraft.store.records import RunInput

    if extra := click.get_current_context().args:
        raise click.UsageError(
            f'"{" ".join(extra)}" is left over. Put quotes around a prompt or a value that has '
            "spaces, and write a rule as NAME=VALUE."
        )
    recipe = Recipe(shared.read_settings(options))
    inputs = shared.read_vars(options["var"])
    if prompt is not None:
        name = recipe.main_input
        if name in inputs:
            raise click.UsageError(f'The input "{name}" is given twice: as PROMPT and by --var.')
        inputs[name] = shared.read_input("-").as_value if prompt == "-" else prompt
    if draft and os.path.isfile(draft):  # noqa: PTH113 (it never raises)
        raise InputError(f'"{draft}" is a file. To read it, add @: --draft "@{draft}".')
    file = shared.file_in(draft or "")
    start = RunInput(inputs, draft=file.text if file else draft and shared.text_or_file(draft))
    # Bad input must not leave a new store behind.
    shared.require_inputs(recipe, start, as_prompt=recipe.main_input)
    store = shared.open_store(options)
    follow(recipe, start, new_run_id(), store, as_json=options["as_json"], draft_file=file)
