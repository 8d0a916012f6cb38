"""`edit` in a real project: git, a virtual environment, secrets, kills and reviews."""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import redraft
from redraft.editing import writing

from support import Script, cli, command, edit, hosted, no_model, wait_until

BUGGY, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
FIX = edit("a - b", "a + b", "src/calc.py")
IS_FIXED = "grep -q 'a + b' src/calc.py"
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{'hush' * 16}\n-----END OPENSSH PRIVATE KEY-----\n"


def git(*arguments):
    person = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *person, *arguments], check=True, capture_output=True)


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def shown(*paths, **options):
    redraft.edit(paths, check="false", model=(model := Script("No.")), rounds=1, **options)
    return model.sent(0)


@pytest.fixture(autouse=True)
def project(isolated, tmp_path, monkeypatch):
    put("home/project/src/calc.py", BUGGY)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir("home/project")
    git("init")
    git("add", ".")
    git("commit", "-m", "Begin")


def test_75_79_a_check_tests_the_draft_with_the_projects_own_environment(way):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    put(next(Path(".venv").glob("lib/*/site-packages")) / "calc.pth", str(Path("src").resolve()))
    put(".gitignore", ".venv\nnode_modules\n__pycache__\nkept.txt\n")
    put("node_modules/a/index.js", "")
    put("kept.txt", "tracked, though ignored")
    git("add", "-f", "kept.txt")
    tests = ".venv/bin/python -c 'from calc import add; assert add(1, 2) == 3'"
    subprocess.run(tests, shell=True, capture_output=True)  # it leaves the original's bytecode
    check = [tests, "test -e node_modules/a/index.js -a -e kept.txt && git log --oneline"]
    assert redraft.edit("src", check=check, model=Script(FIX), write=True, **way).passed
    breaks = Script(edit("a + b", "a * b  # tidy", "src/calc.py"))
    assert not redraft.edit("src", require="contains=tidy", check=tests, model=breaks, **way).passed


def test_76_git_lists_the_files_and_what_a_check_writes_is_discarded(way):
    put("src/calc.py", broken := "def add(a, b:\n")
    compiles = f"git ls-files '*.py' | xargs -r {sys.executable} -m py_compile"
    for check in (compiles, "echo 'x = 1' > src/calc.py; touch litter"):
        assert not redraft.edit("src", check=check, model=no_model, rounds=0, **way).passed
    assert Path("src/calc.py").read_text() == broken and not Path("litter").exists()


@pytest.mark.parametrize("ignored_by", ["exclude", "config", "nothing", "no git"])
def test_77_secrets_reach_no_model_and_no_store_unless_named(ignored_by, tmp_path):
    put(".env", "TOKEN=hush\n")
    put("deploy/key", KEY)
    put("notes.txt", "hush" if ignored_by in ("exclude", "config") else "")
    if ignored_by == "exclude":
        put(".git/info/exclude", "notes.txt\n")
    elif ignored_by == "config":
        put("../ignored", "notes.txt\n")
        git("config", "--global", "core.excludesFile", "~/ignored")
    elif ignored_by == "no git":
        Path(".git").rename("../away")
    model, store = Script("No."), tmp_path / "runs.db"
    redraft.edit(".", check="cat .env deploy/key; false", model=model, rounds=1, store=store)
    stored = b"".join(each.read_bytes() for each in tmp_path.glob("runs.db*"))
    assert "a - b" in model.sent(0) and "hush" not in model.sent(0) and b"hush" not in stored
    assert "TOKEN=hush" in shown(".", ".env")


def test_78_a_check_is_confined_by_default(monkeypatch):
    put("../diary.txt", "dear")
    monkeypatch.setenv("MY_TOKEN", "hush")
    monkeypatch.setenv("MODE", "ci")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connects = f"import socket; socket.create_connection({server.getsockname()})"
        check = [
            'rm -f ~/diary.txt; test -z "$MY_TOKEN" -a "$MODE" = ci && ! touch /usr/x',
            f'! cat ~/diary.txt && ! {sys.executable} -c "{connects}" && test "$PWD" = {Path.cwd()}',
        ]
        assert redraft.edit("src", check=check, model=no_model).passed
    assert redraft.edit("src", check="cat ~/diary.txt", model=no_model, sandbox=False).passed


