"""A run has one owner at a time, however many processes want it and however they end."""

import contextlib
import random
import re
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import redraft

from support import Script, wait_until

ROWS, FEEDBACKS = 8, 3
WORKER = f"""
import random, sys, redraft
from redraft.recipe.review import Review, is_open, record_review
from redraft.store.runs import Store

refiner = redraft.Refiner(critics="human", store="default.db", model="openai:test", base_url=sys.argv[1])
store = Store("default.db")
while sys.argv[2] == "batch":
    refiner.map([f"row {{n}}" for n in range({ROWS})], job="job")
while True:
    for run in random.sample(runs := store.newest(-1), len(runs)):
        if is_open(store, run):
            count = len(run.result.drafts)
            said = f"note {{count}} on {{run.title}}" if count <= {FEEDBACKS} else None
            record_review(store, run.result, run.id, Review(said is None, said))
        refiner.resume(run.id)
"""


@pytest.mark.slow
def test_no_review_is_lost_and_no_call_is_paid_twice_under_kills(server):
    chance, times, kills = random.Random(0), [], []

    def respond(seen):
        began = time.monotonic()
        time.sleep(0.2)
        times.append((seen.text, began))
        return f"{len(set(re.findall(r'note .', seen.text)))} notes heeded"

    def start(role):
        return subprocess.Popen([sys.executable, "-c", WORKER, server.url, role])

    def passed():
        with contextlib.closing(sqlite3.connect("default.db")) as store:
            return store.execute("SELECT count(*) FROM runs WHERE answer = '3 notes heeded'"
                                 " AND result LIKE '%\"status\": \"passed\"%'").fetchone()[0]  # fmt: skip

    server.respond = respond
    workers = {role: start(role) for role in ("batch", "review")}
    try:
        for role in ("batch", "review", "review", "batch"):
            enough = len(server.requests) + chance.randint(2, 4)
            wait_until(lambda enough=enough: len(server.requests) >= enough)
            assert workers[role].poll() is None
            workers[role].kill()
            kills.append(time.monotonic())
            workers[role].wait()
            workers[role] = start(role)
        wait_until(lambda: passed() == ROWS, 120)
    finally:
        for worker in workers.values():
            worker.kill()
            worker.wait()
    texts = [text for text, _ in times]
    assert len(set(texts)) == ROWS * (FEEDBACKS + 1)
    for text, count in Counter(texts).items():
        for began in sorted(when for asked, when in times if asked == text)[: count - 1]:
            assert any(-0.5 < kill - began < 1.5 for kill in kills), (
                "it was not in flight at a kill"
            )


def test_two_threads_that_resume_one_run_make_one_call():
    script, release = Script("one", "two"), threading.Event()

    def model(messages):
        return (not script.requests or release.wait(60)) and script(messages)

    refiners = [redraft.Refiner(critics="human", model=model, store="default.db") for _ in "ab"]
    run, notices = refiners[0].run("Go."), []
    with ThreadPoolExecutor() as pool:
        first = pool.submit(refiners[0].review, run.id, feedback="Again.")
        with contextlib.closing(sqlite3.connect("default.db")) as store:
            wait_until(
                lambda: store.execute("SELECT status FROM runs").fetchall() == [("running",)]
            )
        others = [pool.submit(each.resume, run.id, on_event=notices.append) for each in refiners]
        wait_until(lambda: len(notices) == 2)
        release.set()
    assert {each.result().text for each in (first, *others)} == {"two"}
    assert len(script.requests) == 2
