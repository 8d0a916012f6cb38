"""A glossary over 1,000 Markdown files, beside Vale: python benchmarks/style.py FOLDER [VALE]

The files are those found under FOLDER, repeated if there are too few.
"""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TERMS = {"login": "sign in", "utilize": "use", "whitelist": "allow list", "in order to": "to"}
TERMS |= {"simply": "just", "e-mail": "email", "leverage": "use", "blacklist": "block list"}


def timed(name, command, folder):
    def once():
        began = time.monotonic()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return time.monotonic() - began, len(done.stdout.splitlines())

    print("{}: {:.1f} s, {} findings".format(name, *min(once() for _ in range(3))))


def main(source, vale="vale"):
    with tempfile.TemporaryDirectory() as folder:
        (docs := Path(folder, "docs")).mkdir()
        found = sorted(each for each in Path(source).rglob("*.md") if each.is_file())
        for number, file in enumerate(itertools.islice(itertools.cycle(found), 1000)):
            shutil.copy(file, docs / f"{number}.md")
        print(f"{sum(each.stat().st_size for each in docs.iterdir()) / 1e6:.1f} MB")
        rows = "".join(f"{use},{avoid}\n" for avoid, use in TERMS.items())
        Path(folder, "terms.csv").write_text(f"use,avoid\n{rows}")
        ours = [sys.executable, "-m", "redraft", "check", "docs", "--require", "glossary=terms.csv"]
        timed("redraft", ours, folder)
        (styles := Path(folder, "styles", "House")).mkdir(parents=True)
        swaps = "".join(f"  {avoid}: {use}\n" for avoid, use in TERMS.items())
        rule = f"extends: substitution\nmessage: Use %s\nignorecase: true\nswap:\n{swaps}"
        (styles / "Terms.yml").write_text(rule)
        Path(folder, ".vale.ini").write_text("StylesPath = styles\n[*.md]\nBasedOnStyles = House\n")
        if shutil.which(vale):
            timed("Vale", [vale, "--output=line", "docs"], folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