def test_with_no_sandbox_on_the_machine_the_option_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(redraft.InputError, match="--no-sandbox"):
        redraft.edit("src/calc.py", check="true", model=no_model)


def test_79_a_path_in_a_submodule_is_checked_in_the_whole_project(way):
    git("clone", ".", "../library")
    git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    check = "test -e src/calc.py && git -C vendor log && grep -q 'a + b' vendor/src/calc.py"
    model = Script(edit("a - b", "a + b", "vendor/src/calc.py"))
    assert redraft.edit("vendor/src", check=check, model=model, **way).passed
    assert "vendor/src/calc.py" in shown(".", **way)


@pytest.mark.parametrize("rules", ["build\\\n*.txt\n", "*\n!*/\n!*.py\n"])
def test_80_git_reads_the_rules_and_takes_the_diff(rules):
    put(".gitignore", rules)
    put("src/deep/a\tb.py", "x = 1\n")
    put("src/notes.txt", "hush")
    model = Script(edit("x = 1", "x = 2", "src/deep/a\tb.py"))
    run = redraft.edit("src", require="excludes=x = 1", model=model)
    subprocess.run(["git", "apply"], input=run.answer.encode(), check=True)
    assert Path("src/deep/a\tb.py").read_text() == "x = 2\n" and "hush" not in model.sent(0)


def test_a_file_is_created_from_one_that_is_only_read(server):
    test = "from calc import add\n\nassert add(2, 1) == 1\n"
    model = hosted(server, [FIX, f"Here it is:\n```python\n{test}```"])
    check = f"PYTHONPATH=src {sys.executable} tests/test_calc.py"
    options = ["--read", "src", "-m", "Test it.", "--check", check, "--write", *server.flags]
    assert cli("edit", "tests/test_calc.py", *options).returncode == 0
    assert (Path("tests/test_calc.py").read_text(), Path("src/calc.py").read_text()) == (
        test,
        BUGGY,
    )
    assert "a - b" in model.sent(0) and "may be changed" in model.sent(1)
    assert not redraft.edit("typo.py", check="true", model=no_model, rounds=0).passed


def test_117_a_read_only_file_is_refused(server):
    Path("src/calc.py").chmod(0o444)
    server.script(FIX)
    done = cli("edit", "src", "--check", IS_FIXED, "--write", *server.flags)
    assert done.returncode == 3 and "read-only" in done.stderr and "are changed" not in done.stderr
    assert [each.read_text() for each in Path("src").iterdir()] == [BUGGY]


