import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.plugins import Reply

LONG = " ".join(f"word{number}" for number in range(400))


class Writer:
    """Writes each reply word by word, and notes how far it got."""

    def __init__(self, *replies):
        self.replies, self.written = replies, []

    async def complete(self, request):
        text = self.replies[min(len(self.written), len(self.replies) - 1)]
        self.written.append(0)
        for word in text.split(" "):
            await asyncio.sleep(0)
            self.written[-1] += 1
            if request.listener.on_text:
                request.listener.on_text(f"{word} ")
        return Reply(text)


def last_run(model, **options):
    *_, last = redraft.Refiner(model=model, **{"require": "max-words=5", **options}).stream("Go.")
    assert last.kind == "finished"
    return last.run


def test_a_stream_gives_the_events_that_a_listener_gets():
    heard = []
    refiner = redraft.Refiner(
        model=Writer("Too many words here.", "Fine."), require="max-words=2", on_event=heard.append
    )
    assert list(refiner.stream("Go.")) == heard and heard[-1].run.text == "Fine."

    async def kinds():
        return [event.kind async for event in refiner.astream("Go.")]

    assert asyncio.run(kinds()) == [
        "drafting",
        "text",
        "call",
        "draft",
        "feedback",
        "checked",
        "finished",
    ]


@pytest.mark.parametrize("rule", ["max-words=5", "excludes-word=word3"])
def test_a_draft_that_has_failed_is_stopped_and_the_run_resumes_the_same(rule):
    refiner = redraft.Refiner(
        model=(model := Writer(LONG, "Fine.")),
        require=[rule, "contains=Fine"],
        store="runs.db",
        max_output_tokens=1000,
    )
    *_, last = refiner.stream("Go.")
    run = last.run
    assert run.passed and model.written[0] < 50 and 850 < run.max_tokens_saved < 1000
    assert [each.critic for each in run.drafts[0].feedback] == ["complete", rule]
    assert refiner.resume(run.id).drafts == run.drafts and len(model.written) == 2


@pytest.mark.parametrize(
    "options", [{"rounds": 0}, {"strategy": "direct"}, {"strategy": "vote", "rounds": 1}]
)
def test_with_no_round_to_follow_a_draft_is_finished(options):
    assert last_run(Writer(LONG), **options).text == LONG


def test_half_a_draft_is_never_the_answer():
    assert last_run(Writer(LONG), rounds=5).text == LONG


def test_reasoning_breaks_no_rule():
    run = last_run(Writer(f"<think>{LONG}</think>Fresh bread daily."))
    assert (run.text, len(run.drafts)) == ("Fresh bread daily.", 1)


@given(st.integers(1, 9))
def test_a_revisions_delimiters_are_not_streamed(size):
    class Chunked:
        async def complete(self, request):
            reply = "<draft>a < b</draft>"
            for at in range(0, len(reply), size):
                request.listener.on_text(reply[at : at + size])
            return Reply(reply)

    events = list(redraft.Refiner(model=Chunked(), require="contains=b").stream(draft="a"))
    assert (
        "".join(each.text for each in events if each.kind == "text")
        == "a < b"
        == events[-1].run.text
    )


def test_leaving_the_loop_stops_the_run():
    class Endless:
        async def complete(self, request):
            request.listener.on_text("Once")
            try:
                await asyncio.Event().wait()
            finally:
                ended.append(True)

    ended = []
    for event in redraft.Refiner(model=Endless(), require="min-words=9").stream("Go."):
        if event.kind == "text":
            break
    assert ended


def test_a_failure_is_raised_after_the_last_event():
    kinds = []
    with pytest.raises(redraft.ModelError):
        for event in redraft.Refiner(model=lambda _: 1 / 0, require="words=1").stream("Go."):
            kinds.append(event.kind)
    assert kinds[-1] == "finished"
