"""What is decided about a rewritten program outside the sandbox."""

import pytest

from redraft.critics.python.behaviour import Original, shape


@pytest.mark.parametrize(
    ("code", "is_same"),
    [
        ("class Retry:\n    NAME = 3\nprint(Retry.most)", False),
        ("NAME = 0\ndef add():\n    global most\n    NAME += 1\nadd()", False),
        ("def most(): return 1\nNAME = staticmethod(NAME)", False),
        ("import most\nNAME = NAME or None", False),
        ("NAME = 3\nprint(NAME, retry.most, Retry(most=NAME))", True),
        ("class Retry:\n    def wait(self):\n        NAME = 3\n        return NAME", True),
    ],
)
def test_a_new_name_is_the_same_program_only_if_nothing_else_needs_the_old_one(code, is_same):
    before, after = (shape(code.replace("NAME", name)) for name in ("most", "limit"))
    assert (before == after) == is_same


@pytest.mark.parametrize(("rate", "verdict"), [(0.2, None), (0.25, "abstain")])
def test_a_constant_that_untested_code_reads_must_stay(rate, verdict):
    code = "RATE = %s\ndef tax(x): return x * RATE\ndef twice(x): return %s"
    original = Original(code % (0.2, "x + x"), "assert twice(2) == 4", None)
    fault = original._beyond_the_tests(code % (rate, "2 * x"))
    assert (fault and fault.verdict) == verdict
