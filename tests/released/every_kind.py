"""A store with every kind of work in it: finished, killed, waiting, reviewed and voted on.

`tests/fixtures/every-kind-N.sql` is what this file prints under the release that wrote store format
N. To freeze another, run it with that release installed, in an empty folder.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import redraft

STORE = "default.db"
ROWS = [{"prompt": f"Name the {thing}.", "gold": "Tea at four."} for thing in ("meal", "hour")]
calls = []


def model(messages):
    calls.append(messages)
    said = str(messages)
    if "KILL" in os.environ and os.environ["KILL"] in said:
        time.sleep(1.5)  # so that the run has saved its progress
        os._exit(9)
    if "Say five" in said:
        return "Tea at five."
    return "Tea at four." if len(messages) > 1 else "We will have our tea at about four."


def refiner(**options):
    return redraft.Refiner(model=model, require="max-words=3", store=STORE, **options)


def reviewed():
    return refiner(critics="human")


def killed(trigger, code):
    code = f"from every_kind import *; {code}"
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = {**os.environ, "KILL": trigger, "PYTHONPATH": paths}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 9


def begin():
    from redraft.store import jobs, runs
    from redraft.viewer import pairs

    refiner().run("passed")
    refiner(rounds=0).run("failed")
    killed("the limit is", "refiner().run('killed')")
    reviewed().run("waiting")
    reviewed().review(reviewed().run("approved").id, approve=True)
    reviewed().review(reviewed().run("edited").id, edit="Tea at six.")
    reviewed().review(reviewed().run("waiting again").id, feedback="Say five.")
    run = reviewed().run("killed after feedback")
    killed("Say five", f"reviewed().review('{run.id}', feedback='Say five.')")
    refiner().map([row["prompt"] for row in ROWS], job="teas")
    redraft.evaluate(ROWS, gold="gold", arms="direct,refine", model=model, require="max-words=3", store=STORE)  # fmt: skip
    store = runs.Store(STORE)
    job = jobs.stored_job(store.database.execute("SELECT * FROM jobs WHERE kind = 'eval'")[0])
    baseline = ["direct"] * ("baseline" in pairs.record_choice.__code__.co_varnames)
    assert pairs.record_choice(store, job, pairs.next_pair(store, job).run.id, *baseline, "tie")


if __name__ == "__main__":
    begin()
    with contextlib.closing(sqlite3.connect(STORE)) as store:
        print("-- From tests/released/every_kind.py. Never edit this file.")
        for pragma in ("application_id", "user_version"):
            print(f"PRAGMA {pragma} = {store.execute(f'PRAGMA {pragma}').fetchone()[0]};")
        print("\n".join(store.iterdump()).replace(str(Path.cwd()), "."))
