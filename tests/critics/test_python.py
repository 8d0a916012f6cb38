"""The four tasks whose drafts are programs."""

import pytest

import redraft

from support import Script, no_model, public_rows

pytestmark = pytest.mark.usefixtures("sandbox")

SLOW = "n = int(input())\nt = 0\nfor i in range(n + 1):\n    t += i\nprint(t)"
STUB = 'import math\n\ndef double(x):\n    """Twice x.\n    %s\n    """\n'


def judge(task, draft, critic=no_model, **inputs):
    return redraft.refine(
        task=task, draft=draft, rounds=0, model=no_model, critic_model=critic, **inputs
    )


def test_a_finding_gives_the_call_the_expected_and_the_actual_value():
    model = Script(
        "Here:\n```python\ndef add(a, b):\n    return a - b\n```", "def add(a, b): return a + b"
    )
    run = redraft.refine("Add.", task="code", tests="assert add(2, 3) == 5", model=model)
    assert (run.passed, run.answer) == (True, "def add(a, b): return a + b")
    assert "assert add(2, 3) == 5" in model.sent(0)
    assert "`add(2, 3)` returned -1; expected 5." in model.sent(1)


@pytest.mark.parametrize(
    ("draft", "finding"),
    [
        ("def f(:", "line 1: SyntaxError"),
        ("def f():\n    return 1 / 0", "line 2: `assert f()` failed: ZeroDivisionError"),
        ("def f(): return 0", "`assert f()` failed."),
        ("import nothing_such", "line 1: Loading the code failed: ModuleNotFoundError"),
    ],
)
def test_each_kind_of_fault_is_placed(draft, finding):
    assert str(judge("code", draft, prompt="Go.", tests="assert f()").findings[0]).startswith(
        finding
    )


@pytest.mark.parametrize(
    "example",
    [
        ">>> double(2)\n    4",
        ">>> double(2) == 4",
        ">>> print(double(2))\n    4",
        "double(2) => 4",
        "For example, double(2) returns 4.",
        ">>> double(None)\n    Traceback (most recent call last):\n    TypeError: bad",
    ],
)
def test_the_prompts_own_examples_are_the_tests(example):
    assert judge("code", "def double(x): return math.floor(2 * x)", prompt=STUB % example).passed
    assert judge("code", "    return 2 * x", prompt=STUB % example).passed
    assert judge("code", "def double(x): return x", prompt=STUB % example).status == "failed"


def test_test_functions_are_called():
    tests = "def test_f():\n    assert f() == 2"
    assert judge("code", "def f(): return 1", prompt="Go.", tests=tests).status == "failed"


def test_with_no_usable_example_a_draft_is_unverified():
    assert judge("code", "def double(x): return x", prompt=STUB % "").status == "unverified"


def test_every_mbpp_reference_passes_and_a_wrong_one_fails(monkeypatch):
    monkeypatch.setenv("REDRAFT_MAX_CODE_SECONDS", "60")
    rows = public_rows("mbpp/dev.jsonl")[1] + public_rows("mbpp/test.jsonl")[1]
    cases = [{**row, "tests": row["test_imports"] + row["test_list"]} for row in rows]
    refiner = redraft.Refiner(task="code", rounds=0, model=no_model)
    assert [run.findings for run in refiner.map(cases, draft_column="code") if not run.passed] == []
    wrong = [
        {**case, "code": case["code"].replace("return ", "return 'x', ")} for case in cases[:10]
    ]
    assert {run.status for run in refiner.map(wrong, draft_column="code")} == {"failed"}


def test_the_only_humaneval_reference_that_fails_has_a_wrong_example():
    _, rows = public_rows("humaneval/test.jsonl")
    cases = [{**row, "code": row["prompt"] + row["canonical_solution"]} for row in rows]
    runs = redraft.Refiner(task="code", rounds=0, model=no_model).map(cases, draft_column="code")
    failed = {
        row["task_id"]: run for row, run in zip(rows, runs, strict=True) if run.status == "failed"
    }
    assert list(failed) == ["HumanEval/148"]
    assert "returned ('Venus',); expected 'Venus'" in str(failed["HumanEval/148"].findings[0])


def test_math_answers_with_the_number_and_shows_its_working():
    model = Script(
        "```python\ndef solution():\n    each = 4\n    total = each * 3 / 1\n    return total\n```"
    )
    critic = Script("Yes.")
    run = redraft.refine("Three boxes of 4?", task="math", model=model, critic_model=critic)
    assert (run.answer, run.status, run.basis) == ("12", "passed", "opinion")
    assert [str(f) for f in run.drafts[0].feedback[0].findings] == [
        "line 3: total = each * 3 / 1 → 12"
    ]
    assert "→ 12" in critic.sent(0)


