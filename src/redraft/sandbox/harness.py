"""Runs inside the sandbox: takes a job's steps in turn and reports each on a channel of its own.

It is sent as source text, so it imports only the standard library.
"""

import ast
import builtins
import contextlib
import io
import itertools
import json
import os
import signal
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sized
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any

_DRAFT = "<draft>"
_SHOWN = 300
_NOBODY = 65534
_TIMED_SECONDS = 0.02
_MOST_TRACED_LINES = 200
_MOST_NOTED_LINES = 200_000
_MOST_NOTED_CALLS = 200
_MOST_YIELDED = 1000
_WATCHED = 20_000
_began: set[int] = set()  # the test functions whose bodies have begun
# Taken before any draft runs. The tests were rewritten to use these names.
_BUILT_INS = dict(vars(builtins))
_FOR_TESTS = {"_began_": _began.add} | {f"_builtin_{k}": v for k, v in _BUILT_INS.items()}


class _Output(io.BytesIO):
    limit = 0

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self.limit:
            raise OverflowError(f"it printed more than {self.limit:,} bytes")
        return super().write(data)

    def close(self) -> None:
        pass


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"


def _observe(action: Callable[[], dict[str, Any] | None], stdin: str = "") -> dict[str, Any]:
    output = _Output()
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")
    sys.stdout = io.TextIOWrapper(output, "utf-8", write_through=True)
    sys.stderr = io.TextIOWrapper(_Output(), "utf-8")
    try:
        report = action() or {}
    except BaseException as error:
        report = _described(error)
    return {**report, "stdout": output.getvalue().decode(errors="replace"), "began": [*_began]}


def _described(error: BaseException) -> dict[str, Any]:
    line, trace = None, error.__traceback__
    while trace:
        line = trace.tb_lineno if trace.tb_frame.f_code.co_filename == _DRAFT else line
        trace = trace.tb_next
    # pytest's notes follow that mark.
    message = f"{type(error).__name__}: {error}".partition("\n +  ")[0]
    return {"error": message[:_SHOWN].rstrip(": "), "line": line}


def _pytest(step: dict[str, Any]) -> dict[str, Any]:
    def load_draft(space: dict[str, Any]) -> None:
        space.update(exit=sys.exit, quit=sys.exit)
        for load in step["loads"]:
            exec(compile(load["load"], load.get("file", _DRAFT), "exec"), space)
        space.update(_FOR_TESTS)
        vars(builtins).update(_BUILT_INS)  # pytest uses them too

    vars(builtins).update(_BUILT_INS)
    vars(sys)["load_draft"] = load_draft
    runner: dict[str, Any] = {"__name__": "runner"}
    exec(step["runner"], runner)
    return dict(runner["run_pytest"](step, _described, _shown))


def _test(source: str, space: dict[str, Any]) -> dict[str, Any] | None:
    """Runs one statement. For `assert a == b` it reports both sides."""
    statement = ast.parse(source).body[0]
    claim = statement.test if isinstance(statement, ast.Assert) else None
    if not (isinstance(claim, ast.Compare) and [type(op) for op in claim.ops] == [ast.Eq]):
        exec(compile(source, "<test>", "exec"), space)
        return None
    call, wanted = claim.left, claim.comparators[0]
    if isinstance(wanted, ast.Call) and not isinstance(call, ast.Call):
        call, wanted = wanted, call
    actual, expected = (
        eval(compile(ast.Expression(side), "<test>", "eval"), space) for side in (call, wanted)
    )
    if actual == expected and not _equals_anything(actual):
        return None
    return {"call": ast.unparse(call), "actual": _shown(actual), "expected": _shown(expected)}


def _equals_anything(value: object) -> bool:
    with contextlib.suppress(Exception):  # an honest __eq__ may count on its own kind
        return value == object()
    return False


def _new_module() -> dict[str, Any]:
    """A dataclass, a pickle or a mock looks its module up by name."""
    sys.modules["draft"] = ModuleType("draft")
    return vars(sys.modules["draft"])