@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.replace"])
def test_117_a_writer_that_is_killed_leaves_all_as_it_was(step, monkeypatch, tmp_path):
    dying = f"""
import os, pathlib, runpy
real, calls = {step}, []
def step(*arguments):
    calls.append(real(*arguments))
    if calls[1:]: os.kill(os.getpid(), 9)
{step} = step
runpy.run_path({writing.__file__!r}, run_name="__main__")
"""
    put(tmp_path / "dying.py", dying)
    monkeypatch.setattr(writing, "__file__", str(tmp_path / "dying.py"))
    model = Script(FIX + edit("", "y = 1", "src/new/a.py") + edit("", "y = 2", "src/b.py"))
    with pytest.raises(redraft.RedraftError, match="killed"):
        redraft.edit("src", check=IS_FIXED, model=model, write=True)
    assert [each.read_text() for each in Path("src").iterdir()] == [BUGGY]


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
def test_118_a_check_and_its_folder_end_with_redraft(how, way, server, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    flags = [*server.flags, *["--no-sandbox"] * (not way["sandbox"])]
    with subprocess.Popen(command("edit", "src", "--check", "sleep 50; true", *flags)) as process:

        def family():
            return psutil.Process(process.pid).children(recursive=True)

        wait_until(lambda: any(each.is_running() and each.name() == "sleep" for each in family()))
        started = family()
        process.send_signal(how)
    wait_until(lambda: not any(e.is_running() and e.status() != "zombie" for e in started))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_run_is_reviewed_from_anywhere_and_then_written(server, tmp_path):
    put("src/other.py", "x = 1\n")
    hosted(server, [FIX, edit("x = 1", "x = 2", "src/other.py")])
    flags = ["--check", IS_FIXED, "--critic", "human", "--write", *server.flags]
    assert cli("edit", "src", *flags).returncode == 4
    assert cli("review", "--edit", "Just this.", cwd=tmp_path).returncode == 2
    assert cli("review", "--feedback", "Make x 2.", cwd=tmp_path).returncode == 4
    assert Path("src/calc.py").read_text() == BUGGY
    done = cli("review", "--approve", cwd=tmp_path)
    assert (done.returncode, len(server.requests)) == (0, 2) and "+x = 2" in done.stdout
    assert (Path("src/calc.py").read_text(), Path("src/other.py").read_text()) == (FIXED, "x = 2\n")


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_reviewers_own_text_is_written_but_never_over_a_newer_file(is_changed, tmp_path):
    options = {"check": IS_FIXED, "critic": "human", "model": Script(FIX), "store": tmp_path / "db"}
    run = redraft.edit("src/calc.py", write=True, **options)
    refiner, mine = redraft.Refiner(**options), f"# Sums.\n{FIXED}"
    if is_changed:
        put("src/calc.py", mine := "newer")
        with pytest.raises(redraft.InputError, match="have changed"):
            refiner.review(run.id, approve=True)
    else:
        assert refiner.review(run.id, edit=mine).passed
    assert Path("src/calc.py").read_text() == mine


def test_a_reviewers_edit_of_one_file_is_final_and_keeps_the_draft_of_the_others(server):
    put("src/other.py", "x = 1\n")
    server.script(FIX)
    cli("edit", "src", "--check", IS_FIXED, "--critic", "human", "--write", *server.flags)
    assert cli("review", "--edit", "━━━ src/other.py ━━━\nx = 3").returncode == 0
    assert (Path("src/calc.py").read_text(), Path("src/other.py").read_text()) == (FIXED, "x = 3\n")


def test_nothing_is_written_once_a_file_that_was_read_has_changed():
    put("notes.txt", "Add them.")

    def model(messages):
        put("notes.txt", "Subtract them.")
        return FIX

    with pytest.raises(redraft.RedraftError, match=r"notes\.txt has changed"):
        redraft.edit("src", read="notes.txt", check=IS_FIXED, model=model, write=True)
    assert Path("src/calc.py").read_text() == BUGGY


def test_a_remotes_password_is_hidden_and_a_file_may_be_named_from_a_subfolder(monkeypatch):
    git("remote", "add", "origin", "https://me:hush-hush@example.com/a.git")
    monkeypatch.chdir("src")
    model, check = Script(edit("a - b", "a + b", "calc.py")), "git remote -v; grep -q + calc.py"
    assert redraft.edit("calc.py", check=check, model=model).passed
    assert "example.com" in model.sent(0) and "hush" not in model.sent(0)


def test_a_killed_run_goes_on_and_repeats_no_call(server):
    server.script(FIX)
    check = f"{IS_FIXED} && {{ test -e go || sleep 50; }}"
    arguments = command("edit", "src", "--check", check, "--write", *server.flags)
    with subprocess.Popen(arguments) as process:
        wait_until(lambda: server.requests)
        wait_until(lambda: json.loads(cli("show", "last", "--json").stdout)["calls"])
        process.kill()
    Path("go").touch()
    assert cli("review", "last").returncode == 0 and len(server.requests) == 1
    assert Path("src/calc.py").read_text() == FIXED


def test_119_many_files_take_few_calls_and_each_finding_has_its_file():
    for number in range(300):
        put(f"many/{number}.txt", f"teh {number}\n")
    run = redraft.edit("many", require="excludes=teh", model=Script("No."), rounds=1)
    assert (
        len({each.part for each in run.drafts[0].findings} - {""}) == 300 and run.usage.calls == 5
    )


@pytest.mark.parametrize("verb", ["edit", "run"])
def test_a_check_runs_again_when_its_draft_is_approved(server, verb):
    put("marks/good", "")
    hosted(server, [FIX])
    check = f"! grep -rq bad marks && {IS_FIXED if verb == 'edit' else 'true'}"
    start = ["src", "--write"] if verb == "edit" else ["Add."]
    flags = ["--check", check, "--critic", "human", "--rounds", "1", *server.flags]
    assert cli(verb, *start, *flags).returncode == 4
    put("marks/new", "bad")
    assert cli("review", "--approve").returncode == 1
    assert Path("src/calc.py").read_text() == BUGGY


def access_list(user):
    """As Linux stores it: the owner and one user may write, and the group may not even read."""
    entries = [(1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.parametrize("has_a_list", [True, False])
def test_a_written_file_keeps_its_attributes_and_gains_no_user(has_a_list):
    file = Path("src/calc.py")
    try:
        os.setxattr("src", "system.posix_acl_default", access_list(4321))
        os.setxattr(file, "user.note", b"mine")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    if has_a_list:
        os.setxattr(file, "system.posix_acl_access", access_list(1234))
    os.utime(file, (1, 1))
    before = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    assert redraft.edit(file, check=IS_FIXED, model=Script(FIX), write=True).passed
    assert {name: os.getxattr(file, name) for name in os.listxattr(file)} == before
    assert file.read_text() == FIXED and file.stat().st_mtime > 1


@pytest.mark.parametrize(
    ("name", "opening", "encoding"),
    [
        ("a.py", "#!/bin/python\n# -*- coding: latin-1 -*-\n", "latin-1"),
        ("a.xml", '<?xml version="1.0" encoding="ISO-8859-1"?>\n', "latin-1"),
        ("a.html", '<!DOCTYPE html>\n<meta charset="iso-8859-1">\n', "latin-1"),
        ("a.md", 'Write <meta charset="iso-8859-1">.\n', "utf-8"),
        ("a.el", "# -*- coding: utf-8-unix -*-\n", "utf-8"),
        ("a.md", "# Decoding: latin-1 files\n", "utf-8"),
        ("a.md", "# Encoding: base64\n", "utf-8"),
        ("a.md", "# Encoding: cp037\n", "utf-8"),
    ],
)
def test_a_file_is_written_in_the_encoding_that_it_declares(name, opening, encoding):
    put(name, f"{opening}tea\n")
    model = Script(edit("tea", "café", name))
    assert redraft.edit(name, require="contains=café", model=model, write=True).passed
    assert Path(name).read_bytes() == f"{opening}café\n".encode(encoding)


XML = '<?xml version="1.0" encoding="{}"?>\n<a>café</a>\n'


@pytest.mark.parametrize(
    ("text", "old", "saved_as", "new"),
    [
        (XML, "utf-16", "utf-16", "utf-8"),
        (XML, "utf-8", "utf-8", "utf-16"),
        (XML, "utf-8", "utf-8-sig", "iso-8859-1"),
        ('<html><meta charset="{}">\n<p>café\n', "windows-1252", "cp1252", "utf-8"),
    ],
)
def test_a_file_follows_its_declaration_into_another_encoding(text, old, saved_as, new):
    Path("page").write_bytes(text.format(old).encode(saved_as))
    model = Script(edit(f'"{old}"', f'"{new}"', "page"))
    assert redraft.edit("page", require=f"contains={new}", model=model, write=True).passed
    assert Path("page").read_bytes() == text.format(new).encode(new)


def test_a_change_that_another_process_has_just_written_is_no_error():
    def model(messages):
        put("src/calc.py", FIXED)
        return FIX

    assert redraft.edit("src", require="contains=a + b", model=model, write=True).passed
    assert Path("src/calc.py").read_text() == FIXED