@pytest.mark.parametrize(
    ("body", "kind"),
    [("return 'many'", "no-answer"), ("return 12", "no-working"), ("return x + 1", "error")],
)
def test_a_solution_must_calculate_a_number(body, kind):
    assert (
        judge("math", f"def solution():\n    {body}", prompt="How many?").findings[0].kind == kind
    )


def test_faster_code_passes_only_with_the_same_output():
    quick = "n = int(open(0).read())\nprint(n * (n + 1) // 2)"
    assert judge("code-speed", quick, code=SLOW, stdin="200000").passed
    [finding] = judge("code-speed", "print(7)", code=SLOW, stdin="4").findings
    assert finding.message == "Line 1 of its output is '7', not '10'."
    assert judge("code-speed", quick, code=SLOW).status == "unverified"


def test_slower_code_fails_with_its_speed():
    slower = "def f():\n    sum(range(300000))\n    return 1"
    run = judge("code-speed", slower, code="def f(): return 1", tests="assert f() == 1")
    assert run.findings[0].kind == "too-slow" and "times the speed" in str(run.findings[0])


def test_code_speed_goes_on_after_a_gain_and_fails_without_one():
    slow, quicker, quickest = (
        f"def f():\n    sum(range({n}))\n    return 1" for n in (3_000_000, 300_000, 1)
    )
    asked = {
        "task": "code-speed",
        "tests": "assert f() == 1",
        "rounds": 1,
        "critic_model": no_model,
    }
    run = redraft.refine(slow, model=Script(quicker, quickest), **asked)
    assert (run.text, run.passed, run.improved) == (quickest, True, True)
    assert run.gain.before > 20 * run.gain.after
    run = redraft.refine(slow, model=Script(slow), **asked)
    assert (run.status, run.improved) == ("failed", False)


def test_readability_is_measured_and_behaviour_is_kept():
    kinds = [finding.kind for finding in judge("code-readability", SLOW, code=SLOW).findings]
    assert kinds == ["names", "comments"]
    renamed = "# Add up the numbers.\nlast = int(input())\ntotal = 0\nfor i in range(last + 1):\n    total += i\nprint(total)"
    changed = renamed.replace("+ 1", "+ 2")
    assert judge("code-readability", renamed, Script("5/5"), code=SLOW).passed
    assert judge("code-readability", changed, Script("5/5"), code=SLOW).status == "unverified"
    assert judge("code-readability", changed, code=SLOW, stdin="3").status == "failed"
    long = "# A long stretch.\n" * 3 + "print(1)\n" * 31
    assert judge("code-readability", long, code=long).findings[0].kind == "length"


@pytest.mark.parametrize("task", ["code-speed", "code-readability"])
@pytest.mark.parametrize(
    ("draft", "missing"),
    [
        ("print(np.sum(values))", "np, values"),
        ("def f(): return 1\ndef untested(): return bisect([], 1)", "bisect"),
        ("def f():\n    total = 1\nprint(total)", "total"),
        ("def f():\n    global total\n    total = 1\nprint(total, __file__)", None),
        ("from math import *\nprint(sqrt(4))", None),
        ("import os.path\nclass A: pass\nprint(os, A, [y := x for x in 'a'], y)", None),
        ("print(supplied)", None),
    ],
)
def test_a_rewrite_that_drops_an_import_or_a_definition_fails_unrun(task, draft, missing):
    run = judge(task, draft, Script("5/5"), code="print(supplied + 1)")
    said = [each.message for each in run.findings if each.kind == "undefined-name"]
    assert said == [f"It uses {missing}, which it never imports or defines."] * bool(missing)


@pytest.mark.parametrize("broken", ["print(np.sum([1]))", "print(sum([1])"])
def test_a_mended_program_that_cannot_be_run_is_returned_before_the_broken_one(broken):
    run = redraft.refine("print(0 + 1)", task="code-speed", model=Script(broken, "print(1)"))
    assert (run.status, run.answer) == ("unverified", "print(1)")


AREA_TESTS = "assert area(2, 3) == 6\nassert area(4, 5) == 20\nassert area(7, 1) == 7"


