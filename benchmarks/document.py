"""Times a three-round refinement of a 300-word document on `local:small`.

python benchmarks/document.py

It is set against the same calls made one by one, with no cache and no speculation.
"""

import tempfile
import time
from pathlib import Path

import redraft
from redraft.core.threads import wait_for
from redraft.models import weights
from redraft.models.llama import programs
from redraft.models.llama.server import Server
from redraft.models.profiles import chat_template_for
from redraft.store.runs import Store

DOCUMENT = (Path(__file__).parent / "cases" / "document.txt").read_text().strip()
MODEL = "local:small"
NOTES = (
    "Call it the reading room, not the study.",
    "The doors open at nine, not at ten.",
    "Say eight weeks, not six.",
)


async def one_by_one(calls):
    name = weights.SMALL_REPO
    path, template = str(weights.fetch(name, print)), chat_template_for(name)
    plain = Server(programs.find(), programs.ServingOptions(path, 8192, template, speculation=None))
    await plain.load(lambda _: None)
    began = time.perf_counter()
    for call in calls:
        body = {"messages": call["request"]["messages"], "cache_prompt": False, "ignore_eos": True}
        body["max_tokens"] = call["usage"]["output_tokens"]
        body["chat_template_kwargs"] = {"enable_thinking": False}
        await plain.call("/v1/chat/completions", body)
    return time.perf_counter() - began


def main():
    redraft.refine(
        "Hello", require="min-words=1", rounds=0, max_output_tokens=1, model=MODEL
    )  # loads it
    notes = iter(NOTES)
    with tempfile.TemporaryDirectory() as folder:
        path, began = Path(folder, "runs.db"), time.perf_counter()
        run = redraft.refine(
            "Write the notice about the library's repairs. Change only what you are asked to.",
            draft=DOCUMENT,
            critics=[lambda draft: next(notes, None)],
            strategy="refine",
            model=MODEL,
            seed=0,
            store=path,
        )
        ours, calls = time.perf_counter() - began, Store(path).calls(run.id)
    print(f"{len(DOCUMENT.split())} words, {len(run.drafts) - 1} rounds, {run.usage}: {ours:.0f} s")

    theirs = wait_for(one_by_one(calls))
    print(f"One by one with no cache: {theirs:.0f} s. Ours takes {ours / theirs:.2f} of that.")


if __name__ == "__main__":
    main()
