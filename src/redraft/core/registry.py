"""Models, critics and strategies by name. Nothing is imported until it is named."""

import contextlib
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from redraft.core.errors import InputError, unknown

USERS_MODULE = "redraft_user_"
"""How the name of a module begins that was loaded for FILE.py:FUNCTION."""


@dataclass(frozen=True)
class Registry:
    kind: str
    group: str
    """The entry-point group through which other packages add names."""
    built_in: Mapping[str, str]
    """Each name's MODULE:OBJECT, as in an entry point. A plug-in cannot replace one of these."""

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *(plugin.name for plugin in self._plugins())]))

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self.names()

    def load(self, name: str, other_choices: Sequence[str] = ()) -> Any:
        """Raises InputError if the name is unknown, or its plug-in cannot be imported."""
        if name in self.built_in:
            return pkgutil.resolve_name(self.built_in[name])
        found = {plugin.value: plugin for plugin in self._plugins() if plugin.name == name}
        if not found:
            raise unknown(self.kind, name, [*self.names(), *other_choices])
        if len(found) > 1:
            raise self.broken(name, f"is offered twice, as {' and '.join(found)}. Uninstall one.")
        [(target, entry_point)] = found.items()
        try:
            return entry_point.load()
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error}"
            raise self.broken(name, f"could not be imported from {target}: {reason}") from error

    @contextlib.contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Name the plug-in in any error from its factory, other than its own word on bad input."""
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise self.broken(name, f"failed: {type(error).__name__}: {error}") from error

    def broken(self, name: str, problem: str) -> InputError:
        return InputError(f'The {self.kind} plug-in "{name}" {problem}')

    def _plugins(self) -> list[Any]:
        import importlib.metadata

        return list(importlib.metadata.entry_points(group=self.group))


MODELS = Registry(
    "model",
    "redraft.models",
    {
        "local": "redraft.models.local:LocalModel",
        "openai": "redraft.models.openai:OpenAIModel",
        "openai-responses": "redraft.models.openai:ResponsesModel",
        "azure": "redraft.models.azure:AzureModel",
        "anthropic": "redraft.models.anthropic:AnthropicModel",
        "gemini": "redraft.models.gemini:GeminiModel",
        "mistral": "redraft.models.mistral:MistralModel",
        "ollama": "redraft.models.ollama:OllamaModel",
        "pydantic-ai": "redraft.models.through_pydantic_ai:PydanticAIModel",
        "trained": "redraft.papers.refiner.trained.model:TrainedModel",
    },
)
CRITICS = Registry(
    "critic",
    "redraft.critics",
    {
        "perspectives": "redraft.critics.aspects:perspectives",
        "rubric": "redraft.critics.aspects:named_rubric",
        "aligned": "redraft.critics.aligned:aligned",
        "cross-check": "redraft.critics.cross_check:cross_check",
        "verify": "redraft.critics.verify:verify",
        "human": "redraft.core.critic:human",
        "instructions": "redraft.papers.instructions.critic:instructions",
        "concepts": "redraft.papers.concepts:concepts",
        "acronym": "redraft.papers.acronym:acronym",
        "one-turn": "redraft.papers.one_turn:one_turn",
        "grounded": "redraft.critics.grounding:grounded",
        "faithful": "redraft.critics.faithful.critic:faithful",
        "python-tests": "redraft.critics.python.tests:tests_critic",
        "same-behaviour": "redraft.critics.python.behaviour:same_behaviour",
        "faster": "redraft.papers.speed:faster",
        "readable": "redraft.papers.readability:readable",
        "arithmetic": "redraft.papers.arithmetic:arithmetic",
        "solution": "redraft.papers.solution:solution",
        "sql": "redraft.critics.sql:sql",
        "steps": "redraft.papers.solution:steps",
        "equation-steps": "redraft.papers.refiner.critics:equation_steps",
        "rule-steps": "redraft.papers.refiner.critics:rule_steps",
        "norm-steps": "redraft.papers.refiner.critics:norm_steps",
        "trained": "redraft.papers.refiner.critics:trained",
    },
)
STRATEGIES = Registry(
    "strategy",
    "redraft.strategies",
    {
        "auto": "redraft.strategies.auto:auto",
        "improve": "redraft.strategies.improve:improve",
        "refine": "redraft.strategies.simple:refine",
        "resample": "redraft.strategies.simple:resample",
        "vote": "redraft.strategies.simple:vote",
        "direct": "redraft.strategies.simple:direct",
    },
)
