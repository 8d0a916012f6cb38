"""The recipes that `serve` and `mcp` offer."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.cli import options as shared
from redraft.core.errors import InputError

if TYPE_CHECKING:
    from redraft.recipe.recipe import Recipe

recipe_option = shared.option(
    "--recipe", value="[NAME=]TASK", multiple=True, help="A task to offer, under a name."
)


def read_recipes(
    names: tuple[str, ...], options: dict[str, Any], *, may_lack_models: bool = False
) -> dict[str, Recipe]:
    from redraft.recipe.recipe import Recipe
    from redraft.recipe.roles import Roles

    tasks = [*filter(None, [options["task"]]), *names]
    named = shared.pairs("--recipe", (t if "=" in t else f"{Path(t).stem}={t}" for t in tasks))
    chosen: dict[str, str | None] = {**named} or {"redraft": None}
    recipes = {}
    for name, task in chosen.items():
        settings = shared.read_settings({**options, "task": task})
        recipes[name] = Recipe(settings, may_lack_models=may_lack_models)
    first, *others = recipes.values()
    for other in others:  # the models are the same, and so is their rate limit
        other.roles = Roles(other.settings, pacer=first.roles.pacer)
    if any(recipe.asks_person for recipe in recipes.values()):
        raise InputError("A client cannot wait for the human critic. Leave it out.")
    return recipes
