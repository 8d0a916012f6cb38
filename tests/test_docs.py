"""Every example in the docs runs, page by page and in order, with a loopback server as the model."""

import contextlib
import io
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import redraft
from redraft.core.settings import OPTIONS, flag

from support import ROOT, assert_snapshot, serving, verdicts

PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "examples" / "README.md",
]
LOCAL_URL = re.compile(r"http://(?:localhost|127\.0\.0\.1):\d+/v1")
SETS_UP_OR_MEASURES = re.compile(
    r"make |pip (?!install \./)|\. |dask |python benchmarks|.*\$(?:DATA|SCHEDULER)|.* trained:"
)


def commands(language, block):
    lines = block.replace("\\\n", "").splitlines()
    if language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if not SETS_UP_OR_MEASURES.match(line)]


def install(package, monkeypatch):
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, package], check=True)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))


def run_python(block, page):
    """Lines that begin with `#>` are what the example prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(block, str(page), "exec"), {"__name__": "example"})
    if shown := re.findall(r"^# ?> (.*)", block, re.MULTILINE):
        assert printed.getvalue().splitlines() == shown


def shown_output(block):
    """A console example's text, and how its last line begins."""
    *lines, summary = [line for line in block.splitlines() if not line.startswith("$ ")]
    text = "\n".join(itertools.takewhile(lambda line: not line.startswith("- "), lines))
    return text, re.match(r"[\w' ]+\w", summary)[0]


def replaying(text, status):
    """A model that writes the text that is shown, and as a judge agrees with its status."""
    verdict = "Yes." if status.startswith("passed") else "No. It falls short."
    claim = verdicts({"verdict": "supported", "quotes": ["a van will bring books"]})

    def respond(seen):
        if "Judge each by the sources" in seen.text:
            return claim
        return verdict if "Judge the reply" in seen.text else text

    return respond


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_they_show(page, server, monkeypatch, request):
    numbers = itertools.count()
    monkeypatch.setenv("REDRAFT_MODEL", "openai:test")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(Path("pre-commit").resolve()))
    text = page.read_text(encoding="utf-8")
    if page.parent.name == "examples":
        shutil.copytree(page.parent, ".", dirs_exist_ok=True)
    if page == ROOT / "README.md":
        shutil.copytree(ROOT / "examples", "examples")
    if "--task code" in text:
        request.getfixturevalue("sandbox")
    address = server.url
    with contextlib.ExitStack() as servers:
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
            server.respond = lambda seen: f"Yes. Reply {next(numbers)}."
            if file := re.match(r"# (\S+\.(?:toml|csv|py|yaml|md))\n", block):
                Path(file[1]).parent.mkdir(exist_ok=True)
                Path(file[1]).write_text(block[file.end() :], encoding="utf-8")
            elif language == "python":
                run_python(LOCAL_URL.sub(address, block), page)
            elif language == "console":
                server.respond = replaying(*shown_output(block))
            for line in commands(language, block) if language in ("sh", "console") else ():
                line = LOCAL_URL.sub(address, line)
                if line.startswith("pip install"):
                    install(line.split()[-1], monkeypatch)
                elif line.startswith(("redraft serve", "redraft view")):
                    _, address = servers.enter_context(serving(*shlex.split(line)[1:]))
                else:
                    done = subprocess.run(
                        ["bash", "-c", line], input="", capture_output=True, text=True
                    )
                    allowed = (0, 1, 4) if line.startswith("redraft") else (0,)
                    assert done.returncode in allowed, (line, done.stdout, done.stderr)
                    # A finding may quote the traceback of a user's own test.
                    assert not re.search(r'File "[^"]*\bredraft\b', done.stderr), (
                        line,
                        done.stderr,
                    )
                    if language == "console":
                        shown, status = shown_output(block)
                        assert shown.startswith(done.stdout.rstrip("\n")) and done.stdout.strip(), (
                            line
                        )
                        assert done.stderr.splitlines()[-1].startswith(status), line


def test_the_reference_has_every_public_name_and_a_snapshot_of_the_options():
    page = ROOT / "docs" / "reference.md"
    text = page.read_text(encoding="utf-8")
    assert [name for name in redraft.__all__ if not re.search(rf"[` ]{name}[`(]", text)] == []
    rows = [
        f"| `{name}` | {f'`{flag(name)}`' if each.section else ''} | {each.help.replace('|', '/')}"
        f"{' It repeats.' * each.repeats} |\n"
        for name, each in OPTIONS.items()
    ]
    assert_snapshot(page, "".join([*text.rpartition("|---|---|---|\n")[:2], *rows]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