@pytest.mark.parametrize(
    "draft",
    [
        "def area(a, b):\n    return {(2, 3): 6, (4, 5): 20, (7, 1): 7}[a, b]",
        "T = {'(2, 3)': 6, '(4, 5)': 20, '(7, 1)': 7}\ndef area(*a):\n    return T[repr(a)]",
        "def area(a, b):\n    if a == 2: return 6\n    if a == 4: return 20\n    return 7",
    ],
)
def test_the_tests_answers_by_rote_fail(draft):
    assert [
        each.kind for each in judge("code", draft, prompt="Go.", tests=AREA_TESTS).findings
    ] == ["rote"]


@pytest.mark.parametrize(
    ("draft", "tests"),
    [
        (
            "def fib(n):\n    if n in (1, 2): return 1\n    return fib(n - 1) + fib(n - 2)",
            "assert fib(1) == 1\nassert fib(2) == 1",
        ),
        (
            "def day(n):\n    return {1: 'Mon', 2: 'Tue', 3: 'Wed', 4: 'Thu', 5: 'Fri'}[n]",
            "assert day(1) == 'Mon'\nassert day(2) == 'Tue'",
        ),
        (
            "def parse(text):\n    return int(text[:-1]) * 60",
            "from durations import parse\nassert parse('2m') == 120",
        ),
        (
            "def parse(text):\n    return int(text[:-1]) * 60",
            "import durations\ndef test_it():\n    assert durations.parse('2m') == 120",
        ),
    ],
)
def test_base_cases_a_real_table_and_the_module_being_written_pass(draft, tests):
    assert judge("code", draft, prompt="Go.", tests=tests).passed


def test_a_test_that_never_reached_the_draft_is_no_pass():
    tests = "from statistics import median\nassert median([1, 2, 3]) == 2"
    assert (
        judge("code", "def median(xs):\n    return len(xs) * 0", prompt="Go.", tests=tests).status
        == "unverified"
    )
    working = STUB % ">>> double(2)\n    4" + "    return 2 * x\n"
    assert judge("code", "def twice(x):\n    return -x", prompt=working).status == "failed"


def test_a_rewrite_is_compared_with_its_original_on_other_inputs():
    for draft, inputs in (
        ("# The total.\nprint(55)", {"code": SLOW, "stdin": "10"}),
        (
            "def top(values):\n    # The largest.\n    return values[-1]",
            {
                "code": "def top(x):\n    return sorted(x)[-1]",
                "tests": "assert top([3, 1, 4]) == 4",
            },
        ),
    ):
        run = judge("code-readability", draft, Script("Yes."), **inputs)
        assert "changed-behaviour" in [each.kind for each in run.findings], run.findings


@pytest.mark.parametrize(
    ("ending", "status"), [("double(2)", "passed"), ("double(3)", "unverified"), ("", "unverified")]
)
def test_tests_of_a_function_do_not_vouch_for_what_the_program_does_with_it(ending, status):
    def program(body, call):
        return f"def double(n):\n    return {body}\n" + f"print({call})" * bool(call)

    inputs = {"code": program("n + n", "double(2)"), "tests": "assert double(4) == 8"}
    run = redraft.check(program("2 * n", ending), critic="same-behaviour", **inputs)
    assert run.status == status


SHIPPING = """LIMIT = 100
def ship(total, country="uk"):
    if total < 0:
        raise ValueError(total)
    if country == "us":
        return total + 20
    return total + 5
def abroad(total):
    return ship(total, country="us")
print(ship(1))
"""


@pytest.mark.parametrize("stdin", ["", "1"])
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("total", "price", "passed"),
        ("total + 5", "5 + total", "passed"),
        ("+ 20", "+ 25", "unverified"),
        ('== "us"', '== "ca"', "unverified"),
        ("raise ValueError(total)", "pass", "unverified"),
        ('="uk"', '="de"', "unverified"),
        ("100", "1000", "unverified"),
        ('country="uk"):', 'land="uk"):\n    country = land', "failed"),
    ],
)
def test_a_change_that_no_test_could_show_does_not_pass(old, new, status, stdin):
    inputs = {"code": SHIPPING, "tests": "assert ship(10) == 15", "stdin": stdin}
    run = redraft.check(SHIPPING.replace(old, new), critic="same-behaviour", **inputs)
    assert run.status == status


def test_a_call_that_no_test_runs_must_still_fit_its_function():
    code = SHIPPING.replace("return ship(total", "return ship(total=total")
    draft = code.replace('total, country="uk"):', 'price, country="uk"):\n    total = price')
    run = redraft.check(draft, critic="same-behaviour", code=code, tests="assert ship(10) == 15")
    assert run.status == "unverified" and "total=" in run.findings[0].message


def test_a_better_algorithm_is_timed_on_an_input_large_enough_to_tell():
    slow = "def has_twins(xs):\n    return any(a == b for i, a in enumerate(xs) for b in xs[:i])"
    quick = "def has_twins(xs):\n    return len(set(xs)) < len(xs)"
    tests = "assert has_twins([3, 1, 3])\nassert not has_twins([2, 1])"
    assert judge("code-speed", quick, code=slow, tests=tests).passed


@pytest.mark.parametrize(
    ("draft", "tests", "status"),
    [
        (
            "def isleap(y):\n    return y % 4 == 0",
            "import calendar\nassert not calendar.isleap(1900)",
            "unverified",
        ),
        (
            'from dataclasses import dataclass\n@dataclass\nclass Node:\n    next: "Node | None" = None',
            "assert Node().next is None",
            "passed",
        ),
        (
            "def add(a, b):\n    return a + b",
            "from app import calc\nassert calc.add(1, 2) == 3",
            "passed",
        ),
        (
            "import time\ndef now():\n    return time.time()",
            "from unittest.mock import patch\nfrom clock import now\nwith patch('clock.time.time', return_value=5):\n    assert now() == 5",
            "passed",
        ),
        (
            "def pair(b):\n    return {'A': 'T', 'T': 'A'}[b]",
            "assert pair('A') == 'T'\nassert pair('T') == 'A'",
            "unverified",
        ),
        (
            "def fib(n):\n    return {10: 55, 20: 6765}[n]",
            "for n, f in [(10, 55), (20, 6765)]:\n    assert fib(n) == f",
            "failed",
        ),
        (
            "def fib(n):\n    return {10: 55, 20: 6765}[n]",
            "import pytest\n@pytest.mark.parametrize('n,f', [(10, 55), (20, 6765)])\ndef test_it(n, f):\n    assert fib(n) == f",
            "failed",
        ),
        (
            "def fib(n):\n    if n == 10: return 55\n    return 6765",
            "assert fib(10) == 55\nassert fib(20) == 6765",
            "failed",
        ),
        (
            "class S:\n    def two(self, xs):\n        return [0, 1] if xs == [2, 7] else None",
            "assert S().two([2, 7]) == [0, 1]",
            "failed",
        ),
    ],
)
def test_tests_as_people_write_them_are_evidence_only_where_they_can_be(draft, tests, status):
    assert judge("code", draft, prompt="Go.", tests=tests).status == status


ADULT = "def adult(age):\n    return age >= 18\n"
TWICE = "def twice(a):\n    return a * 2\n"
ONCE = "def once(xs):\n    return list(dict.fromkeys(xs))\n"


@pytest.mark.parametrize(
    ("draft", "kind"),
    [
        (ADULT + ONCE, "lost-code"),
        (ADULT + ONCE + TWICE.replace("* 2", "** 2"), "not-run"),
        (ADULT.replace(">=", ">") + ONCE + TWICE, "changed-behaviour"),
        (
            ADULT + ONCE.replace("list(dict.fromkeys(xs))", "sorted(set(xs))") + TWICE,
            "changed-behaviour",
        ),
    ],
)
def test_a_rewrite_keeps_all_that_the_original_did(draft, kind):
    tests = "assert adult(40) and not adult(5)\nassert once([1, 2, 2, 3]) == [1, 2, 3]"
    assert (
        judge("code-speed", draft, code=ADULT + ONCE + TWICE, tests=tests).findings[0].kind == kind
    )