def _main(code: CodeType, name: str) -> dict[str, Any]:
    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if file in (0, "/dev/stdin"):
            return sys.stdin.buffer if "b" in mode else sys.stdin
        return open(file, mode, *args, **kwargs)  # noqa: PTH123

    space: dict[str, Any] = {"__name__": name} if name == "__main__" else _new_module()
    space.update(open=open_file, exit=sys.exit, quit=sys.exit)
    try:
        exec(code, space)
    except SystemExit as ending:
        if ending.code or name != "__main__":
            raise
    return space


def _time(step: dict[str, Any]) -> dict[str, Any]:
    code = compile(step["time"], _DRAFT, "exec")
    report: dict[str, Any] = {}
    spent, runs = 0.0, 0

    def run() -> None:
        nonlocal spent
        began = time.process_time()
        try:
            _main(code, step["name"])
        finally:
            spent += time.process_time() - began

    while spent < _TIMED_SECONDS and "error" not in report:
        report, runs = _observe(run, step["stdin"]), runs + 1
    return {**report, "stdout": "", "seconds": spent / runs}


def _solve(source: str) -> dict[str, Any]:
    """Runs a solution, and notes the number that each of its lines gave to a name."""
    values: dict[int, str] = {}
    before: dict[FrameType, tuple[int, dict[str, Any]]] = {}
    budget = [_MOST_TRACED_LINES]

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename != _DRAFT or budget[0] <= 0:
            return None
        budget[0] -= 1
        now = {name: v for name, v in frame.f_locals.items() if type(v) in (int, float)}
        line, old = before.get(frame, (0, now))
        for name, value in now.items():
            if old.get(name) != value:
                values[line] = f"{value:.10g}"
        before[frame] = (frame.f_lineno, now)
        return trace

    sys.settrace(trace)
    try:
        space = _main(compile(source, _DRAFT, "exec"), "draft")
        result = space["solution"]() if "solution" in space else space.get("answer")
    finally:
        sys.settrace(None)
    with contextlib.suppress(TypeError):
        if not isinstance(result, int | str | None):
            result = round(float(result), 8)
    return {"result": _shown(result), "values": values}


def _noting(lines: set[int], calls: list[tuple[str, str]]) -> Any:
    """A trace function. It gives up on a long run, and then notes line 0."""
    left = _MOST_NOTED_LINES

    def trace(frame: FrameType, event: str, _: object) -> Any:
        nonlocal left
        if frame.f_code.co_filename != _DRAFT:
            return None
        lines.add(frame.f_lineno or 1)
        if event == "call" and len(calls) < _MOST_NOTED_CALLS:
            with contextlib.suppress(Exception):
                calls.extend(_call_from_outside(frame))
        if (left := left - 1) < 0:
            lines.add(0)
            sys.settrace(None)
        return trace

    return trace


def _call_from_outside(frame: FrameType) -> Iterator[tuple[str, str]]:
    """The name of a module's function, and its arguments less the defaults at their end."""
    code = frame.f_code
    if code.co_qualname != code.co_name or (frame.f_back or frame).f_code.co_filename == _DRAFT:
        return
    function = frame.f_globals[code.co_name]
    arguments = [frame.f_locals[name] for name in code.co_varnames[: code.co_argcount]]
    for default in reversed(getattr(function, "__wrapped__", function).__defaults__ or ()):
        if arguments[-1] is not default:
            break
        arguments.pop()
    if all(not isinstance(value, Sized) or len(value) <= _SHOWN for value in arguments):
        yield code.co_name, repr(arguments)[:_WATCHED]


