"""A reviewer's work is never lost, in real Chromium."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import cli, command, serving, wait_until

pytestmark = pytest.mark.slow


def waiting_run(server, *flags):
    done = cli("run", "Go.", "--critic", "human", "--json", *server.flags, *flags)
    return json.loads(done.stdout)["id"]


def batch_of(count, server, *flags):
    Path("in.csv").write_text("prompt\n" + "".join(f"row {n}\n" for n in range(count)))
    return ["batch", "in.csv", "-o", "out.jsonl", "--critic", "human", *server.flags, *flags]


def shown(run_id):
    return json.loads(cli("show", run_id, "--json").stdout)


def send(page, field, text):
    page.locator(f"#{field}").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_the_second_of_two_tabs_is_told_and_keeps_its_text(page, server, has_moved_on):
    release = threading.Event()
    server.respond = lambda seen: "one" if len(server.requests) == 1 else release.wait(60) and "two"
    waiting_run(server)
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("/review")
    send(page, "feedback", "Mine.")
    if has_moved_on:
        release.set()
        expect(page.locator("#review h2")).to_contain_text("draft 2")
    send(other, "feedback", "Theirs.\nAll of it.")
    expect(other.get_by_role("alert")).to_contain_text("not sent")
    expect(other.get_by_label("Your feedback")).to_have_value("Theirs.\nAll of it.")
    release.set()
    expect(page.locator("#review h2")).to_contain_text("draft 2")
    assert not any("Theirs" in seen.text for seen in server.requests)


def test_approve_drops_nothing_that_was_typed(page, server):
    server.script("one\r\ntwo")
    run_id = waiting_run(server)
    page.goto("/review")
    page.locator("#feedback").fill("A thought.")
    page.reload()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("feedback that is not sent")
    expect(page.locator("#feedback")).to_have_value("A thought.")
    page.locator("#feedback").fill("")
    page.locator("#edit").fill("my own")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("h1 .badge")).to_have_text("passed")
    assert shown(run_id)["text"] == "my own"


def test_an_edit_that_breaks_a_rule_is_the_answer_and_can_be_reopened(page, server):
    waiting_run(server, "--require", "max-words=2")
    page.goto("/review")
    send(page, "edit", "far too many words")
    expect(page.locator("h1 .badge")).to_have_text("failed")
    expect(page.locator(".best .draft")).to_have_text("far too many words")
    expect(page.locator(".best .finding")).to_contain_text("the limit is 2")
    page.keyboard.press("r")
    expect(page.locator("#edit")).to_have_value("far too many words")
    send(page, "edit", "few words")
    expect(page.locator("h1 .badge")).to_have_text("passed")
    assert len(server.requests) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_revision_goes_on_when_the_viewer_starts_again(browser, server, stop):
    server.respond = lambda seen: (
        server.closing.wait(60) and "" if len(server.requests) == 2 else f"v{len(server.requests)}"
    )
    run_id = waiting_run(server)
    with serving("view", start_new_session=True) as (process, url), browser.new_page() as page:
        page.goto(url.replace("/?", "/review?"))
        send(page, "feedback", "Name the price.")
        wait_until(lambda: len(server.requests) == 2)
        os.killpg(process.pid, stop)
        process.wait()
    with serving("view") as (_, url), browser.new_page() as page:
        page.goto(url.replace("/?", f"/runs/{run_id}?"))
        expect(page.locator("#edit")).to_have_value("v3")
    assert "Name the price." in server.requests[2].text


def test_a_batch_waits_for_the_owner_of_a_row(page, server):
    release = threading.Event()
    server.respond = lambda seen: "one" if len(server.requests) == 1 else release.wait(60) and "two"
    cli(*(batch := batch_of(1, server)))
    page.goto("/review")
    send(page, "feedback", "Again.")
    wait_until(lambda: len(server.requests) == 2)
    with subprocess.Popen(command(*batch)) as process:
        wait_until(lambda: "running" in page.request.get("/jobs").text())
        release.set()
        expect(page.locator("#edit")).to_have_value("two")
        page.keyboard.press("a")
        expect(page.locator("h1 .badge")).to_have_text("passed")
    assert (process.returncode in (0, 4), len(server.requests)) == (True, 2)


def test_all_feedback_still_binds_the_model(page, server):
    server.respond = lambda seen: f"v{len(server.requests)}"
    waiting_run(server)
    page.goto("/review")
    for number, feedback in enumerate(said := ("Be brief.", "Name the price.", "Smile."), 2):
        send(page, "feedback", feedback)
        expect(page.locator("#edit")).to_have_value(f"v{number}")
    assert all(server.requests[-1].text.count(each) == 1 for each in said)


def test_a_jobs_cap_holds_in_reviews_and_its_old_rows_leave_the_queue(page, server):
    cli(*(batch := batch_of(2, server, "--max-output-tokens", 5)))
    cli(*batch, "--total-tokens", 31)
    page.goto("/review")
    first = page.url.split("#")[0]
    send(page, "feedback", "Again.")
    page.goto(first)
    expect(page.locator(".alert")).to_contain_text("cap is reached")
    assert len(server.requests) == 2
    cli(*batch, "--fresh")
    assert len(json.loads(cli("review", "--json").stdout)["runs"]) == 2
    page.goto("/?status=replaced")
    expect(page.locator(".list a")).to_have_count(2)


def test_fifty_rows_are_cleared_by_keyboard_and_the_job_says_that_it_is_stale(page, server):
    cli(*(batch := batch_of(50, server)))
    page.goto("/review")
    for number in range(50):
        expect(page.locator("h1")).to_contain_text(f"row {number}")
        if number % 10 == 0:
            page.keyboard.press("e")
            page.keyboard.press("End")
            page.keyboard.type("!")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter" if number % 10 == 0 else "a")
    page.get_by_role("link", name="its job").click()
    expect(page.locator(".alert")).to_contain_text("output file is stale: 50 rows")
    expect(page.locator(".alert .code")).to_contain_text("redraft batch in.csv -o out.jsonl")
    assert cli(*batch).returncode == 0
    texts = [
        json.loads(line)["redraft_text"] for line in Path("out.jsonl").read_text().splitlines()
    ]
    assert texts == ["ok" + "!" * (number % 10 == 0) for number in range(50)]
    page.reload()
    expect(page.locator(".alert")).to_have_count(0)


def test_runs_are_labelled_by_keyboard_and_a_judge_is_aligned_on_those_labels(page, server):
    server.respond = lambda seen: f"<img src=x onerror='hit=1'> {len(server.requests)}"
    Path("in.csv").write_text("prompt\n" + "".join(f"row {n}\n" for n in range(17)))
    cli("batch", "in.csv", "-o", "out.csv", "--require", "min-words=1", *server.flags)
    page.goto("/label")

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    first = page.locator("#answer").inner_text()
    press("b")
    press("u")
    expect(page.locator("#answer")).to_have_text(first)
    press("n")
    for key in "gb" * 8:
        page.keyboard.type("cfor a reason")
        page.keyboard.press("Escape")
        press(key)
    expect(page.locator("#counts")).to_contain_text("8 good and 8 bad")
    server.script("Yes.")
    done = cli("align", "--from-store", "-o", "judge.toml", *server.flags)
    assert done.returncode == 1 and any("for a reason" in seen.text for seen in server.requests)
    page.goto("/jobs")
    page.get_by_text("The store").click()
    assert cli("delete", "--older-than", "0s").returncode == 0
    assert b"for a reason" not in b"".join(each.read_bytes() for each in Path().glob("default.db*"))
