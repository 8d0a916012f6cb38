"""JUnit's XML, which CI services show as test results."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from redraft.core.errors import InputError, RedraftError, os_errors
from redraft.core.files import replacing, require_replaceable
from redraft.core.results import Run

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class TestCase:
    name: str
    problem: Literal["failure", "error"] | None = None
    message: str = ""


def case_of(name: str, run: Run) -> TestCase:
    """Only a pass is a pass: CI would count a skipped test as one."""
    if run.passed:
        return TestCase(name)
    reasons = "\n".join(map(str, filter(None, [run.error, *run.findings])))
    problem: Literal["failure", "error"] = "error" if run.status == "error" else "failure"
    return TestCase(name, problem, f"{run.status}: {reasons}"[:_LONGEST_MESSAGE].rstrip(": "))


@contextlib.contextmanager
def report(path: str | None, suite: str, *others: object) -> Iterator[Callable[[TestCase], None]]:
    """Takes cases, and writes them at the end. `others` are files that it must not replace."""
    cases: list[TestCase] = []
    if path is None:
        yield lambda _: None
        return
    target = Path(path)
    if target.is_dir() or any(target.resolve() == Path(str(other)).resolve() for other in others):
        raise InputError(f"--junit needs a file of its own, and {path} is not one.")
    require_replaceable(target, "a JUnit report", rb"\A\W*(?:\?xml[^>]*>\s*<)?testsuites?\b")
    with os_errors(f"Cannot write {path}"):
        target.parent.mkdir(parents=True, exist_ok=True)
    yield cases.append
    with os_errors(f"Cannot write {path}", kind=RedraftError), replacing(target) as partial:
        partial.write_bytes(_xml(suite, cases))


def _xml(suite: str, cases: list[TestCase]) -> bytes:
    from xml.etree.ElementTree import Element, SubElement, tostring

    def legal(text: str) -> str:
        return _NOT_IN_XML.sub("\ufffd", text)

    problems = Counter(case.problem for case in cases)
    counts = {"failures": problems["failure"], "errors": problems["error"], "tests": len(cases)}
    root = Element("testsuites")
    parent = SubElement(
        root, "testsuite", {k: str(n) for k, n in counts.items()}, name=legal(suite)
    )
    for case in cases:
        element = SubElement(parent, "testcase", classname=legal(suite), name=legal(case.name))
        if case.problem:
            message = legal(case.message)
            SubElement(element, case.problem, message=message.partition("\n")[0]).text = message
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml
