"""Every example in the docs runs, page by page and in order, with a loopback server as the model."""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, serving

PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "examples" / "README.md",
]
LOCAL_URL = re.compile(r"http://(?:localhost|127\.0\.0\.1):\d+/v1")
SETS_UP_OR_MEASURES = re.compile(
    r"make |pip |\. |dask |python benchmarks|.*\$(?:DATA|SCHEDULER)|.* trained:"
)


def commands(language, block):
    lines = block.replace("\\\n", "").splitlines()
    if language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if not SETS_UP_OR_MEASURES.match(line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, server, monkeypatch, request):
    numbers = itertools.count()
    server.respond = lambda seen: f"Yes. Reply {next(numbers)}."
    monkeypatch.setenv("REDRAFT_MODEL", "openai:test")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    text = page.read_text(encoding="utf-8")
    if page.parent.name == "examples":
        shutil.copytree(page.parent, ".", dirs_exist_ok=True)
    if "--task code" in text:
        request.getfixturevalue("sandbox")
    address = server.url
    with contextlib.ExitStack() as servers:
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
            if language == "python":
                block = LOCAL_URL.sub(address, block)
            if language in ("toml", "csv"):
                name, _, content = block.partition("\n")
                Path(name.removeprefix("# ")).write_text(content, encoding="utf-8")
            elif language == "python":
                exec(compile(block, str(page), "exec"), {"__name__": "example"})
            for line in commands(language, block) if language in ("sh", "console") else ():
                line = LOCAL_URL.sub(address, line)
                if line.startswith(("redraft serve", "redraft view")):
                    _, address = servers.enter_context(serving(*shlex.split(line)[1:]))
                    continue
                done = subprocess.run(
                    ["bash", "-c", line], input="", capture_output=True, text=True
                )
                assert done.returncode in (0, 1, 4) and "Traceback" not in done.stderr, (
                    line,
                    done.stderr,
                )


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
