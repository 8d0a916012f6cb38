"""The viewer, in real Chromium."""

import json
import re
import shlex
import subprocess
import threading
from collections import Counter
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import redraft

from support import Script, cli, command, wait_until
from support.server import Raw

pytestmark = pytest.mark.slow

TRAP = '</textarea>"\'><script>window.hit = 1</script><img src=x onerror="window.hit = 1">'


def stored(**options):
    return redraft.Refiner(store="default.db", **options)


def waiting_run(server):
    return json.loads(cli("run", TRAP, "--critic", "human", "--json", *server.flags).stdout)["id"]


def test_the_list_searches_filters_and_pages(page):
    stored(require="contains=x", model=Script("x")).map([f"row {n}" for n in range(60)])
    stored(require="contains=zz", model=Script(TRAP), rounds=0).run(f"100% {TRAP} été")
    page.goto("/")
    rows = page.locator(".list li")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text(TRAP)
    page.keyboard.press("n")
    expect(rows).to_have_count(11)
    for text, count in ((TRAP, 1), ("%", 1), ("ROW 59", 1), ("ÉTÉ 100%", 1), ("été row", 0)):
        page.get_by_label("Search").fill(text)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda address, text=text: httpx.URL(address).params.get("q") == text)
        expect(rows.locator("a")).to_have_count(count)
    page.goto("/?status=failed")
    expect(rows).to_have_count(1)
    page.get_by_role("link", name="Jobs").click()
    rows.first.click()
    expect(page.get_by_role("link", name="60 passed")).to_be_visible()


def test_a_run_shows_its_drafts_findings_diffs_and_calls(page):
    model = Script(f"A very long {TRAP}", f"A long {TRAP}")
    run = stored(
        require="excludes=very",
        criterion=TRAP,
        model=model,
        critic_model=Script(f"No. {TRAP}"),
        rounds=1,
    ).run(TRAP)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/runs/{run.id}")
    expect(page.locator("#draft-1 mark")).to_have_text("very")
    expect(page.locator("#draft-2 del")).to_have_text("very")
    expect(page.locator("#draft-2 .finding")).to_contain_text(TRAP)
    expect(page.locator("header")).to_contain_text("stop reason: rounds")
    expect(page.locator("meter")).to_have_count(2)
    page.locator("#call-2 summary").click()
    sent = [message["content"] for message in model.requests[1]]
    assert page.locator("#call-2 div.text").all_text_contents()[:3] == sent
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_review_by_keyboard_makes_the_run_go_on(page, server):
    server.script(f"first {TRAP}", "second", "other")
    first = waiting_run(server)
    page.goto("/review")
    expect(page.locator("#edit")).to_have_value(f"first {TRAP}")
    page.keyboard.press("f")
    page.keyboard.type(TRAP)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#review h2")).to_have_text("Your review of draft 2")
    assert TRAP in server.requests[1].text
    page.keyboard.press("e")
    page.locator("#edit").fill(f"mine\n{TRAP}")
    page.keyboard.press("Control+Enter")
    expect(page.locator("h1 .badge")).to_have_text("passed")
    assert json.loads(cli("show", first, "--json").stdout)["text"] == f"mine\n{TRAP}"

    second = waiting_run(server)
    page.keyboard.press("n")
    page.wait_for_url(f"**/runs/{second}*")
    page.keyboard.press("a")
    expect(page.locator("h1 .badge")).to_have_text("passed")
    page.keyboard.press("n")
    expect(page.get_by_role("status")).to_contain_text("No run is waiting")


def test_a_run_that_cannot_go_on_here_keeps_its_review_and_says_why(page):
    refiner = stored(critics="human", model=Script("a"))
    run = refiner.run("Go.")
    page.goto("/review")
    page.keyboard.press("a")
    expect(page.locator(".alert")).to_contain_text("refiner.resume")
    assert refiner.resume(run.id).passed