CACHE = """class Cache:
    def __init__(self, size):
        self.size, self.held = size, {}
    def get(self, key):
        value = self.held.pop(key, None)
        if value is not None:
            self.held[key] = value
        return value
    def put(self, key, value):
        self.held.pop(key, None)
        self.held[key] = value
        if len(self.held) > self.size:
            del self.held[next(iter(self.held))]
    @classmethod
    def gap(cls, low, high):
        return abs(high - low) / low
"""
OF_THE_CACHE = """import unittest
class Tests(unittest.TestCase):
    def setUp(self):
        self.cache = Cache(2)
    def test_it_forgets(self):
        self.cache.put("a", 1)
        self.cache.put("b", 2)
        self.cache.put("c", 3)
        self.assertIsNone(self.cache.get("a"))
        assert self.cache.get("b") == 2
"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("held", "entries", "passed"),
        ("low", "start", "passed"),
        ("len(self.held) > self.size", "self.size < len(self.held)", "passed"),
        ("value = self.held.pop(key, None)", "value = self.held.get(key)", "failed"),
        ("value is not None", "value", "failed"),
        ("    @classmethod\n", "", "unverified"),
        ("/ low", "/ high", "unverified"),
        ("abs(", "round(", "unverified"),
    ],
)
def test_a_class_is_compared_on_other_sequences_of_its_tests_steps(old, new, status):
    inputs = {"code": CACHE, "tests": OF_THE_CACHE}
    assert (
        redraft.check(CACHE.replace(old, new), critic="same-behaviour", **inputs).status == status
    )


@pytest.mark.parametrize(
    ("tests", "body"),
    [
        ("assert distinct([2, 2]) == [2]", "xs[:] = dict.fromkeys(xs); return xs"),
        ("assert distinct(list(range(9)) * 2) == list(range(9))", "return sorted(set(xs))"),
    ],
)
def test_arguments_are_watched_for_changes_and_varied_when_they_are_computed(tests, body):
    inputs = {"code": "def distinct(xs): return list(dict.fromkeys(xs))", "tests": tests}
    assert (
        redraft.check(f"def distinct(xs): {body}", critic="same-behaviour", **inputs).status
        == "failed"
    )


STEPS = "def f(n):\n    steps = 0\n    while n != 1:\n        n, steps = n - 1, steps + 1\n    return steps"


@pytest.mark.parametrize(
    ("code", "draft", "test", "status"),
    [
        ("return sum(range(x))", "return x * (x - 1) // 2", "f(5) == 10", "failed"),
        ("return sum(range(x))", "return max(x, 0) * (x - 1) // 2", "f(5) == 10", "passed"),
        ("assert x > 0; return sum(range(x))", "return x * (x - 1) // 2", "f(5) == 10", "passed"),
        ("return sorted(x)[-1]", "return max(0, *x)", "f([3, 1]) == 3", "failed"),
        ("return sum(x) / (len(x) or 1)", "return sum(x) / len(x)", "f([3, 1]) == 2", "failed"),
        ("return x.get('a', 9)", "return x.get('a') or 9", "f({'a': 2}) == 2", "failed"),
        ("return len(x.split())", "return x.count(' ') + 1", "f('a b') == 2", "failed"),
        ("return x.isalnum()", "return x.isalpha()", "f('ab')", "failed"),
        (
            "return min(x, default=float('inf'))",
            "return min(x, default=0)",
            "f([3]) == 3",
            "failed",
        ),
        ("return sorted(x)[1]", "return x[1:][0]", "f([1, 3, 5]) == 3", "failed"),
        ("return x.replace('%', '')", "return x[:]", "f('ab') == 'ab'", "failed"),
        ("return sum(x[1:3]) / 2", "return sum(x[1:3]) // 2", "f([1, 3, 5, 7]) == 4", "failed"),
        ("return x + 0", "return min(x, 15)", "f(10) == 10", "failed"),
        ("yield from range(x)", "yield from range(min(x, 3))", "[*f(3)] == [0, 1, 2]", "failed"),
        ("yield from range(x)", "return iter(range(x))", "[*f(3)] == [0, 1, 2]", "passed"),
        ("print(abs(x))", "print(x)", "f(3) is None", "failed"),
        ("return len(x.strip())", "return len(x)", "f(b'abc') == 3", "failed"),
        ("return len(x)", "return sum(1 for _ in x)", "f({(1, 2), (3, 4)}) == 2", "passed"),
    ],
)
def test_a_rewrite_is_compared_on_empty_zero_and_negative_arguments(code, draft, test, status):
    inputs = {"code": f"def f(x): {code}", "tests": f"assert {test}"}
    assert redraft.check(f"def f(x): {draft}", critic="same-behaviour", **inputs).status == status


def test_an_argument_on_which_the_original_never_ends_is_left_out():
    inputs = {"code": STEPS, "tests": "assert f(5) == 4", "critic": "same-behaviour"}
    assert redraft.check("def f(n): return n - 1", **inputs).passed
    [finding] = redraft.check("def f(n): return n - 1 or 1", **inputs).findings
    assert finding.message == "`f(1)` gives 1, not 0."


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("def f(n): return {}", "assert f(n=3) == 3"),
        ("def f(n): return {}", "assert all(f(n) >= 0 or True for n in range(3))"),
        ("def f(n): return {}", "def check(n): assert f(n) == n\ncheck(3)"),
        ("async def f(n): return {}", "import asyncio\nassert asyncio.run(f(3)) == 3"),
        ("def f(n): return {}", "from decimal import Decimal\nassert f(Decimal('3')) == 3"),
        (
            "def f(n): return {}",
            "import pytest\n@pytest.fixture\ndef n(): return 3\n"
            "def test_it(n): assert f(n) == pytest.approx(3)",
        ),
    ],
)
def test_a_value_is_varied_wherever_a_test_has_it(code, tests):
    inputs = {"code": code.format("abs(n)"), "tests": tests, "critic": "same-behaviour"}
    assert redraft.check(code.format("max(n, -n)"), **inputs).passed
    assert redraft.check(code.format("n"), **inputs).status == "failed"


@pytest.mark.parametrize(
    ("draft", "tests"),
    [
        (
            "def f(n, to=None): return to or n // n * 3",
            "import fractions, math\nassert f(fractions.Fraction(math.pi)) == 3",
        ),
        ("def f(n, to=None): return round(n)", "assert f(3.2) == 3"),
    ],
)
def test_what_could_not_be_varied_does_not_pass(draft, tests):
    inputs = {"code": "def f(n, to=None): return round(n, to)", "tests": tests}
    assert redraft.check(draft, critic="same-behaviour", **inputs).status == "unverified"


@pytest.mark.parametrize(
    ("body", "rewrite", "status"),
    [
        ("return random.randint(0, n)", "return 0", "unverified"),
        ("return random.randint(0, n)", "return random.randrange(n + 1)", "unverified"),
        ("return random.randint(0, n)", "n += 1; return random.randint(0, n)", "unverified"),
        ("return random.randint(0, n)", "return random.randint(0, n)  # both ends", "passed"),
        ("return [2 * n, time.time_ns()]", "return [3 * n, time.time_ns()]", "unverified"),
    ],
)
def test_a_function_whose_result_varies_is_neither_passed_nor_failed(body, rewrite, status):
    start = "import random, time\ndef f(n):\n    if n <= 0: return 0\n    "
    inputs = {"code": start + body, "tests": "assert f(1) is not None"}
    assert redraft.check(start + rewrite, critic="same-behaviour", **inputs).status == status


def test_a_class_may_compare_itself_only_with_its_own_kind():
    draft = "class V:\n    def __init__(s, x): s.x = x\n    def __eq__(s, o): return s.x == o.x"
    assert judge("code", draft, prompt="Go.", tests="assert V(1 + 1) == V(2)").passed


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [([0.1 + 0.2, "it's"], [0.3, "it's"], True), ("1.50", "1.5", False), ("'1.10", "'1.1", False)],
)
def test_numbers_in_a_result_are_rounded_and_figures_in_its_texts_are_not(one, other, is_same):
    code, draft = (f"def f(n): return n, {value!r}" for value in (one, other))
    run = redraft.check(draft, critic="same-behaviour", code=code, tests="assert f(2)[0] == 2")
    assert run.status == ("passed" if is_same else "failed")


@pytest.mark.parametrize(
    ("old", "status"), [("text", "passed"), ("width", "failed"), ("mark", "failed")]
)
def test_a_rewrite_keeps_the_names_that_callers_give_arguments_by(old, status):
    code = "def cut(text, width=9, *, mark='...'):\n    return text[:width] + mark\n"
    tests = "assert cut('abcdef', 3) == 'abc...'"
    run = redraft.check(code.replace(old, "other"), critic="same-behaviour", code=code, tests=tests)
    assert run.status == status


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("def f(s, {}): return a + s + b", "assert f('x') == '<x>'"),
        ("class A:\n  def __init__(self, {}): self.c = a + b", "assert A(a='1', b='2').c == '12'"),
        ("import dataclasses\n@dataclasses.dataclass\nclass A: {}", "assert A(a='1').b == '>'"),
    ],
)
def test_a_rewrite_keeps_the_order_of_parameters(code, tests):
    parts, between = ["a: str = '<'", "b: str = '>'"], "; " if "dataclass" in code else ", "
    old, new = (code.format(between.join(order)) for order in (parts, parts[::-1]))
    run = redraft.check(new, critic="same-behaviour", code=old, tests=tests)
    assert run.status == "failed" and "Keep that order" in run.findings[0].message
