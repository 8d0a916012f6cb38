"""A store from each release opens whole, and its unfinished work goes on."""

import json
import re

import httpx
import pytest
from released import every_kind as work

from support import cli, restore, serving


@pytest.fixture(autouse=True, params=[1, 2])
def runs(request, isolated):
    """Each run of the restored store as `export` prints it, by its prompt."""
    restore(f"every-kind-{request.param}.sql")
    work.calls.clear()
    exported = list(map(json.loads, cli("export").stdout.splitlines()))
    assert len(exported) == 14
    return {each["inputs"]["prompt"]: each for each in exported}


def test_finished_runs_stand_with_their_reviews_and_cost_nothing(runs):
    for prompt, refiner, text, status in [
        ("passed", work.refiner(), "Tea at four.", "passed"),
        ("failed", work.refiner(rounds=0), "We will have our tea at about four.", "failed"),
        ("approved", work.reviewed(), "Tea at four.", "passed"),
        ("edited", work.reviewed(), "Tea at six.", "passed"),
    ]:
        run = refiner.resume(runs[prompt]["id"])
        assert (run.text, run.status) == (text, status)
        assert json.loads(json.dumps(run.to_dict())).items() <= runs[prompt].items()
    assert work.calls == []
    assert cli("review", runs["passed"]["id"], "--reopen").returncode == 4
    assert work.refiner().review(runs["passed"]["id"], feedback="Say five.").text == "Tea at five."


def test_killed_and_waiting_runs_go_on_with_their_spending_and_reviews(runs):
    killed = work.refiner().resume(runs["killed"]["id"])
    assert (killed.text, killed.usage.calls, len(work.calls)) == ("Tea at four.", 2, 1)

    for prompt, text in (("waiting", "Tea at four."), ("waiting again", "Tea at five.")):
        assert work.reviewed().resume(runs[prompt]["id"]).status == "waiting"
        run = work.reviewed().review(runs[prompt]["id"], approve=True)
        assert (run.text, run.passed, len(work.calls)) == (text, True, 1)
        assert run.usage.to_dict() == runs[prompt]["usage"]
        assert [each.text for each in run.drafts] == [e["text"] for e in runs[prompt]["drafts"]]
    assert "Say five." in str(run.drafts[1].findings)

    run = work.reviewed().resume(runs["killed after feedback"]["id"])
    assert (run.text, run.status, run.usage.calls) == ("Tea at five.", "waiting", 3)


def test_feedback_on_a_waiting_run_keeps_the_feedback_before_it(runs):
    run = work.reviewed().review(runs["waiting again"]["id"], feedback="Be warmer.")
    assert run.drafts[2].findings[0].message == "Be warmer."
    assert "Say five." in str(work.calls[0]) and "Be warmer." in str(work.calls[0])


def test_the_viewer_shows_every_run_each_jobs_rows_and_the_vote(runs):
    with serving("view") as (_, url), httpx.Client(timeout=60) as viewer:
        viewer.base_url = viewer.get(url).url.copy_with(query=None)
        assert all(viewer.get(f"/runs/{each['id']}").status_code == 200 for each in runs.values())
        evaluation, batch = dict.fromkeys(re.findall(r'/jobs/(\w+)"', viewer.get("/jobs").text))
        for job, count in ((evaluation, 4), (batch, 2)):
            assert len(set(re.findall(r"/runs/\w+", viewer.get(f"/?job={job}").text))) == count
        assert "Undo the last vote" in viewer.get(f"/jobs/{evaluation}/judge").text
