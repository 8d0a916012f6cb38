"""Whatever a model replies, a file gets the intended change, or no pass and no change."""

import difflib
import textwrap
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import redraft

from support import Script, edit, hosted

BLOCKS = [
    "import os\n",
    "# Keep this in step with billing.\n",
    "def zero():\n    return 0\n",
    "class Cart:\n    def add(self, item):\n        self.items.append(item)\n\n    def clear(self):\n        pass\n",
    '"""\nTitle\n=======\n"""\n',
    'HELP = """\n```sh\nrun it\n```\n<old>x</old>\n"""\n',
    "max_retries = 30\n",
    "PORTS = [\n    80,\n    443,\n]\n",
]
LINE, MENDED = "        charge(user, WRONG)\n", "        charge(user, RIGHT, twice=False)\n"
FAULTY = f"def pay(user):\n    if user:\n        # Only once.\n{LINE}"


def fenced(text, language=""):
    return f"````{language}\n{text}````"


def without(text, line):
    lines = text.splitlines(True)
    others = [n for n, each in enumerate(lines) if each.strip() and each != MENDED]
    del lines[others[line % len(others)]]
    return "".join(lines)


def diff(old, new, context):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "a/a.py", "b/a.py", n=context))  # fmt: skip


SEARCH = f"<<<<<<< SEARCH\n{LINE}=======\n{MENDED}>>>>>>> REPLACE\n"
REPLIES = {
    "whole": lambda old, new, n: fenced(new, "python"),
    "whole, named": lambda old, new, n: f"a.py\n{fenced(new)}",
    "whole, bare": lambda old, new, n: new,
    "whole, with a mark": lambda old, new, n: fenced(f"\ufeff{new}"),
    "edit": lambda old, new, n: edit(LINE, MENDED),
    "edit with no line end": lambda old, new, n: edit(LINE, MENDED.rstrip()),
    "a line left out": lambda old, new, n: fenced(without(new, n)),
    "one line": lambda old, new, n: f"Change that line to:\n{fenced(MENDED)}",
    "one line alone": lambda old, new, n: fenced(MENDED),
    "one function": lambda old, new, n: fenced(FAULTY.replace(LINE, MENDED)),
    "a command": lambda old, new, n: f"I cannot tell. Find out with:\n{fenced('ls -l', 'sh')}",
    "diff": lambda old, new, n: fenced(diff(old, new, n), "diff"),
    "diff of all": lambda old, new, n: diff(old, new, 99),
    "diff with no header": lambda old, new, n: fenced(diff(old, new, 99).split("@@\n")[-1]),
    "patch": lambda old, new, n: fenced(f"*** Begin Patch\n*** Update File: a.py\n{new}*** End Patch\n"),
    "search": lambda old, new, n: fenced(textwrap.indent(SEARCH, " " * n)),
    "search inside": lambda old, new, n: fenced(old.replace(LINE, SEARCH.replace("WRONG", "W"))),
    "no indent": lambda old, new, n: edit(LINE.strip(), f"{MENDED.strip()}\nreceipt(user)"),
    "part of a name": lambda old, new, n: edit("retries = 3", "retries = 5") + edit("WRON", "RIGH"),
    "edit in a fence": lambda old, new, n: edit(LINE, fenced(MENDED, "python")),
    "edit in CDATA": lambda old, new, n: edit(LINE, f"<![CDATA[{MENDED}]]>"),
    "objection": lambda old, new, n: f"{edit('WRONG', 'None')}<objection>Do not.</objection>",
    "unclosed": lambda old, new, n: f"<draft>\n{new[:-2]}",
    "elided": lambda old, new, n: fenced(f"# ... the rest is unchanged ...\n{MENDED}"),
}  # fmt: skip