def test_a_live_run_updates(page, server):
    release = threading.Event()
    server.respond = lambda seen: "a b" if len(server.requests) == 1 else release.wait(60) and "a"
    with subprocess.Popen(command("run", "Go.", "--require", "max-words=1", *server.flags)):
        wait_until(lambda: len(server.requests) == 2)
        page.goto("/runs/last")
        expect(page.locator("#draft-1 .draft")).to_have_text("a b")
        expect(page.locator("#draft-1")).to_contain_text("2 words; the limit is 1.")
        page.locator("#call-1 summary").press("Enter")
        release.set()
        expect(page.locator("h1 .badge")).to_have_text("passed")
    expect(page.locator("#call-1[open] summary")).to_be_focused()


def test_a_person_judges_an_evaluation_blind(page):
    rows = [{"prompt": f"{n} {TRAP}", "gold": "x"} for n in range(12)]

    def model(messages):
        return f"better {TRAP}" if len(messages) > 1 else "plain"

    redraft.evaluate(
        rows, arms="refine", gold="gold", require="contains=better", model=model, store="default.db"
    )
    page.goto("/jobs")
    page.locator(".list a").click()
    with page.expect_navigation():
        page.get_by_role("link", name="Judge pairs").click()
    sides = []
    for _ in rows:
        assert "refine" not in page.content() and "direct" not in page.content()
        sides.append("a" if TRAP in page.locator("#side-a").inner_text() else "b")
        with page.expect_navigation():
            page.keyboard.press(sides[-1])
    page.get_by_role("link", name="See the result").click()
    assert page.locator("#standings tr").last.inner_text().split()[:4] == ["refine", "12", "0", "0"]


