"""`--guide`, `check FOLDER`, annotations, and `redraft.toml`."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import redraft
from redraft.cli import cli as commands

from support import cli, edit, hosted, no_model

GUIDE = "# Style\n\n## Voice\n\n- Lead with the action.\n- Never say please.\n\n## Numbers\n\nUse digits.\n\nFor example:\n\n- 3 mugs\n- 4 pots\n"


@pytest.fixture(autouse=True)
def project(isolated, monkeypatch):
    monkeypatch.setenv("REDRAFT_CACHE", str(Path(".git/cache").absolute()))
    subprocess.run(["git", "init", "-q"], check=True)
    files = {
        "STYLE.md": GUIDE,
        "docs/a.md": "Go.\n\nNow please stop.\n",
        "docs/b, c.md": "Simply go.\n",
        "src/x.txt": "Simply.\n",
        ".gitignore": "built/\n*.db*",
        "built/z.md": "Simply please.",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("docs/logo.png").write_bytes(b"\x89PNG\0simply")


def judge(asked):
    broken = {"verdict": "no", "quotes": ["please stop"], "reason": "It begs."}
    return ["yes", broken if "please stop" in asked else "yes", "yes"]


def test_each_rule_is_judged_in_one_call_and_a_breach_has_its_place_and_its_rule(server):
    hosted(server, [], judge)
    done = cli("check", "docs", "--guide", "STYLE.md", *server.flags)
    assert done.stdout == 'docs/a.md:3:5: It breaks the rule "Never say please". It begs.\n'
    asked = [seen.text for seen in server.requests]
    assert len(asked) == 2 and len({each[: each.index("Reply:")] for each in asked}) == 1
    assert re.findall(r"\d\. keeps this rule: (.*)", asked[0]) == [
        "Lead with the action",
        "Never say please",
        "Numbers: Use digits",
    ]


def test_a_second_check_pays_only_for_what_has_changed(server):
    hosted(server, [], judge)

    def calls(*flags):
        server.requests.clear()
        assert (
            "docs/a.md:3:5"
            in cli("check", "docs", "--guide", "STYLE.md", *server.flags, *flags).stdout
        )
        return len(server.requests)

    assert [calls(), calls(), calls("--no-store")] == [2, 0, 2]
    Path("docs/b, c.md").write_text("Go on.\n")
    assert calls() == 1
    Path("STYLE.md").write_text(GUIDE.replace("digits", "words"))
    assert calls() == 2


def test_a_long_document_is_judged_in_parts_and_edit_fixes_all_in_a_round(server):
    filler = "".join(
        f"## Step {n}\n\n" + f"Turn dial {n} to the left. " * 60 + "\n\n" for n in range(12)
    )
    text = f"First please stop.\n\n{filler}Last please stop.\n"
    Path("long.md").write_text(text)
    hosted(
        server,
        [edit("First please stop", "First stop") + edit("Last please stop", "Last stop")],
        judge,
    )
    run = redraft.edit("long.md", guide="STYLE.md", write=True, **server.options)
    assert run.passed and len(run.drafts) == 2 and len(run.drafts[0].findings) == 2
    assert Path("long.md").read_text() == text.replace("please ", "")


def test_a_guide_with_no_rule_is_refused():
    Path("empty.md").write_text("# Style\n")
    with pytest.raises(redraft.InputError, match="has no rule"):
        redraft.check("Go.", guide=Path("empty.md"), model=no_model)


def test_annotations_keep_a_message_and_a_name_as_text():
    Path("fails.sh").write_text("printf '100%% [a](1)\\n::error::x'; exit 1")
    flags = (
        "check",
        "docs/b, c.md",
        "--require",
        "excludes-word=simply",
        "--check",
        "sh fails.sh",
        "--format",
    )
    assert cli(*flags, "github").stdout.splitlines() == [
        '::error file=docs/b%2C c.md,line=1,endLine=1,col=1,endColumn=6,title=excludes-word=simply::It has "Simply". Replace it, or leave it out.',
        "::error file=docs/b%2C c.md,line=1,endLine=1,col=1,endColumn=1,title=sh fails.sh::100%25 [a](1)%0A::error::x",
    ]
    first, second = json.loads(cli(*flags, "sarif").stdout)["runs"][0]["results"]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "docs/b%2C%20c.md"},
        "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 7},
    }
    assert r"\[a\](1)" in second["message"]["text"]


def failing(*arguments, **options):
    return [
        line.partition(":")[0] for line in cli("check", *arguments, **options).stdout.splitlines()
    ]


@pytest.mark.parametrize("file", ["redraft.toml", "pyproject.toml"])
def test_a_project_file_sets_rules_by_path_and_flags_win(file):
    Path("terms.csv").write_text("use,avoid\n,please\n")
    text = 'require = "glossary=terms.csv"\n[[paths]]\nglob = "docs/**/*.md"\nrequire = ["excludes-word=simply"]\n'
    Path(file).write_text(
        text
        if file == "redraft.toml"
        else "[tool.redraft]\n" + text.replace("[[", "[[tool.redraft.")
    )
    assert failing(".") == ["STYLE.md", "docs/a.md", "docs/b, c.md"]
    assert failing(".", cwd="docs") == ["a.md", "b, c.md"]
    assert failing("docs", "--require", "excludes=stop") == ["docs/a.md"]
    assert redraft.check("please", require="min-words=1").passed


def test_edit_holds_each_file_to_its_own_rules_and_leaves_the_rules_alone(server):
    Path("redraft.toml").write_text('[[paths]]\nglob = "docs"\nrequire = "excludes-word=simply"\n')
    script = hosted(server, [edit("Simply go", "Go", file="docs/b, c.md")])
    assert cli("edit", ".", "--write", *server.flags).returncode == 0
    assert Path("docs/b, c.md").read_text() == "Go.\n" and "[[paths]]" not in script.sent(0)
    assert cli("check", "src").returncode == 2 and cli("check", ".").stderr == "2 passed\n"


@pytest.mark.parametrize("glob", ["docs/**", "manual/**"])
def test_a_linked_folder_keeps_the_rules_of_both_its_names(server, glob):
    Path("manual").symlink_to("docs")
    Path("redraft.toml").write_text(f'[[paths]]\nglob = "{glob}"\nrequire = "excludes-word=simply"')
    assert failing("manual") == ["manual/b, c.md"]
    hosted(server, [edit("Simply go", "Go", file="docs/b, c.md")])
    assert cli("edit", "manual", "--write", *server.flags).returncode == 0
    assert Path("docs/b, c.md").read_text() == "Go.\n"


def test_rules_alone_make_no_file_that_a_table_would_have_judged(server):
    table = '[[paths]]\nglob = "docs/new*"\nrequire = "excludes-word=simply"'
    Path("redraft.toml").write_text(f'require = "excludes-word=please"\n{table}')
    reply = edit("please stop", "stop", file="docs/a.md") + edit("", "Simply.", file="docs/new.md")
    hosted(server, [reply])
    assert cli("edit", "docs", "--rounds", 1, "--write", *server.flags).returncode == 1
    assert not Path("docs/new.md").exists()


def test_a_glossary_that_is_not_unicode_has_its_guess_named_and_takes_the_encoding():
    Path("terms.csv").write_bytes("use,avoid\nusterka,błąd\n".encode("cp1250"))
    Path("pl.md").write_text("To jest błąd.", encoding="cp1250")
    flags = "check", "pl.md", "--require", "glossary=terms.csv"
    assert "terms.csv is not Unicode" in cli(*flags).stderr
    done = cli(*flags, "--encoding", "cp1250")
    assert 'in place of "błąd"' in done.stdout and "not Unicode" not in done.stderr


def test_an_encoding_that_a_glossary_needs_harms_no_unicode_file(server):
    Path("terms.csv").write_bytes("use,avoid\ncafé,coffee shop\n".encode("cp1252"))
    Path("w.md").write_text("A — B. See the coffee shop.\n", encoding="utf-8")
    hosted(server, [edit("coffee shop", "café", file="w.md")])
    flags = "--require", "glossary=terms.csv", "--encoding", "cp1252", "--write", *server.flags
    assert cli("edit", "w.md", *flags).returncode == 0
    assert Path("w.md").read_text(encoding="utf-8") == "A — B. See the café.\n"


def test_terms_under_no_heading_are_refused():
    Path("terms.csv").write_text("use,avoid,\nsign in,login,log on\n")
    done = cli("check", "docs", "--require", "glossary=terms.csv")
    assert done.returncode == 2 and "Column 3 of terms.csv has no heading" in done.stderr


def test_a_link_in_a_folder_is_named_and_keeps_its_rules_through_a_linked_project(tmp_path):
    Path("docs/link.md").symlink_to("../src/x.txt")
    Path("again").symlink_to(".")
    Path("redraft.toml").write_text(
        '[[paths]]\nglob = "docs/*.md"\nrequire = "excludes-word=simply"'
    )
    assert "docs/link.md is a link" in cli("check", "docs").stderr
    assert cli("check", tmp_path / "again/docs/link.md").returncode == 1


def test_a_guide_that_is_not_unicode_has_its_guess_named_and_takes_the_encoding(server):
    Path("pl.md").write_text("- Nie pisz: błąd.", encoding="cp1250")
    hosted(server, [], lambda _: ["yes"])
    flags = "check", "docs/a.md", "--guide", "pl.md", "--no-store", *server.flags
    assert "pl.md is not Unicode" in cli(*flags).stderr
    assert "not Unicode" not in cli(*flags, "--encoding", "cp1250").stderr
    assert "Nie pisz: błąd" in str(server.requests[-1])


@pytest.mark.parametrize("glob", ["docs/*.md", "docs/new*"])
def test_a_file_that_the_model_makes_is_held_to_the_rules_for_its_path(server, glob):
    Path("docs/b, c.md").unlink()
    Path("redraft.toml").write_text(f'[[paths]]\nglob = "{glob}"\nrequire = "excludes-word=simply"')
    hosted(server, [edit("", "Simply go.", file="docs/new.md")])
    done = cli("edit", "docs", "-m", "Add a page.", "--rounds", 1, "--write", *server.flags)
    assert done.returncode == 1 and not Path("docs/new.md").exists()
    hosted(server, [edit("", "Go.", file="docs/new.md")])
    assert cli("edit", "docs", "-m", "Add a page.", "--write", *server.flags).returncode == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('base_url = "http://localhost:1"', "may not set"),
        ('api_key = "k"', "may not set"),
        ("allow_commands = true", "may not set"),
        ('grounded_in = "x"', "may not set"),
        ('model = "local:a/b"', "may not name"),
        ('critic = "trained:x"', "may not name"),
        ('check = "touch ran"', "--allow-commands"),
        ('[[paths]]\nglob = "none"\ncritics = ["x.py:f"]', "--allow-commands"),
        ('strategy = "x.py:f"', "--allow-commands"),
        ('judge_tool = "python"', "--allow-commands"),
        ('guide = "../outside.md"', "outside the project"),
        ('guide = "link.md"', "outside the project"),
        ('require = "glossary=~/terms.csv"', "outside the project"),
        ('criterion = "@.env"', "secret"),
        ('guide = ".git/config"', "secret"),
        ('requires = "json"', 'Did you mean "require"'),
        ('rounds = "many"', "whole number"),
        ("[[paths]]\nrounds = 1", "needs a glob"),
        ("rounds =", "no valid TOML"),
    ],
)
def test_a_project_file_is_trusted_with_little(line, said):
    Path("link.md").symlink_to(Path("..").resolve() / "outside.md")
    Path(".env").write_text("KEY=1")
    Path("redraft.toml").write_text(line)
    done = CliRunner().invoke(commands, ["check", "docs", "--require", "min-words=1"])
    assert done.exit_code == 2 and said in done.stderr and not Path("ran").exists()


def test_its_commands_run_once_they_are_allowed():
    Path("redraft.toml").write_text('check = "! grep -q Simply"')
    assert failing("docs", "--allow-commands") == ["docs/b, c.md"]


@pytest.mark.parametrize(
    ("glob", "files"),
    [
        ("[b-x]*", ["docs/a.md", "docs/b, c.md", "src/[user-id].txt", "src/x.txt"]),
        ("docs/[!a]*.md", ["docs/b, c.md"]),
        ("[user-id].txt", ["src/[user-id].txt"]),
    ],
)
def test_a_glob_may_name_a_set_of_characters(glob, files):
    Path("src/[user-id].txt").write_text("Go.")
    Path("redraft.toml").write_text(f'[[paths]]\nglob = "{glob}"\nrequire = "min-words=99"')
    assert failing("docs", "src") == files


def test_a_file_that_no_glob_matches_is_still_checked_against_a_source(server):
    Path("redraft.toml").write_text('[[paths]]\nglob = "docs"\nrequire = "min-words=1"')
    hosted(server, [])
    done = cli("check", "docs/a.md", "src", "--grounded-in", "Go.", "--json", *server.flags)
    files = [json.loads(line)["file"] for line in done.stdout.splitlines()]
    assert files == ["docs/a.md", "src/x.txt"]


def test_a_binary_file_that_is_named_is_called_binary():
    Path("logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    done = cli("check", "logo.png", "--require", "max-words=5")
    assert done.returncode == 2 and "logo.png is binary" in done.stderr


def test_a_heading_that_another_file_links_to_keeps_its_anchor(server):
    Path("site").mkdir()
    Path("site/a.md").write_text("See [it](b.md#how-to-login).\n")
    Path("site/b.md").write_text("## How to login\n\nText.\n")
    hosted(server, [edit("How to login", "How to sign in", file="site/b.md")])
    rules = "--require", "excludes-word=login", "--require", "preserves=links"
    done = cli("edit", "site", *rules, "--write", *server.flags)
    assert done.returncode == 1 and "#how-to-login, which is gone" in done.stdout + done.stderr


@pytest.mark.parametrize("line_break", ['"\n"', ""])
@pytest.mark.parametrize("declared", ["ISO-8859-1", "UTF-8"])
def test_a_po_file_is_written_in_the_encoding_that_it_declares(server, declared, line_break):
    header = f'msgid ""\nmsgstr "{line_break}Content-Type: text/plain; charset=ISO-8859-1\\n"\n'
    Path("de.po").write_text(f'{header}\nmsgid "Bye"\nmsgstr "Later"\n')
    changes = {"Later": "Tschüss", "ISO-8859-1": declared}
    hosted(server, ["".join(edit(old, new, file="de.po") for old, new in changes.items())])
    run = redraft.edit(["de.po"], require="excludes=Later", write=True, **server.options)
    assert run.passed and '+msgstr "Tschüss"' in run.answer
    assert "Tschüss" in Path("de.po").read_text(encoding=declared)


@pytest.mark.parametrize(("charset", "new"), [("SHIFT_JIS", "¥100"), ("ASCII", "café")])
def test_a_character_that_a_po_files_charset_lacks_is_never_written(server, charset, new):
    was = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n'
    Path("x.po").write_text(was := f'{was}\nmsgid "Bye"\nmsgstr "Later"\n')
    hosted(server, [edit("Later", new, file="x.po")] * 4)
    run = redraft.edit(["x.po"], require="excludes=Later", rounds=1, write=True, **server.options)
    assert run.status == "failed" and Path("x.po").read_text() == was


def test_a_po_file_in_a_charset_that_cannot_be_read_is_not_guessed_at():
    Path("x.po").write_bytes(b'msgid ""\nmsgstr "charset=EUC-TW"\nmsgid "a"\nmsgstr "\xa4\xa1"\n')
    done = cli("check", "x.po", "--require", "preserves=keys")
    assert done.returncode == 2 and "EUC-TW" in done.stderr


def test_an_edit_finds_its_words_in_either_form_of_unicode(server):
    Path("n.md").write_text("cafe\u0301 one\n\nLe café two\n", encoding="utf-8")
    hosted(server, ['<edit line="1"><old>café</old><new>bistro</new></edit>'])
    cli("edit", "n.md", "--require", "contains=bistro", "--write", *server.flags)
    assert Path("n.md").read_text(encoding="utf-8") == "bistro one\n\nLe café two\n"