@contextlib.contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Of processor time. WASI has no timers, so there only the whole job's limit holds."""
    if not seconds or sys.platform == "wasi":
        yield
        return
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _watch(step: dict[str, Any], space: dict[str, Any]) -> dict[str, Any]:
    """The value of each statement, and then what they printed. None for what cannot be compared."""
    if time.process_time() > step.get("until", float("inf")):
        raise TimeoutError
    import random

    dice = random.getstate()
    scope, printed = {**space, "self": SimpleNamespace()}, io.StringIO()
    statements, values = ast.parse(step["watch"]).body, list[str | None]()
    with _interrupted_after(step.get("most_seconds", 0)), contextlib.redirect_stdout(printed):
        for statement in statements:
            if isinstance(statement, ast.Expr):
                expression = compile(ast.Expression(statement.value), "<test>", "eval")
                values.append(_comparable(eval(expression, scope)))
            else:
                exec(compile(ast.Module([statement], []), "<test>", "exec"), scope)
    values.append(repr(printed.getvalue()))
    most = _WATCHED // len(values)
    digests = [value and _digested(value, most) for value in values]
    return {"values": digests, "is_random": random.getstate() != dice}


def _comparable(value: Any) -> str | None:
    """Neither a set's order nor a sum's last digits are behaviour."""

    def each(items: Any) -> list[str]:
        return [_comparable(item) or "…" for item in items]

    if isinstance(value, float):
        return f"{value + 0:.9g}"
    if isinstance(value, dict):
        pairs = map("{}: {}".format, each(value), each(value.values()))
        return f"{{{', '.join(sorted(pairs))}}}"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(each(value)))}}}" if value else "set()"
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(each(value)))
    if isinstance(value, Iterator):
        return f"iter([{', '.join(each(itertools.islice(value, _MOST_YIELDED)))}])"
    text = repr(value)
    return None if " at 0x" in text and not isinstance(value, str) else text


def _digested(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}… (checksum {zlib.crc32(text.encode(errors='replace')):x})"


def _perform(step: dict[str, Any], space: dict[str, Any]) -> dict[str, Any]:
    def load() -> None:
        exec(compile(step["load"], step.get("file", _DRAFT), "exec"), space)

    def run() -> None:
        _main(compile(step["run"], _DRAFT, "exec"), "__main__")

    def show() -> None:
        exec(compile(step["show"] + "\n", "<test>", "single"), space)

    space.update(_FOR_TESTS)
    if "time" in step:
        return _time(step)
    actions: dict[str, Callable[[], dict[str, Any] | None]] = {
        "load": load,
        "run": run,
        "show": show,
        "test": lambda: _test(step["test"], space),
        "pytest": lambda: _pytest(step),
        "watch": lambda: _watch(step, space),
        "solve": lambda: _solve(step["solve"]),
    }
    [action] = (actions[name] for name in step if name in actions)
    lines, calls = set[int](), list[tuple[str, str]]()
    sys.settrace(_noting(lines, calls) if step.get("is_traced") else None)
    return {**_observe(action, step.get("stdin", "")), "lines": [*lines], "calls": calls}


def _confine(job: dict[str, Any]) -> io.TextIOWrapper:
    """Sets the limits, and moves the report channel out of the way of the draft's own output."""
    import resource

    for limit, amount in (
        (resource.RLIMIT_AS, job["memory"]),
        (resource.RLIMIT_NPROC, 128),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ):
        if limit == resource.RLIMIT_NPROC and os.getuid() == 0:  # root ignores that limit
            os.setgroups([])
            os.setgid(_NOBODY)
            os.setuid(_NOBODY)
        resource.setrlimit(limit, (amount, amount))
    channel = os.fdopen(os.dup(1), "w")
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.environ.clear()
    if "numpy" in str(job["steps"]):  # its threads would use up the address space
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.path += job["libraries"]
    return channel


def work(job: dict[str, Any]) -> None:
    streams = sys.stdin, sys.stdout, sys.stderr
    channel = sys.stdout if sys.platform == "wasi" else _confine(job)
    _Output.limit = job["output"]
    space = _new_module()
    space.update(exit=sys.exit, quit=sys.exit)
    print(job["mark"], "{}", file=channel, flush=True)
    for step in job["steps"]:
        print(job["mark"], json.dumps(_perform(step, space)), file=channel, flush=True)
    sys.stdin, sys.stdout, sys.stderr = streams
