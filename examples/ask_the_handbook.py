"""Answers a question from a folder of documents, with citations that are checked."""

import sys
from pathlib import Path

import redraft

folder, question = sys.argv[1:]
run = redraft.refine(question, grounded_in=Path(folder), cite=True)

print(run.text)
for each in run.evidence:
    if each.source:
        print(f'[{each.source}] {run.sources[each.source - 1].name}: "{each.quote}"')
for finding in run.findings:
    print("-", finding)
print(run.status)
