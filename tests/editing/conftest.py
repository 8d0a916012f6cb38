import os
import shutil
from pathlib import Path

import pytest

from support import lacking


@pytest.fixture(autouse=True)
def bubblewrap():
    if not shutil.which("bwrap"):
        lacking("bubblewrap")


@pytest.fixture(params=["overlay", "old bubblewrap", "no sandbox", "no bubblewrap"])
def way(request, tmp_path_factory, monkeypatch):
    """The options for each way in which a check is shown the draft."""
    if "bubblewrap" in request.param:
        folder = tmp_path_factory.mktemp("programs")
        passing_on = (
            f'case "$*" in *--tmp-overlay*) exit 1;; esac; exec {shutil.which("bwrap")} "$@"'
        )
        script = passing_on if request.param == "old bubblewrap" else "exit 1"
        Path(folder, "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        Path(folder, "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return {"sandbox": not request.param.startswith("no ")}
