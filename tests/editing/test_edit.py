"""`edit` changes only what it may, and only after a pass."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.editing.patch import unified_diff

from support import Script, cli, edit, hosted, no_model

BUGGY, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
CHECK = f"{sys.executable} -S check.py"


def block(path, old, new):
    return edit(old, new, path)


FIX = block("src/calc.py", "    return a - b\n", "    return a + b\n")


def tree():
    return {
        str(p): p.read_bytes() for p in Path().rglob("*") if p.is_file() and ".db" not in p.name
    }


@pytest.fixture(autouse=True)
def project(isolated):
    Path("src").mkdir()
    Path("src/calc.py").write_text(BUGGY)
    Path("src/other.py").write_text("x = 1\nx = 1\n")
    Path("check.py").write_text("from src.calc import add\nassert add(1, 2) == 3, add(1, 2)\n")
    Path(".gitignore").write_text("secret*\n")
    Path("src/secret.txt").write_text("hush")


def test_the_diff_is_the_answer_and_the_files_change_only_when_asked():
    before, model = tree(), Script(FIX)
    check = [CHECK, "test ! -e litter && touch litter"]
    run = redraft.edit("src", check=check, model=model)
    assert (
        run.passed and "-    return a - b\n+    return a + b\n" in run.answer and tree() == before
    )
    assert "AssertionError: -1" in model.sent(0) and "hush" not in model.sent(0)
    Path("src/calc.py").chmod(0o750)
    assert redraft.edit("src", check=CHECK, model=model, write=True).passed
    assert tree() == before | {"src/calc.py": FIXED.encode()}
    assert Path("src/calc.py").stat().st_mode & 0o777 == 0o750
    assert redraft.edit("src", check=CHECK, model=no_model).answer == ""


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (block("check.py", "assert add(1, 2) == 3, add(1, 2)\n", ""), "may be changed"),
        (block("conftest.py", "", "x\n"), "may be changed"),
        (block("src/../check.py", "", "x\n"), "may be changed"),
        (block("src/link/new.py", "", "x\n"), "may be changed"),
        (block("src/secret.py", "", "x\n"), "may be changed"),
        (block("src/.git/config", "", "x\n"), "may be changed"),
        (block("src/other.py", "x = 1\n", "y\n"), "2 places"),
        (block("src/calc.py", "nothing\n", "y\n"), "not in the text"),
        ('<edit file="src/calc.py">\n<old>x\n', "incomplete"),
        ("Done!", "no edit"),
    ],
)
def test_a_bad_edit_is_a_finding(reply, said):
    Path("src/link").symlink_to(Path.cwd())
    run = redraft.edit("src", check=CHECK, model=(model := Script(reply, FIX)), write=True)
    assert said in run.drafts[1].findings[0].message and said in model.sent(1)
    assert run.passed and run.answer.count("diff --git") == 1


def test_nothing_is_written_after_a_failure_or_over_a_newer_file():
    before = tree()
    wrong = Script(f"```python\n{BUGGY.replace('-', '*')}```")
    assert not redraft.edit("src/calc.py", check=CHECK, model=wrong, write=True).passed
    assert tree() == before

    def meddling(messages):
        Path("src/other.py").write_text("mine")
        return FIX + block("src/other.py", "x = 1\nx = 1\n", "y = 2\n")

    with pytest.raises(redraft.RedraftError, match=r"other\.py has changed") as caught:
        redraft.edit("src", check=CHECK, model=meddling, write=True)
    assert tree() == before | {"src/other.py": b"mine"} and "y = 2" in caught.value.run.answer


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_file_keeps_its_encoding_and_line_ends(encoding):
    text = "Café, déjà vu.\r\n\r\nWe utilise it."
    Path("a.md").write_bytes(text.encode(encoding))
    model = Script("Here it is:\n```\nCafé, déjà vu.\n\nWe use it.\n```")
    assert redraft.edit("a.md", require="excludes=utilise", model=model, write=True).passed
    assert Path("a.md").read_bytes() == text.replace("utilise", "use").encode(encoding)


def test_an_instruction_is_judged_and_needs_a_change():
    judge, new = Script("Yes."), block("src/new.py", "", "y = 2\n")
    run = redraft.edit("src", "Add a module.", model=Script(new), critic_model=judge)
    assert (run.status, run.basis) == ("passed", "opinion") and "+y = 2" in judge.sent(0)
    same = Script(f"```\n{BUGGY}```")
    assert not redraft.edit("src/calc.py", "Tidy it.", check="true", model=same).passed


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("logo.png", {}, r"logo\.png is binary"),
        ("src", {"limits": {"edit_bytes": 40}}, r"other\.py.*limit of 40"),
        ("src", {"limits": {"copy_bytes": 40}}, "gitignore.*limit of 40"),
        ("nowhere/", {}, "nowhere"),
        ("src", {"check": None}, "-m"),
    ],
)
def test_bad_input_is_refused_by_name_before_any_call(path, options, said):
    Path("logo.png").write_bytes(b"\x89PNG\0\0")
    with pytest.raises(redraft.InputError, match=said):
        redraft.edit(path, **{"check": CHECK, "model": no_model, **options})


def test_the_command_prints_what_git_applies_from_a_subfolder(server):
    subprocess.run(["git", "init", "-q"], check=True)
    server.script(FIX + block("src/new.py", "", "y = 2\n"))
    done = cli("edit", ".", "--check", f"cd .. && {CHECK}", *server.flags, cwd="src")
    assert done.returncode == 0
    subprocess.run(["git", "apply"], input=done.stdout.encode(), check=True)
    assert (Path("src/calc.py").read_text(), Path("src/new.py").read_text()) == (FIXED, "y = 2\n")
    assert "cannot be reopened" in cli("review", "last", "--reopen").stderr


@given(*[st.lists(st.sampled_from("aaaabc"), max_size=30)] * 2)
def test_a_diff_leads_from_the_old_text_to_the_new(old, new):
    diff = unified_diff({"f": tuple("".join(f"{c}\n" for c in t).encode() for t in (old, new))})
    patched, done = [], 0
    for line in diff.decode().splitlines()[3:]:
        if line[0] == "@":
            start, size = map(int, line.split()[1][1:].split(","))
            patched, done = patched + old[done : start - bool(size)], start - bool(size)
        elif line[0] != "+":
            assert old[done] == line[1:]
            done += 1
        patched += [line[1:]] * (line[0] in " +")
    assert patched + old[done:] == new


def test_mending_a_rules_fault_does_not_carry_out_an_instruction():
    Path("a.md").write_text("We utilise it.\n")
    Path("terms.csv").write_text("use,avoid\nuse,utilise\n")
    model = Script("```\n# Tools\n\nWe use it.\n```")
    run = redraft.edit("a.md", "Add a title.", require="glossary=terms.csv", model=model)
    assert run.text == "# Tools\n\nWe use it.\n" and "Add a title." in model.sent(0)


OTHERS = [f"def other{n}(x):\n    x += {n}\n\n    return x * {n}\n" for n in range(3)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", range(4))
def test_a_rewritten_file_that_leaves_out_the_rest_is_lost_text(place, line_end):
    def source(function):
        return (
            "\n\n".join([*OTHERS[:place], function, *OTHERS[place:]])
            .replace("\n", line_end)
            .encode()
        )

    Path("src/calc.py").write_bytes(source(BUGGY))
    model = Script(f"```\n{FIXED}```", FIX)
    run = redraft.edit("src/calc.py", check=CHECK, model=model, write=True)
    assert run.passed and run.drafts[1].findings[0].kind == "lost-text"
    assert Path("src/calc.py").read_bytes() == source(FIXED)


def test_a_path_that_is_copied_above_a_rewritten_file_is_no_part_of_it():
    model = Script(f"```python\nsrc/calc.py\n\n{FIXED}```")
    assert redraft.edit("src/calc.py", check=CHECK, model=model, rounds=1).text == FIXED


def test_a_rewritten_file_may_leave_out_what_the_judge_says_was_to_be_removed(server):
    Path("src/calc.py").write_text(f"{BUGGY}\n\n{OTHERS[0]}")
    hosted(server, [f"```\n{FIXED}```"])
    redraft.edit("src/calc.py", "Get rid of other0.", check=CHECK, write=True, **server.options)
    assert Path("src/calc.py").read_text() == FIXED
