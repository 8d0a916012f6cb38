"""A Python function as a critic."""

import asyncio
import copy
import importlib.util
import inspect
import numbers
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.core import limits
from redraft.core.calls import fingerprint
from redraft.core.critic import Case, Critic, CriticFactory, Traits
from redraft.core.errors import InputError, RedraftError
from redraft.core.feedback import PASS, Feedback, Finding, abstain, fail
from redraft.core.registry import USERS_MODULE
from redraft.core.signatures import name_of, parameters_of
from redraft.core.threads import call_user
from redraft.tasks.files import Snapshot


def takes_inputs(function: Callable[..., Any]) -> bool:
    return "inputs" in _parameters(function)


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(parameters_of(function))
    except ValueError:  # some built-in functions have no signature
        return []


def function_factory(function: Callable[..., Any], name: str | None = None) -> CriticFactory:
    names = _parameters(function)
    is_for_calls_only = names[:1] == ["tool_calls"]
    unwrapped = getattr(function, "func", function)
    purpose = (inspect.getdoc(unwrapped) or "").partition("\n\n")[0]
    complaint = f'The check "{name_of(function)}" failed. {purpose}'.strip()
    basis: Any = getattr(function, "basis", getattr(unwrapped, "basis", "exact"))
    if basis not in ("exact", "opinion"):
        raise InputError(
            f'The basis of "{name_of(function)}" is "exact" or "opinion", not {basis!r}.'
        )

    async def judge(case: Case) -> Feedback:
        offered = {"inputs": dict(case.inputs), "tool_calls": list(case.tool_calls or ())}
        extra = {name: copy.deepcopy(value) for name, value in offered.items() if name in names}
        first: Any = case.text
        if is_for_calls_only:
            calls = extra.pop("tool_calls")
            first = first if case.tool_calls is None else calls
        try:
            async with asyncio.timeout(limits.CHECK_SECONDS.value) as clock:
                return _read(await call_user(function, first, **extra), complaint)
        except AssertionError as error:
            return fail("check", str(error).strip() or complaint)
        except (TimeoutError, RedraftError) as error:  # its own calls to redraft are its own affair
            if clock.expired():
                return fail("timeout", f"The check timed out at {limits.CHECK_SECONDS}.")
            raise RuntimeError(repr(error)) from error

    traits = Traits(
        reads="both" if "tool_calls" in names else "text", is_rechecked=True, judges_unfinished=True
    )
    critic = Critic(name or name_of(function), judge, basis, traits=traits)
    return lambda _: critic


def _read(result: Any, complaint: str) -> Feedback:
    if getattr(result, "ndim", None) == 0:  # a numpy or torch scalar
        result = result.item()
    if result is None or result is True:
        return PASS
    if isinstance(result, Feedback):
        silent = result.verdict == "fail" and not result.findings
        return replace(result, findings=(Finding(message=complaint),)) if silent else result
    if isinstance(result, list) and all(isinstance(item, str | Finding) for item in result):
        return Feedback("fail", 0, [item or complaint for item in result]) if result else PASS
    if result is False or isinstance(result, str):
        return fail("check", (result or "").strip() or complaint)
    if isinstance(result, numbers.Real) and 0 <= (score := float(result)) <= 1:
        message = f"{complaint} It scored {score:g} out of 1."
        return PASS if score == 1 else fail("score", message, score=score)
    return abstain(
        "unreadable",
        f"The critic returned {result!r:.80}. "
        "It must return True, None, False, a message, a list of messages, "
        "a score from 0 to 1, or a Feedback.",
    )


def names_a_function(reference: object) -> bool:
    """Whether it is meant as FILE.py:FUNCTION."""
    return isinstance(reference, str) and bool(re.search(r"\.py(?::[^:]*)?\Z", reference))


def is_a_function(reference: object) -> bool:
    """Whether it is FILE.py:FUNCTION, where it could also be a command."""
    return isinstance(reference, str) and bool(re.fullmatch(r".+\.py:\w+", reference))


def load_function(
    reference: str, snapshot: Snapshot | None = None, folder: Path | None = None
) -> Callable[..., Any]:
    """The function that `FILE.py:NAME` names. By `snapshot`, a job notices an edit of the file."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f'Name a function in "{reference}", as in FILE.py:FUNCTION.')
    path = (folder or Path()) / Path(file).expanduser()
    module_name = USERS_MODULE + fingerprint(str(path.resolve()))
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"There is no Python file {path}. Check the path.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    if (home := str(path.resolve().parent)) not in sys.path:
        sys.path.append(home)  # so that it can import the files beside it
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} could not be loaded: {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        defined = ", ".join(key for key, value in vars(module).items() if inspect.isfunction(value))
        raise InputError(f'{path} has no function "{name}" (it has: {defined or "none"}).')
    if snapshot:
        snapshot.read((folder or Path()) / file)
    return function