@pytest.mark.parametrize("kind", REPLIES)
@settings(max_examples=12)
@example(BLOCKS, 8, 3, "\r\n", "utf-8-sig", False)
@given(
    st.lists(st.sampled_from(BLOCKS), min_size=1, unique=True),
    st.integers(0, 8),
    st.integers(0, 30),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_the_change_is_the_intended_one_or_none(kind, blocks, at, n, line_end, encoding, has_break):
    old = "\n".join([*blocks[:at], FAULTY, *blocks[at:]])
    new = old.replace(LINE, MENDED)
    before, after = (
        (text if has_break else text[:-1]).replace("\n", line_end).encode(encoding)
        for text in (old, new)
    )
    Path("a.py").write_bytes(before)
    model = Script(REPLIES[kind](old, new, n))
    run = redraft.edit("a.py", require="excludes=WRONG", model=model, rounds=1, write=True)
    assert Path("a.py").read_bytes() == (after if run.passed else before)
    assert run.passed or not kind.startswith("whole")


def test_69_a_finding_that_says_remove_excuses_only_its_own_line():
    services = "services:\n  web:\n    image: nginx:1\n  db:\n    image: postgres\n"
    Path("compose.yml").write_text(services)
    check = "! grep -q nginx:1 compose.yml || { echo 'compose.yml:3:1: F401 Remove it'; exit 1; }"
    model = Script("```yaml\nservices:\n  web:\n    image: nginx:2\n```")
    assert not redraft.edit("compose.yml", check=check, model=model, write=True).passed
    assert Path("compose.yml").read_text() == services


def test_71_an_edit_may_hold_another_tools_dividers():
    Path("a.rst").write_text("Titel\n=======\n\n<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> b\n")
    conflict = edit("<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> b", "mine\ntheirs")
    model = Script(edit("Titel\n=======", "Title\n=======") + conflict)
    redraft.edit("a.rst", require="excludes=Titel", model=model, allow_cuts=True, write=True)
    assert Path("a.rst").read_text() == "Title\n=======\n\nmine\ntheirs\n"


@pytest.mark.parametrize("text", ["max_retries = 30\n", "max-retries = 3\n", "retries = 3.5\n"])
def test_73_an_edit_does_not_land_inside_a_name_or_a_number(text):
    Path("a.cfg").write_text(text)
    model = Script(edit("retries = 3", "retries = 5"))
    run = redraft.edit("a.cfg", require="contains== 5", model=model, write=True)
    assert not run.passed and Path("a.cfg").read_text() == text


@pytest.mark.parametrize("wrapped", ["```markdown\n{}```", "a.md\n{}", "a.md\n````\n{}````"])
def test_74_a_whole_file_keeps_each_lines_own_end(wrapped):
    text = "# Tools\r\n\r\nWe utilise it.\r\n\nRun:\r\n\r\n```sh\nmake\n```\r\n"
    Path("a.md").write_bytes(text.encode())
    model = Script(wrapped.format(text.replace("utilise", "use").replace("\r", "")))
    redraft.edit("a.md", require="excludes=utilise", model=model, write=True)
    assert Path("a.md").read_bytes() == text.replace("utilise", "use").encode()


def test_82_the_instruction_is_judged_beside_the_checks(server):
    Path("a.py").write_text("def one():\n    return 1\n")
    hosted(server, [edit("return 1", "return 1  # one")], lambda asked: "no")
    run = redraft.edit("a.py", "Add type hints.", check="true", write=True, **server.options)
    assert not run.passed and "# one" not in Path("a.py").read_text()


def test_83_the_user_sees_what_the_model_said_in_place_of_an_edit():
    Path("a.py").write_text("x = 1\n")
    run = redraft.edit("a.py", check="false", model=Script("I cannot see the cause."))
    said = " ".join(each.message for each in run.findings)
    assert "I cannot see the cause." in said and "--no-sandbox" in said


def test_83_a_check_that_is_too_slow_is_named_and_costs_one_round():
    Path("a.py").write_text("x = 1\n")
    model = Script(*(edit(f"x = {n}", f"x = {n + 1}") for n in (1, 2, 3)))
    run = redraft.edit("a.py", check="sleep 9", model=model, limits={"check_seconds": 1})
    assert (run.passed, run.usage.calls, run.findings[0].kind) == (False, 1, "timeout")


@pytest.mark.parametrize("style", ["standard", "simple"])
def test_83_each_failure_in_a_long_log_reaches_the_model(style):
    failures = [f"not ok {n} - case {n} is broken" for n in (30, 60, 90, 120)]
    lines = [f"ok {n} - case {n} {'works well ' * 20}" for n in range(143)]
    for number, failure in enumerate(failures, 1):
        lines.insert(30 * number, failure)
    Path("log").write_text("\n".join(lines))
    Path("a.py").write_text("x = 1\n")
    model, profile = Script("No."), {"prompt_style": style}
    redraft.edit("a.py", check="cat log; false", model=model, model_profile=profile, rounds=1)
    assert all(each in model.sent(0) for each in failures) and len(model.sent(0)) < 22_000
