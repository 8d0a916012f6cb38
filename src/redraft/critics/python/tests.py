"""`python-tests`: syntax, then the given tests or the prompt's own examples."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from redraft.core.critic import Case, Critic, Inputs, Needs
from redraft.core.feedback import PASS, Feedback, Finding, abstain
from redraft.critics.python.evidence import reach, rote
from redraft.critics.python.examples import prompt_examples
from redraft.critics.python.suite import (
    REAL,
    Suite,
    for_the_draft,
    given_tests,
    suite_of,
    with_real_built_ins,
)
from redraft.critics.python.syntax import parse, parsed, syntax_fault
from redraft.sandbox.python import Step, StepReport, has_pytest, run_steps
from redraft.tasks.task import as_text

_MOST_FINDINGS = 3
_SCORE_FOR_RUNNING = 0.1


@Needs(optional=("tests",), sandbox=True)
def tests_critic(inputs: Inputs) -> Critic:
    prompt, tests = as_text(inputs.get("prompt")), as_text(inputs.get("tests"))
    examples = given_tests(tests) if tests else prompt_examples(prompt)

    async def judge(case: Case) -> Feedback:
        return await run_tests(case.text, examples, prompt, are_visible=True)

    return Critic("python-tests", judge, requirement=f"It must pass:\n{tests}" if tests else None)


async def run_tests(
    code: str,
    tests: ast.Module | Sequence[Step],
    prompt: str = "",
    *,
    are_visible: bool = False,
    traced: list[StepReport] | None = None,
) -> Feedback:
    """`prompt` is loaded first if it is the beginning of the program, with imports and helpers.

    `traced` gains the reports of a traced run.
    """
    tree = parsed(prompt)
    is_stub = bool(tree and any(isinstance(node, ast.FunctionDef) for node in tree.body))
    if is_stub and code.lstrip("\n").startswith((" ", "\t")):  # only the last function's body
        code = f"{prompt.rstrip()}\n{code}"
    if fault := syntax_fault(code):
        return fault
    draft = parse(code)
    if isinstance(tests, ast.Module):
        suite = suite_of(tests, draft)
    else:
        suite = with_real_built_ins(tests, draft)
    if suite.needs_pytest and not has_pytest():
        return abstain(
            "not-run",
            "These tests need pytest, which the WASI sandbox cannot run. Install bubblewrap.",
        )
    if not (suite.for_pytest or suite.must_run or any("load" not in step for step in suite.steps)):
        return abstain("no-tests", "The syntax is fine, but there is no test or example to run.")
    loads: list[Step] = [{"load": prompt, "file": "<prompt>"}] if is_stub else []
    loads.append({"load": _without_demonstration(code, draft)})
    steps = suite.steps
    if suite.for_pytest and has_pytest():
        steps = [{**suite.for_pytest, "loads": loads}]
    steps = [*loads, *steps]
    reports = await run_steps([{**step, "is_traced": traced is not None} for step in steps])
    if traced is not None:
        traced += reports
    verdict = _verdict(suite, steps, reports)
    if verdict.verdict != "pass":
        return verdict
    if not isinstance(tests, ast.Module):
        tests = parse("\n".join(s.get("test") or s.get("show") or s["load"] for s in tests))
    tests = for_the_draft(tests, draft)
    return (are_visible and rote(tests, draft)) or reach(tests, draft, tree if is_stub else None)


def _verdict(suite: Suite, steps: Sequence[Step], reports: Sequence[StepReport]) -> Feedback:
    faults: list[Finding] = []
    not_run: dict[str, str] = {}
    passed = 0
    for step, report in zip(steps, reports, strict=False):
        if "results" in report:
            for name, result in report["results"].items():
                if "not_run" in result:
                    not_run[name or "The tests"] = result["not_run"]
                elif fault := _fault({"test": result.get("source", name)}, result):
                    faults.append(replace(fault, message=f"{name}: {fault.message}".lstrip(": ")))
                else:
                    passed += 1
        elif fault := _fault(step, report):
            faults.append(fault)
            if "load" in step:
                break
        else:
            passed += "load" not in step
    if faults:
        total = max(sum("load" not in step for step in steps), passed + len(faults))
        shown = [replace(fault, message=fault.message.replace(REAL, "")) for fault in faults]
        score = _SCORE_FOR_RUNNING + (1 - _SCORE_FOR_RUNNING) * passed / total
        return Feedback("fail", score, shown[:_MOST_FINDINGS])
    began = reports[-1].get("began", ())
    unbegun = {name: "nothing called it" for i, name in enumerate(suite.must_run) if i not in began}
    for name, reason in list((not_run or unbegun).items())[:1]:
        return abstain("not-run", f"{name} did not run: {reason.rstrip('.')}.")
    has_test = passed or any("test" in step for step in suite.steps)
    return PASS if has_test else abstain("no-tests", "pytest found no test to run.")


def _without_demonstration(code: str, tree: ast.Module) -> str:
    """Blanks the draft's own top-level asserts and prints: they are no evidence either way."""
    lines = code.split("\n")
    for node in tree.body:
        is_print = isinstance(node, ast.Expr) and ast.unparse(node).startswith("print(")
        if (is_print or isinstance(node, ast.Assert)) and node.col_offset == 0:
            end = node.end_lineno or node.lineno
            lines[node.lineno - 1 : end] = [""] * (end - node.lineno + 1)
    return "\n".join(lines)


def _fault(step: Step, report: StepReport) -> Finding | None:
    source = step.get("test") or step.get("show")
    error = report.get("error", "")
    if "raises" in step:
        got = f"raised {error}" if error else "raised nothing"
        message = f"`{source}` {got}; expected {step['raises']}."
        return None if error.startswith(step["raises"]) else _wrong_result(message)
    if error == "AssertionError" and source and not report.get("line"):
        return _wrong_result(f"`{source}` failed.")
    if error:
        what = f"`{source}`" if source else "pytest" if "pytest" in step else "Loading the code"
        return crash(what, report)
    if "actual" in report:
        message = f"`{report['call']}` returned {report['actual']}; expected {report['expected']}."
        return _wrong_result(message)
    if "want" in step and report["stdout"].split() != step["want"].split():
        message = f"`{source}` gave {report['stdout'].strip()[:300]}; expected {step['want']}."
        return _wrong_result(message)
    return None


def _wrong_result(message: str) -> Finding:
    return Finding(kind="test", message=message, remedy="afresh")


def crash(what: str, report: StepReport) -> Finding:
    where = f"line {report['line']}" if report.get("line") else None
    return Finding(kind="error", where=where, message=f"{what} failed: {report['error']}.")