def test_another_site_can_neither_read_nor_post(url, server):
    run_id = waiting_run(server)
    review, form = (
        url.replace("/?", f"/runs/{run_id}/review?"),
        {"answer": "approve", "drafts": "1"},
    )
    for headers in (
        {"host": "site.example"},
        {"origin": "http://site.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
    ):
        assert (
            httpx.get(url, headers=headers).status_code
            == httpx.post(review, data=form, headers=headers).status_code
            == 403
        )
    assert "frame-ancestors 'none'" in httpx.get(url).headers["content-security-policy"]
    assert httpx.post(review, data={**form, "drafts": "0"}).status_code == 409
    assert cli("review", run_id, "--feedback", "Still mine to answer.").returncode == 1


def test_votes_keep_their_meaning_and_can_be_undone(page):
    rows = [{"prompt": f"row {n}", "gold": "x"} for n in range(4)]
    options = {"arms": "direct,refine", "gold": "gold", "require": "contains=better"}
    options |= {"model": lambda said: "better" if said[1:] else "plain", "store": "default.db"}

    def standings():
        page.goto(job)
        return [each.split() for each in page.locator("#standings tr").all_inner_texts()[1:]]

    redraft.evaluate(rows, price=(1, 2), **options)
    page.goto("/jobs")
    job = page.locator(".list a").get_attribute("href")
    page.goto(f"{job}/judge")
    page.locator(".pair .card", has_not_text="plain").get_by_role("button").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.mouse.down(click_count=2)  # as the rest of a double click does, on the next page
    page.mouse.up(click_count=2)
    with page.expect_navigation():
        page.keyboard.press("t")
    with page.expect_navigation():
        page.keyboard.press("u")
    assert standings() == [["refine", "1", "0", "0", "21%", "to", "100%", "direct"]]
    expect(page.locator("tr", has_text="baseline")).to_contain_text("$0.0000")

    page.goto(f"{job}/judge")
    redraft.evaluate(rows, baseline="refine", price=(1, 2), **options)
    with page.expect_navigation():
        page.locator(".pair .card", has_not_text="plain").get_by_role("button").click()
    assert [(*each[:4], each[-1]) for each in standings()] == [("refine", "2", "0", "0", "direct")]


def test_a_batch_is_counted_and_listed_as_its_output_file_has_it(page, server):
    server.respond = lambda seen: (
        "ok" if "seven" not in seen.text and "\n-" in seen.text else "no no"
    )
    texts = ["" if n % 50 == 0 else f"item {n} {'seven' * (n % 7 == 0)}" for n in range(1, 201)]
    flags = ["in.jsonl", "-o", "out.jsonl", "--require", "max-words=1", "--price", "1,2"]
    for prompts in (["soon removed", *texts], texts):
        Path("in.jsonl").write_text("\n".join(json.dumps({"prompt": p, "n": 1}) for p in prompts))
        cli("batch", *flags, "--rounds", 1, *server.flags)
    written = [
        json.loads(line)["redraft_status"] for line in Path("out.jsonl").read_text().splitlines()
    ]
    assert set(written) == {"passed", "failed", "error"}
    page.goto("/jobs")
    page.locator(".list a").click()
    for status, count in Counter(written).items():
        expect(page.get_by_role("link", name=f"{count} {status}", exact=True)).to_be_visible()
    expect(page.locator("#live > p").first).to_contain_text("$0.0")
    expect(page.locator("#remaining_findings")).to_contain_text(f"{written.count('failed')} rows")
    expect(page.locator("#fixed_findings")).to_contain_text(f"{written.count('passed')} rows")
    expect(page.locator(".alert")).to_have_count(0)

    def numbers():
        found = []
        while True:
            page.wait_for_url(re.compile(r"job="))
            found += [int(each.split()[1]) for each in page.locator(".what b").all_inner_texts()]
            if not page.locator("#more").count():
                return found
            with page.expect_navigation():
                page.keyboard.press("n")

    job = page.url
    page.get_by_role("link", name="All 200 rows").click()
    assert numbers() == list(range(1, 201))
    page.goto(job)
    page.get_by_role("link", name="did not pass").click()
    assert numbers() == [n for n, status in enumerate(written, 1) if status != "passed"]


def test_a_stopped_job_says_so_and_gives_the_command(page, server):
    release = threading.Event()
    server.respond = lambda seen: release.wait(60) and "ok"
    Path("my rows.csv").write_text("prompt\na\nb\n")
    flags = ["batch", "my rows.csv", "-o", "out.csv", "--require", "words=1", *server.flags]
    with subprocess.Popen(command(*flags, "--fresh", "--header", "X-Token=hush")) as process:
        wait_until(lambda: server.requests)
        page.goto("/jobs")
        page.locator(".list a").click()
        expect(page.locator("h1")).to_contain_text("running")
        process.kill()
    release.set()
    expect(page.locator(".alert")).to_contain_text("stopped before its end")
    shown = shlex.split(page.locator(".alert .code").inner_text())
    assert shown == ["cd", str(Path.cwd()), "&&", "redraft", *flags, "--header", "X-Token=VALUE"]
    cli(*flags, "--total-tokens", 1)
    page.reload()
    expect(page.locator(".alert")).to_contain_text("cap was reached")


def test_an_audit_shows_its_table_and_disagreements(page):
    labels = {"a": True, "b": False, "c d": True, "e f": False}
    rows = [{"draft": draft, "label": label} for draft, label in labels.items()]
    redraft.audit(rows, require="words=1", model=Script(), store="default.db")
    page.goto("/jobs")
    page.locator(".list a").click()
    expect(page.locator("#audit tr").last).to_contain_text(re.compile("words=1.*1 of 2.*1 of 2"))
    expect(page.locator("#disagreements li")).to_have_text(
        [re.compile(r"Row 2[^$]*labelled wrong"), re.compile(r"Row 3[^$]*labelled right")]
    )


def test_each_kind_of_text_is_readable(page):
    def show(*replies, **options):
        page.goto(f"/runs/{stored(model=Script(*replies), rounds=1, **options).run('Go.').id}")

    show('{"a": {"n": 1}, "b": {"n": "x"}}', output=dict[str, dict[str, int]])
    expect(page.locator("#draft-1 mark")).to_have_text('"n": "x"')
    show(
        "def f(x):\n    y = 1\n    return y",
        "def f(x):\n    y = 2\n    return y",
        require="contains=2",
    )
    assert page.locator(".diff.code ins").text_content() == "    y = 2\n"
    show("今天天气很冷。", "今天天气很热。", require="contains=热")
    expect(page.locator(".diff del")).to_have_text("冷")
    show("الطقس بارد اليوم.", require="min-words=1")
    expect(page.locator("#draft-1 .draft")).to_have_css("direction", "rtl")
    show("answer = 6 * 7", task="math", strategy="direct", critic_model=Script("Yes."))
    expect(page.locator("#answer .text")).to_have_text("42")


def test_a_refused_call_shows_what_was_sent(page, server):
    server.script(Raw(400, {"error": {"message": "Not like that."}}))
    cli("run", "Go.", "--require", "max-words=7", *server.flags)
    page.goto("/runs/last")
    expect(page.locator("#call-1 .text").first).to_have_text(server.requests[0].text)
    expect(page.locator("#call-1 .text").first).to_be_visible()


def test_115_no_page_is_served_without_the_token(browser, url):
    site = url.partition("?")[0]
    with browser.new_page() as page:
        for path in ("", "jobs", "static/viewer.css", "?token=guess"):
            assert page.goto(site + path).status == 403
        assert page.goto(url).status == page.goto(f"{site}jobs").status == 200


def test_a_running_or_killed_job_shows_what_it_has_cost(page, server):
    release = threading.Event()
    server.respond = lambda seen: "a b" if len(server.requests) == 1 else release.wait(60) and "a"
    Path("rows.csv").write_text("prompt\nHello\n")
    arguments = ["batch", "rows.csv", "-o", "o.csv", "--require", "max-words=1", *server.flags]
    with subprocess.Popen(command(*arguments)) as process:
        wait_until(lambda: len(server.requests) == 2)
        for state in ("running", "stopped"):
            page.goto("/jobs")
            expect(page.locator(".list a")).to_contain_text(re.compile(f"{state}.*15 tokens", re.S))
            page.locator(".list a").click()
            expect(page.locator("#live > p").first).to_contain_text("15 tokens")
            process.kill()
            process.wait()
    release.set()


def test_the_report_plots_outcomes_and_tokens_over_time(page):
    page.get_by_role("link", name="Report").click()
    expect(page.locator(".empty")).to_be_visible()
    for drafts in (["fine"], [TRAP, "fine"], [TRAP]):
        stored(require=f"excludes={TRAP}", model=Script(*drafts), rounds=1).run("Go.")
    page.get_by_role("link", name="Last week").click()
    expect(page.locator("h1")).to_have_text("3 runs · 2 passed")
    runs, tokens = page.locator(".plot").all()
    assert [
        runs.locator(f"rect.{name}").count()
        for name in ("first-draft-passed", "repaired", "failed")
    ] == [1, 1, 1]
    expect(tokens.locator("rect.repairs").first).to_be_visible()
    expect(page.locator("tr").last).to_contain_text("</textarea>")


def test_an_improved_run_plots_the_best_so_far_and_says_why_each_challenger_won_or_lost(page):
    refiner = stored(
        minimize=lambda draft: (len(draft), TRAP), rounds=2, model=Script("short", TRAP)
    )
    page.goto(f"/runs/{refiner.run(draft='the first text').id}")
    assert [page.locator(f"#progress circle.{name}").count() for name in ("pass", "fail")] == [2, 1]
    expect(page.locator("#progress")).to_contain_text("from 14 to 5")
    expect(page.locator("#draft-2 .challenge")).to_have_text("won It measures 5 against 14.")
    expect(page.locator("#draft-3 .challenge")).to_contain_text(
        f"lost It measures {len(TRAP)} against 5."
    )
    expect(page.locator("#draft-3 .diff del")).to_have_text("short")
