"""Runs inside the sandbox: has pytest run a user's tests, and reports each in a few words.

It is sent as source text, like harness.py.
"""

import ast
import inspect
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

_FILE = "test_draft.py"
_OPTIONS = ["-q", "--tb=no", "--capture=sys", "-c", os.devnull, "--rootdir=.", "-W", "ignore"]
_UNUSED_PLUGINS = ("cacheprovider", "faulthandler", "doctest", "pastebin", "junitxml")


class Reporter:
    """A pytest plug-in. Each result has the test's name, and `not_run` or a fault if it has one."""

    def __init__(
        self, source: str, names: list[str], describe: Callable[[Any], Any], shown: Any
    ) -> None:
        self.results: dict[str, dict[str, Any]] = {}
        self._statements = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.stmt)]
        self._test_names, self._describe, self._shown = names, describe, shown
        self._compared: tuple[str, str] | None = None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """Tests that the draft brought along prove nothing."""
        items[:] = [
            item for item in items if item.nodeid.split("::")[1].split("[")[0] in self._test_names
        ]
        self.results |= {_name(item): {"not_run": "pytest did not reach it"} for item in items}

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool:
        """pytest alone awaits no test, and passes one that returns False."""
        wanted = pyfuncitem._fixtureinfo.argnames
        result = pyfuncitem.obj(**{k: v for k, v in pyfuncitem.funcargs.items() if k in wanted})
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        if result is False:
            raise AssertionError("it returned False")
        return True

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = (self._shown(left), self._shown(right)) if op == "==" else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped or hasattr(report, "wasxfail"):
            self.results[_name(report)] = {"not_run": "it was skipped, or expected to fail"}
        elif report.when == "call" and report.passed and "not_run" in self.results[_name(report)]:
            self.results[_name(report)] = {}

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        if type(error).__name__ == "CollectError" and error.__cause__:
            error = error.__cause__
        name, lines = _name(node), _lines_in_tests(error)
        if not lines and call.when != "call":  # the tests' own fault, such as an unknown fixture
            reason = str(getattr(error, "msg", None) or error).strip().partition("\n")[0]
            self.results[name] = {"not_run": reason[:300]}
            return
        self.results[name] = {**self._describe(error), **self._assertion(error, lines)}
        self._compared = None

    def _assertion(self, error: BaseException, lines: list[int]) -> dict[str, Any]:
        at = [statement for statement in self._statements if statement.lineno in lines[-1:]]
        if not at:
            return {}
        source = {"source": ast.unparse(at[0]).partition("\n")[0]}
        claim = at[0].test if isinstance(at[0], ast.Assert) else None
        if not (isinstance(error, AssertionError) and self._compared):
            return source
        if not (isinstance(claim, ast.Compare) and len(claim.ops) == 1):
            return source
        sides = list(zip((claim.left, claim.comparators[0]), self._compared, strict=True))
        (call, actual), (_, expected) = sorted(sides, key=lambda s: not isinstance(s[0], ast.Call))
        return {"call": ast.unparse(call), "actual": actual, "expected": expected, "error": ""}


def _name(node: Any) -> str:
    return str(node.nodeid.partition("::")[2])


def _lines_in_tests(error: BaseException) -> list[int]:
    frames = traceback.walk_tb(error.__traceback__)
    return [line for frame, line in frames if frame.f_code.co_filename.endswith(_FILE)]


def run_pytest(step: dict[str, Any], describe: Callable[[Any], Any], shown: Any) -> dict[str, Any]:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import pytest

    # The draft is loaded into the tests' own module, so that each can use the other's names.
    lines = step["pytest"].split("\n")
    futures = [line for line in lines if line.startswith("from __future__")]
    rest = (line for line in lines if line not in futures)
    source = "\n".join([*futures, "__import__('sys').load_draft(globals())", *rest])
    Path(_FILE).write_text(source, encoding="utf-8")
    reporter = Reporter(source, step["own"], describe, shown)
    unused = [f"-pno:{name}" for name in _UNUSED_PLUGINS]
    code = pytest.main([_FILE, *_OPTIONS, *unused], plugins=[reporter])
    if code not in (0, 1, 5) and all(not result for result in reporter.results.values()):
        reporter.results[""] = {"not_run": f"pytest stopped with status {int(code)}"}
    return {"results": reporter.results}
